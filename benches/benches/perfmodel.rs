//! DTW, the search for the nearest series, and fitting.
#![allow(missing_docs, reason = "criterion's macros make undocumented functions")]

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use loadplan::perfmodel::generate::scaling_runs;
use loadplan::perfmodel::published::Polynomial;
use loadplan::perfmodel::{Dtw, fit};
use loadplan_benches::perfmodel::walks;

fn warping(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("perfmodel/dtw");
    for points in [100, 1_000] {
        let pair = walks(2, points);
        group.bench_function(BenchmarkId::new("distance", points), |bencher| {
            bencher.iter(|| Dtw::default().distance(&pair[0], &pair[1]).unwrap());
        });
        group.bench_function(BenchmarkId::new("path", points), |bencher| {
            bencher.iter(|| Dtw::default().path(&pair[0], &pair[1]).unwrap());
        });
    }
    let all = walks(1_001, 500);
    group.bench_function("nearest", |bencher| {
        bencher.iter(|| Dtw::default().with_band(50).nearest(&all[0], &all[1..]).unwrap());
    });
}

fn fitting(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("perfmodel/fit");
    group.sample_size(10);
    for sizes in [2, 28] {
        let runs = scaling_runs(sizes, 1).unwrap();
        group.bench_function(BenchmarkId::new("cubic", runs.iter().len()), |bencher| {
            bencher.iter(|| Polynomial::default().fit(&runs).unwrap());
        });
        group.bench_function(BenchmarkId::new("default", runs.iter().len()), |bencher| {
            bencher.iter(|| fit(&runs).unwrap());
        });
    }
}

criterion_group!(benches, warping, fitting);
criterion_main!(benches);
