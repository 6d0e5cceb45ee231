//! Runs a workflow on the least energy, and compares every method. Draws the plan, and the energy
//! against the deadline.

mod support;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use loadplan::dvfs::published::{Method, continuous_joules};
use loadplan::dvfs::{
    Mapping, Plan, Processor, Scheduler, TaskGraph, check, energy_curve, generate, map_and_scale,
    min_energy,
};
use loadplan::plot::{Gantt, LineChart, Series};
use loadplan::{Budget, io};
use support::{Outcome, seconds};

/// Chooses the frequencies for a workflow. By default: an LU decomposition on XScale processors.
#[derive(Parser)]
struct Options {
    /// A workflow in WfFormat, or a .stg file of the Standard Task Graph Set
    #[arg(long)]
    workflow: Option<PathBuf>,
    /// A table of power by frequency. Repeat it for several kinds of processor
    #[arg(long)]
    power: Vec<PathBuf>,
    /// Watts that each processor draws all the time, for tables that were measured above idle
    #[arg(long, default_value = "0", allow_negative_numbers = true)]
    baseline_watts: f64,
    /// How many processors of each kind
    #[arg(long, default_value = "6")]
    processors: u16,
    /// The network's speed, for the files that pass between tasks
    #[arg(long, default_value = "125e6")]
    bytes_per_second: f64,
    /// The time for a change of frequency
    #[arg(long, default_value = "0")]
    switch_seconds: f64,
    /// In seconds [default: a fifth later than HEFT ends at full speed]
    #[arg(long)]
    deadline: Option<f64>,
    #[command(flatten)]
    columns: support::ColumnFlags,
    /// Where to write the Gantt chart
    #[arg(long, default_value = "energy_plan.svg")]
    chart: PathBuf,
    /// Where to write the energy against the deadline
    #[arg(long, default_value = "energy_curve.svg")]
    curve: PathBuf,
}

fn main() -> ExitCode {
    support::exit_code(run(&Options::parse()))
}

fn run(options: &Options) -> Outcome {
    let (graph, processors) = (graph(options)?, processors(options)?);
    let mapping = Scheduler::Heft.map(&graph, &processors)?;
    let deadline = options.deadline.unwrap_or(1.2 * mapping.makespan());
    let best = compare_methods(&mapping, deadline)?;

    let timeline = best.timeline();
    let chart = Gantt::new(&timeline)
        .with_colour_scale(best.frequency_labels())
        .with_deadline(best.deadline());
    chart.with_title(best.to_string()).with_time_label("seconds").save(&options.chart)?;
    draw_curve(&mapping, &best, &options.curve)?;
    println!("\ncharts: {} and {}", options.chart.display(), options.curve.display());
    Ok(())
}

fn graph(options: &Options) -> Outcome<TaskGraph> {
    let is_stg = |file: &Path| file.extension().is_some_and(|end| end.eq_ignore_ascii_case("stg"));
    Ok(match &options.workflow {
        None => generate::lu_graph(10, 1)?,
        // These times have no unit; read them as millions of cycles.
        Some(file) if is_stg(file) => io::read_stg(file)?.with_cycles_times(1e6)?,
        Some(file) => io::read_workflow(file)?.with_bytes_per_second(options.bytes_per_second)?,
    })
}

fn processors(options: &Options) -> Outcome<Vec<Processor>> {
    let read = |file| options.columns.read(|columns| columns.read_processor(file));
    let mut kinds = options.power.iter().map(read).collect::<Outcome<Vec<_>>>()?;
    if kinds.is_empty() {
        kinds.push(Processor::xscale());
    }
    let mut all = Vec::new();
    for kind in kinds {
        let kind = kind.with_baseline_watts(options.baseline_watts)?;
        let kind = kind.with_switch_seconds(options.switch_seconds)?;
        println!("{} × {kind}", options.processors);
        all.extend(vec![kind; options.processors.into()]);
    }
    Ok(all)
}

/// Returns the best plan. Every figure comes from the checker.
fn compare_methods(mapping: &Mapping, deadline: f64) -> Outcome<Plan> {
    let (graph, processors) = (mapping.graph(), mapping.processors());
    let joules =
        |plan: &Plan| check(graph, processors, deadline, plan).map(|energy| energy.joules());
    let full = joules(&Plan::at_full_speed(mapping, deadline)?)?;
    let row = |name: &str, joules: f64, note: &str| {
        let saved = if full > 0.0 { 100.0 * (1.0 - joules / full) } else { 0.0 };
        println!("{name:<14} {joules:>14.4} {saved:>6.1}%  {note}");
    };
    let (makespan, due) = (seconds(mapping.makespan()), seconds(deadline));
    println!("{graph}\nHEFT ends at {makespan} at full speed; the deadline is {due}\n");
    println!("{:<14} {:>14} {:>7}", "method", "joules", "saved");
    row("full speed", full, "");
    for method in Method::all() {
        row(&method.to_string(), joules(&method.plan(mapping, deadline)?)?, "");
    }
    row("continuous", continuous_joules(mapping, deadline)?, "by the fitted cubic; not a plan");
    let scaled = min_energy(mapping, deadline, &Budget::default())?;
    row(
        "min_energy",
        joules(scaled.plan())?,
        &format!("gap {:.2}% for this mapping", 100.0 * scaled.gap()),
    );
    let best = map_and_scale(
        graph,
        processors,
        deadline,
        &support::with_progress_bar(Budget::default())?,
    )?;
    row(
        "map_and_scale",
        joules(best.plan())?,
        &format!("gap {:.2}% for any mapping", 100.0 * best.gap()),
    );
    Ok(best.into_plan())
}

fn draw_curve(mapping: &Mapping, best: &Plan, file: &Path) -> Outcome {
    let curve = energy_curve(mapping, &Budget::default().with_target_gap(1e-3))?;
    let (first, last) = (mapping.makespan(), curve.cheapest().0.max(1.1 * best.deadline()));
    let deadlines = || (0..=100).map(|step| first + (last - first) * f64::from(step) / 100.0);
    let by_task = |due| Ok((due, Method::Mvfs.plan(mapping, due)?.energy().joules()));
    let by_task = deadlines().map(by_task).collect::<Outcome<Vec<_>>>()?;
    let whole = deadlines().filter_map(|due| Some((due, curve.joules_at(due)?)));
    let chart = LineChart::new()
        .with_title("Energy against the deadline")
        .with_x_label("deadline in seconds")
        .with_y_label("joules")
        .with_series(Series::line("HEFT and MVFS", by_task))
        .with_series(Series::line("HEFT and min_energy", whole))
        .with_series(Series::points("map_and_scale", [(best.deadline(), best.energy().joules())]));
    Ok(chart.save(file)?)
}
