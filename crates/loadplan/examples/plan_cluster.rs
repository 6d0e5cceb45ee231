//! Splits a job over a cluster, compares the plan with the usual splits, and draws it.

mod support;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use loadplan::Budget;
use loadplan::io::WorkerTable;
use loadplan::plot::{Gantt, LineChart, Series};
use loadplan::star::{self, baseline};
use support::{ColumnFlags, Outcome, seconds};

/// A made-up lab: three generations of machines, and a few behind a slow link.
const BUILT_IN: &str = "\
name,count,flops,bytes_per_second,latency_seconds
old,8,2e10,1.25e7,0.001
remote,4,1.5e11,5e6,0.5
rack,10,8e10,1.25e8,0.0002
big,3,4e11,1.25e9,0.0001
laptop,3,1e10,1e6,8";

/// Splits a job over a cluster so that it ends soonest.
#[derive(Parser)]
#[command(allow_negative_numbers = true)]
struct Options {
    /// A table of workers or a SimGrid platform, as in docs/files.md [default: a built-in cluster]
    file: Option<PathBuf>,
    #[command(flatten)]
    columns: ColumnFlags,
    /// The host or router of a platform that holds the job, so that the routes from it count
    #[arg(long)]
    sender: Option<String>,
    /// The size of the job; in the table's own unit of load, if it has one
    #[arg(long, default_value = "1e10")]
    bytes: f64,
    /// The operations that each byte needs, for a platform or a table that gives flops
    #[arg(long, default_value = "1e4")]
    flop_per_byte: f64,
    /// Seconds to start a worker, added to its link's latency [default: 0, or 0.05 for the built-in cluster]
    #[arg(long)]
    startup: Option<f64>,
    /// Stop once the plan is proven within this share of the best
    #[arg(long, default_value = "0")]
    gap: f64,
    /// Where to write the Gantt chart
    #[arg(long, default_value = "plan_cluster.svg")]
    chart: PathBuf,
    /// Where to write the curve of load against time [default: nowhere]
    #[arg(long)]
    curve: Option<PathBuf>,
}

fn main() -> ExitCode {
    support::exit_code(run(&Options::parse()))
}

fn run(options: &Options) -> Outcome {
    let startup = options.startup.unwrap_or(if options.file.is_some() { 0.0 } else { 0.05 });
    if !(startup.is_finite() && startup >= 0.0) {
        return Err(format!("--startup is {startup}; give a time of 0 or more").into());
    }
    let mut table = WorkerTable::default()
        .with_flop_per_byte(options.flop_per_byte)
        .with_extra_startup(startup);
    if let Some(sender) = &options.sender {
        table = table.with_sender(sender);
    }
    let workers = match &options.file {
        Some(file) => options.columns.read(|columns| table.with_columns(columns).read(file))?,
        None => options.columns.read(|columns| table.with_columns(columns).parse(BUILT_IN))?,
    };
    let budget = || support::with_progress_bar(Budget::default().with_target_gap(options.gap));
    let best = star::min_makespan(&workers, options.bytes, &budget()?)?;
    let makespan = star::check(&workers, options.bytes, best.plan())?;

    let Options { bytes, flop_per_byte, .. } = options;
    println!(
        "job                 --bytes {bytes:e} --flop-per-byte {flop_per_byte:e} --startup {startup}"
    );
    println!("makespan            {}", seconds(makespan));
    println!(
        "gap                 {:.4}% (no plan ends before {})",
        100.0 * best.gap(),
        seconds(best.bound())
    );
    println!("workers used        {} of {}", best.plan().workers_used(), workers.len());
    for (name, split) in [
        ("equal split", baseline::equal_split(&workers, options.bytes)?),
        ("proportional split", baseline::proportional_split(&workers, options.bytes)?),
    ] {
        println!("{name:<19} {}", support::compared(split.makespan(), makespan));
    }

    Gantt::new(&best.plan().timeline())
        .with_title(format!("{:e} bytes in {}", options.bytes, seconds(makespan)))
        .with_time_label("seconds")
        .save(&options.chart)?;
    println!("chart               {}", options.chart.display());

    if let Some(path) = &options.curve {
        let curve = star::load_curve(&workers, 2.0 * makespan, &budget()?)?;
        LineChart::new()
            .with_title("The most load by each deadline")
            .with_x_label("seconds")
            .with_y_label("bytes")
            .with_series(Series::line("best plan", curve.points().iter().copied()))
            .with_series(Series::points("this job", [(makespan, options.bytes)]))
            .save(path)?;
        println!("curve               {}", path.display());
    }
    Ok(())
}
