//! Shows where a Spark job's time went, forecasts it on other cores and input, and chooses a cluster.

mod support;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use loadplan::io::{MachineTable, SparkForecast, read_spark_log};
use loadplan::plot::Gantt;
use support::{ColumnFlags, Outcome};

/// Forecasts a Spark job from its event logs
#[derive(Parser)]
struct Options {
    /// Event logs of one job. The first is shown stage by stage
    #[arg(required = true)]
    logs: Vec<PathBuf>,
    /// The input to forecast for, as a multiple of the first log's
    #[arg(long, default_value = "1")]
    input_factor: f64,
    /// The cores to forecast for [default: 1, 2 and 4 times the first log's]
    #[arg(long, value_delimiter = ',')]
    cores: Vec<usize>,
    /// A table of machine types with their `cores` and `price`
    #[arg(long, requires = "deadline")]
    machines: Option<PathBuf>,
    /// In seconds
    #[arg(long, requires = "machines")]
    deadline: Option<f64>,
    #[command(flatten)]
    columns: ColumnFlags,
    /// Where to write the timeline of the first log
    #[arg(long, default_value = "spark_timeline.svg")]
    timeline: PathBuf,
    /// Where to write the curve of time against cores
    #[arg(long, default_value = "spark_cores.svg")]
    chart: PathBuf,
}

fn main() -> ExitCode {
    support::exit_code(run(&Options::parse()))
}

fn run(options: &Options) -> Outcome {
    let logs = options.logs.iter().map(read_spark_log).collect::<Result<Vec<_>, _>>()?;
    let first = &logs[0];
    println!("{first}\n\n{}\n", first.breakdown());
    Gantt::new(&first.breakdown().timeline())
        .with_title(&first.application_name)
        .with_time_label("time (s)")
        .save(&options.timeline)?;

    let forecast = SparkForecast::new(&logs)?.with_input_factor(options.input_factor)?;
    let usual_cores = [1, 2, 4].map(|times| times * first.cores);
    for &cores in if options.cores.is_empty() { &usual_cores[..] } else { &options.cores } {
        println!("{}", forecast.on(cores)?);
    }
    println!("more than {} cores do not help", forecast.useful_cores());
    forecast.chart().with_title(&first.application_name).save(&options.chart)?;
    println!("charts: {} and {}", options.timeline.display(), options.chart.display());

    if let (Some(table), Some(deadline)) = (&options.machines, options.deadline) {
        let types = options
            .columns
            .read(|columns| MachineTable::default().with_columns(columns).read(table))?;
        println!("cheapest: {}", forecast.cheapest(&types, deadline)?);
    }
    Ok(())
}
