use loadplan::perfmodel::{Configuration, Database, Model};

use crate::{assert_refused, open};

const SAMPLE: &str = include_str!("perfmodel_v1.json");

#[test]
fn version_1_opens_and_predicts_as_it_did() {
    let query = Configuration::new().with("nodes", 5).with("type", "a");
    for (key, printed) in [
        ("process", "29.69 (90% within 26.73 to 32.97)"),
        ("ernest", "27.25 (90% within 22.02 to 32.49)"),
        ("polynomial", "20.75 (90% within 0 to 54.32)"),
    ] {
        assert_eq!(open::<Model>(SAMPLE, key).predict(&query).unwrap().to_string(), printed);
    }
    let database: Database = open(SAMPLE, "database");
    let trace = database.fastest("sort", None).unwrap();
    assert_eq!(
        (trace.configuration(), trace.input_size(), trace.seconds()),
        (&query, Some(8.0), Some(2.0))
    );
    assert_eq!(
        (trace.series().means(), trace.series().deviations()),
        (&[80.0, 20.0][..], &[1.0, 0.5][..])
    );
}

#[test]
fn stored_values_are_validated() {
    for (good, bad, complaint) in [
        ("\"version\":1", "\"version\":2", "`version` is 2"),
        ("\"trend\":", "\"trend\":-", "`kernel` is at odds with the runs"),
        ("\"spread\":", "\"spread\":-", "`held_out` is at odds with the runs"),
    ] {
        assert_refused::<Model>(&SAMPLE.replace(good, bad), "process", complaint);
    }
    assert_refused::<Database>(
        &SAMPLE.replace("0.5]]", "-0.5]]"),
        "database",
        "`deviations[1]` is -0.5",
    );
}
