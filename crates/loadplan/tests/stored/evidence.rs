//! A stored solution's objective and bound must fit its plan.

use std::borrow::Cow;
use std::fmt::Debug;
use std::sync::Arc;

use loadplan::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

fn readme_workers() -> [star::Worker; 2] {
    let link = star::Worker::builder().latency(0.05).bytes_per_second(125e6);
    [2e6, 9e6].map(|throughput| link.clone().throughput(throughput).build().unwrap())
}

fn complaint<Plan: DeserializeOwned + Debug>(stored: &str) -> String {
    serde_json::from_str::<Solution<Plan>>(stored).unwrap_err().to_string()
}

/// `better` is a factor that improves the objective.
#[track_caller]
fn assert_guarded<Plan>(best: &Solution<Plan>, better: f64)
where
    Plan: Serialize + DeserializeOwned + PartialEq + Debug,
{
    let stored = serde_json::to_value(best).unwrap();
    assert_eq!(&serde_json::from_value::<Solution<Plan>>(stored.clone()).unwrap(), best);
    for (field, factor) in
        [("objective", better), ("objective", 1.0 / better), ("bound", 1.0 / better)]
    {
        let mut changed = stored.clone();
        changed[field] = json!(best.objective() * factor);
        let message = complaint::<Plan>(&changed.to_string());
        assert!(message.starts_with(&format!("`{field}` is")), "{message}");
    }
}

#[test]
fn objective_and_bound_are_compared_with_the_plan() {
    let (budget, workers) = (Budget::default(), readme_workers());
    assert_guarded(&star::min_makespan(&workers, 5e9, &budget).unwrap(), 0.999_999);
    assert_guarded(&star::max_load(&workers, 400.0, &budget).unwrap(), 1.000_001);

    let (workers, load) = memory::generate::thesis_job(1).unwrap();
    assert_guarded(&memory::min_makespan(&workers, load, &budget).unwrap(), 0.999_999);

    let job = mapreduce::generate::random_job(5, 1).unwrap();
    assert_guarded(&mapreduce::min_makespan(&job, &budget).unwrap(), 0.999_999);

    let mapping = dvfs::generate::thesis_mapping(dvfs::generate::lu_graph, 4, 1).unwrap();
    assert_guarded(
        &dvfs::min_energy(&mapping, 1.2 * mapping.makespan(), &budget).unwrap(),
        0.999_999,
    );
}

#[test]
fn a_changed_rate_no_longer_fits_the_objective_or_the_bound() {
    let (budget, workers) = (Budget::default(), readme_workers());
    let soonest =
        serde_json::to_string(&star::min_makespan(&workers, 5e9, &budget).unwrap()).unwrap();
    let message = complaint::<star::Plan>(&soonest.replace("5e-7", "5e-6"));
    assert!(
        message.contains("`objective` is 488.7") && message.contains("makespan is 4526"),
        "{message}"
    );

    let most = serde_json::to_string(&star::max_load(&workers, 400.0, &budget).unwrap()).unwrap();
    let message = complaint::<star::Plan>(&most.replace("5e-7", "5e-6"));
    assert!(message.starts_with("`bound` is"), "{message}");
}

#[test]
fn a_wrapper_does_not_hide_a_plan() {
    let best = star::min_makespan(&readme_workers(), 5e9, &Budget::default()).unwrap();
    let mut stored = json!(best);
    serde_json::from_value::<Solution<Arc<star::Plan>>>(stored.clone()).unwrap();
    (stored["objective"], stored["bound"]) = (json!(0.5), json!(0.5));
    for complaint in [
        complaint::<Arc<star::Plan>>,
        complaint::<Cow<star::Plan>>,
        complaint::<Option<Box<star::Plan>>>,
    ] {
        assert!(complaint(&stored.to_string()).starts_with("`objective` is 0.5"));
    }
}

#[test]
fn a_plan_of_another_type_is_taken_at_its_word() {
    // Reading a plan of ours first must leave nothing behind for the next solution.
    let best = star::min_makespan(&readme_workers(), 5e9, &Budget::default()).unwrap();
    serde_json::from_value::<star::Plan>(json!(best.plan())).unwrap();
    let stored =
        json!({"plan": [1, 2], "objective": 3.0, "bound": 2.0, "stop_reason": best.stop_reason()});
    assert_eq!(serde_json::from_value::<Solution<Value>>(stored).unwrap().objective(), 3.0);
}
