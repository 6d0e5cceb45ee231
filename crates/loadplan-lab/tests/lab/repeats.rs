//! Repeats steady the times, and change nothing else.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use loadplan_lab::{Experiment, Family, Outcome, Record, Report, Scheduler};

use crate::given::{Given, schedulers};

/// Runs a scheduler whose answer depends on how often it was called before, and counts its calls.
fn run(
    instances: usize,
    repeats: Option<usize>,
    answer: fn(usize) -> Outcome<f64>,
) -> (Report, usize) {
    let calls = Arc::new(AtomicUsize::new(0));
    let counted = calls.clone();
    let scheduler = Scheduler::new("counting", move |_: &Given| {
        answer(counted.fetch_add(1, Ordering::Relaxed))
    });
    let family = Family::new("any", |_| Ok(Given(Vec::new())));
    let experiment = Experiment::new(family).with_scheduler(scheduler).with_count(instances);
    let report = repeats.into_iter().fold(experiment, Experiment::with_repeats).run().unwrap();
    (report, calls.load(Ordering::Relaxed))
}

#[test]
fn a_scheduler_with_state_gets_the_results_that_it_gets_without_repeats() {
    let (report, calls) = run(4, Some(5), |call| Ok(call as f64));
    assert_eq!(
        Vec::from_iter(report.records().iter().filter_map(Record::objective)),
        [0.0, 1.0, 2.0, 3.0]
    );
    assert!(calls == 20 && report.to_string().contains("with 5 runs on each"), "{report}");
}

#[test]
fn a_repeat_that_fails_is_no_failure_and_a_failure_is_not_repeated() {
    let (report, calls) =
        run(3, Some(9), |call| if call < 2 { Ok(1.0) } else { Err("spent".into()) });
    assert_eq!((report.summaries()[0].failures(), calls), (1, 5));
}

#[test]
fn default_repeats_do_not_make_an_instance_twice() {
    static MADE: AtomicUsize = AtomicUsize::new(0);
    let family = Family::new("counted", |_| {
        Ok(Given::<false>(vec![MADE.fetch_add(1, Ordering::Relaxed) as f64]))
    });
    Experiment::new(family).with_schedulers(schedulers(&["a"])).run().unwrap();
    assert_eq!(MADE.load(Ordering::Relaxed), 30);
}

#[test]
fn a_slow_first_call_does_not_set_the_time() {
    const PAUSE: Duration = Duration::from_millis(200);
    let (report, _) = run(1, Some(9), |call| {
        std::thread::sleep(if call == 0 { PAUSE } else { Duration::ZERO });
        Ok(1.0)
    });
    assert!(report.records()[0].seconds() < PAUSE.as_secs_f64());
}

#[test]
fn by_default_only_few_and_quick_runs_are_repeated() {
    assert!((4..=45).contains(&run(3, None, |_| Ok(1.0)).1));
    assert_eq!(run(100, None, |_| Ok(1.0)).1, 100);
    let slow = |_| {
        std::thread::sleep(Duration::from_millis(130));
        Ok(1.0)
    };
    assert_eq!(run(2, None, slow).1, 2);
}

/// If each run added up the times before it, this would take many minutes.
#[test]
fn many_repeats_take_no_longer_than_their_runs() {
    assert_eq!(run(1, Some(300_000), |_| Ok(1.0)).1, 300_000);
}
