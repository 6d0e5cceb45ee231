//! How soon simulated runs end, against times worked out by hand and against the queues.

use dlt_fleet::{Fleet, Worker};
use loadplan_core::Budget;
use loadplan_dispatch::policy::{Policy, Queue, Request};
use loadplan_dispatch::{Dispatcher, Job, Scenario};

use crate::fleet;

fn ours(scenario: &Scenario) -> f64 {
    scenario.run(scenario.job()).unwrap().seconds()
}

fn linked(workers: &[(f64, f64)]) -> Fleet {
    let worker = |&(compute_rate, transfer_rate): &(f64, f64)| {
        let machine = loadplan_cluster::Machine::builder()
            .compute_rate(compute_rate)
            .transfer_rate(transfer_rate)
            .latency(0.01);
        Worker::new(machine.build().unwrap()).with_batch_overhead(0.05).unwrap()
    };
    Fleet::new(Vec::from_iter(workers.iter().map(worker))).unwrap()
}

#[test]
fn runs_end_near_the_time_worked_out_by_hand() {
    let four = || Scenario::new(fleet(&[1e3, 2e3, 3e3, 4e3], 0.01), 1_000_000);
    let dear_tenth = [1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 21.0, 1.0, 1.0];
    for (scenario, ideal) in [
        (four(), 100.0),
        (four().with_speed_change(3, 50.0, 0.5).unwrap(), 112.5),
        (four().with_speed_change(3, 40.0, 1e-6).unwrap(), 140.0),
        (four().with_loss(1, 60.0).unwrap(), 110.0),
        (four().with_costs(dear_tenth).unwrap(), 300.0),
        (Scenario::new(linked(&[(1e-4, 1e-3), (1e-3, 1e-4)]), 200_000), 100.0),
        (Scenario::new(fleet(&[1e9; 10], 0.01), 1_000_000_000_000), 100.0),
    ] {
        assert!(scenario.floor() <= ideal * 1.000_001);
        assert!(
            (ideal..1.04 * ideal).contains(&ours(&scenario)),
            "{scenario}: {} for {ideal}",
            ours(&scenario)
        );
    }
}

#[test]
fn it_beats_each_queue_on_random_scenarios() {
    let queues = [
        Queue::fixed(4),
        Queue::fixed(64),
        Queue::guided(),
        Queue::factoring(),
        Queue::adaptive_weighted_factoring(),
    ];
    for queue in queues.into_iter().flat_map(|queue| [queue.clone(), queue.with_prefetch()]) {
        let log_ratio = |seed| {
            let scenario = Scenario::random(12, seed).unwrap();
            (ours(&scenario)
                / scenario.run(scenario.job().with_policy(queue.clone())).unwrap().seconds())
            .ln()
        };
        assert!((0..20).map(log_ratio).sum::<f64>() < 0.0, "{queue:?}");
    }
}

#[test]
fn learned_workers_forecast_a_larger_job() {
    let truth = linked(&[(1e-3, 2e-4), (2e-4, 4e-4), (5e-4, 1e-5)]);
    let report = Scenario::new(truth.clone(), 300_000).run(Job::new(300_000)).unwrap();
    let plan = dlt_fleet::min_makespan(report.fleet().unwrap(), 3e6, &Budget::default())
        .unwrap()
        .into_plan();
    let real = Scenario::new(truth, 3_000_000)
        .run(Job::following(plan.ranges(3_000_000).unwrap()))
        .unwrap();
    assert_eq!(real.chunks(), 3);
    assert!(
        (plan.makespan() / real.seconds() - 1.0).abs() < 0.03,
        "{} and {real}",
        plan.makespan()
    );
}

#[test]
fn hints_shorten_a_job_that_is_too_short_to_learn_in() {
    let workers = fleet(&[1e3, 8e3, 2e3], 0.5);
    let scenario = Scenario::new(workers.clone(), 44_000);
    let hinted = scenario.run(scenario.job().with_hints(&workers)).unwrap().seconds();
    assert!(hinted <= 5.1 && hinted < ours(&scenario), "{hinted}");
}

/// The makespan on workers of these speeds.
fn weighted_run(weights: &[f64], speeds: &[f64]) -> f64 {
    let mut dispatcher = Dispatcher::new(Job::of_weights(weights), speeds.len()).unwrap();
    let (mut free_at, mut ends, mut now) = (vec![0.0_f64; speeds.len()], Vec::new(), 0.0);
    while !dispatcher.is_complete() {
        while let Some(chunk) = dispatcher.next_chunk(now).unwrap() {
            let load: f64 = chunk.records().map(|record| weights[record as usize]).sum();
            let (worker, seconds) = (chunk.worker(), load / speeds[chunk.worker()]);
            free_at[worker] = free_at[worker].max(now) + seconds;
            ends.push((free_at[worker], chunk.id(), seconds));
        }
        ends.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (end, id, seconds) = ends.pop().unwrap();
        now = end;
        dispatcher.finish(now, id, seconds).unwrap();
    }
    now
}

#[test]
fn heavy_records_go_early_and_to_fast_workers() {
    // In order, the last record would start at 25 s and end at 45.
    assert_eq!(weighted_run(&[vec![1.0; 100], vec![20.0]].concat(), &[1.0; 4]), 30.0);
    let first = weighted_run(&[vec![200.0], vec![1.0; 190]].concat(), &[1.0, 1.0, 1.0, 10.0]);
    assert!(first <= 31.0, "{first}");
    for seed in 1..=5 {
        let weights = dlt_fleet::generate::item_weights(600, seed).unwrap();
        let speeds = Vec::from_iter((0..12).map(|worker| f64::from(1 + worker % 4)));
        let best = dlt_fleet::assign_items(
            &fleet(&speeds, 0.0),
            &weights,
            &Budget::default().with_target_gap(0.001),
        );
        let ratio = weighted_run(&weights, &speeds) / best.unwrap().bound();
        assert!(ratio < 1.1, "seed {seed}: {ratio}");
    }
}

#[test]
fn the_queues_cut_the_chunks_of_their_papers() {
    let sizes = |queue: Queue| {
        let mut dispatcher = Dispatcher::new(Job::new(100).with_policy(queue), 4).unwrap();
        let mut sizes = Vec::new();
        while let Some(chunk) = dispatcher.next_chunk(0.0).unwrap() {
            sizes.push(chunk.records().count());
            dispatcher.finish(0.0, chunk.id(), 1.0).unwrap();
        }
        sizes
    };
    assert_eq!(sizes(Queue::fixed(2)), [13, 13, 13, 13, 13, 13, 13, 9]);
    assert_eq!(sizes(Queue::guided()), [25, 19, 14, 11, 8, 6, 5, 3, 3, 2, 1, 1, 1, 1]);
    assert_eq!(sizes(Queue::factoring()), [[13; 4], [6; 4], [3; 4], [2; 4], [1; 4]].concat());
}

#[test]
fn a_policy_that_asks_for_nothing_or_everything_still_ends() {
    struct Always(u64);
    impl Policy for Always {
        fn chunk_size(&mut self, _: &Request) -> u64 {
            self.0
        }
    }
    let scenario = Scenario::new(fleet(&[1.0, 1.0], 0.0), 10);
    let run = |size| scenario.run(scenario.job().with_policy(Always(size))).unwrap().seconds();
    assert_eq!([run(0), run(u64::MAX)], [5.0, 10.0]);
}
