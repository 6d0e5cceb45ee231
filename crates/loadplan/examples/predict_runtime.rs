//! Fits measured runs, recommends the cheapest configuration for a deadline, and plots the
//! prediction against the measurements.

mod support;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use loadplan::io::RunTable;
use loadplan::perfmodel::{Configuration, Deadline, Model, Runs, fit, generate};
use loadplan::plot::{LineChart, Series};
use support::Outcome;

/// Recommends a number of machines. By default: made-up runs of a job on 100 GB.
#[derive(Parser)]
struct Options {
    /// A table with a row for each run
    file: Option<PathBuf>,
    /// The column that was measured [default: the one with a name such as runtime]
    #[arg(long)]
    target: Option<String>,
    /// The columns to predict from [default: all]. Leave out any that the machines fix
    #[arg(long, value_delimiter = ',')]
    parameters: Option<Vec<String>>,
    /// The column that counts the machines
    #[arg(long, default_value = "machines")]
    machines: String,
    /// What is given about the job to be run, as name=value
    #[arg(long, value_delimiter = ',')]
    given: Vec<String>,
    /// In the target's unit [default: the median of the runs that fit what is given]
    #[arg(long)]
    deadline: Option<f64>,
    /// How sure it must be to meet the deadline
    #[arg(long, default_value = "0.9")]
    confidence: f64,
    #[command(flatten)]
    columns: support::ColumnFlags,
    /// Where to write the chart
    #[arg(long, default_value = "prediction.svg")]
    chart: PathBuf,
}

fn main() -> ExitCode {
    support::exit_code(run(Options::parse()))
}

fn run(mut options: Options) -> Outcome {
    if options.file.is_none() && options.given.is_empty() {
        options.given.push("gigabytes=100".into());
    }
    let (runs, column) = (read(&options)?, options.machines.as_str());
    let model = fit(&runs)?;
    println!("{runs}\n{model}");

    let is_given = |configuration: &Configuration, given: &String| {
        configuration.iter().any(|(name, value)| format!("{name}={value}") == *given)
    };
    let alike = runs
        .filter(|configuration| options.given.iter().all(|given| is_given(configuration, given)));
    let alike = alike.map_err(|_| format!("no run has {}", options.given.join(" and ")))?;
    let counts = alike.iter().map(|run| run.0.number(column)).collect::<Option<Vec<_>>>();
    let counts =
        counts.ok_or(format!("`{column}` is no numeric parameter; name one with --machines"))?;
    let (fewest, most) = (
        counts.iter().copied().fold(f64::MAX, f64::min),
        counts.iter().copied().fold(0.0, f64::max),
    );
    let mut measured: Vec<_> = alike.iter().map(|run| run.1).collect();
    measured.sort_by(f64::total_cmp);
    let limit = options.deadline.unwrap_or(measured[measured.len() / 2]);

    let sizes = |configuration: Configuration| {
        spread(fewest, most).map(move |count| configuration.clone().with(column, count.round()))
    };
    let candidates = alike.configurations().into_iter().flat_map(sizes);
    let deadline = Deadline::new(limit).with_confidence(options.confidence);
    let choice = model.cheapest(candidates, deadline, |configuration, time| {
        configuration.number(column).unwrap_or(1.0) * time.value()
    })?;
    println!("\nthe least {column} × {} within {limit:.1}:\n{choice}", runs.target());
    draw(
        &model,
        choice.configuration(),
        column,
        spread(fewest, 1.25 * most),
        limit,
        &options.chart,
    )?;
    println!("\nchart: {}", options.chart.display());
    Ok(())
}

fn read(options: &Options) -> Outcome<Runs> {
    let Some(file) = &options.file else { return Ok(generate::scaling_runs(4, 1)?) };
    let table = options.target.iter().fold(RunTable::default(), RunTable::with_target);
    let table = options.parameters.iter().fold(table, RunTable::with_parameters);
    options.columns.read(|columns| table.with_columns(columns).read(file))
}

fn spread(first: f64, last: f64) -> impl Iterator<Item = f64> {
    (0..=100).map(move |step| first + (last - first) * f64::from(step) / 100.0)
}

fn draw(
    model: &Model,
    chosen: &Configuration,
    column: &str,
    counts: impl Iterator<Item = f64>,
    limit: f64,
    file: &Path,
) -> Outcome {
    let on = |count: f64| chosen.clone().with(column, count);
    let (mut line, mut band) = (Vec::new(), Vec::new());
    for count in counts {
        let prediction = model.predict(&on(count))?;
        line.push((count, prediction.value()));
        let (low, high) = prediction.interval(0.9)?.into_inner();
        band.push((count, low, high));
    }
    let deadline = [line[0].0, line[line.len() - 1].0].map(|count| (count, limit));
    let measured = model.runs().iter().filter_map(|(configuration, value)| {
        configuration.number(column).filter(|&n| on(n) == configuration).zip(Some(value))
    });
    let chart = LineChart::new()
        .with_title(format!("Recommended: {chosen}"))
        .with_x_label(column)
        .with_y_label(model.runs().target())
        .with_series(Series::band("90% interval", band))
        .with_series(Series::line("predicted", line))
        .with_series(Series::points("measured", measured))
        .with_series(Series::line("deadline", deadline));
    Ok(chart.save(file)?)
}
