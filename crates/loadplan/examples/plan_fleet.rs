//! Chooses the machines to rent for a job, and draws the plan and the cost of each deadline.

mod support;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use loadplan::Budget;
use loadplan::fleet::{self, Plan, Source, baseline};
use loadplan::io::WorkerTable;
use loadplan::plot::{Gantt, LineChart, Series};
use support::{ColumnFlags, Outcome, seconds};

/// A made-up catalogue.
const BUILT_IN: &str = "\
type,count,throughput (MB/s),bandwidth (Gbit/s),boot (min),compute_startup (s),$/h,billing_step (s)
gpu,4,90,10,4,30,3.06,60
large,12,24,5,1.5,10,0.68,60
spot,20,6,1,0.75,10,0.06,60";

/// Plans a job for rented machines: the fastest plan, the cheapest by a deadline, and all between.
#[derive(Parser)]
#[command(allow_negative_numbers = true)]
struct Options {
    /// A table of workers, as in docs/files.md [default: a built-in catalogue]
    file: Option<PathBuf>,
    #[command(flatten)]
    columns: ColumnFlags,
    /// The size of the job
    #[arg(long, default_value = "5e11")]
    bytes: f64,
    /// The size of the results over that of the input
    #[arg(long, default_value = "0.2")]
    result_ratio: f64,
    /// The bytes per second that all transfers share [default: a platform's backbone, or no limit]
    #[arg(long)]
    source_speed: Option<f64>,
    /// The source handles one message at a time
    #[arg(long, conflicts_with = "source_speed")]
    one_at_a_time: bool,
    /// In seconds [default: twice the least makespan]
    #[arg(long)]
    deadline: Option<f64>,
    /// The operations that each byte needs, for a table that gives flops
    #[arg(long, default_value = "1e4")]
    flop_per_byte: f64,
    /// The memory that each byte needs; with this, the table's memory limits each machine's share
    #[arg(long)]
    memory_per_byte: Option<f64>,
    /// Where to write the Gantt chart of the cheapest plan
    #[arg(long, default_value = "plan_fleet.svg")]
    chart: PathBuf,
    /// Where to write the chart of cost against time
    #[arg(long, default_value = "fleet_frontier.svg")]
    frontier_chart: PathBuf,
}

fn main() -> ExitCode {
    support::exit_code(run(&Options::parse()))
}

fn run(options: &Options) -> Outcome {
    let table = WorkerTable::default().with_flop_per_byte(options.flop_per_byte);
    let table = options.memory_per_byte.into_iter().fold(table, WorkerTable::with_memory_per_load);
    let fleet = options.columns.read(|columns| match &options.file {
        Some(file) => table.with_columns(columns).read_fleet(file),
        None => table.with_columns(columns).parse_fleet(BUILT_IN),
    })?;
    let source = match options.source_speed {
        Some(speed) => Source::shared_bytes_per_second(speed),
        None if options.one_at_a_time => Source::OneAtATime,
        None => fleet.source(),
    };
    let fleet = fleet.with_source(source)?.with_result_ratio(options.result_ratio)?;
    let (bytes, budget) = (options.bytes, Budget::default());

    let fastest = fleet::min_makespan(&fleet, bytes, &budget)?;
    let print = |name: &str, plan: &Plan, gap: Option<f64>| -> Outcome {
        let totals = fleet::check(&fleet, bytes, plan)?;
        let (time, used) = (seconds(totals.makespan()), plan.workers_used());
        let cost = match totals.cost() {
            f64::INFINITY => "no price,".to_owned(),
            cost => format!("cost {cost:.2}"),
        };
        let gap = gap.map_or(String::new(), |gap| format!(", gap {:.2}%", 100.0 * gap));
        println!("{name:<20}{time:>12}, {cost} on {used} machines{gap}");
        Ok(())
    };
    print("equal split", &baseline::equal_split(&fleet, bytes)?, None)?;
    print("proportional split", &baseline::proportional_split(&fleet, bytes)?, None)?;
    print("fastest", fastest.plan(), Some(fastest.gap()))?;
    if fleet.workers().iter().all(|worker| worker.price().is_none()) && options.deadline.is_none() {
        save_gantt(
            fastest.plan(),
            "The fastest plan".to_owned(),
            fastest.objective(),
            &options.chart,
        )?;
        println!(
            "chart               {} (add a column `$/h` to plan for cost)",
            options.chart.display()
        );
        return Ok(());
    }

    let deadline = options.deadline.unwrap_or(2.0 * fastest.objective());
    let cheapest = fleet::min_cost(&fleet, bytes, deadline, &budget)?;
    print("cheapest in time", cheapest.plan(), Some(cheapest.gap()))?;
    for (worker, count) in cheapest.plan().types_used().into_iter().take(10) {
        println!("  rent {count} like {}", worker.name().unwrap_or("an unnamed worker"));
    }
    let frontier = fleet::cost_frontier(&fleet, bytes, &budget)?;
    println!("frontier            {frontier}");

    let title = format!("The cheapest plan within {}", seconds(deadline));
    save_gantt(cheapest.plan(), title, deadline, &options.chart)?;
    let chart = LineChart::new()
        .with_title("What each deadline costs")
        .with_x_label("deadline in seconds")
        .with_y_label("cost")
        .with_series(Series::steps("best plan found", frontier.points().iter().copied()))
        .with_series(Series::steps("proven floor", frontier.bound_points().iter().copied()));
    if bytes > 0.0 { chart.with_log_x() } else { chart }.save(&options.frontier_chart)?;
    println!(
        "charts              {}, {}",
        options.chart.display(),
        options.frontier_chart.display()
    );
    Ok(())
}

fn save_gantt(plan: &Plan, title: String, deadline: f64, path: &Path) -> Outcome {
    Ok(Gantt::new(&plan.timeline())
        .with_title(title)
        .with_time_label("seconds")
        .with_deadline(deadline)
        .with_kinds(["receive", "compute", "return", "start-up", "boot"])
        .save(path)?)
}
