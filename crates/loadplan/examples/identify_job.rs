//! Finds the known job that a CPU trace resembles, and plots the two together.

mod support;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use loadplan::io::{SeriesTable, read_series, read_sysstat};
use loadplan::perfmodel::generate::random_walk;
use loadplan::perfmodel::{Configuration, Database, Distance, Trace, UncertainSeries};
use loadplan::plot::{LineChart, Series};
use support::Outcome;

/// Identifies a job by its CPU use. By default both the trace and the known jobs are made up.
#[derive(Parser)]
struct Options {
    /// The new job: a .csv or .tsv table of one series, or a report of sar or sadf
    trace: Option<PathBuf>,
    /// A table of known series, with a sample each second and the columns `application` and `run`
    #[arg(long)]
    known: Option<PathBuf>,
    /// Its columns that describe the configuration
    #[arg(long, value_delimiter = ',')]
    configuration: Vec<String>,
    #[command(flatten)]
    columns: support::ColumnFlags,
    /// Where to write the chart
    #[arg(long, default_value = "match.svg")]
    chart: PathBuf,
}

/// The CPU use in each phase of a job.
const JOBS: [(&str, &[f64]); 3] = [
    ("sort", &[30.0, 85.0, 85.0, 35.0, 30.0, 70.0, 70.0, 20.0]),
    ("grep", &[30.0, 60.0, 62.0, 60.0, 61.0, 60.0, 58.0, 10.0]),
    ("k-means", &[30.0, 90.0, 25.0, 90.0, 25.0, 90.0, 25.0, 90.0, 15.0]),
];

fn main() -> ExitCode {
    support::exit_code(run(&Options::parse()))
}

fn run(options: &Options) -> Outcome {
    let known = match &options.known {
        Some(file) => read_known(file, options)?,
        None => made_up_jobs()?,
    };
    let is_table = |file: &Path| {
        file.extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("csv") || end.eq_ignore_ascii_case("tsv"))
    };
    let cpu = match &options.trace {
        Some(file) if is_table(file) => read_series(file)?,
        Some(file) => read_sysstat(file)?.busy_percent()?,
        None => made_up(JOBS[0].1, 130, 99),
    };
    let query = Trace::new(UncertainSeries::from_runs(&[cpu])?);
    let found = known.identify(&query, Distance::default())?;
    println!("{known}\nthe trace has {}\n\nit resembles {found}", query.series());
    let (name, nearest) = (found.best().application(), found.best().nearest());
    if let Some(fastest) = known.fastest(name, None) {
        println!("which ran fastest with {}", fastest.configuration());
    }

    let over_run = |trace: &Trace| {
        let means = trace.series().means().to_vec();
        let step = 100.0 / means.len() as f64;
        (0..).map(move |index| step * (f64::from(index) + 0.5)).zip(means)
    };
    let chart = LineChart::new()
        .with_title(format!("The trace resembles {name}"))
        .with_x_label("percent of the run")
        .with_y_label("CPU use in percent")
        .with_series(Series::line("new job", over_run(&query)))
        .with_series(Series::line(
            format!("{name} ({})", nearest.configuration()),
            over_run(nearest),
        ));
    chart.save(&options.chart)?;
    println!("\nchart: {}", options.chart.display());
    Ok(())
}

fn timed(configuration: Configuration, runs: &[Vec<f64>]) -> Outcome<Trace> {
    let series = UncertainSeries::from_runs(runs)?;
    let seconds = series.means().len() as f64;
    Ok(Trace::new(series).with_configuration(configuration).with_seconds(seconds))
}

fn read_known(file: &Path, options: &Options) -> Outcome<Database> {
    let labels = options.configuration.iter().map(String::as_str).chain(["application", "run"]);
    let mut repeats: Vec<(String, Configuration, Vec<Vec<f64>>)> = Vec::new();
    let table = SeriesTable::default().with_labels(labels);
    for (labels, values) in
        options.columns.read(|columns| table.with_columns(columns).read(file))?
    {
        let is = |name: &str, wanted: &str| name.eq_ignore_ascii_case(wanted);
        let job: String = labels
            .iter()
            .filter(|(name, _)| is(name, "application"))
            .map(|(_, value)| value.to_string())
            .collect();
        let rest = labels.iter().filter(|(name, _)| !is(name, "application") && !is(name, "run"));
        let configuration = rest.map(|(name, value)| (name, value.clone())).collect();
        match repeats.iter_mut().find(|group| group.0 == job && group.1 == configuration) {
            Some((.., runs)) => runs.push(values),
            None => repeats.push((job, configuration, vec![values])),
        }
    }
    let mut known = Database::new();
    for (job, configuration, runs) in repeats {
        known.insert(job, timed(configuration, &runs)?)?;
    }
    Ok(known)
}

fn made_up_jobs() -> Outcome<Database> {
    let mut known = Database::new();
    for (name, phases) in JOBS {
        for (mappers, seconds) in [(4, 200), (8, 110), (16, 140)] {
            let runs =
                [0, 3, 7].map(|more| made_up(phases, seconds + more, (seconds + more) as u64));
            known.insert(name, timed(Configuration::new().with("mappers", mappers), &runs)?)?;
        }
    }
    Ok(known)
}

fn made_up(phases: &[f64], seconds: usize, seed: u64) -> Vec<f64> {
    let level = |(second, drift): (usize, f64)| {
        (phases[second * phases.len() / seconds] + 1.5 * drift).clamp(0.0, 100.0)
    };
    (0..seconds).zip(random_walk(seed)).map(level).collect()
}
