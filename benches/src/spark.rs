//! The `perfmodel.spark_*` rows: forecasts from one log, against other logs of the same job.

use std::path::{Path, PathBuf};
use std::process::Command;

use loadplan::io::{SparkForecast, SparkLog, SparkTime, read_spark_log};

use crate::timing::{mean, median};
use crate::{Measure, Outcome, Target, data, ensure};

pub(crate) const MEASURES: &[Measure] = &[
    ("perfmodel.spark_error", Target::AtMost(0.04), error),
    ("perfmodel.spark_coverage", Target::AtLeast(0.85), || over_both_queries(coverage)),
    ("perfmodel.spark_width", Target::AtMost(1.6), || over_both_queries(median_width)),
    ("perfmodel.spark_input_error", Target::AtMost(0.15), input_error),
];

const JOBS: [&str; 3] = ["wordcount", "sort", "join"];

/// A forecast, and the seconds that the run really took.
type Trial = (SparkTime, f64);

fn seconds(log: &SparkLog) -> Outcome<f64> {
    Ok(log.seconds.ok_or("a log is unfinished")?)
}

fn mean_error(trials: &[Trial]) -> f64 {
    mean(&Vec::from_iter(trials.iter().map(|(time, real)| (time.seconds / real - 1.0).abs())))
}

fn coverage(trials: &[Trial]) -> f64 {
    mean(&Vec::from_iter(trials.iter().map(|(time, real)| f64::from(time.interval.contains(real)))))
}

fn median_width(trials: &[Trial]) -> f64 {
    median(trials.iter().map(|(time, _)| time.interval.end() / time.interval.start()).collect())
}

/// Forecasts each log of a TPC-DS query from each set of `count` other logs.
fn trials(query: u32, count: u32) -> Outcome<Vec<Trial>> {
    let mut logs = Vec::new();
    for executors in [3, 6, 12, 24] {
        let name = format!("spark/tpcds-q{query}-{executors:02}-executors.json.gz");
        logs.push(read_spark_log(data(&name)?)?);
    }
    let mut trials = Vec::new();
    for set in (0..1_u32 << logs.len()).filter(|set| set.count_ones() == count) {
        let (known, unknown): (Vec<_>, Vec<_>) =
            logs.iter().enumerate().partition(|(index, _)| set >> index & 1 == 1);
        let forecast = SparkForecast::new(known.into_iter().map(|(_, log)| log))?;
        for (_, log) in unknown {
            trials.push((forecast.on(log.cores)?, seconds(log)?));
        }
    }
    Ok(trials)
}

fn error() -> Outcome<f64> {
    for (query, count) in
        [52, 26].into_iter().flat_map(|query| [1, 2, 3].map(|count| (query, count)))
    {
        let trials = trials(query, count)?;
        eprintln!(
            "  query {query} from {count} logs: error {:.3}, at worst {:.3}; coverage {:.2}, width {:.2}",
            mean_error(&trials),
            trials.chunks(1).map(mean_error).fold(0.0, f64::max),
            coverage(&trials),
            median_width(&trials)
        );
    }
    Ok(mean_error(&trials(52, 1)?))
}

fn over_both_queries(measure: fn(&[Trial]) -> f64) -> Outcome<f64> {
    Ok(measure(&[trials(26, 1)?, trials(52, 1)?].concat()))
}

fn input_error() -> Outcome<f64> {
    let folder = match std::env::var_os("LOADPLAN_SPARK_LOGS") {
        Some(folder) => folder.into(),
        None => run_spark()?,
    };
    let mut trials = Vec::new();
    for job in JOBS {
        let read = |factor: u32| read_spark_log(folder.join(format!("{job}-x{factor}.json")));
        let (small, large) = (read(1)?, read(3)?);
        ensure(seconds(&small)? >= 20.0, || {
            format!("{job} took under 20 s; raise `FILES` in the script")
        })?;
        let time = SparkForecast::new([&small])?.with_input_factor(3.0)?.on(large.cores)?;
        eprintln!(
            "  {job}: {} s, and {} s on three times the input; forecast {time}",
            seconds(&small)?,
            seconds(&large)?
        );
        trials.push((time, seconds(&large)?));
    }
    Ok(mean_error(&trials))
}

/// Runs the jobs, which takes about seven minutes, and returns the folder of their logs.
fn run_spark() -> Outcome<PathBuf> {
    let python = std::env::var("LOADPLAN_PYTHON").map_err(|_| {
        "set LOADPLAN_SPARK_LOGS to a folder of logs, or LOADPLAN_PYTHON to a Python that has pyspark"
    })?;
    let benches = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (script, folder) =
        (benches.join("peers/spark_jobs.py"), benches.join("../target/spark-logs"));
    for step in ["input", "growth"] {
        let status = Command::new(&python).args([&script, &folder]).arg(step).status()?;
        ensure(status.success(), || {
            format!("the step `{step}` of spark_jobs.py failed in {python}")
        })?;
    }
    std::fs::remove_dir_all(folder.join("input"))?;
    Ok(folder)
}
