//! What a log says of its application, and what can be predicted from that.

use std::fmt::{self, Debug, Display};

use loadplan_core::solver::Figure;

use super::breakdown::SparkBreakdown;
use super::calibration::{Calibrated, require_cores, useful_cores};
use super::executors::Supply;
use super::identity::Identity;
use super::machines::Needs;
use super::replay::Replay;
use crate::error::{Error, invalid};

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
    /// Stands in for `input_bytes` where the job makes its own input. It has no fixed unit.
    pub(super) generated_size: u64,
    pub(super) identity: Identity,
    pub(super) needs: Needs,
    pub(super) breakdown: SparkBreakdown,
    pub(super) supply: Supply,
    pub(super) replay: Replay,
}

/// Refuses logs that are not all of the same job.
pub(super) fn require_one_job(logs: &[&SparkLog]) -> Result<(), Error> {
    let Some((first, others)) = logs.split_first() else { return Ok(()) };
    for (index, log) in (1..).zip(others) {
        let [first_name, name] = [first, log].map(|log| log.application_name.as_str());
        if let Some(difference) = log.identity.difference(name, &first.identity, first_name) {
            let message = format!(
                "it seems to be of another job than log 0: {difference}. Leave it out, or if both are \
                 one job, give them the same name with `SparkLog::with_job_name`"
            );
            return Err(invalid(message).about(format!("log {index}")));
        }
    }
    Ok(())
}

impl SparkLog {
    /// Where the time went: the stages and the driver. It prints as a table.
    pub fn breakdown(&self) -> &SparkBreakdown {
        &self.breakdown
    }

    /// Says which job this is. Logs with the same job name can be used together, even if the job's
    /// code changed between them.
    #[must_use]
    pub fn with_job_name(mut self, name: impl Into<String>) -> Self {
        self.identity.given_name = Some(name.into());
        self
    }

    /// The time that it would take on this many cores in all, on executors like its own.
    ///
    /// Its stages and tasks are run again, and each stage's tasks do the work that they did. So the
    /// prediction misses what changes with the size of a cluster, such as data that no longer fits
    /// in memory. [`SparkForecast`](crate::SparkForecast) adds an interval, other input and more logs.
    ///
    /// # Errors
    /// If the log is unfinished, has lost tasks or has no executor; if the application failed; or
    /// if `cores` are too few for one task, or for all the tasks of a barrier stage.
    pub fn seconds_on(&self, cores: usize) -> Result<f64, Error> {
        let replay = self.calibrated_replay()?;
        require_cores(cores, self.replay.least_cores())?;
        Ok(replay.seconds(cores, 1.0))
    }

    /// The cores beyond which more do not help: with these it is within 5% of its time on any number.
    ///
    /// # Errors
    /// If the log is unfinished, has lost tasks or has no executor, or the application failed.
    pub fn useful_cores(&self) -> Result<usize, Error> {
        let replay = self.calibrated_replay()?;
        let cores = self.replay.least_cores()..=self.replay.ample_cores(1.0);
        Ok(useful_cores(cores, |cores| replay.seconds(cores, 1.0)))
    }

    pub(super) fn calibrated_replay(&self) -> Result<Calibrated<'_>, Error> {
        let seconds = self.seconds_of_whole_work()?;
        Ok(Calibrated::new(&self.replay, &self.supply, self.cores, seconds))
    }

    /// The application's time, if the log shows all of its work done, and on what.
    pub(super) fn seconds_of_whole_work(&self) -> Result<f64, Error> {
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
