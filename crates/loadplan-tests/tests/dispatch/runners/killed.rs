//! Kills a child process again and again. The child is this test program, told so by a variable.

use std::fs;
use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use loadplan_dispatch::{Items, Job, Threads};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::files;

const TEST: &str = "runners::killed::a_run_that_is_killed_again_and_again_writes_the_same_bytes";
const RECORDS: u64 = 40_000;
const KILLS: usize = 8;
const KINDS: &[&str] = &["items", "ranges", "tasks", "one worker"];

fn line(record: u64) -> String {
    format!("{record} {}\n", "ab".repeat(record as usize % 23))
}

/// A child that is to be killed is so slow that it cannot finish first.
fn be_the_child(kind: &str, output: &Path, is_slow: bool) {
    let delay = move |count: usize| Duration::from_millis(if is_slow { count as u64 } else { 0 });
    let work = move |items: Vec<u64>| {
        sleep(delay(items.len()));
        Ok(items.into_iter().map(line).collect())
    };
    let (journal, format) =
        (output.with_file_name("journal"), |out: &mut dyn Write, text: String| {
            write!(out, "{text}")
        });
    let items = Items::of(0..RECORDS).with_journal(&journal);
    let outcome = match kind {
        "ranges" => {
            let work = |records: Range<u64>| {
                work(records.collect()).map(|lines: Vec<String>| lines.concat())
            };
            Threads::of([work; 3]).write_to(
                output,
                Job::new(RECORDS).with_journal(&journal),
                format,
            )
        }
        "tasks" => {
            let slot = std::sync::Arc::new(tokio::sync::Semaphore::new(3));
            let work = async move |items: Vec<u64>| {
                let _slot = slot.acquire().await?;
                tokio::time::sleep(delay(items.len())).await;
                Ok(items.into_iter().map(line).collect())
            };
            let runtime =
                tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
            runtime.block_on(
                loadplan_dispatch::Tasks::of_batches(vec![work; 2]).write_to(output, items, format),
            )
        }
        "one worker" => Threads::of_batches([work]).write_to(output, items, format),
        _ => Threads::of_batches([work; 3]).write_to(output, items, format),
    };
    println!("{}", outcome.unwrap());
}

fn kill_and_resume(kind: &str, seed: u64) {
    let ((output, _), mut rng) =
        (files(&format!("killed {kind}")), Xoshiro256PlusPlus::seed_from_u64(seed));
    let child = |pace: &str| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([TEST, "--exact", "--nocapture"]).stdout(Stdio::piped());
        command.env("CHILD_KIND", kind).env("CHILD_OUTPUT", &output).env("CHILD_PACE", pace);
        command.spawn().unwrap()
    };
    let length = || fs::metadata(&output).map_or(0, |file| file.len());
    for kill in 0..KILLS {
        let (mut running, length_before) = (child("slow"), length());
        // Every other kill comes while results are being written, however slow the machine is.
        while kill % 2 == 0 && length() <= length_before && running.try_wait().unwrap().is_none() {
            sleep(Duration::from_millis(5));
        }
        let most_micros = if kill % 4 == 1 { 20_000 } else { 700_000 };
        sleep(Duration::from_micros(rng.random_range(0..most_micros)));
        assert_eq!(running.try_wait().unwrap(), None, "{kind} has ended by itself");
        running.kill().unwrap();
        running.wait().unwrap();
    }
    let last = child("fast").wait_with_output().unwrap();
    assert!(
        last.status.success() && String::from_utf8(last.stdout).unwrap().contains("done before"),
        "{kind}"
    );
    assert!(
        fs::read_to_string(&output).unwrap() == String::from_iter((0..RECORDS).map(line)),
        "{kind}"
    );
}

#[test]
fn a_run_that_is_killed_again_and_again_writes_the_same_bytes() {
    if let [Ok(kind), Ok(output), Ok(pace)] =
        ["CHILD_KIND", "CHILD_OUTPUT", "CHILD_PACE"].map(std::env::var)
    {
        return be_the_child(&kind, output.as_ref(), pace == "slow");
    }
    std::thread::scope(|scope| {
        for (seed, kind) in (1..).zip(KINDS) {
            scope.spawn(move || kill_and_resume(kind, seed));
        }
    });
}
