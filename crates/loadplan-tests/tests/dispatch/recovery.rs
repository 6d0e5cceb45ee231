//! Failures are blamed on a worker, a moment, a size or a record, with help and without.

use std::collections::BTreeSet;
use std::ops::Range;

use loadplan_dispatch::policy::{Adaptive, Queue};
use loadplan_dispatch::{Error, Failure, Job};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::driver::{Call, Reply, Run, fails_at_once, run, run_plain};

/// The same job under our policy and under two queues.
fn under_each_policy(job: impl Fn() -> Job) -> [Job; 3] {
    [
        job().with_policy(Adaptive::default()),
        job().with_policy(Queue::factoring()),
        job().with_policy(Queue::fixed(16).with_prefetch()),
    ]
}

#[test]
fn broken_workers_are_not_blamed_on_the_records() {
    let behave =
        |call: &Call| if call.worker < 3 { fails_at_once("no GPU") } else { call.takes(0.01, 0.1) };
    let large = run_plain(13_000, 16, behave);
    assert!(large.seconds() < 110.0 && large.report.failures() <= 45, "{}", large.report);
    assert!(run_plain(4, 4, behave).seconds() < 1.0);
    for job in under_each_policy(|| Job::new(13_000)) {
        assert!(run(job, 13_000, 16, behave).seconds() < 110.0);
    }
}

#[test]
fn an_outage_is_waited_out_with_few_calls() {
    for (outage, most_calls, most_seconds) in
        [(30.0..30.5, 48, 135.0), (0.0..5.0, 160, 135.0), (50.0..95.0, 192, 160.0)]
    {
        let run = run_plain(100_000, 16, |call| {
            let end = call.start + 0.01 + 0.016 * call.size();
            if call.start < outage.end && outage.start < end {
                return Reply::Fails((outage.start - call.start).max(0.001), "503".into());
            }
            call.takes(0.01, 0.016)
        });
        let calls = run.calls.iter().filter(|call| outage.contains(&call.start)).count();
        assert!(
            run.seconds() < most_seconds && calls <= most_calls,
            "{calls} calls: {}",
            run.report
        );
    }
}

#[test]
fn a_limit_that_nobody_declared_is_found() {
    for (most, most_seconds) in [(500.0, 275.0), (37.0, 275.0), (1.0, 520.0)] {
        let records = if most > 1.0 { 100_000 } else { 50_000 };
        let refuses = |call: &Call| {
            if call.size() > most { fails_at_once("413") } else { call.takes(0.01, 0.01) }
        };
        for job in under_each_policy(|| Job::new(records)) {
            let run = run(job, records, 4, refuses);
            assert!(run.seconds() < most_seconds * records as f64 / 1e5, "{most}: {}", run.report);
            assert!(
                run.report.failures() < 100 + run.report.chunks() / 50,
                "{most}: {}",
                run.report
            );
        }
    }
    for timeout in [5.0, 2.0, 0.5] {
        let run = run_plain(100_000, 4, |call| match call.takes(0.01, 0.01) {
            Reply::Done(seconds) if seconds > timeout => Reply::Fails(timeout, "timed out".into()),
            reply => reply,
        });
        assert!(run.seconds() < 275.0, "{timeout}: {}", run.report);
    }
}

#[test]
fn a_limit_on_calls_leads_to_larger_chunks() {
    for workers in [1, 6] {
        let mut last_calls = vec![f64::MIN; workers];
        let run = run_plain(100_000 * workers as u64, workers, |call| {
            if call.start < last_calls[call.worker] + 1.0 {
                return fails_at_once("429");
            }
            last_calls[call.worker] = call.start;
            call.takes(0.01, 0.001)
        });
        assert!(run.seconds() < 120.0, "{}", run.report);
    }
}

#[test]
fn failures_by_chance_never_end_a_run() {
    for seed in 0..200 {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let (records, workers) = (10_u64.pow(rng.random_range(0..6)), rng.random_range(1..20));
        let chance = rng.random_range(0.05..0.4);
        let run = run_plain(records, workers, |call| {
            if rng.random_bool(chance) { fails_at_once("reset") } else { call.takes(0.01, 0.001) }
        });
        assert_eq!(run.error, None, "seed {seed}");
    }
}

#[test]
fn a_bad_record_is_named_exactly() {
    for (records, bad) in [
        (20_000, 9_999),
        (20_000, 0),
        (20_000, 19_999),
        (20_000, 19_800),
        (3, 2),
        (1 << 40, 12_345),
    ] {
        for workers in [1, 4, 50] {
            let behave = |call: &Call| {
                if call.records.contains(&bad) {
                    fails_at_once("a bad line")
                } else {
                    call.takes(0.01, 20.0 / records as f64)
                }
            };
            for job in under_each_policy(|| Job::new(records)) {
                assert_eq!(run(job, records, workers, behave).blamed_records(), bad..bad + 1);
            }
            let in_blocks = run(Job::new(records).with_block(2), records, workers, behave);
            assert_eq!(in_blocks.blamed_records(), bad / 2 * 2..records.min(bad / 2 * 2 + 2));
        }
    }
}

#[test]
fn a_record_that_kills_its_worker_is_named() {
    for (records, killer) in [(1_000, 500), (1_000, 0), (1_000, 999), (1_000_000, 654_321)] {
        for workers in [1, 4, 16] {
            let run = run_plain(records, workers, |call| {
                if call.records.contains(&killer) {
                    Reply::Dies(0.5)
                } else {
                    call.takes(0.01, 10.0 / records as f64)
                }
            });
            assert_eq!(run.blamed_records(), killer..killer + 1);
            let deaths = run.report.idle_seconds().len() - workers;
            assert!(deaths <= 30, "{deaths} deaths for {killer} on {workers} workers");
        }
    }
}

#[test]
fn when_nothing_works_the_error_names_the_workers_and_the_cause() {
    let up_until = |time: f64| {
        move |call: &Call| {
            if call.start < time { call.takes(0.01, 0.01) } else { fails_at_once("refused") }
        }
    };
    for (job, time, patience) in [
        (Job::new(10_000), 0.0, 10.0),
        (Job::new(10_000), 5.0, 60.0),
        (Job::new(10_000).with_patience(3.0), 5.0, 3.0),
    ] {
        let run = run(job, 10_000, 3, up_until(time));
        let Some(error @ Error::Stalled { seconds, .. }) = &run.error else {
            panic!("{:?}", run.error)
        };
        assert!(
            (patience..patience + 2.0).contains(seconds) && run.report.failures() < 50,
            "{error}"
        );
        assert!(
            error.to_string().ends_with(" s on the workers 0, 1, 2, last with: refused"),
            "{error}"
        );
    }
    let dying = run_plain(1_000, 3, |_| Reply::Dies(1.0));
    assert!(matches!(dying.error, Some(Error::Stalled { .. })), "{:?}", dying.error);
}

#[test]
fn a_long_warm_up_beside_a_broken_worker_is_not_a_stall() {
    let run = run_plain(1_000, 2, |call| match (call.worker, call.turn) {
        (0, _) => fails_at_once("no GPU"),
        (_, 0) => Reply::Done(1_000.0),
        _ => call.takes(0.01, 0.01),
    });
    assert!(run.seconds() < 1_011.0);
}

#[test]
fn a_silent_worker_is_worked_around_while_little_is_known() {
    for (records, workers) in [(8, 8), (1, 2), (9, 8), (100, 2)] {
        let behave = |call: &Call| {
            if call.worker == 0 { Reply::Done(f64::INFINITY) } else { call.takes(0.99, 0.01) }
        };
        for job in under_each_policy(|| Job::new(records).with_repeats()).into_iter().take(2) {
            let run = run(job, records, workers, behave);
            assert!(run.seconds() < if records < 10 { 10.0 } else { 20.0 }, "{}", run.report);
        }
    }
}

#[test]
fn a_busy_worker_is_left_alone_for_as_long_as_it_asks() {
    let run = run_plain(10_000, 1, |call| {
        if (3.0..23.0).contains(&call.start) {
            fails_at_once(Failure::Busy { seconds: 20.0 })
        } else {
            call.takes(0.01, 0.001)
        }
    });
    assert!(run.seconds() < 30.5 && run.report.failures() == 1, "{}", run.report);
    let for_ever = run_plain(10, 2, |_| fails_at_once(Failure::Busy { seconds: 0.0 }));
    assert!(matches!(for_ever.error, Some(Error::Stalled { .. })) && for_ever.calls.len() < 40);
}

#[test]
fn a_caller_who_knows_the_cause_saves_the_search() {
    let job = Job::new(100_000).with_policy(Queue::fixed(1));
    let too_large = run(job, 100_000, 2, |call| {
        if call.size() > 300.0 { fails_at_once(Failure::TooLarge) } else { call.takes(0.01, 0.001) }
    });
    assert!(too_large.seconds() < 53.0 && too_large.report.failures() < 40, "{}", too_large.report);

    let bad = run_plain(20_000, 4, |call| {
        let failure = Failure::BadRecord { record: 777, cause: "not UTF-8".into() };
        if call.records.contains(&777) { fails_at_once(failure) } else { call.takes(0.01, 0.001) }
    });
    assert_eq!((bad.blamed_records(), bad.report.failures()), (777..778, 1));

    let gone = |workers| {
        run_plain(20_000, workers, |call| {
            if call.worker == 0 {
                fails_at_once(Failure::WorkerGone("revoked".into()))
            } else {
                call.takes(0.01, 0.001)
            }
        })
    };
    assert!(gone(2).seconds() < 20.5 && gone(2).report.failures() == 1);
    assert!(gone(1).error.unwrap().to_string().ends_with("ended with: revoked"));
}

#[test]
fn bad_records_are_skipped_and_no_good_one_is_lost() {
    let scattered = |seed| {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        BTreeSet::from_iter((0..100).map(|_| rng.random_range(0..20_000)))
    };
    let runs = [0, 7_000, 19_900].map(|start| BTreeSet::from_iter(start..start + 100));
    let regular = BTreeSet::from_iter((199..20_000).step_by(200));
    for (case, bad) in (0..6).map(scattered).chain(runs).chain([regular]).enumerate() {
        for (workers, chance) in [(1, 0.0), (4, 0.0), (16, 0.0), (4, 0.05)] {
            let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
            let mut behave = |call: &Call| match bad.range(call.records.clone()).next() {
                Some(record) => fails_at_once(format!("line {record}")),
                None if rng.random_bool(chance) => fails_at_once("reset"),
                None => call.takes(0.01, 0.01),
            };
            let run_within = |most, behave: &mut dyn FnMut(&Call) -> Reply| {
                run(Job::new(20_000).skipping_bad_records(most), 20_000, workers, behave)
            };
            let all = run_within(100, &mut behave);
            assert_eq!(all.error, None, "case {case} on {workers} workers: {}", all.report);
            let expected = bad.iter().map(|&record| (record..record + 1, format!("line {record}")));
            assert_eq!(all.report.bad_records(), Vec::from_iter(expected));
            assert!(
                all.seconds() < 1.3 * 200.0 / workers as f64 + 12.0,
                "case {case}: {}",
                all.report
            );

            let too_many = run_within(50, &mut behave);
            assert!(bad.contains(&too_many.blamed_records().start));
            let done = too_many.error.as_ref().and_then(Error::checkpoint).unwrap().done();
            assert!(done.iter().all(|range| bad.range(range.clone()).next().is_none()));
        }
    }
}

#[test]
fn a_lost_reply_does_not_cost_its_worker_the_rest_of_the_run() {
    let jobs = under_each_policy(|| Job::new(400_000).with_repeats());
    for (job, most_seconds) in jobs.into_iter().zip([110.0, 125.0, 110.0]) {
        let run = run(job, 400_000, 4, |call| match (call.worker, call.turn) {
            (0 | 1, 3) => Reply::Lost(0.01 + 0.001 * call.size()),
            _ => call.takes(0.01, 0.001),
        });
        assert!(run.seconds() < most_seconds, "{}", run.report);
    }
}

/// Fails every chunk that holds a bad record, and every one that starts during the outage.
fn with_bad(is_bad: impl Fn(u64) -> bool, outage: Range<f64>) -> impl Fn(&Call) -> Reply {
    move |call| {
        if outage.contains(&call.start) || call.records.clone().any(&is_bad) {
            fails_at_once("500")
        } else {
            call.takes(0.01, 0.01)
        }
    }
}

#[track_caller]
fn skipped(run: &Run) -> Vec<u64> {
    assert_eq!(run.error, None);
    run.report.bad_records().iter().flat_map(|(block, _)| block.clone()).collect()
}

#[test]
fn bad_records_that_are_left_to_the_end_are_skipped() {
    for (bad, workers) in [(0..30, 1), (500..540, 1), (980..1_000, 1), (980..1_000, 4)] {
        let job = || Job::new(1_000).skipping_bad_records(100);
        for job in under_each_policy(job).into_iter().chain([job().with_policy(Queue::guided())]) {
            let run = run(job, 1_000, workers, with_bad(|record| bad.contains(&record), 0.0..0.0));
            assert_eq!(skipped(&run), Vec::from_iter(bad.clone()));
        }
    }
}

#[test]
fn frequent_bad_records_are_not_taken_for_an_outage() {
    for (step, workers) in [(3, 1), (3, 3), (5, 8), (10, 1)] {
        let job = Job::new(600).skipping_bad_records(200);
        let run = run(job, 600, workers, with_bad(|record| record % step == 0, 0.0..0.0));
        assert_eq!(skipped(&run), Vec::from_iter((0..600).step_by(step as usize)));
    }
}

#[test]
fn an_outage_at_the_end_is_not_blamed_on_the_last_records() {
    for (records, start) in [(5, 0.01), (4_000, 5.0), (4_000, 9.5)] {
        let jobs = || under_each_policy(|| Job::new(records).skipping_bad_records(4_000));
        for job in jobs() {
            assert!(skipped(&run(job, records, 4, with_bad(|_| false, start..40.0))).is_empty());
        }
        for job in jobs().into_iter().filter(|_| records > 5) {
            let run = run(job, records, 4, with_bad(|_| false, start..f64::INFINITY));
            assert!(matches!(run.error, Some(Error::Stalled { .. })), "{}", run.report);
            assert_eq!(run.report.bad_records(), []);
        }
    }
}

#[test]
fn a_bad_record_is_found_beside_a_silent_worker() {
    for seed in 0..40 {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let (records, workers) = (rng.random_range(100..3_000), rng.random_range(2..6));
        let (bad, silent_from) = if seed % 3 == 0 {
            (0, 0.0)
        } else {
            (rng.random_range(0..records), rng.random_range(0.0..2.0))
        };
        let behave = with_bad(|record| record == bad, 0.0..0.0);
        for job in under_each_policy(|| Job::new(records).with_repeats().skipping_bad_records(9)) {
            let run = run(job, records, workers, |call| {
                if call.worker == 0 && call.start >= silent_from {
                    Reply::Done(f64::INFINITY)
                } else {
                    behave(call)
                }
            });
            assert_eq!(skipped(&run), [bad], "seed {seed}");
        }
    }
}

#[test]
fn failures_by_chance_on_many_workers_blame_no_record() {
    for seed in 0..30 {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(2 * seed);
        let run = run(Job::new(100_000).with_policy(Queue::fixed(16)), 100_000, 300, |call| {
            if rng.random_bool(0.3) {
                Reply::Fails(0.01 + 0.005 * call.size(), "reset".into())
            } else {
                call.takes(0.01, 0.01)
            }
        });
        assert_eq!(run.error, None, "seed {seed}");
    }
}
