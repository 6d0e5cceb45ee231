//! Gathers the events of a log into a [`SparkLog`].

use std::path::Path;

use super::breakdown::SparkBreakdown;
use super::events::{self, ExecutorChange, StageChange, TaskEnd, parse};
use super::executors::Executors;
use super::jobs::Jobs;
use super::lines::{self, Ending};
use super::log::SparkLog;
use super::machines::Needs;
use super::replay::Replay;
use super::settings::Settings;
use super::stages::{End, Stages};
use crate::error::{Error, check_limit, invalid, malformed};

const MAX_TASKS: usize = 20_000_000;

/// The most stages, and likewise jobs, queries, executors and resource profiles.
const MAX_OTHERS: usize = 1_000_000;

/// The most bytes of an executor's name.
const MAX_NAME_BYTES: usize = 256;

/// Reads a Spark event log as a stream: a file, or the folder of a log that Spark or Databricks has
/// rolled over. Names that end in `.zstd`, `.lz4`, `.lzf`, `.snappy` or `.gz` are decompressed.
///
/// Unknown events are passed over. A log that is unfinished or cut short is read as far as it goes,
/// and has no [`seconds`](SparkLog::seconds).
///
/// # Errors
/// If it cannot be read, is no event log, is damaged before its end, fails a checksum, lacks a
/// part, or is past a limit.
pub fn read_spark_log(path: impl AsRef<Path>) -> Result<SparkLog, Error> {
    let path = path.as_ref();
    let is_of_databricks = path.join("eventlog").is_file();
    let mut collector = Collector { is_of_databricks, ..Collector::default() };
    let ending = lines::for_each(path, |line| collector.add(line))?;
    collector.finish(ending).map_err(|error| error.in_file(path))
}

/// What the events so far have said.
#[derive(Default)]
struct Collector {
    log: SparkLog,
    started: Option<u64>,
    ended: Option<u64>,
    is_of_databricks: bool,
    /// The number of the latest part that Databricks has announced.
    databricks_part: Option<u64>,
    settings: Settings,
    executors: Executors,
    jobs: Jobs,
    stages: Stages,
}

impl Collector {
    fn add(&mut self, line: &[u8]) -> Result<(), Error> {
        let events::Event { kind } = parse(line)?;
        match kind.strip_prefix("SparkListener").unwrap_or(&kind) {
            "LogStart" => self.log.spark_version = parse::<events::LogStart>(line)?.version,
            "DBCEventLoggingListenerMetadata" => self.start_databricks_part(parse(line)?)?,
            "EnvironmentUpdate" => {
                let events::Environment { properties } = parse(line)?;
                self.settings = Settings::of(&properties).or(self.settings);
                for (key, value) in properties {
                    self.is_of_databricks |= key.starts_with("spark.databricks.clusterUsageTags.");
                    value.map_or(Ok(()), |value| self.executors.add_property(&key, &value))?;
                }
            }
            "ApplicationStart" => self.start(parse(line)?)?,
            "ApplicationEnd" => {
                let events::ApplicationEnd { time, exit_code } = parse(line)?;
                (self.ended, self.log.exit_code) = (Some(time), exit_code.or(self.log.exit_code));
            }
            "ResourceProfileAdded" => self.executors.add_profile(parse(line)?),
            "ExecutorAdded" | "ExecutorRemoved" => {
                let change: ExecutorChange = parse(line)?;
                check_limit(
                    "the log",
                    change.name.len(),
                    MAX_NAME_BYTES,
                    "bytes in an executor's name",
                )?;
                self.executors.change(change);
            }
            "JobStart" => self.jobs.start(parse(line)?),
            "JobEnd" => self.jobs.end(parse(line)?),
            "org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart" => {
                let plan = parse::<events::QueryStart>(line)?.plan;
                self.log.identity.add_plan(&plan.unwrap_or_default());
            }
            "org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionEnd" => {
                self.jobs.end_query(parse(line)?);
            }
            "StageSubmitted" => self.stages.describe(parse(line)?, false),
            "StageCompleted" => {
                let change: StageChange = parse(line)?;
                self.log.identity.add_stage(&change.info);
                self.stages.describe(change, true);
                self.log.stages += 1;
            }
            "UnpersistRDD" => self.stages.unpersist(parse::<events::Unpersist>(line)?.rdd),
            "TaskEnd" => self.end_task(parse(line)?),
            _ => return Ok(()),
        }
        check_limit("the log", self.log.tasks, MAX_TASKS, "tasks")?;
        check_limit("the log", self.stages.count(), MAX_OTHERS, "stages")?;
        check_limit("the log", self.jobs.count(), MAX_OTHERS, "jobs or queries")?;
        check_limit("the log", self.executors.additions(), MAX_OTHERS, "executors")?;
        check_limit("the log", self.executors.profile_count(), MAX_OTHERS, "resource profiles")
    }

    fn start(&mut self, start: events::ApplicationStart) -> Result<(), Error> {
        if self.started.replace(start.time).is_some() {
            return Err(invalid("a second application starts here; give each a log of its own"));
        }
        self.log.application_name = start.name;
        Ok(())
    }

    fn start_databricks_part(&mut self, part: events::DatabricksPart) -> Result<(), Error> {
        let expected = self.databricks_part.map_or(0, |latest| latest + 1);
        (self.is_of_databricks, self.databricks_part) = (true, Some(expected));
        let Some(number) = part.number.filter(|&number| number != expected) else { return Ok(()) };
        let message = format!(
            "part {number} of a Databricks log starts here, where part {expected} should; \
             give a folder with all the parts of one log"
        );
        Err(invalid(message))
    }

    fn end_task(&mut self, task: TaskEnd) {
        let Some(end) = End::of(&task) else { return };
        self.log.tasks += 1;
        self.log.failed_tasks += usize::from(end != End::Succeeded);
        if let Some(metrics) = &task.metrics {
            let bytes = metrics.input.as_ref().map_or(0, |input| input.bytes.max(0) as u64);
            self.log.bytes_read = self.log.bytes_read.saturating_add(bytes);
            self.log.task_seconds += metrics.running.max(0) as f64 / 1e3;
        }
        self.stages.add_attempt(task, end);
    }

    fn finish(self, ending: Ending) -> Result<SparkLog, Error> {
        let Self { log, settings, executors, jobs, stages, .. } = self;

        let started = self.started.ok_or_else(|| {
            malformed(
                "no application starts in it, so it is no Spark event log, or has lost its start; \
                 for a log in several parts, give their folder",
            )
        })?;
        let seconds_to = |end: Option<u64>| match end.filter(|_| ending == Ending::Whole) {
            Some(end) if end < started => Err(malformed("the application ends before it starts")),
            end => Ok(end.map(|end| (end - started) as f64 / 1e3)),
        };
        let outcome = jobs.outcome(|stage| self.ended.is_some() && stages.is_incomplete(stage));
        let has_no_end_event = self.is_of_databricks && self.ended.is_none();
        let cores = executors.peak_cores();
        let seconds = seconds_to(self.ended)?;
        let seconds_to_last_job = seconds_to(outcome.idle_since.filter(|_| has_no_end_event))?;
        let (input_bytes, generated_size) = (stages.input_bytes(), stages.generated_size());
        let (missing_tasks, supply) = (stages.missing_tasks(), executors.supply(stages.backlogs()));
        let (shown, replayed) = stages.recorded(&executors, &outcome.abandoned_stages, settings);
        let executor_bytes = settings.executor_bytes(executors.is_local());
        Ok(SparkLog {
            seconds,
            seconds_to_last_job,
            executors: executors.distinct(),
            cores,
            input_bytes,
            generated_size,
            failed_jobs: outcome.failed,
            ends_in_failure: outcome.ends_in_failure,
            missing_tasks,
            supply,
            needs: Needs {
                bytes_per_core: executor_bytes / executors.cores_of_one().max(1) as f64,
                gpus_per_core: executors.gpus_per_core(),
            },
            breakdown: SparkBreakdown::new(started, seconds.or(seconds_to_last_job), shown),
            replay: Replay::new(started, replayed, cores),
            ..log
        })
    }
}
