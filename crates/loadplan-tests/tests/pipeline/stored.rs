//! What users have stored must open in every later release, so the samples here never change.

use std::fmt::Debug;

use loadplan_pipeline::{Curve, Cut, Layers, Plan, Solution};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::support::assert_close;

/// Each value as JSON, and in hexadecimal as postcard writes it.
const VERSION_1: &str = include_str!("stored_v1.json");

fn read<T: DeserializeOwned>(sample: &str, key: &str) -> serde_json::Result<T> {
    serde_json::from_value(serde_json::from_str::<Value>(sample).unwrap()[key].take())
}

/// The value under `key`, once both of its forms have opened alike and survived a round trip.
fn open<T: Serialize + DeserializeOwned + PartialEq + Debug>(key: &str) -> T {
    let (value, hex): (T, String) =
        (read(VERSION_1, key).unwrap(), read(VERSION_1, &format!("{key}_postcard")).unwrap());
    let bytes = Vec::from_iter(
        (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()),
    );
    assert_eq!(postcard::from_bytes::<T>(&bytes).unwrap(), value);
    assert_eq!(postcard::from_bytes::<T>(&postcard::to_stdvec(&value).unwrap()).unwrap(), value);
    assert_eq!(serde_json::from_str::<T>(&serde_json::to_string(&value).unwrap()).unwrap(), value);
    value
}

#[test]
fn version_1_opens_with_its_meaning() {
    let (layers, cut) = (open::<Layers>("layers"), open::<Solution<Cut>>("cut"));
    let (counts, plan) = (cut.plan().layer_counts(), cut.plan().plan());
    assert_eq!(&layers.step(counts, plan.step().cluster(), 1).unwrap(), plan.step());
    assert_eq!((plan.makespan(), plan.peak_memory()), (7.25, vec![5.0, 2.0]));
    let cheapest = open::<Solution<Plan>>("energy");
    assert_eq!(cheapest.plan().deadline(), 20.0);
    assert_close(cheapest.plan().joules().unwrap(), 4.0 * 80.0 + 2.0 * 80.0 + 10.0 * (40.0 - 12.0));
    assert_eq!(open::<Curve>("curve").points().len(), 1);
}

#[test]
fn stored_values_are_checked() {
    for (good, bad, complaint) in [
        ("\"version\":1", "\"version\":2", "`version` is 2"),
        ("\"memory_limit\":5.0", "\"memory_limit\":4.0", "goes over its memory limit of 4"),
        ("\"slowdown\":2.0", "\"slowdown\":-2.0", "`slowdown` is -2"),
        ("\"deadline\":20.0", "\"deadline\":2.0", "the deadline is 2 s"),
        ("\"idle_watts\":10.0", "\"idle_watts\":11.0", "does not fit the plan"),
        ("\"microbatches\":1", "\"microbatches\":2", "0F1 is missing"),
    ] {
        let message = read::<Solution<Plan>>(&VERSION_1.replace(good, bad), "energy")
            .unwrap_err()
            .to_string();
        assert!(message.contains(complaint), "{message}");
    }
    let message =
        read::<Solution<Cut>>(&VERSION_1.replace("\"objective\":7.25", "\"objective\":7.0"), "cut")
            .unwrap_err();
    assert!(message.to_string().contains("does not fit the plan"), "{message}");
}
