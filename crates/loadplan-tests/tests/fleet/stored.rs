//! What users have stored must open in every later release, so the samples never change.

use std::fmt::Debug;

use dlt_fleet::{Assignment, Budget, Fleet, Plan, Solution, Totals, Worker, check, min_makespan};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::support::worker;

const VERSION_1: &str = include_str!("stored_v1.json");
const VERSION_2: &str = include_str!("stored_v2.json");

/// The sample under `key`, once its formats agree and it has survived a round trip in each.
fn open<T: Serialize + DeserializeOwned + PartialEq + Debug>(samples: &str, key: &str) -> T {
    let sample = serde_json::from_str::<Value>(samples).unwrap()[key].take();
    let hex = sample["postcard"].as_str().unwrap();
    let byte = |at: usize| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
    let bytes = Vec::from_iter((0..hex.len()).step_by(2).map(byte));
    let (value, rest): (T, _) = postcard::take_from_bytes(&bytes).unwrap();
    assert!(rest.is_empty());
    if let Some(json) = sample.get("json") {
        assert_eq!(T::deserialize(json).unwrap(), value);
    }
    assert_round_trip(&value);
    value
}

fn assert_round_trip<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: &T) {
    assert_eq!(&serde_json::from_str::<T>(&serde_json::to_string(value).unwrap()).unwrap(), value);
    assert_eq!(&postcard::from_bytes::<T>(&postcard::to_stdvec(value).unwrap()).unwrap(), value);
}

fn near() -> Worker {
    let timed = worker((1.0, 0.0, 1.0)).with_name("near").with_available_at(3.0).unwrap();
    let priced = timed.with_compute_startup(2.0).unwrap().with_price(2.0).unwrap();
    priced.with_billing_step(5.0).unwrap()
}

#[test]
fn version_1_opens_and_its_price_of_0_still_means_free() {
    let free = worker((0.0, 0.0, 4.0)).with_price(0.0).unwrap();
    assert_eq!(open::<Vec<Worker>>(VERSION_1, "workers"), [near(), free]);
    let best: Solution<Plan> = open(VERSION_1, "solution");
    assert_eq!(
        (best.plan().workers(), best.objective(), best.plan().cost()),
        (&[near()][..], 12.0, 30.0)
    );
    assert_eq!(open::<Solution<Assignment>>(VERSION_1, "items").plan().plan(), best.plan());
    assert_eq!(
        open::<Totals>(VERSION_1, "totals"),
        check(best.plan().fleet(), 2.0, best.plan()).unwrap()
    );
}

#[test]
fn version_2_keeps_batches_a_largest_load_and_a_missing_price() {
    let batched = near().with_largest_batch(8.0).unwrap().with_batch_overhead(0.5).unwrap();
    let workers = [batched.with_largest_load(100.0).unwrap(), worker((0.0, 0.0, 4.0))];
    assert_eq!(open::<Vec<Worker>>(VERSION_2, "workers"), workers);
    let totals: Totals = open(VERSION_2, "totals");
    assert_eq!((totals.makespan(), totals.cost()), (12.0, f64::INFINITY));

    let best = min_makespan(&Fleet::new(workers).unwrap(), 50.0, &Budget::default()).unwrap();
    assert_round_trip(&best);
    let mut edited = serde_json::to_value(&best).unwrap();
    (edited["objective"], edited["bound"]) = (0.5.into(), 0.5.into());
    assert!(serde_json::from_value::<Solution<Plan>>(edited).is_err());
}

#[test]
fn a_later_version_or_a_misspelt_field_is_refused() {
    let written = serde_json::to_string(&near()).unwrap();
    for (good, bad, complaint) in [
        ("\"version\":2", "\"version\":3", "`version` is 3"),
        ("largest_batch", "max_batch", "unknown field `max_batch`"),
        ("\"largest_batch\":null", "\"largest_batch\":0", "`largest_batch` is 0"),
    ] {
        let error = serde_json::from_str::<Worker>(&written.replace(good, bad)).unwrap_err();
        assert!(error.to_string().contains(complaint), "{error}");
    }
    let mut bytes = postcard::to_stdvec(&near()).unwrap();
    bytes[0] = 3;
    assert!(postcard::from_bytes::<Worker>(&bytes).is_err());
}
