//! What users have stored must open in every later release, so the samples here never change.

mod dispatch;
mod dvfs;
mod evidence;
mod fleet;
mod lab;
mod mapreduce;
mod memory;
mod perfmodel;
mod results;
mod star;

use std::fmt::Debug;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

fn read<T: DeserializeOwned>(sample: &str, key: &str) -> serde_json::Result<T> {
    serde_json::from_value(serde_json::from_str::<Value>(sample).unwrap()[key].take())
}

/// The value under `key` in a sample, once it has survived a round trip.
fn open<T: Serialize + DeserializeOwned + PartialEq + Debug>(sample: &str, key: &str) -> T {
    let stored: T = read(sample, key).unwrap();
    assert_eq!(
        serde_json::from_str::<T>(&serde_json::to_string(&stored).unwrap()).unwrap(),
        stored
    );
    stored
}

#[track_caller]
fn assert_refused<T: DeserializeOwned + Debug>(sample: &str, key: &str, complaint: &str) {
    let message = read::<T>(sample, key).unwrap_err().to_string();
    assert!(message.contains(complaint), "{message}");
}
