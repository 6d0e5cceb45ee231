//! Really runs a workflow on threads, scaled to a few seconds of sleeping, with one thread slowed half way. It compares
//! the plan, a run that keeps to the plan's mapping, and a run that adapts.

mod support;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use loadplan::dvfs::{Edge, Mapping, Processor, Task, TaskGraph, min_makespan};
use loadplan::plot::Gantt;
use loadplan::workflow::policy::{Adaptive, Fixed};
use loadplan::workflow::{Attempt, Job, Report, Threads};
use loadplan::{Budget, io};
use support::Outcome;

/// Runs a workflow whose tasks sleep. By default: 48 tiles of an image, which are projected, blended and joined.
#[derive(Parser)]
struct Options {
    /// A recorded workflow in WfFormat
    workflow: Option<PathBuf>,
    /// The number of threads
    #[arg(long, default_value_t = 4)]
    threads: usize,
    /// The planned time, to which the tasks are scaled
    #[arg(long, default_value_t = 2.0)]
    seconds: f64,
    /// How many times as slow the first thread becomes, half way through the planned time
    #[arg(long, default_value_t = 4.0)]
    slowdown: f64,
    /// Where to write the Gantt chart
    #[arg(long, default_value = "workflow_run.svg")]
    chart: PathBuf,
}

fn main() -> ExitCode {
    support::exit_code(run(&Options::parse()))
}

fn run(options: &Options) -> Outcome {
    if !(0.01..=1_000.0).contains(&options.slowdown) {
        return Err("give a --slowdown from 0.01 to 1000".into());
    }
    let graph = match &options.workflow {
        Some(path) => io::read_workflow(path)?,
        None => made_up_graph()?,
    };
    // Threads share their memory, so files take no time.
    let graph = graph.with_bytes_per_second(f64::INFINITY)?;
    let processors = vec![Processor::of_speed(1.0)?.with_name("thread"); options.threads];
    let recorded =
        min_makespan(&graph, &processors, &Budget::default().with_work_limit(50_000_000))?;
    let graph = graph.with_cycles_times(options.seconds / recorded.objective())?;
    let plan = Mapping::new(&graph, &processors, recorded.plan().orders().to_vec())?;
    println!("plan            {plan}");

    let job = || Job::new(&graph, &processors).with_repeats();
    let fixed = sleep_through(job().with_policy(Fixed::new(&plan)), options)?;
    println!("fixed mapping   {fixed}");
    let adaptive =
        sleep_through(job().with_policy(Adaptive::default().starting_from(&plan)), options)?;
    println!("adaptive run    {adaptive}");

    let timelines = [plan.timeline(), fixed.timeline(), adaptive.timeline()];
    Gantt::stacked(["Plan", "Fixed mapping", "Adaptive run"].into_iter().zip(&timelines))
        .with_title(format!(
            "Thread 0 becomes {} times as slow at {} s",
            options.slowdown,
            options.seconds / 2.0
        ))
        .with_time_label("seconds")
        .save(&options.chart)?;
    println!("\nchart: {}", options.chart.display());
    Ok(())
}

/// Each task sleeps in short naps, so that it feels the slowdown at once and can be stopped.
fn sleep_through(job: Job, options: &Options) -> Outcome<Report> {
    let started = Instant::now();
    let work = |attempt: Attempt| {
        let mut seconds_left = attempt.task().seconds().ok_or("the task has no time")?;
        while seconds_left > 0.0 && !attempt.should_stop() {
            let is_slow =
                attempt.processor() == 0 && started.elapsed().as_secs_f64() > options.seconds / 2.0;
            let (slowdown, nap_start) =
                (if is_slow { options.slowdown } else { 1.0 }, Instant::now());
            std::thread::sleep(Duration::from_secs_f64((seconds_left * slowdown).min(0.005)));
            seconds_left -= nap_start.elapsed().as_secs_f64() / slowdown;
        }
        Ok(())
    };
    Ok(Threads::of(vec![work; options.threads]).run(job)?)
}

fn made_up_graph() -> Outcome<TaskGraph> {
    const TILES: usize = 48;
    let tile_task = |name: &'static str, seconds: f64| {
        move |tile: usize| {
            Task::of_seconds(seconds * (1.0 + (tile * 7 % 10) as f64 / 10.0)).with_type(name)
        }
    };
    let tasks = ((0..TILES).map(tile_task("project", 20.0)))
        .chain((0..TILES).map(tile_task("blend", 12.0)))
        .chain([Task::of_seconds(15.0).with_type("join")]);
    // A tile is blended with the next one.
    let edges = (0..TILES).flat_map(|tile| {
        [(tile, TILES + tile), ((tile + 1) % TILES, TILES + tile), (TILES + tile, 2 * TILES)]
    });
    Ok(TaskGraph::new(tasks, edges.map(|(parent, child)| Edge::new(parent, child)))?)
}
