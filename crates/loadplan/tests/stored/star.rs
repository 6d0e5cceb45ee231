use loadplan::star::{Plan, Worker, min_makespan};
use loadplan::{Budget, Solution};

const SAMPLE: &str = include_str!("star_solution_v1.json");

#[test]
fn version_1_opens_and_survives_a_round_trip() {
    let stored: Solution<Plan> = serde_json::from_str(SAMPLE).unwrap();
    assert_eq!(stored.plan().workers()[0].name(), Some("near"));
    assert_eq!(stored, min_makespan(stored.plan().workers(), 2.0, &Budget::default()).unwrap());
    let again: Solution<Plan> =
        serde_json::from_str(&serde_json::to_string(&stored).unwrap()).unwrap();
    assert_eq!(again, stored);
}

#[test]
fn stored_values_are_validated() {
    for (good, bad, complaint) in [
        ("\"version\": 1", "\"version\": 2", "`version` is 2"),
        ("\"startup\": 1.0", "\"startup\": -1.0", "worker \"near\": `startup` is -1"),
        ("\"worker\": 0", "\"worker\": 5", "worker 5, who does not exist"),
        ("\"bound\": 5.0", "\"bound\": -5.0", "expected a finite number, 0 or more"),
    ] {
        let error = serde_json::from_str::<Solution<Plan>>(&SAMPLE.replace(good, bad)).unwrap_err();
        assert!(error.to_string().contains(complaint), "{error}");
    }
    assert!(serde_json::from_str::<Worker>(r#"{"compute_rate": 1, "start_up": 5}"#).is_err());
}
