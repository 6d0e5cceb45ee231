//! The figures of `docs/performance.md` that have no target.

use loadplan::dvfs::generate::{lu_graph, random_graph};
use loadplan::dvfs::published::Method;
use loadplan::dvfs::{self, Plan, Processor, Scheduler, Task, TaskGraph};
use loadplan::mapreduce::generate::{random_job, reference_system, reference_system_with};
use loadplan::star::generate::UniformWorkers;
use loadplan::{Budget, io, mapreduce, perfmodel, star};

use crate::dvfs::checked;
use crate::timing::{mean, median_seconds, seconds};
use crate::{Outcome, held_out};

/// A name, and what prints the figures.
pub type Table = (&'static str, fn() -> Outcome<()>);

/// Those with `large` in their names stand alone, so that a process's peak of memory is theirs.
pub const TABLES: &[Table] = &[
    ("held_out_rounds", held_out::many_rounds),
    ("held_out_graphs", held_out::task_graphs),
    ("held_out_steps", held_out::training_steps),
    ("star", star_by_size),
    ("mapreduce", mapreduce_by_size),
    ("large_shuffle", large_shuffle),
    ("large_graph", large_graph),
    ("large_network", large_network),
    ("workflows", workflows),
    ("switches", switches),
    ("large_energy", large_energy),
    ("fit", fit_by_size),
];

fn largest(values: &[f64]) -> f64 {
    values.iter().copied().fold(0.0, f64::max)
}

fn star_by_size() -> Outcome<()> {
    for count in [100, 3_000] {
        for (name, family, deadline) in [
            ("free transfers", UniformWorkers::free_transfers(), count as f64 / 7.0),
            ("slow links", UniformWorkers::slow_links(), 100.0),
            ("fast links", UniformWorkers::fast_links(), 100.0),
        ] {
            let workers = family.draw(count, 1)?;
            let (best, time) =
                median_seconds(|| star::max_load(&workers, deadline, &Budget::default()));
            println!("{count} workers, {name}, {time:.4} s: {}", best?);
        }
    }
    Ok(())
}

fn mapreduce_by_size() -> Outcome<()> {
    let reference = reference_system(10)?;
    let ours = mapreduce::min_makespan(&reference, &Budget::default())?;
    let theirs = mapreduce::published::second_method(&reference)?;
    println!("the reference system: {ours}; by the second method: {theirs}");
    for machines in [10, 30, 1_000] {
        let (mut times, mut gaps, mut by_layer, mut proven) = (vec![], vec![], vec![], 0);
        for seed in 1..=200 {
            let job = random_job(machines, seed)?;
            let (best, time) = seconds(|| mapreduce::min_makespan(&job, &Budget::default()));
            let best = best?;
            times.push(time);
            gaps.push(best.gap());
            proven += usize::from(best.is_optimal());
            if machines == 10 {
                let plan = mapreduce::published::layer_by_layer(&job)?;
                by_layer.push(plan.makespan() / best.objective());
            }
        }
        let (time, gap, worst) = (mean(&times), mean(&gaps), largest(&gaps));
        println!(
            "{machines} machines, {time:.4} s: gap {gap:.4}, worst {worst:.3}, {proven} optimal"
        );
        if !by_layer.is_empty() {
            println!("layer by layer: {:.3}, worst {:.1}", mean(&by_layer), largest(&by_layer));
        }
    }
    Ok(())
}

fn large_shuffle() -> Outcome<()> {
    let wide = reference_system_with(10_000, 1_000)?;
    let (mappers, reducers) = (wide.mappers().clone(), wide.reducers().to_vec());
    let job =
        mapreduce::Job::new(wide.load(), mappers, reducers, wide.network().with_channels(100))?;
    let (best, time) = median_seconds(|| mapreduce::min_makespan(&job, &Budget::default()));
    let best = best?;
    let (replayed, replay_time) = seconds(|| mapreduce::check(&job, best.plan()));
    crate::ensure_close(best.objective(), replayed?)?;
    let transfers = best.plan().transfers().count();
    println!("{time:.4} s, and {replay_time:.0} s to check {transfers} transfers: {best}");
    Ok(())
}

fn large_graph() -> Outcome<()> {
    let graph = random_graph(100_000, 1)?;
    let timed = |(index, task): (usize, &Task)| {
        let on_cpu = task.cycles() / 1e9;
        Task::of_seconds_on([("cpu", on_cpu), ("gpu", on_cpu / (1 + index % 20) as f64)])
    };
    let graph = graph.with_tasks(graph.tasks().iter().enumerate().map(timed))?;
    let processors =
        [vec![Processor::of_kind("cpu"); 28], vec![Processor::of_kind("gpu"); 4]].concat();
    let (best, time) = seconds(|| dvfs::min_makespan(&graph, &processors, &Budget::default()));
    println!("{time:.1} s: {}", best?);
    Ok(())
}

fn large_network() -> Outcome<()> {
    let (graph, processors) = crate::shared_links::made_up_graph(100_000)?;
    let (best, time) = seconds(|| dvfs::min_makespan(&graph, &processors, &Budget::default()));
    println!("{time:.1} s: {}", best?);
    Ok(())
}

fn workflows() -> Outcome<()> {
    let processors = vec![Processor::xscale().with_idle_watts(0.04)?; 8];
    for stretch in [1.0, 1.25] {
        let mut savings = [("MVFS", vec![]), ("min_energy", vec![]), ("map_and_scale", vec![])];
        for file in crate::hardware::workflow_files()? {
            let graph = io::read_workflow(&file)?.with_bytes_per_second(125e6)?;
            let heft = Scheduler::Heft.map(&graph, &processors)?;
            let deadline = stretch * heft.makespan();
            let full = checked(&Plan::at_full_speed(&heft, deadline)?)?;
            let plans = [
                Method::Mvfs.plan(&heft, deadline)?,
                dvfs::min_energy(&heft, deadline, &Budget::default())?.into_plan(),
                dvfs::map_and_scale(&graph, &processors, deadline, &Budget::default())?.into_plan(),
            ];
            for ((_, saved), plan) in savings.iter_mut().zip(&plans) {
                saved.push(100.0 * (1.0 - checked(plan)? / full));
            }
        }
        for (name, saved) in savings {
            println!("{stretch} makespans, {name}: {:.1}% of {saved:.1?}", mean(&saved));
        }
    }
    Ok(())
}

/// Prints `min_energy` for HEFT's mapping, a fifth later than that ends.
fn scale(graph: &TaskGraph, processors: &[Processor]) -> Outcome<()> {
    let heft = Scheduler::Heft.map(graph, processors)?;
    let (best, time) =
        median_seconds(|| dvfs::min_energy(&heft, 1.2 * heft.makespan(), &Budget::default()));
    let (tasks, switch) = (graph.tasks().len(), processors[0].switch_seconds());
    println!(
        "{tasks} tasks on {}, switches of {switch} s, {time:.4} s: {}",
        processors.len(),
        best?
    );
    Ok(())
}

fn switches() -> Outcome<()> {
    for graph in [random_graph(100, 1)?, lu_graph(63, 1)?, lu_graph(447, 1)?] {
        for switch in [0.0, 30e-6, 150e-6, 2e-3] {
            scale(&graph, &vec![Processor::xscale().with_switch_seconds(switch)?; 16])?;
        }
    }
    Ok(())
}

fn large_energy() -> Outcome<()> {
    scale(&lu_graph(200, 1)?, &vec![Processor::xscale(); 128])?;
    scale(&random_graph(1_000_000, 1)?, &vec![Processor::xscale(); 16])
}

fn fit_by_size() -> Outcome<()> {
    for count in [1_000, 10_000, 1_000_000] {
        let runs = crate::perfmodel::made_up_runs(count, 1)?;
        let (model, time) = median_seconds(|| perfmodel::fit(&runs));
        println!("{count} runs, {time:.2} s: {}", model?);
    }
    Ok(())
}
