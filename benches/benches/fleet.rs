//! The planners for fleets.
#![allow(missing_docs, reason = "criterion's macros make undocumented functions")]

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use loadplan::Budget;
use loadplan::fleet::generate::{item_weights, mixed_workers};
use loadplan::fleet::{Fleet, Source, assign_items, min_cost, min_makespan};
use loadplan_benches::fleet::{load_for_half, rented, shared_source};

fn makespan(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("fleet/makespan");
    group.sample_size(10);
    let budget = Budget::default().with_target_gap(0.02);
    for count in [100, 10_000] {
        let sources = [Source::Unlimited, shared_source(count, 1), Source::OneAtATime];
        for (name, source) in ["unlimited", "shared", "one_at_a_time"].into_iter().zip(sources) {
            let fleet =
                Fleet::new(mixed_workers(count, 1).unwrap()).unwrap().with_source(source).unwrap();
            let load = load_for_half(&fleet).unwrap();
            group.bench_function(BenchmarkId::new(name, count), |bencher| {
                bencher.iter(|| min_makespan(&fleet, load, &budget).unwrap());
            });
        }
    }
}

fn cost(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("fleet/cost");
    for count in [200, 20_000] {
        let (fleet, load, deadline) = rented(count, 1).unwrap();
        group.bench_function(BenchmarkId::from_parameter(count), |bencher| {
            bencher.iter(|| min_cost(&fleet, load, deadline, &Budget::default()).unwrap());
        });
    }
}

fn items(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("fleet/items");
    group.sample_size(10);
    let (fleet, budget) = (
        Fleet::new(mixed_workers(40, 1).unwrap()).unwrap(),
        Budget::default().with_target_gap(1e-4),
    );
    for count in [600, 600_000] {
        let weights = item_weights(count, 1).unwrap();
        group.bench_function(BenchmarkId::from_parameter(count), |bencher| {
            bencher.iter(|| assign_items(&fleet, &weights, &budget).unwrap());
        });
    }
}

criterion_group!(benches, makespan, cost, items);
criterion_main!(benches);
