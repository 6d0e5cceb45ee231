//! Logs as runs for [`perfmodel::fit`].

use std::collections::HashMap;

use perfmodel::{Configuration, Runs};

use super::log::{SparkLog, require_one_job};
use crate::error::{Error, invalid};

/// The logs of one job as runs for [`perfmodel::fit`]: `seconds` by `cores` and, if every log has
/// read some input, by `input_bytes`.
///
/// # Errors
/// If there is no log, or one is unfinished, has lost tasks, or has a failed job or exit code; or
/// if the logs are of different jobs.
pub fn spark_runs<'a>(logs: impl IntoIterator<Item = &'a SparkLog>) -> Result<Runs, Error> {
    let logs = Vec::from_iter(logs);
    let has_input = logs.iter().all(|log| log.input_bytes > 0);
    runs_of(&logs, "seconds", |log| {
        let on_cores = Configuration::new().with("cores", log.cores);
        let configuration =
            if has_input { on_cores.with("input_bytes", log.input_bytes) } else { on_cores };
        Ok(vec![(configuration, log.seconds_of_whole_work()?)])
    })
}

/// The network load of a map-reduce job, as runs for chapter 8 of Rizvandi 2013: `shuffle_bytes` by
/// `mappers` and `reducers`, the tasks that wrote and read them.
///
/// Each shuffle is a run, so one log can hold many runs of the job. As in the thesis, all runs should
/// have the same input.
///
/// # Errors
/// As for [`spark_runs`]; and if a log has no shuffle, or a stage that joins two shuffles, reads only a
/// part of one, or passes one on to another.
pub fn spark_shuffle_runs<'a>(logs: impl IntoIterator<Item = &'a SparkLog>) -> Result<Runs, Error> {
    runs_of(&Vec::from_iter(logs), "shuffle_bytes", shuffles)
}

fn shuffles(log: &SparkLog) -> Result<Vec<(Configuration, f64)>, Error> {
    log.seconds_of_whole_work()?;
    let (mut mappers_by_bytes, mut runs) = (HashMap::new(), Vec::new());
    for stage in log.breakdown().stages() {
        let (read, written) = (stage.shuffle_read_bytes, stage.shuffle_write_bytes);
        if read == 0 {
            mappers_by_bytes.insert(written, stage.tasks);
        } else if let Some(&mappers) = mappers_by_bytes.get(&read).filter(|_| written == 0) {
            let tasks = Configuration::new().with("mappers", mappers).with("reducers", stage.tasks);
            runs.push((tasks, read as f64));
        } else {
            return Err(invalid(format!(
                "stage {} is not the one reduce step of a map step, so the job has no single number of \
                 mappers and reducers; make your own runs from `SparkLog::breakdown`",
                stage.id
            )));
        }
    }
    if runs.is_empty() { Err(invalid("the job has no shuffle")) } else { Ok(runs) }
}

fn runs_of(
    logs: &[&SparkLog],
    target: &str,
    measure: impl Fn(&SparkLog) -> Result<Vec<(Configuration, f64)>, Error>,
) -> Result<Runs, Error> {
    let mut runs = Vec::new();
    for (index, log) in logs.iter().enumerate() {
        let measured = match log.failed_jobs {
            0 => measure(log),
            failed => Err(invalid(format!(
                "{failed} of its jobs failed, so its time is not that of the whole work; leave it out"
            ))),
        };
        runs.extend(measured.map_err(|error| error.about(format!("log {index}")))?);
    }
    require_one_job(logs)?;
    Runs::new(target, runs).map_err(invalid)
}
