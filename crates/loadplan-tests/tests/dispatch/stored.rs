//! What earlier releases stored must open with its meaning, so the samples here never change.

use std::fmt::Debug;

use loadplan_dispatch::{Checkpoint, Dispatcher, Job, Report};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

const VERSION_1: &str = include_str!("stored_v1.json");
const VERSION_2: &str = include_str!("stored_v2.json");

/// The value under `key`, which is the same in JSON and in postcard, and survives being stored again.
fn open<T: Serialize + DeserializeOwned + PartialEq + Debug>(sample: &str, key: &str) -> T {
    let sample: Value = serde_json::from_str(sample).unwrap();
    let value: T = serde_json::from_value(sample[key].clone()).unwrap();
    let hex = sample[format!("{key}_postcard")].as_str().unwrap();
    let byte_at = |at: usize| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
    let released = Vec::from_iter((0..hex.len()).step_by(2).map(byte_at));
    for bytes in [released, postcard::to_stdvec(&value).unwrap()] {
        assert_eq!(postcard::from_bytes::<T>(&bytes).unwrap(), value);
    }
    assert_eq!(serde_json::from_str::<T>(&serde_json::to_string(&value).unwrap()).unwrap(), value);
    value
}

#[test]
fn version_1_opens() {
    let checkpoint: Checkpoint = open(VERSION_1, "checkpoint");
    assert_eq!(checkpoint.done(), [0..10, 40..100]);
    // It does not say which weights its job had.
    assert!(Dispatcher::new(Job::of_weights([2.0; 100]).resuming(&checkpoint), 1).is_ok());

    let report: Report = open(VERSION_1, "report");
    assert_eq!((report.records_done(), report.chunks(), report.seconds()), (20, 21, 33.61242));
    assert_eq!(report.worker(2).unwrap().machine().compute_rate(), 1.200899999999999);
    assert!(report.worker(1).is_err());
}

#[test]
fn version_2_opens() {
    let checkpoint: Checkpoint = open(VERSION_2, "checkpoint");
    assert_eq!(checkpoint.done(), [0..1, 2..3]);
    assert!(Dispatcher::new(Job::of_weights([1.0, 2.0, 3.0]).resuming(&checkpoint), 2).is_ok());

    let report: Report = open(VERSION_2, "report");
    assert_eq!(
        (report.records_done(), report.bad_records()),
        (2, &[(1..2, "empty".to_owned())][..])
    );
    assert_eq!(report.fleet().unwrap().workers()[1], report.worker(1).unwrap());
}

#[test]
fn a_stored_checkpoint_still_knows_its_weights() {
    let checkpoint = Dispatcher::new(Job::of_weights([1.0, 2.0]), 1).unwrap().checkpoint();
    let stored = serde_json::from_str(&serde_json::to_string(&checkpoint).unwrap()).unwrap();
    assert!(Dispatcher::new(Job::of_weights([1.0, 2.0]).resuming(&stored), 1).is_ok());
    assert!(Dispatcher::new(Job::of_weights([2.0, 1.0]).resuming(&stored), 1).is_err());
}

#[test]
fn a_stored_checkpoint_of_a_stream_fits_a_longer_job() {
    let bytes = postcard::to_stdvec(&Checkpoint::open_ended(Some(0..5)).unwrap()).unwrap();
    let stored = postcard::from_bytes(&bytes).unwrap();
    assert_eq!(Dispatcher::new(Job::new(9).resuming(&stored), 1).unwrap().settled_until(), 5);
}
