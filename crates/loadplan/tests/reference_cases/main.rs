//! Every algorithm against answers from an independent solver. The cases come from `tests/cases`,
//! or from the folder named by `LOADPLAN_CASES`.

mod dvfs;
mod fleet;
mod mapreduce;
mod memory;
mod perfmodel;
mod star;

use std::path::PathBuf;

use serde_json::Value;

const TOLERANCE: f64 = 1e-6;

/// Runs `test` on each case of a group. The case's number is printed, to show if it fails.
fn for_each_case(area: &str, group: &str, mut test: impl FnMut(&Value)) {
    let bundled = || PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let folder = std::env::var_os("LOADPLAN_CASES").map_or_else(bundled, PathBuf::from);
    // Cargo runs tests in the crate's folder, but people name paths from the workspace's.
    let workspace = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../..");
    let path = workspace.join(folder).join(format!("{area}.json"));
    let text = std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path:?}: {error}"));
    let file: Value = serde_json::from_str(&text).unwrap();
    let cases = list(&file, group);
    assert!(!cases.is_empty(), "{path:?} has no cases in {group}");
    for (index, case) in cases.iter().enumerate() {
        println!("{group}[{index}]");
        test(case);
    }
}

fn list<'a>(value: &'a Value, field: &str) -> &'a [Value] {
    value[field].as_array().unwrap_or_else(|| panic!("`{field}` is not a list"))
}

fn indices(value: &Value, field: &str) -> Vec<usize> {
    list(value, field).iter().map(|index| index.as_u64().unwrap() as usize).collect()
}

fn number(value: &Value, field: &str) -> f64 {
    value[field].as_f64().unwrap_or_else(|| panic!("`{field}` is not a number"))
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= TOLERANCE * expected.abs(), "{found} is not {expected}");
}

#[track_caller]
fn assert_between(low: f64, found: f64, high: f64) {
    let (least, most) = (low - TOLERANCE * low.abs(), high + TOLERANCE * high.abs());
    assert!((least..=most).contains(&found), "{found} is not between {low} and {high}");
}
