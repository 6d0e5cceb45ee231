//! `Threads` and `Tasks`. Tests of threads wait on channels, and tests of tasks use the paused clock.
#![allow(clippy::unit_arg, reason = "a sink is one line as `Ok(results.push(result))`")]

mod items;
mod journal;
mod killed;
mod ranges;
mod tasks;
mod trouble;
mod workers;

use std::path::{Path, PathBuf};

use loadplan_dispatch::{Error, Outcome};

fn triple(items: Vec<u64>) -> Outcome<Vec<u64>> {
    Ok(items.into_iter().map(|item| 3 * item).collect())
}

fn tripled(items: std::ops::Range<u64>) -> Vec<u64> {
    items.map(|item| 3 * item).collect()
}

/// The paths of an output file and a journal, in an empty folder.
fn files(test: &str) -> (PathBuf, PathBuf) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("runners").join(test);
    _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder).unwrap();
    (folder.join("output"), folder.join("journal"))
}

/// How many records the checkpoint of a job in order counts.
#[track_caller]
fn done_until(error: &Error) -> u64 {
    match error.checkpoint().unwrap().done() {
        [] => 0,
        [first] if first.start == 0 => first.end,
        done => panic!("{done:?} has gaps"),
    }
}
