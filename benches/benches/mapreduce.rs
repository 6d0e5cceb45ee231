//! The programs of chapters 4 and 5, Algorithm 5.1, and the planner for MapReduce.
#![allow(missing_docs, reason = "criterion's macros make undocumented functions")]

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use loadplan::Budget;
use loadplan::mapreduce::generate::reference_chain;
use loadplan::mapreduce::{Job, Network, min_makespan, published};
use loadplan_benches::mapreduce::{reference_with_mappers, skewed_shares};

fn chain(machines: usize) -> Job {
    reference_chain(machines, Network::new(1e-5).with_channels(10)).unwrap()
}

fn programs(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("mapreduce/program");
    group.sample_size(10);
    for count in [10, 100, 1_000] {
        let (job, equal) = (chain(count), vec![1.0 / count as f64; count]);
        group.bench_function(BenchmarkId::new("reducer_layer", count), |bencher| {
            bencher.iter(|| published::reducer_layer(&job, 1, &equal).unwrap());
        });
        group.bench_function(BenchmarkId::new("mapper_layer_in_order", count), |bencher| {
            bencher.iter(|| published::mapper_layer_in_order(&job, &equal).unwrap());
        });
        let job = reference_with_mappers(count).unwrap();
        group.bench_function(BenchmarkId::new("second_method", count), |bencher| {
            bencher.iter(|| published::second_method(&job).unwrap());
        });
    }
    for count in [5, 10, 20] {
        let (job, skewed) = (chain(count), skewed_shares(count));
        group.bench_function(BenchmarkId::new("uneven_receivers", count), |bencher| {
            bencher.iter(|| published::reducer_layer(&job, 1, &skewed).unwrap());
        });
    }
}

fn timed_transfers(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("mapreduce/timed_transfers");
    group.sample_size(10);
    for count in [10, 100, 300] {
        let shares = skewed_shares(count);
        let pairs = (0..count * count).map(|pair| (pair / count, pair % count));
        let amounts: Vec<_> = pairs.map(|(i, j)| ((i, j), shares[i] * shares[j])).collect();
        let network = Network::new(1.0).with_channels(count / 2);
        group.bench_function(BenchmarkId::from_parameter(count), |bencher| {
            bencher.iter(|| published::timed_transfers(&amounts, &network).unwrap());
        });
    }
}

fn planner(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("mapreduce/planner");
    group.sample_size(10);
    for count in [10, 1_000, 10_000] {
        for (name, job) in
            [("plain", reference_with_mappers(count).unwrap()), ("chain", chain(count))]
        {
            group.bench_function(BenchmarkId::new(name, count), |bencher| {
                bencher.iter(|| min_makespan(&job, &Budget::default()).unwrap());
            });
        }
    }
}

criterion_group!(benches, programs, timed_transfers, planner);
criterion_main!(benches);
