//! The time of a job on any cores and input, with an interval, from one or more of its logs.

use std::f64::consts::PI;
use std::fmt::{self, Debug, Display};
use std::ops::RangeInclusive;

use loadplan_core::solver::{Figure, guard};

use super::blend::{Blend, Point};
use super::calibration::{Calibrated, require_cores, useful_cores};
use super::log::{SparkLog, require_one_job};
use super::tuning::WEIGHT_OF_PRIOR_SPREAD;
use crate::error::{Error, bad_option, check_limit};

const MAX_LOGS: usize = 1_000;

/// The largest input factor, and the inverse of the smallest.
const MAX_INPUT_FACTOR: f64 = 1e6;

/// Spark's clock counts milliseconds, so no run is known to be shorter than this.
const LEAST_SECONDS: f64 = 1e-3;

/// Forecasts a job's time from one or more of its logs, on executors like theirs.
///
/// Each log is replayed on the new cores and input, and the logs nearest to those count most. The
/// interval widens with the distance from the logs, and with how badly they predict each other.
///
/// # Example
/// ```no_run
/// # use loadplan_io::{SparkForecast, read_spark_log};
/// let logs = [read_spark_log("on-8-cores")?, read_spark_log("on-32-cores")?];
/// let forecast = SparkForecast::new(&logs)?.with_input_factor(3.0)?;
/// println!("{}", forecast.on(96)?);
/// # Ok::<(), loadplan_io::Error>(())
/// ```
#[derive(Clone)]
pub struct SparkForecast<'a> {
    pub(super) runs: Vec<Run<'a>>,
    pub(super) input_factor: f64,
    pub(super) confidence: f64,
    /// How much larger the variance of this job's forecasts is than that of a typical job's.
    variance_factor: f64,
}

#[derive(Clone)]
pub(super) struct Run<'a> {
    pub log: &'a SparkLog,
    pub replay: Calibrated<'a>,
    pub point: Point,
}

/// The forecast for one number of cores.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SparkTime {
    /// The cores of all executors together.
    pub cores: usize,
    /// The time from the application's start to its end. A run is as likely to be faster as slower.
    pub seconds: f64,
    /// A run's time is in this range with the probability `confidence`.
    pub interval: RangeInclusive<f64>,
    /// A run's time is below this with the probability `confidence`. It is what must meet a deadline.
    pub upper_bound: f64,
    /// The probability that the forecast was asked for.
    pub confidence: f64,
}

impl<'a> SparkForecast<'a> {
    /// Takes the logs of one job, which may differ in their cores and their input. The forecast is for
    /// the input of the first.
    ///
    /// # Errors
    /// If there is no log or over 1,000; if they are of different jobs; or if one of them
    /// [predicts nothing](SparkLog::useful_cores).
    pub fn new(logs: impl IntoIterator<Item = &'a SparkLog>) -> Result<Self, Error> {
        let logs = Vec::from_iter(logs.into_iter().take(MAX_LOGS + 1));
        check_limit("a forecast", logs.len(), MAX_LOGS, "logs")?;
        if logs.is_empty() {
            return Err(bad_option("`logs` is empty; give at least one log"));
        }
        let run = |(index, (&log, input)): (usize, (&&'a SparkLog, f64))| {
            let replay =
                log.calibrated_replay().map_err(|error| error.about(format!("log {index}")))?;
            Ok(Run { log, replay, point: Point { cores: log.cores, input } })
        };
        let runs = logs.iter().zip(relative_inputs(&logs)).enumerate().map(run);
        let runs = runs.collect::<Result<Vec<_>, Error>>()?;
        require_one_job(&logs)?;
        let variance_factor = variance_factor(&runs);
        Ok(Self { runs, input_factor: 1.0, confidence: 0.9, variance_factor })
    }

    /// Forecasts for this many times the input of the first log. All of the job's inputs grow alike.
    ///
    /// # Errors
    /// Unless `input_factor` is from 0.000001 to 1,000,000.
    pub fn with_input_factor(self, input_factor: f64) -> Result<Self, Error> {
        if !(MAX_INPUT_FACTOR.recip()..=MAX_INPUT_FACTOR).contains(&input_factor) {
            let remedy = "give the new input over the first log's, from 0.000001 to 1000000";
            return Err(bad_option(guard::refuse("input_factor", input_factor, remedy)));
        }
        Ok(Self { input_factor, ..self })
    }

    /// Sets the probability with which intervals hold and deadlines are met. It is 0.9 by default.
    ///
    /// # Errors
    /// Unless `confidence` is above 0 and below 1.
    pub fn with_confidence(self, confidence: f64) -> Result<Self, Error> {
        let confidence = guard::proper_fraction("confidence", confidence).map_err(bad_option)?;
        Ok(Self { confidence, ..self })
    }

    /// The time on this many cores in all.
    ///
    /// # Errors
    /// If `cores` are too few for one task, or for all the tasks of a barrier stage.
    pub fn on(&self, cores: usize) -> Result<SparkTime, Error> {
        require_cores(cores, self.least_cores())?;
        Ok(self.time_on(cores))
    }

    /// The cores beyond which more do not help: with these the job is within 5% of its time on any number.
    pub fn useful_cores(&self) -> usize {
        useful_cores(self.least_cores()..=self.ample_cores(), |cores| self.time_on(cores).seconds)
    }

    pub(super) fn least_cores(&self) -> usize {
        self.runs.iter().map(|run| run.log.replay.least_cores()).fold(1, usize::max)
    }

    /// The cores on which no task waits for a slot.
    pub(super) fn ample_cores(&self) -> usize {
        let ample = |run: &Run| run.log.replay.ample_cores(self.input_factor / run.point.input);
        self.runs.iter().map(ample).fold(self.least_cores(), usize::max)
    }

    pub(super) fn time_on(&self, cores: usize) -> SparkTime {
        let target = Point { cores, input: self.input_factor };
        let (seconds, variance) = blended(&self.runs, target, None);
        // The logarithm of the error is taken to be logistic: like a normal one, with more outliers.
        let scale = (3.0 * self.variance_factor * variance).sqrt() / PI;
        let at_odds = |odds: f64| (seconds * odds.powf(scale)).min(f64::MAX);
        let confidence = self.confidence;
        let odds_of_end = (1.0 + confidence) / (1.0 - confidence);
        SparkTime {
            cores,
            seconds,
            interval: at_odds(odds_of_end.recip())..=at_odds(odds_of_end),
            upper_bound: at_odds(confidence / (1.0 - confidence)),
            confidence,
        }
    }
}

/// The input of each log as a multiple of the first one's. Inputs that were not measured count as equal.
fn relative_inputs(logs: &[&SparkLog]) -> Vec<f64> {
    let measures: [fn(&SparkLog) -> u64; 2] = [|log| log.input_bytes, |log| log.generated_size];
    let size = measures.into_iter().find(|size| logs.iter().all(|log| size(log) > 0));
    logs.iter()
        .map(|log| size.map_or(1.0, |size| size(log) as f64 / size(logs[0]) as f64))
        .collect()
}

/// The seconds at `target` from all runs but the one left out, and the variance of their logarithm for a
/// typical job.
fn blended(runs: &[Run], target: Point, left_out: Option<usize>) -> (f64, f64) {
    let points = runs.iter().map(|run| run.point).enumerate();
    let blend = Blend::at(target, points.filter(|&(index, _)| Some(index) != left_out));
    let weighted = blend.weights.iter().map(|&(index, weight)| {
        let Run { replay, point, .. } = &runs[index];
        replay.seconds(target.cores, target.input / point.input).max(LEAST_SECONDS).powf(weight)
    });
    (weighted.product(), blend.variance)
}

/// Forecasts each run from the others, and compares the squared errors with those of a typical job.
fn variance_factor(runs: &[Run]) -> f64 {
    if runs.len() == 1 {
        return 1.0;
    }
    let relative_square = |(index, run): (usize, &Run)| {
        let (seconds, variance) = blended(runs, run.point, Some(index));
        (seconds / run.replay.logged_seconds.max(LEAST_SECONDS)).ln().powi(2) / variance
    };
    let count = runs.len() as f64;
    let mean = runs.iter().enumerate().map(relative_square).sum::<f64>() / count;
    // Two logs make one comparison, although each is forecast from the other.
    (WEIGHT_OF_PRIOR_SPREAD + (count - 1.0) * mean) / (WEIGHT_OF_PRIOR_SPREAD + count - 1.0)
}

impl Debug for SparkForecast<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SparkForecast")
            .field("logs", &Vec::from_iter(self.runs.iter().map(|run| run.log)))
            .field("input_factor", &self.input_factor)
            .field("confidence", &self.confidence)
            .finish()
    }
}

impl Display for SparkTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [seconds, low, high] =
            [self.seconds, *self.interval.start(), *self.interval.end()].map(Figure);
        let (cores, percent) = (self.cores, Figure(100.0 * self.confidence));
        write!(f, "{seconds:.4} s on {cores} cores ({percent}% within {low:.4} to {high:.4})")
    }
}
