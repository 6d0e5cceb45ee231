//! Spark's event logs.

mod events;
mod lines;
mod replay;

use std::fmt::{self, Debug, Display};
use std::path::Path;

use loadplan_core::solver::Figure;
use perfmodel::{Configuration, Runs};

use self::events::Collector;
use self::lines::Ending;
use self::replay::Replay;
use crate::{Error, ErrorKind};

/// More cores help while all the cores in the world would save this share of the time.
const WORTH_MORE_CORES: f64 = 0.05;

/// One application, as its event log tells it. Counts and sums are over all attempts, failed ones too.
#[derive(Clone, Default, PartialEq)]
pub struct SparkLog {
    /// The name that it gave itself.
    pub application_name: String,
    /// If the log says.
    pub spark_version: Option<String>,
    /// From its start to its end. `None` if the log is unfinished or cut short.
    pub seconds: Option<f64>,
    /// The distinct executors that it ever had.
    pub executors: usize,
    /// The most cores that it held at once.
    pub cores: usize,
    /// What its tasks read from outside.
    pub input_bytes: u64,
    /// The tasks that ended.
    pub tasks: usize,
    /// Those that failed or were killed.
    pub failed_tasks: usize,
    /// The stages that completed.
    pub stages: usize,
    /// The jobs that failed.
    pub failed_jobs: usize,
    /// The time that the tasks ran on their executors.
    pub task_seconds: f64,
    cores_per_task: usize,
    replay: Replay,
}

/// Reads a Spark event log as a stream: a plain file, one that ends in `.gz` or `.zstd`, or a rolled folder `eventlog_v2_…`.
///
/// Unknown events are passed over. A log that is unfinished or cut short is read as far as it goes, and has no
/// [`seconds`](SparkLog::seconds).
///
/// # Errors
/// If it cannot be read, is no event log, is damaged before its end, lacks a part, or is past a limit.
pub fn read_spark_log(path: impl AsRef<Path>) -> Result<SparkLog, Error> {
    let (path, mut collector) = (path.as_ref(), Collector::default());
    let ending = lines::for_each(path, |line| collector.add(line))?;
    collector.finish(ending == Ending::Whole).map_err(|error| error.in_file(path))
}

/// The logs of one job as runs for [`perfmodel::fit`]: `seconds` by `cores` and, if every log has read some, `input_bytes`.
///
/// # Errors
/// If there is no log, or one is unfinished or has a failed job, so that its time would look too good.
pub fn spark_runs<'a>(logs: impl IntoIterator<Item = &'a SparkLog>) -> Result<Runs, Error> {
    let logs = Vec::from_iter(logs);
    let has_input = logs.iter().all(|log| log.input_bytes > 0);
    let run = |(index, log): (usize, &&SparkLog)| {
        let seconds = match log.failed_jobs {
            0 => log.finished_seconds(),
            failed => Err(Error::new(
                ErrorKind::Value,
                format!(
                    "{failed} of its jobs failed, so its time is not that of the whole work; leave it out"
                ),
            )),
        };
        let on_cores = Configuration::new().with("cores", log.cores);
        let configuration =
            if has_input { on_cores.with("input_bytes", log.input_bytes) } else { on_cores };
        Ok((configuration, seconds.map_err(|error| error.about(format!("log {index}")))?))
    };
    let runs = logs.iter().enumerate().map(run).collect::<Result<Vec<_>, Error>>()?;
    Runs::new("seconds", runs).map_err(|error| Error::new(ErrorKind::Value, error))
}

impl SparkLog {
    /// The time that it would take on this many cores in all, by running its stages and tasks again.
    ///
    /// Each task is taken to last as long as it did, so the prediction misses what changes with the size of a cluster, such as data
    /// that no longer fits in memory. The driver's time, and any wait for executors, stay as they were.
    ///
    /// # Errors
    /// If the log is unfinished or has no executor, or `cores` are too few for one task.
    pub fn seconds_on(&self, cores: usize) -> Result<f64, Error> {
        let seconds_on = self.by_slots()?;
        match cores / self.cores_per_task {
            0 => Err(Error::new(
                ErrorKind::Options,
                format!("`cores` is {cores}; give at least {}", self.cores_per_task),
            )),
            slots => Ok(seconds_on(slots)),
        }
    }

    /// The cores beyond which more do not help: with these it is within 5% of its time on any number.
    ///
    /// # Errors
    /// If the log is unfinished or has no executor.
    pub fn useful_cores(&self) -> Result<usize, Error> {
        let seconds_on = self.by_slots()?;
        let (mut too_few, mut enough) = (0, self.replay.tasks().max(1));
        let good = (1.0 + WORTH_MORE_CORES) * seconds_on(enough);
        while too_few + 1 < enough {
            let slots = too_few.midpoint(enough);
            *(if seconds_on(slots) <= good { &mut enough } else { &mut too_few }) = slots;
        }
        Ok(enough.saturating_mul(self.cores_per_task))
    }

    fn finished_seconds(&self) -> Result<f64, Error> {
        self.seconds.ok_or_else(|| {
            Error::new(
                ErrorKind::Value,
                "the log is unfinished, so the application's time is unknown",
            )
        })
    }

    /// The replay, corrected to give the true time on the log's own cores: by a wait if it is short, and by a factor if it is long.
    fn by_slots(&self) -> Result<impl Fn(usize) -> f64, Error> {
        let seconds = self.finished_seconds()?;
        let slots = self.cores.checked_div(self.cores_per_task).filter(|&slots| slots > 0);
        let slots = slots.ok_or_else(|| {
            Error::new(ErrorKind::Value, "the log has no executor, so its cores are unknown")
        })?;
        let own = self.replay.seconds_on(slots);
        let (factor, wait) =
            if own > seconds { (seconds / own, 0.0) } else { (1.0, seconds - own) };
        Ok(move |slots| factor * self.replay.seconds_on(slots) + wait)
    }
}

impl Display for SparkLog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:?}: {} tasks in {} stages on {} cores, ",
            self.application_name, self.tasks, self.stages, self.cores
        )?;
        match self.seconds {
            Some(seconds) => write!(f, "in {} s", Figure(seconds))?,
            None => f.write_str("unfinished")?,
        }
        if self.failed_jobs > 0 { write!(f, "; failed jobs: {}", self.failed_jobs) } else { Ok(()) }
    }
}

impl Debug for SparkLog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SparkLog").field(&format_args!("{self}")).finish()
    }
}
