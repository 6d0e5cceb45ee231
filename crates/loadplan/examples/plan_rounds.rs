//! Plans a job that is larger than its cluster's memory, and draws each buffer's use over time.

mod support;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use loadplan::Budget;
use loadplan::io::WorkerTable;
use loadplan::memory::published::Heuristic;
use loadplan::memory::{self, Measures, Worker};
use loadplan::plot::Gantt;
use support::{ColumnFlags, Outcome, seconds};

/// A made-up lab of five machines.
const BUILT_IN: &str = "\
name,count,throughput (MB/s),bandwidth (MB/s),startup (s),memory (GB)
big,1,120,1250,4,16
rack,2,60,500,2,8
old,2,20,125,2,4";

/// Splits a job that does not fit in memory into rounds, so that it ends soonest.
#[derive(Parser)]
#[command(allow_negative_numbers = true)]
struct Options {
    /// A table of workers with a memory column, as in docs/files.md [default: a built-in cluster]
    file: Option<PathBuf>,
    #[command(flatten)]
    columns: ColumnFlags,
    /// The size of the job [default: ten times the memory of the workers that have a limit]
    #[arg(long)]
    bytes: Option<f64>,
    /// The operations that each byte needs, for a table that gives flops
    #[arg(long, default_value = "1e4")]
    flop_per_byte: f64,
    /// Stop once the plan is proven within this share of the best
    #[arg(long, default_value = "0")]
    gap: f64,
    /// Where to write the Gantt chart
    #[arg(long, default_value = "plan_rounds.svg")]
    chart: PathBuf,
}

fn main() -> ExitCode {
    support::exit_code(run(&Options::parse()))
}

fn run(options: &Options) -> Outcome {
    let table = WorkerTable::default().with_flop_per_byte(options.flop_per_byte);
    let workers = options.columns.read(|columns| match &options.file {
        Some(file) => table.with_columns(columns).read_with_memory(file),
        None => table.with_columns(columns).parse_with_memory(BUILT_IN),
    })?;
    let total_memory = workers.iter().filter_map(Worker::memory).reduce(|sum, one| sum + one);
    let bytes = options.bytes.or(total_memory.map(|total| 10.0 * total));
    let bytes =
        bytes.ok_or("no worker has a limit on memory, so give the job's size with --bytes")?;

    let budget = support::with_progress_bar(Budget::default().with_target_gap(options.gap))?;
    let best = memory::min_makespan(&workers, bytes, &budget)?;
    drop(budget);
    let makespan = memory::check(&workers, bytes, best.plan())?;
    let measures = Measures::of(best.plan());

    println!("makespan      {}", seconds(makespan));
    println!(
        "gap           {:.2}% (no plan ends before {})",
        100.0 * best.gap(),
        seconds(best.bound())
    );
    println!(
        "messages      {} (the fewest possible is {})",
        measures.messages(),
        measures.least_messages()
    );
    println!("workers used  {} of {}", measures.workers_used(), workers.len());
    for heuristic in [Heuristic::Ff, Heuristic::Br(1), Heuristic::Br(2)] {
        match heuristic.plan(&workers, bytes, 0) {
            Ok(plan) => {
                println!("{heuristic:<13} {}", support::compared(plan.makespan(), makespan));
            }
            Err(error) => println!("{heuristic:<13} {error}"),
        }
    }

    Gantt::new(&best.plan().timeline())
        .with_title(format!("{bytes:e} bytes in {}", seconds(makespan)))
        .with_time_label("seconds")
        .save(&options.chart)?;
    println!("chart         {}", options.chart.display());
    Ok(())
}
