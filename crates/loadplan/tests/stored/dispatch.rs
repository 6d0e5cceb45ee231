use loadplan::dispatch::{Checkpoint, Dispatcher, Failure, Job, Threads};

use crate::mapreduce::from_postcard;
use crate::{assert_refused, open};

const SAMPLE: &str = include_str!("dispatch_v1.json");

#[test]
fn version_1_opens_and_runs_only_what_is_missing() {
    let checkpoint: Checkpoint = open(SAMPLE, "checkpoint");
    let job = || Job::new(100).resuming(&checkpoint);
    let (parts, _) =
        Threads::on_all_cores(|records| Ok(Vec::from_iter(records))).map(job()).unwrap();
    assert_eq!(parts.concat(), Vec::from_iter(10..40));
    let learned = Dispatcher::new(job(), 1).unwrap().report().machines();
    assert_eq!((learned[0].name(), learned[0].compute_rate()), (Some("near"), 0.5));
}

#[test]
fn a_checkpoint_follows_from_the_ranges_of_stored_results() {
    let rebuilt = Checkpoint::new(100, [70..100, 0..10, 40..70]).unwrap();
    assert_eq!(rebuilt.done(), open::<Checkpoint>(SAMPLE, "checkpoint").done());
}

#[test]
fn stored_values_are_validated() {
    for (good, bad, complaint) in [
        ("\"version\":1,\"records\"", "\"version\":9,\"records\"", "`version` is 9"),
        ("\"start\":40", "\"start\":9", "a list with 9..100"),
        ("\"records\":100", "\"records\":99", "within 0..99"),
    ] {
        assert_refused::<Checkpoint>(&SAMPLE.replace(good, bad), "checkpoint", complaint);
    }
}

/// A transport of the user's own may send or keep these.
#[test]
fn stored_failures_open() {
    let sample = include_str!("failures_v1.json");
    let failures = vec![
        Failure::Busy { seconds: 1.5 },
        Failure::TooLarge,
        Failure::WorkerGone("off".into()),
        Failure::BadRecord { record: 7, cause: "empty".into() },
        Failure::Other("500".into()),
    ];
    assert_eq!(open::<Vec<Failure>>(sample, "failures"), failures);
    assert_eq!(from_postcard::<Vec<Failure>>(sample, "postcard"), failures);
}
