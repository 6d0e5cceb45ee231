//! From a small run to a large one: measure, rent the cheapest fleet, and check its forecast.

mod support;

use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread::sleep;
use std::time::Duration;

use clap::Parser;
use loadplan::Budget;
use loadplan::dispatch::{self, Job, Threads};
use loadplan::fleet::{self, Fleet};
use loadplan::plot::Gantt;
use support::Outcome;

/// Times a job on one machine of each type, plans the cheapest fleet for a job 100 times as large,
/// and runs that. The machines are stand-ins that sleep, so that any computer can play them all.
#[derive(Parser)]
struct Options {
    /// The records of the small run
    #[arg(long, default_value_t = 3_000, value_parser = clap::value_parser!(u64).range(1..=1_000_000))]
    records: u64,
    /// The seconds that the large run may take
    #[arg(long, default_value_t = 3.0)]
    deadline: f64,
    /// Where to write the Gantt chart of the large run
    #[arg(long, default_value = "scale_up.svg")]
    chart: PathBuf,
}

/// Each type's name, its price per hour, and how many are on offer.
const TYPES: [(&str, f64, usize); 2] = [("small", 0.10, 40), ("large", 0.34, 8)];
/// The plan leaves this share of the deadline unused, for what the small run could not show.
const RESERVE: f64 = 0.05;

/// Stands for a call to a remote machine, whose speed the library does not know.
fn machine(name: Option<&str>) -> impl FnMut(Range<u64>) -> dispatch::Outcome<()> + use<> {
    let records_per_second = if name == Some("large") { 8_000.0 } else { 2_000.0 };
    move |records| {
        let seconds = 0.002 + (records.end - records.start) as f64 / records_per_second;
        sleep(Duration::from_secs_f64(seconds));
        Ok(())
    }
}

fn main() -> ExitCode {
    support::exit_code(run(&Options::parse()))
}

fn run(options: &Options) -> Outcome {
    let (_, trial) =
        Threads::of(TYPES.map(|(name, ..)| machine(Some(name)))).map(options.records)?;
    println!("small run: {trial}");

    let mut on_offer = Vec::new();
    for (index, (name, per_hour, count)) in TYPES.into_iter().enumerate() {
        on_offer.push((trial.worker(index)?.with_name(name).with_price_per_hour(per_hour)?, count));
    }
    let (records, target) = (100 * options.records, (1.0 - RESERVE) * options.deadline);
    let cheapest =
        fleet::min_cost(&Fleet::of_types(on_offer)?, records as f64, target, &Budget::default())?;
    println!("plan: {cheapest}");
    let plan = cheapest.plan().without_unused_workers();
    for (worker, count) in plan.types_used() {
        println!("  rent {count} of {worker}");
    }

    let mut rented = Threads::of(plan.workers().iter().map(|worker| machine(worker.name())));
    let (_, report) = rented.map(Job::new(records).with_hints(plan.fleet()))?;
    println!("large run: {report}");
    let excess = 100.0 * (report.seconds() / plan.makespan() - 1.0);
    println!("against the forecast of {}: {excess:+.1}%", support::seconds(plan.makespan()));

    Gantt::new(&report.timeline())
        .with_title(format!("{records} records on the cheapest fleet"))
        .with_time_label("time (s)")
        .with_deadline(options.deadline)
        .save(&options.chart)?;
    println!("chart: {}", options.chart.display());
    Ok(())
}
