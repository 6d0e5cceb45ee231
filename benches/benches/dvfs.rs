//! MFS, HEFT and the planner for frequencies.
#![allow(missing_docs, reason = "criterion's macros make undocumented functions")]

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use loadplan::Budget;
use loadplan::dvfs::generate::{lu_graph, random_graph};
use loadplan::dvfs::published::Method;
use loadplan::dvfs::{Processor, Scheduler, Window, min_energy};

fn one_task(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("dvfs/task");
    let (processor, window) = (Processor::crusoe(), Window::of_seconds(1.0).with_cycles(580e6));
    for method in [Method::Mfs, Method::Mvfs, Method::TaskOptimum] {
        group.bench_function(method.to_string(), |bencher| {
            bencher.iter(|| method.plan_task(&processor, window).unwrap());
        });
    }
}

fn graphs(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("dvfs/graph");
    group.sample_size(10);
    let processors = vec![Processor::xscale(); 16];
    for tasks in [200_usize, 2_000, 20_000] {
        for (shape, graph) in
            [("random", random_graph(tasks, 1)), ("lu", lu_graph((2 * tasks).isqrt(), 1))]
        {
            let (graph, id) =
                (graph.unwrap(), |name| BenchmarkId::new(format!("{name}/{shape}"), tasks));
            let map = || Scheduler::Heft.map(&graph, &processors).unwrap();
            group.bench_function(id("heft"), |bencher| bencher.iter(map));
            let mapping = map();
            let deadline = 1.2 * mapping.makespan();
            group.bench_function(id("mfs"), |bencher| {
                bencher.iter(|| Method::Mfs.plan(&mapping, deadline).unwrap());
            });
            group.bench_function(id("min_energy"), |bencher| {
                bencher.iter(|| min_energy(&mapping, deadline, &Budget::default()).unwrap());
            });
        }
    }
}

criterion_group!(benches, one_task, graphs);
criterion_main!(benches);
