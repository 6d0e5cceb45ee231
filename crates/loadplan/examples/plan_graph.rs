//! Maps a task graph so that it ends soonest, compares every scheduler, and draws the plan.

mod support;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use loadplan::dvfs::{Processor, Scheduler, Task, TaskGraph, generate, min_makespan};
use loadplan::plot::Gantt;
use loadplan::{Budget, io};
use support::{Outcome, compared, seconds};

/// Schedules a task graph. By default: an LU decomposition, of which half the tasks suit a GPU.
#[derive(Parser)]
struct Options {
    /// A graph in DOT (.dot or .gv), or a workflow in WfFormat
    graph: Option<PathBuf>,
    /// A table of each task's time on each kind of processor
    #[arg(long)]
    times: Option<PathBuf>,
    /// For each processor, its kind or its speed
    #[arg(long, value_delimiter = ',', default_value = "cpu,cpu,cpu,cpu,gpu")]
    processors: Vec<String>,
    /// The network's speed, for the data that passes between tasks
    #[arg(long, default_value = "125e6")]
    bytes_per_second: f64,
    #[command(flatten)]
    columns: support::ColumnFlags,
    /// Where to write the Gantt chart
    #[arg(long, default_value = "graph_plan.svg")]
    chart: PathBuf,
}

fn main() -> ExitCode {
    support::exit_code(run(&Options::parse()))
}

fn run(options: &Options) -> Outcome {
    let graph = match &options.graph {
        Some(path) if path.extension().is_some_and(|end| end.eq_ignore_ascii_case("json")) => {
            io::read_workflow(path)?
        }
        Some(path) => io::read_dot(path)?,
        None => made_up_graph()?,
    };
    let graph = match &options.times {
        Some(path) => options.columns.read(|columns| columns.read_task_times(path, &graph))?,
        None => graph,
    };
    let graph = graph.with_bytes_per_second(options.bytes_per_second)?;
    let processor = |word: &String| {
        word.parse().map_or_else(|_| Ok(Processor::of_kind(word)), Processor::of_speed)
    };
    let processors = options.processors.iter().map(processor).collect::<Result<Vec<_>, _>>()?;

    let best = min_makespan(&graph, &processors, &support::with_progress_bar(Budget::default())?)?;
    if graph.edges().any(|edge| edge.bytes() > 0.0) {
        println!(
            "data moves at {:e} bytes per second (--bytes-per-second)",
            options.bytes_per_second
        );
    }
    println!("{best}\n\n{:<14}{}", "min_makespan", seconds(best.objective()));
    for scheduler in Scheduler::all() {
        println!(
            "{scheduler:<14}{}",
            compared(scheduler.map(&graph, &processors)?.makespan(), best.objective())
        );
    }
    Gantt::new(&best.plan().timeline())
        .with_title("The shortest schedule found")
        .with_time_label("seconds")
        .save(&options.chart)?;
    println!("\nchart: {}", options.chart.display());
    Ok(())
}

fn made_up_graph() -> Outcome<TaskGraph> {
    let graph = generate::lu_graph(12, 1)?;
    let timed = |(index, task): (usize, &Task)| {
        let seconds = task.cycles() / 1e7;
        Task::of_seconds_on([("cpu", seconds), ("gpu", seconds / [0.8, 6.0][index % 2])])
    };
    Ok(graph.with_tasks(graph.tasks().iter().enumerate().map(timed))?)
}
