//! Compares a small scheduler of its own with the built-in ones and with a proven bound.

mod support;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use loadplan::lab::{self, Experiment, OneRound, Scheduler};
use loadplan::star::{Plan, in_order};
use support::Outcome;

/// Runs every scheduler on made-up clusters of 40 workers with 10 GB to share.
#[derive(Parser)]
struct Options {
    /// How many clusters
    #[arg(long, default_value = "50")]
    count: usize,
    /// Where to write comparison.csv, comparison.svg and profiles.svg
    #[arg(long, default_value = ".")]
    folder: PathBuf,
}

/// The fastest links first, and as many workers as still get any load.
fn by_link_speed(problem: &OneRound) -> lab::Outcome<Plan> {
    let workers = problem.workers();
    let mut order: Vec<_> = (0..workers.len()).collect();
    order.sort_by(|&a, &b| workers[a].transfer_rate().total_cmp(&workers[b].transfer_rate()));
    let sized = |count| in_order::size_for_load(workers, &order[..count], problem.load()).ok();
    Ok((1..=order.len()).rev().find_map(sized).ok_or("no worker fits")?)
}

fn main() -> ExitCode {
    support::exit_code(run(&Options::parse()))
}

fn run(options: &Options) -> Outcome {
    let report = Experiment::new(OneRound::data_centre(40, 1e10))
        .with_scheduler(Scheduler::new("by link speed", by_link_speed))
        .with_built_in()
        .with_count(options.count)
        .run()?;
    println!("{report}");
    report.save_csv(options.folder.join("comparison.csv"))?;
    report.quality_chart().save(options.folder.join("comparison.svg"))?;
    report.profile_chart().save(options.folder.join("profiles.svg"))?;
    println!(
        "\nwrote comparison.csv, comparison.svg and profiles.svg in {}",
        options.folder.display()
    );
    Ok(())
}
