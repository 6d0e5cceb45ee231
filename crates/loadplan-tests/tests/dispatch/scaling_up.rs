//! From a run to a plan, and back to a run.

use dlt_fleet::{Budget, Fleet, Worker, check, min_cost};
use loadplan_dispatch::{Dispatcher, Job, Scenario, Threads};

fn machine(name: &str) -> Worker {
    let speed = if name == "large" { 80.0 } else { 20.0 };
    let machine = loadplan_cluster::Machine::builder().throughput(speed).build().unwrap();
    Worker::new(machine).with_batch_overhead(0.2).unwrap()
}

#[test]
fn a_small_run_forecasts_one_a_hundred_times_as_large_on_the_cheapest_fleet() {
    let types = [("small", 1.0, 40), ("large", 3.0, 8)];
    let small = Scenario::new(Fleet::new(types.map(|(name, ..)| machine(name))).unwrap(), 3_000);
    let trial = small.run(Job::new(3_000)).unwrap();
    let on_offer = types.into_iter().enumerate().map(|(index, (name, price, count))| {
        (trial.worker(index).unwrap().with_name(name).with_price(price).unwrap(), count)
    });
    let on_offer = Fleet::of_types(on_offer).unwrap();
    let cheapest = min_cost(&on_offer, 300_000.0, 305.0, &Budget::default()).unwrap().into_plan();

    // By then a large one does 24,384 records, and a small one 6,096 at a higher cost for each.
    let plan = cheapest.without_unused_workers();
    let rented =
        plan.types_used().into_iter().map(|(worker, count)| (worker.name().unwrap(), count));
    assert_eq!(Vec::from_iter(rented), [("small", 18), ("large", 8)]);
    let totals = check(plan.fleet(), 300_000.0, &plan).unwrap();
    assert!((totals.cost() / cheapest.cost() - 1.0).abs() < 1e-9);

    let real = Fleet::new(plan.workers().iter().map(|worker| machine(worker.name().unwrap())));
    let large = Scenario::new(real.unwrap(), 300_000);
    let followed = large.run(Job::following(plan.ranges(300_000).unwrap())).unwrap();
    let adapted = large.run(Job::new(300_000).with_hints(plan.fleet())).unwrap();
    for report in [followed, adapted] {
        assert!((report.seconds() / plan.makespan() - 1.0).abs() < 0.02, "{report} for {plan}");
    }
}

#[test]
fn a_worker_that_was_seen_too_little_is_not_guessed() {
    let mut dispatcher = Dispatcher::new(Job::new(1), 2).unwrap();
    let chunk = dispatcher.next_chunk(0.0).unwrap().unwrap();
    dispatcher.finish(1.0, chunk.id(), 1.0).unwrap();
    let report = dispatcher.report();
    for worker in 0..2 {
        assert_eq!(
            report.worker(worker).unwrap_err().to_string(),
            format!(
                "`worker` is {worker}; it was seen too little to tell its rate, so run a longer job"
            )
        );
    }
    assert!(report.fleet().is_none() && report.machines().is_empty());
    assert!(report.worker(2).unwrap_err().to_string().starts_with("`worker` is 2"));
}

#[test]
fn a_thread_is_not_taken_to_have_a_link() {
    let work = |records: std::ops::Range<u64>| {
        std::thread::sleep(std::time::Duration::from_micros(200 * (records.end - records.start)));
        Ok(())
    };
    let (_, report) = Threads::of([work]).map(5_000).unwrap();
    for machine in report.fleet().unwrap().workers().iter().map(Worker::machine) {
        assert_eq!((machine.startup(), machine.transfer_rate()), (0.0, 0.0));
    }
}

#[test]
fn a_link_that_lets_bursts_through_is_reported_at_its_lasting_speed() {
    let (seconds_per_record, burst_records) = (1e-3, 32);
    let (mut dispatcher, mut now) = (Dispatcher::new(100_000, 1).unwrap(), 0.0);
    let mut sent = std::collections::VecDeque::new();
    while !dispatcher.is_complete() {
        while let Some(chunk) = dispatcher.next_chunk(now).unwrap() {
            sent.push_back(chunk);
        }
        let chunk = sent.pop_front().unwrap();
        let records = chunk.records().count();
        // Computing is quick, so the link is always the one to wait for.
        let compute_seconds = 1e-6 * records as f64;
        let slowed = if chunk.id() == 0 { records.saturating_sub(burst_records) } else { records };
        now += seconds_per_record * slowed as f64 + compute_seconds;
        dispatcher.note_waiting(chunk.id(), 0.0).unwrap();
        dispatcher.finish(now, chunk.id(), compute_seconds).unwrap();
    }
    let reported = dispatcher.report().worker(0).unwrap().machine().transfer_rate();
    assert!((reported / seconds_per_record - 1.0).abs() < 0.02, "{reported}");
}
