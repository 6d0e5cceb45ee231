//! The LP engines on the sizing program, the genetic algorithm, and the planner for many rounds.
#![allow(missing_docs, reason = "criterion's macros make undocumented functions")]

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use loadplan::Budget;
use loadplan::memory::generate::uniform_workers;
use loadplan::memory::published::Genetic;
use loadplan::memory::{Engine, Worker, min_makespan, size_chunks_with};
use loadplan::star::generate::UniformWorkers;
use loadplan_benches::memory::random_pattern;

fn sizing(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("lp/sizing");
    group.sample_size(10);
    for messages in [10, 50, 200, 1_000] {
        let (workers, load, pattern) = random_pattern(messages, 1).unwrap();
        for engine in [Engine::Minilp, Engine::Microlp, Engine::Clarabel] {
            group.bench_function(BenchmarkId::new(format!("{engine:?}"), messages), |bencher| {
                bencher.iter(|| size_chunks_with(&workers, load, &pattern, engine).unwrap());
            });
        }
    }
}

fn genetic(criterion: &mut Criterion) {
    let workers = uniform_workers(&UniformWorkers::slow_links(), 1.0, 8, 1).unwrap();
    let mut group = criterion.benchmark_group("memory/genetic");
    group.sample_size(10);
    for load in [2.0, 10.0] {
        group.bench_function(BenchmarkId::from_parameter(load), |bencher| {
            bencher.iter(|| Genetic::default().run(&workers, load, &Budget::default()).unwrap());
        });
    }
}

fn planner(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("memory/planner");
    group.sample_size(10);
    let family = UniformWorkers::fast_links().with_max_startup(1e-3);
    for (count, fills) in [(5, 10.0), (100, 10.0), (100, 1e3), (100, 1e4)] {
        let workers = uniform_workers(&family, 1.0, count, 1).unwrap();
        let load = fills * workers.iter().filter_map(Worker::memory).sum::<f64>();
        group.bench_function(BenchmarkId::new(count.to_string(), fills), |bencher| {
            bencher.iter(|| min_makespan(&workers, load, &Budget::default()).unwrap());
        });
    }
}

criterion_group!(benches, sizing, genetic, planner);
criterion_main!(benches);
