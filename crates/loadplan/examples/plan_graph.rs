//! Maps a task graph so that it ends soonest, compares every scheduler, and draws the plan.

mod support;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use loadplan::dvfs::{
    Network, Node, Processor, Scheduler, Task, TaskGraph, generate, min_makespan,
};
use loadplan::plot::Gantt;
use loadplan::{Budget, Row, Timeline, io};
use support::{Outcome, compared, seconds};

/// Schedules a task graph. By default: an LU decomposition, of which half the tasks suit a GPU.
#[derive(Parser)]
struct Options {
    /// A graph in DOT (.dot or .gv), or a workflow in WfFormat
    graph: Option<PathBuf>,
    /// A table of each task's time on each kind of processor
    #[arg(long)]
    times: Option<PathBuf>,
    /// For each processor, its kind or its speed. A `/` parts nodes, whose transfers share the network: 1,1/1,1/2
    #[arg(long, default_value = "cpu,cpu,cpu,cpu,gpu")]
    processors: String,
    /// The network's speed, for the data that passes between tasks
    #[arg(long, default_value = "125e6")]
    bytes_per_second: f64,
    /// A platform in SimGrid's XML, in place of the processors and the speed
    #[arg(long, conflicts_with_all = ["processors", "bytes_per_second"])]
    platform: Option<PathBuf>,
    /// Uses only the platform's first hosts
    #[arg(long, requires = "platform")]
    hosts: Option<usize>,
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
    let (graph, processors) = on_machines(graph, options)?;

    let best = min_makespan(&graph, &processors, &support::with_progress_bar(Budget::default())?)?;
    if options.platform.is_none() && graph.edges().any(|edge| edge.bytes() > 0.0) {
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
    let timeline = match graph.network() {
        Some(network) => {
            let (transfers, nodes) = (best.plan().transfers().len(), network.nodes().len());
            println!(
                "\n{transfers} transfers between {nodes} nodes; every time above allows for shared links"
            );
            best.plan().timeline_with_transfers()
        }
        None => best.plan().timeline(),
    };
    let is_used = |row: &Row| graph.network().is_none() || !row.spans().is_empty();
    Gantt::new(&Timeline::new(timeline.into_rows().into_iter().filter(is_used)))
        .with_title("The shortest schedule found")
        .with_time_label("seconds")
        .save(&options.chart)?;
    println!("\nchart: {}", options.chart.display());
    Ok(())
}

/// The processors, and the graph with their network.
fn on_machines(graph: TaskGraph, options: &Options) -> Outcome<(TaskGraph, Vec<Processor>)> {
    if let Some(path) = &options.platform {
        let mut hosts_left = 0..options.hosts.unwrap_or(usize::MAX);
        let platform = io::Platform::read_part(path, |_| hosts_left.next().is_some())?;
        return Ok((
            graph.with_network(platform.network().clone()),
            platform.processors().to_vec(),
        ));
    }
    let (mut processors, mut nodes) = (Vec::new(), Vec::new());
    for node in options.processors.split('/') {
        let first = processors.len();
        for word in node.split(',').map(str::trim).filter(|word| !word.is_empty()) {
            processors.push(
                word.parse().map_or_else(|_| Ok(Processor::of_kind(word)), Processor::of_speed)?,
            );
        }
        nodes.push(Node::of_processors(first..processors.len()));
    }
    let graph = match nodes.len() {
        1 => graph.with_bytes_per_second(options.bytes_per_second)?,
        _ => graph.with_network(Network::of_speed(nodes, options.bytes_per_second)?),
    };
    Ok((graph, processors))
}

fn made_up_graph() -> Outcome<TaskGraph> {
    let graph = generate::lu_graph(12, 1)?;
    let timed = |(index, task): (usize, &Task)| {
        let seconds = task.cycles() / 1e7;
        let (task_type, speedup) = [("suits a CPU", 0.8), ("suits a GPU", 6.0)][index % 2];
        Task::of_seconds_on([("cpu", seconds), ("gpu", seconds / speedup)]).with_type(task_type)
    };
    Ok(graph.with_tasks(graph.tasks().iter().enumerate().map(timed))?)
}
