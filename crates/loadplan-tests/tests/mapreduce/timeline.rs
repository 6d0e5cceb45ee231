//! Timelines of plans with too many transfers to go through.

use dlt_mapreduce::generate::{reference_system, reference_system_with};
use dlt_mapreduce::published::{first_method, second_method};
use dlt_mapreduce::{Budget, Job, Mappers, Network, Plan, Reducers, Split, Storage, min_makespan};

use crate::support::assert_close;

fn job(mappers: usize, reducers: usize, channels: usize) -> Job {
    let mappers = Mappers::equal(mappers, 1e-7).with_startup(1.0).with_output_ratio(0.1);
    let reducers = Reducers::new(reducers, 1e-9).with_output_ratio(0.5);
    let network = Network::new(1e-8).with_channels(channels);
    Job::new(1e15, mappers, [reducers], network).unwrap().with_storage(Storage::Parallel)
}

fn best(job: &Job) -> Plan {
    min_makespan(job, &Budget::default()).unwrap().plan().clone()
}

/// Each machine must do one thing at a time, and be on the network for as long as its bytes need.
fn assert_small_and_true(plan: &Plan, transfer_rate: f64) {
    let timeline = plan.timeline();
    assert_close(timeline.end(), plan.makespan());
    assert_eq!(timeline.rows().len(), plan.mappers_used() + plan.job().reducers()[0].count());
    let spans: usize = timeline.rows().iter().map(|row| row.spans().len()).sum();
    assert!(spans <= 4_000_000 + 5 * timeline.rows().len(), "{spans} spans");
    for row in timeline.rows() {
        let slack = 1e-9 * plan.makespan();
        assert!(row.spans().windows(2).all(|pair| pair[0].end() <= pair[1].start() + slack));
        let (machine, index) = row.label().split_once(' ').unwrap();
        let index: usize = index.parse().unwrap();
        let (kind, load) = match machine {
            "mapper" => ("send", plan.split().mapper_loads()[index]),
            _ => ("receive", plan.split().reducer_shares()[0][index] * plan.job().load()),
        };
        let spans = row.spans().iter().filter(|span| span.kind() == kind);
        let busy: f64 = spans.map(|span| span.end() - span.start()).sum();
        let needed = 0.1 * load * transfer_rate;
        assert!((busy - needed).abs() <= 1e-3 * needed, "{}: {busy} is not {needed}", row.label());
    }
}

#[test]
fn the_reference_systems_keep_every_machines_busy_time() {
    assert_small_and_true(&best(&reference_system_with(3_000, 300).unwrap()), 1e-8);
    assert_small_and_true(&best(&reference_system(100).unwrap()), 1e-8);
}

#[test]
fn billions_of_transfers_take_a_few_million_spans() {
    assert_small_and_true(&best(&job(10_000, 1_000, 100)), 1e-8);
    let wide = job(30_000, 20_000, 20_000);
    assert_small_and_true(&Plan::new(&wide, &Split::equal(&wide)).unwrap(), 1e-8);
}

#[test]
fn the_published_methods_are_gathered_too() {
    assert_small_and_true(first_method(&job(500, 10_000, 10_000)).unwrap().plan(), 1e-8);
    assert_small_and_true(&second_method(&job(300, 15_000, 70)).unwrap(), 1e-8);
}
