//! The approximation scheme and the default planner for one round.
#![allow(missing_docs, reason = "criterion's macros make undocumented functions")]

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use loadplan::Budget;
use loadplan::star::generate::UniformWorkers;
use loadplan::star::{max_load, published};
use loadplan_benches::star::half_used;

fn fptas(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("star/fptas");
    for count in [300, 3_000, 30_000] {
        let (workers, deadline) = half_used(count, 1).unwrap();
        group.bench_function(BenchmarkId::from_parameter(count), |bencher| {
            bencher.iter(|| published::fptas_max_load(&workers, deadline, 0.01).unwrap());
        });
    }
}

fn planner(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("star/planner");
    group.sample_size(10);
    for (name, family) in [
        ("free_transfers", UniformWorkers::free_transfers()),
        ("slow_links", UniformWorkers::slow_links()),
        ("fast_links", UniformWorkers::fast_links()),
    ] {
        for count in [10, 100, 3_000] {
            let workers = family.draw(count, 1).unwrap();
            group.bench_function(BenchmarkId::new(name, count), |bencher| {
                bencher
                    .iter(|| max_load(&workers, count as f64 / 7.0, &Budget::default()).unwrap());
            });
        }
    }
}

criterion_group!(benches, fptas, planner);
criterion_main!(benches);
