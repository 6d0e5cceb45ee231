//! What a log says of its application, and what can be predicted from that.

use std::fmt::{self, Debug, Display};

use loadplan_core::solver::Figure;
use perfmodel::{Configuration, Runs};

use super::executors::Supply;
use super::replay::Replay;
use crate::error::{Error, bad_option, invalid};

/// More cores help as long as unlimited cores would save this share of the time.
const WORTH_MORE_CORES: f64 = 0.05;

/// One application, as its event log tells it.
#[derive(Clone, Default, PartialEq)]
pub struct SparkLog {
    /// The name that it gave itself.
    pub application_name: String,
    /// The version of Spark, if the log starts with one.
    pub spark_version: Option<String>,
    /// From its start to its end. `None` if the log is cut short or records no end.
    pub seconds: Option<f64>,
    /// For a log of Databricks, which records no end: from the start to the end of the last job.
    /// Predictions are then of this time. `None` while a job is running, and for any other log.
    pub seconds_to_last_job: Option<f64>,
    /// The driver's exit code, which Spark records from version 4.
    pub exit_code: Option<i32>,
    /// The distinct executors that it ever had.
    pub executors: usize,
    /// The most cores that it held at once.
    pub cores: usize,
    /// What its tasks read from outside. Reads of its cache and repeated attempts are left out.
    pub input_bytes: u64,
    /// What Spark's own pages call input: the reads of all attempts, from the cache too.
    pub bytes_read: u64,
    /// The attempts at tasks that ended.
    pub tasks: usize,
    /// The attempts that failed or were killed.
    pub failed_tasks: usize,
    /// The stages that ended.
    pub stages: usize,
    /// The jobs that failed or were cut off, without those that adaptive execution abandoned.
    pub failed_jobs: usize,
    /// The time that all attempts ran on their executors.
    pub task_seconds: f64,
    pub(super) ends_in_failure: bool,
    /// Describes a stage whose tasks are not all in the log.
    pub(super) missing_tasks: Option<String>,
    pub(super) supply: Supply,
    pub(super) replay: Replay,
}

/// The logs of one job as runs for [`perfmodel::fit`]: `seconds` by `cores` and, if every log has
/// read some input, by `input_bytes`.
///
/// # Errors
/// If there is no log, or one is unfinished, has lost tasks, or has a failed job or exit code.
pub fn spark_runs<'a>(logs: impl IntoIterator<Item = &'a SparkLog>) -> Result<Runs, Error> {
    let logs = Vec::from_iter(logs);
    let has_input = logs.iter().all(|log| log.input_bytes > 0);
    let run = |(index, log): (usize, &&SparkLog)| {
        let seconds = match log.failed_jobs {
            0 => log.seconds_of_whole_work(),
            failed => Err(invalid(format!(
                "{failed} of its jobs failed, so its time is not that of the whole work; leave it out"
            ))),
        };
        let on_cores = Configuration::new().with("cores", log.cores);
        let configuration =
            if has_input { on_cores.with("input_bytes", log.input_bytes) } else { on_cores };
        Ok((configuration, seconds.map_err(|error| error.about(format!("log {index}")))?))
    };
    let runs = logs.iter().enumerate().map(run).collect::<Result<Vec<_>, Error>>()?;
    Runs::new("seconds", runs).map_err(invalid)
}

impl SparkLog {
    /// The time that it would take on this many cores in all, on executors like its own.
    ///
    /// Its stages and tasks are run again, and each task lasts as long as it did. So the prediction
    /// misses what changes with the size of a cluster, such as data that no longer fits in memory.
    /// The driver's time stays as it was, and executors arrive as late as they did.
    ///
    /// # Errors
    /// If the log is unfinished, has lost tasks or has no executor; if the application failed; or
    /// if `cores` are too few for one task, or for all the tasks of a barrier stage.
    pub fn seconds_on(&self, cores: usize) -> Result<f64, Error> {
        let (seconds_on, least) = (self.calibrated_replay()?, self.replay.least_cores());
        if cores < least {
            let message = format!(
                "`cores` is {cores}; give at least {least}, which one task needs on executors like \
                 these, or else a barrier stage"
            );
            return Err(bad_option(message));
        }
        Ok(seconds_on(cores))
    }

    /// The cores beyond which more do not help: with these it is within 5% of its time on any number.
    ///
    /// # Errors
    /// If the log is unfinished, has lost tasks or has no executor, or the application failed.
    pub fn useful_cores(&self) -> Result<usize, Error> {
        let seconds_on = self.calibrated_replay()?;
        let (mut too_few, mut enough) = (self.replay.least_cores() - 1, self.replay.ample_cores());
        let good = (1.0 + WORTH_MORE_CORES) * seconds_on(enough);
        while too_few + 1 < enough {
            let cores = too_few.midpoint(enough);
            *(if seconds_on(cores) <= good { &mut enough } else { &mut too_few }) = cores;
        }
        Ok(enough)
    }

    /// The application's time, if the log shows all of its work done, and on what.
    fn seconds_of_whole_work(&self) -> Result<f64, Error> {
        let seconds = self.seconds.or(self.seconds_to_last_job);
        let fault = match (seconds, self.exit_code, &self.missing_tasks) {
            (_, Some(code), _) if code != 0 => format!(
                "the application failed with exit code {code}, so its time is not that of the whole work"
            ),
            (None, ..) => "the log is unfinished, so the application's time is unknown".into(),
            _ if self.ends_in_failure => {
                "the last job failed, so the application's time is not that of the whole work"
                    .into()
            }
            (.., Some(missing)) => format!(
                "{missing}; Spark drops events when its queue is full, so raise \
                 `spark.scheduler.listenerbus.eventqueue.capacity` and run it again"
            ),
            _ if self.cores == 0 => "the log has no executor, so its cores are unknown".into(),
            (Some(seconds), ..) => return Ok(seconds),
        };
        Err(invalid(fault))
    }

    /// The replay's seconds by cores, corrected to give the true time on the log's own cores. A
    /// replay that is too short gets a wait added, and one that is too long is scaled down.
    fn calibrated_replay(&self) -> Result<impl Fn(usize) -> f64, Error> {
        let seconds = self.seconds_of_whole_work()?;
        let replayed = self.replay.seconds_on(self.cores);
        let (factor, wait) =
            if replayed > seconds { (seconds / replayed, 0.0) } else { (1.0, seconds - replayed) };
        // Some of the wait was for executors to arrive, and fewer cores are all there sooner.
        let lost = self.supply.seconds_short_of(self.cores);
        Ok(move |cores: usize| {
            let time = factor * self.replay.seconds_on(cores) + wait;
            let saved = lost - self.supply.seconds_short_of(cores);
            if cores < self.cores { (time - saved.min(wait)).max(seconds) } else { time }
        })
    }
}

impl Display for SparkLog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { application_name, tasks, stages, cores, .. } = self;
        write!(f, "{application_name:?}: {tasks} tasks in {stages} stages on {cores} cores, ")?;
        match (self.seconds, self.seconds_to_last_job) {
            (Some(seconds), _) => write!(f, "in {} s", Figure(seconds))?,
            (None, Some(seconds)) => write!(f, "in {} s to its last job's end", Figure(seconds))?,
            (None, None) => f.write_str("unfinished")?,
        }
        if self.failed_jobs > 0 {
            write!(f, "; failed jobs: {}", self.failed_jobs)?;
        }
        let failure = self.exit_code.filter(|&code| code != 0);
        failure.map_or(Ok(()), |code| write!(f, "; failed with exit code {code}"))
    }
}

impl Debug for SparkLog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SparkLog").field(&format_args!("{self}")).finish()
    }
}
