//! Sizes and reports on workers whose times are not one straight line.

use dlt_fleet::{Budget, min_makespan};
use loadplan_dispatch::policy::{Decision, Policy, Queue, Request};
use loadplan_dispatch::{Dispatcher, Job, Scenario, Trouble};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::driver::{Call, Reply, fails_at_once, run, run_plain};
use crate::fleet;

#[test]
fn a_warm_up_is_reported_as_a_start_up_and_not_as_a_rate() {
    let line = |worker| if worker == 8 { (0.03, 0.004) } else { (0.02, 0.0003) };
    for warm_up in [0.03, 1.0, 5.0] {
        let run = run_plain(240_000, 9, |call| {
            let (overhead, rate) = line(call.worker);
            call.takes(overhead + if call.turn == 0 { warm_up } else { 0.0 }, rate)
        });
        assert!(run.seconds() < 10.5 + warm_up, "{}", run.report);
        for (index, worker) in run.report.fleet().unwrap().workers().iter().enumerate() {
            let measured = [
                worker.compute_startup(),
                worker.batch_overhead(),
                worker.machine().compute_rate(),
            ];
            for (figure, truth) in measured.into_iter().zip([warm_up, line(index).0, line(index).1])
            {
                assert!((figure / truth - 1.0).abs() < 0.01, "{worker}");
            }
        }
    }
}

#[test]
fn one_pause_does_not_ruin_a_run() {
    for turn in 1..6 {
        let run = run_plain(240_000, 8, |call| {
            call.takes(if call.turn == turn { 1.02 } else { 0.02 }, 0.001)
        });
        assert!(run.seconds() < 33.0, "{turn}: {}", run.report);
    }
}

#[test]
fn cheap_records_do_not_hide_dear_ones() {
    for dear in [99_000..100_000, 0..1_000, 40_000..50_000, 51_000..52_000] {
        let each = 1_000.0 / (dear.end - dear.start) as f64;
        let run = run_plain(100_000, 8, |call| {
            let count =
                call.records.end.min(dear.end).saturating_sub(call.records.start.max(dear.start));
            call.takes(1e-4 + each * count as f64, 1e-6)
        });
        assert!(run.seconds() < 250.0, "{dear:?}: {}", run.report);
    }
}

#[test]
fn a_decision_returns_whatever_the_times() {
    let mut dispatcher = Dispatcher::new(10_000_000_000_000_000_000, 2).unwrap();
    let drain =
        |dispatcher: &mut Dispatcher, now| while dispatcher.next_chunk(now).unwrap().is_some() {};
    drain(&mut dispatcher, 0.0);
    let events = [(3, 1, 3), (3, 3, 1), (6, 0, 3), (6, 4, 2), (8, 2, 2), (11, 5, -1), (12, 7, -1)];
    for (now, chunk, seconds) in
        events.map(|(now, chunk, seconds)| (f64::from(now), chunk, f64::from(seconds)))
    {
        match seconds {
            0.0.. => _ = dispatcher.finish(now, chunk, seconds).unwrap(),
            _ => dispatcher.fail(now, chunk, "no luck").unwrap(),
        }
        drain(&mut dispatcher, now);
        assert!(dispatcher.wake_at().is_none_or(|time| time > now));
    }
}

#[test]
fn a_policy_that_waits_for_a_time_that_has_passed_is_asked_again_later() {
    struct Late;
    impl Policy for Late {
        fn chunk_size(&mut self, _: &Request) -> u64 {
            1
        }
        fn decide(&mut self, _: &Request) -> Decision {
            Decision::WaitUntil(-1.0)
        }
    }
    let mut dispatcher = Dispatcher::new(Job::new(5).with_policy(Late), 2).unwrap();
    assert_eq!(dispatcher.next_chunk(7.0), Ok(None));
    assert!(dispatcher.wake_at().unwrap() > 7.0);
}

#[test]
fn declared_batches_are_used_in_full() {
    let job = Job::new(100_000)
        .with_largest_batches([500, 64, u64::MAX])
        .with_preferred_batches([1, 1, 48]);
    let run = run(job, 100_000, 3, |call| call.takes(0.001, 0.001));
    for (worker, batch) in [(0, 500.0), (1, 64.0), (2, 48.0)] {
        let sizes =
            Vec::from_iter(run.calls.iter().filter(|call| call.worker == worker).map(Call::size));
        assert!(worker == 2 || sizes.iter().all(|&size| size <= batch));
        let in_full: f64 = sizes.iter().filter(|&size| size % batch == 0.0).sum();
        assert!(in_full > 0.97 * sizes.iter().sum::<f64>(), "{sizes:?}");
    }
    assert!(run.seconds() < 34.0);
}

#[test]
fn a_fleet_planned_from_a_report_respects_the_largest_batch() {
    let behave = |call: &Call| {
        if call.size() > 100.0 { fails_at_once("413") } else { call.takes(0.1, 0.001) }
    };
    for job in [Job::new(50_000), Job::new(50_000).with_largest_batches([100; 2])] {
        let trial = run(job, 50_000, 2, behave).report;
        let plan =
            min_makespan(trial.fleet().unwrap(), 1e6, &Budget::default()).unwrap().into_plan();
        let real = run(Job::following(plan.ranges(1_000_000).unwrap()), 1_000_000, 2, behave);
        assert!((real.seconds() / plan.makespan() - 1.0).abs() < 0.01, "{plan}: {}", real.report);
        assert!(real.report.failures() == 0 && real.seconds() < 1_100.0, "{}", real.report);
    }
}

#[test]
fn a_worker_whose_chunks_were_all_overhead_has_no_rate() {
    let run = run_plain(1_000, 2, |call| Reply::Done(1.0 + 1e-9 * call.size()));
    assert!(run.report.worker(0).is_err() && run.report.fleet().is_none(), "{:?}", run.report);
}

#[test]
fn under_each_trouble_it_is_never_much_worse_than_the_best_queue() {
    let speeds = Vec::from_iter((0..12).map(|worker| f64::from(1_000 + 250 * worker)));
    for trouble in [
        Trouble::Outage(0..12, 20.0..25.0),
        Trouble::Outage(0..3, 0.0..1e6),
        Trouble::RandomFailures(0.1),
        Trouble::Timeout(1.0),
        Trouble::WholeBatches(256),
        Trouble::Swapping(2_000),
        Trouble::NoisyOverheads(0.5),
    ] {
        let calm = Scenario::new(fleet(&speeds, 0.03), 1_700_000).with_noise(0.05, 1).unwrap();
        let scenario = calm.clone().with_trouble(trouble.clone()).unwrap();
        let queues = [
            Queue::fixed(16),
            Queue::fixed(128),
            Queue::factoring(),
            Queue::adaptive_weighted_factoring(),
        ];
        let theirs =
            queues.map(|queue| scenario.run(scenario.job().with_policy(queue)).unwrap().seconds());
        let ours = scenario.run(scenario.job()).unwrap();
        assert!(
            ours.seconds() < 1.06 * theirs.into_iter().fold(f64::MAX, f64::min),
            "{trouble:?}: {ours}, {theirs:?}"
        );
        assert!(
            ours.seconds() > calm.run(calm.job()).unwrap().seconds(),
            "{trouble:?} has no effect"
        );
        assert!(scenario.has_made(&ours) && !calm.has_made(&ours));
    }
}

#[test]
fn workers_that_pad_a_batch_to_its_longest_record_get_single_records() {
    let mut ratios = [0.0; 9];
    for (seed, ratio) in ratios.iter_mut().enumerate() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed as u64);
        let lengths =
            Vec::from_iter((0..2_000).map(|_| (8.0 / rng.random::<f64>().powf(0.8)).min(256.0)));
        let padded = |call: &Call| {
            let longest =
                call.records.clone().map(|record| lengths[record as usize]).fold(0.0, f64::max);
            call.takes(0.0025, 0.0003 * longest * (1.0 + call.worker as f64))
        };
        let one_by_one = run(Job::new(2_000).with_largest_batches([1, 1]), 2_000, 2, padded);
        *ratio = run(Job::new(2_000), 2_000, 2, padded).seconds() / one_by_one.seconds();
    }
    ratios.sort_by(f64::total_cmp);
    assert!(ratios[4] < 1.05 && ratios[8] < 1.15, "{ratios:?}");
}
