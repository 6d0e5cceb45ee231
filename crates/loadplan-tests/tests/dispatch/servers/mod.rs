//! Servers of many kinds, on a simulated clock.

mod clients;
mod kinds;
mod model;

use loadplan_dispatch::{Error, Job};

use self::clients::Runner;
use self::kinds::kinds;
use self::model::{Log, Service, simulate};
use crate::assert_tiles;

fn usual() -> Service {
    Service::new(4, 0.02, 0.001)
}

/// Runs a stream to its end, and checks that every record is kept once or named as bad.
fn finish(mut runner: Runner, services: &[Service], records: u64, seed: u64) -> (Runner, Log) {
    let log = simulate(services, &mut runner, seed, 1e5);
    assert_eq!(runner.error, None);
    let bad = runner.dispatcher.report().bad_records().to_vec();
    assert_tiles(
        runner.kept.iter().cloned().chain(bad.into_iter().map(|bad| bad.0)).collect(),
        records,
    );
    (runner, log)
}

fn stream(services: &[Service], records: u64, seed: u64) -> Log {
    finish(Runner::new(Job::open_ended(), records, services.len()), services, records, seed).1
}

/// The median number of requests in flight, among those sent in these parts of the run.
fn in_flight(log: &Log, parts: std::ops::Range<f64>) -> usize {
    let within = log.requests.iter().filter(|sent| parts.contains(&(sent.0.sent_at / log.seconds)));
    let mut counts = Vec::from_iter(within.map(|sent| sent.1));
    counts.sort_unstable();
    counts[counts.len() / 2]
}

/// With `--nocapture` it prints the table of the manual. The rules were tuned on the seeds 0 to 3.
#[test]
fn every_kind_of_server_ends_near_the_best_queue() {
    let (seeds, mut ratios) = (20..23, Vec::new());
    for kind in kinds() {
        let (theirs, batch, tasks) = kind.best_queue(seeds.clone());
        let seconds = seeds.clone().map(|seed| stream(&kind.services, kind.records, seed).seconds);
        let ratio = seconds.sum::<f64>() / seeds.clone().count() as f64 / theirs;
        println!("| {} | {tasks} × {batch} | {ratio:.2} |", kind.name);
        ratios.push(ratio);
    }
    ratios.sort_by(f64::total_cmp);
    assert!(ratios[ratios.len() / 2] < 1.06 && ratios[ratios.len() - 1] < 1.6, "{ratios:?}");
}

#[test]
fn the_number_in_flight_is_near_the_servers_slots() {
    for slots in [1, 4, 24] {
        let log = stream(&[Service::new(slots, 0.02, 0.001)], 30_000 * slots as u64, 0);
        assert!((slots..=3 * slots).contains(&in_flight(&log, 0.2..0.9)), "{slots} slots");
    }
}

#[test]
fn the_number_falls_when_the_server_slows_down() {
    let service = Service { slots: 16, sharing: Some(0.05), slots_from: (10.0, 2), ..usual() };
    let log = stream(&[service], 300_000, 0);
    assert!(in_flight(&log, 0.02..0.1) >= 16 && in_flight(&log, 0.7..0.9) <= 4);
}

#[test]
fn a_given_number_is_used_and_never_passed() {
    let mut runner = Runner::new(Job::open_ended(), 40_000, 1);
    runner.dispatcher.set_requests_in_flight(0, 12).unwrap();
    let (_, log) = finish(runner, &[Service { hang_chance: 0.05, ..usual() }], 40_000, 0);
    assert_eq!(log.requests.iter().map(|sent| sent.1).max(), Some(12));
    assert_eq!(in_flight(&log, 0.1..0.8), 12);
}

#[test]
fn a_server_that_refuses_is_seldom_asked_for_more() {
    for connections in [1, 3, 10] {
        let log = stream(
            &[Service { connections, slots: 64, ..usual() }],
            60_000 * connections as u64,
            0,
        );
        assert_eq!(in_flight(&log, 0.3..0.9), connections);
        assert!(10 * log.failures < log.requests.len(), "{} failures", log.failures);
    }
}

#[test]
fn failures_of_one_moment_are_one_event() {
    let seconds = |outage| {
        let mut runner = Runner::new(Job::open_ended(), 20_000, 1);
        runner.dispatcher.set_requests_in_flight(0, 32).unwrap();
        finish(runner, &[Service { slots: 32, largest: 64, outage, ..usual() }], 20_000, 0)
            .1
            .seconds
    };
    // As 32 events in a row, they would make the server rest for minutes.
    assert!(seconds(0.6..0.7) < seconds(0.0..0.0) + 0.6);
}

#[test]
fn a_quota_is_never_blamed_on_the_records() {
    for calls_per_second in [1.0, 3.0, 20.0] {
        for largest in [1, 50] {
            let records = 200 * largest;
            let log = stream(&[Service { calls_per_second, largest, ..usual() }], records, 0);
            assert!(
                log.seconds < 2.0 * 200.0 / calls_per_second,
                "{} s at {calls_per_second} and {largest}",
                log.seconds
            );
        }
    }
}

#[test]
fn bad_records_are_found_among_requests_in_flight() {
    for (step, job) in [
        (5_000, Job::open_ended()),
        (100, Job::open_ended()),
        (700, Job::new(10_000).with_window(200)),
    ] {
        let bad_records = Vec::from_iter((77..10_000).step_by(step));
        let service = Service { bad_records: bad_records.clone(), ..usual() };
        let runner = Runner::new(job.skipping_bad_records(1_000), 10_000, 2);
        let (runner, log) = finish(runner, &[service.clone(), service], 10_000, 0);
        let report = runner.dispatcher.report();
        assert_eq!(Vec::from_iter(report.bad_records().iter().map(|bad| bad.0.start)), bad_records);
        assert!(log.seconds < 30.0, "{} s with one in {step} bad", log.seconds);
    }
}

#[test]
fn a_server_that_never_answers_ends_the_run() {
    let mut runner = Runner::new(Job::open_ended(), 1_000, 1);
    simulate(&[Service { hang_chance: 1.0, ..usual() }], &mut runner, 0, 3_600.0);
    assert!(
        matches!(&runner.error, Some(Error::Stalled { cause, .. }) if cause.starts_with("no answer"))
    );
}

#[test]
fn a_start_of_minutes_and_records_of_minutes_are_waited_for() {
    assert!(stream(&[Service { warm_at: 100.0, ..usual() }], 10_000, 0).seconds < 110.0);
    let seconds = stream(&[Service::new(4, 0.0, 100.0)], 40, 0).seconds;
    assert!(seconds < 2_000.0, "{seconds}");
}

#[test]
fn the_next_job_starts_from_what_was_learned() {
    let far = [Service { trip: 0.2, slots: 32, largest: 100, ..usual() }];
    let (first, _) = finish(Runner::new(Job::open_ended(), 100_000, 1), &far, 100_000, 0);
    let mut next = Runner::new(Job::new(10_000), 10_000, 1);
    next.dispatcher.recall(0, &first.dispatcher.experience(0).unwrap()).unwrap();
    let (warm, cold) = (finish(next, &far, 10_000, 0).1, stream(&far, 10_000, 0));
    assert!(
        warm.seconds < 0.6 * cold.seconds && warm.failures < cold.failures,
        "{} s",
        warm.seconds
    );
}
