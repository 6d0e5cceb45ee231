//! The events that matter, with the fields that Spark's `JsonProtocol` writes. Times are in milliseconds.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use super::SparkLog;
use super::replay::{Attempt, Replay, Stage};
use crate::error::excerpt;
use crate::{Error, ErrorKind};

const MAX_TASKS: usize = 20_000_000;
const MAX_STAGES: usize = 1_000_000;
const MAX_EXECUTORS: usize = 1_000_000;

/// The most bytes of an executor's name.
const MAX_NAME_BYTES: usize = 256;

#[derive(Deserialize)]
struct Kind {
    #[serde(rename = "Event")]
    name: String,
}

/// Each kind of event has a few of these.
#[derive(Deserialize)]
struct Event {
    #[serde(rename = "Timestamp")]
    time: Option<u64>,
    #[serde(rename = "Spark Version")]
    version: Option<String>,
    #[serde(rename = "App Name")]
    name: Option<String>,
    #[serde(rename = "Spark Properties")]
    properties: Option<Properties>,
    #[serde(rename = "Executor ID")]
    executor: Option<String>,
    #[serde(rename = "Executor Info")]
    executor_info: Option<ExecutorInfo>,
    #[serde(rename = "Stage ID")]
    stage: Option<i64>,
    #[serde(rename = "Stage Attempt ID")]
    stage_attempt: Option<i64>,
    #[serde(rename = "Stage Info")]
    stage_info: Option<StageInfo>,
    #[serde(rename = "Task Info")]
    task: Option<TaskInfo>,
    #[serde(rename = "Task End Reason")]
    end: Option<EndReason>,
    #[serde(rename = "Task Metrics")]
    metrics: Option<Metrics>,
    #[serde(rename = "Job Result")]
    job_result: Option<JobResult>,
}

#[derive(Deserialize)]
struct Properties {
    #[serde(rename = "spark.task.cpus")]
    cores_per_task: Option<String>,
}

#[derive(Deserialize)]
struct ExecutorInfo {
    #[serde(rename = "Total Cores")]
    cores: u32,
}

#[derive(Deserialize)]
struct StageInfo {
    #[serde(rename = "Stage ID")]
    id: i64,
    #[serde(rename = "Stage Attempt ID", default)]
    attempt: i64,
    #[serde(rename = "Submission Time")]
    submitted: Option<u64>,
    #[serde(rename = "Completion Time")]
    completed: Option<u64>,
}

#[derive(Deserialize)]
struct TaskInfo {
    #[serde(rename = "Launch Time")]
    launched: u64,
    #[serde(rename = "Finish Time")]
    finished: u64,
}

#[derive(Deserialize)]
struct EndReason {
    #[serde(rename = "Reason")]
    reason: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metrics {
    #[serde(rename = "Executor Run Time")]
    running: i64,
    #[serde(rename = "Input Metrics")]
    input: Input,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    #[serde(rename = "Bytes Read")]
    bytes: i64,
}

#[derive(Deserialize)]
struct JobResult {
    #[serde(rename = "Result")]
    result: String,
}

/// What the events so far have said.
#[derive(Default)]
pub(super) struct Collector {
    log: SparkLog,
    started: Option<u64>,
    ended: Option<u64>,
    cores_per_task: Option<u64>,
    executors: HashSet<String>,
    /// The cores of each executor that is still there, and their sum.
    held: (HashMap<String, u64>, u64),
    /// By stage and attempt.
    stages: HashMap<(i64, i64), Stage>,
}

impl Collector {
    pub fn add(&mut self, line: &[u8]) -> Result<(), Error> {
        let Kind { name: kind } = parse(line)?;
        let Some(kind) = kind.strip_prefix("SparkListener") else { return Ok(()) };
        let handle = match kind {
            "LogStart" | "EnvironmentUpdate" | "JobEnd" | "ApplicationEnd" => Self::describe,
            "ApplicationStart" if self.started.is_some() => {
                return Err(Error::new(
                    ErrorKind::Value,
                    "a second application starts here; give each a log of its own",
                ));
            }
            "ApplicationStart" => Self::start,
            "ExecutorAdded" | "ExecutorRemoved" => Self::change_executor,
            "StageCompleted" => Self::complete_stage,
            "TaskEnd" => Self::end_task,
            _ => return Ok(()),
        };
        handle(self, parse(line)?).ok_or_else(|| {
            Error::new(
                ErrorKind::Value,
                format!("this {kind} event lacks a field that Spark writes, or has an invalid one"),
            )
        })?;
        let counts = [
            ("tasks", self.log.tasks, MAX_TASKS),
            ("stages", self.stages.len(), MAX_STAGES),
            ("executors", self.executors.len(), MAX_EXECUTORS),
        ];
        counts.into_iter().find(|count| count.1 > count.2).map_or(Ok(()), |(what, _, most)| {
            Err(Error::new(
                ErrorKind::TooLarge,
                format!("the log is past the limit of {most} {what}"),
            ))
        })
    }

    fn describe(&mut self, event: Event) -> Option<()> {
        self.log.spark_version = self.log.spark_version.take().or(event.version);
        self.log.failed_jobs +=
            usize::from(event.job_result.is_some_and(|job| job.result != "JobSucceeded"));
        // Of these events, only the application's end has a `Timestamp`.
        self.ended = event.time.or(self.ended);
        if let Some(cores) = event.properties.and_then(|properties| properties.cores_per_task) {
            self.cores_per_task = Some(cores.trim().parse().ok().filter(|&cores| cores > 0)?);
        }
        Some(())
    }

    fn start(&mut self, event: Event) -> Option<()> {
        (self.log.application_name, self.started) = (event.name?, Some(event.time?));
        Some(())
    }

    fn change_executor(&mut self, event: Event) -> Option<()> {
        let name = event.executor.filter(|name| name.len() <= MAX_NAME_BYTES)?;
        self.held.1 -= self.held.0.remove(&name).unwrap_or(0);
        if let Some(ExecutorInfo { cores }) = event.executor_info {
            self.executors.insert(name.clone());
            self.held.0.insert(name, cores.into());
            self.held.1 += u64::from(cores);
            self.log.cores = self.log.cores.max(self.held.1 as usize);
        }
        Some(())
    }

    fn complete_stage(&mut self, event: Event) -> Option<()> {
        let StageInfo { id, attempt, submitted, completed } = event.stage_info?;
        self.stages.entry((id, attempt)).or_default().span = submitted.zip(completed);
        self.log.stages += 1;
        Some(())
    }

    fn end_task(&mut self, event: Event) -> Option<()> {
        let (TaskInfo { launched, finished }, metrics) =
            (event.task?, event.metrics.unwrap_or_default());
        self.log.tasks += 1;
        self.log.failed_tasks += usize::from(event.end.is_some_and(|end| end.reason != "Success"));
        self.log.input_bytes =
            self.log.input_bytes.saturating_add(metrics.input.bytes.max(0) as u64);
        self.log.task_seconds += metrics.running.max(0) as f64 / 1e3;
        let stage =
            self.stages.entry((event.stage?, event.stage_attempt.unwrap_or(0))).or_default();
        stage.attempts.push(Attempt { launched, finished: finished.max(launched) });
        Some(())
    }

    pub fn finish(self, is_whole: bool) -> Result<SparkLog, Error> {
        let refuse = |message| Error::new(ErrorKind::Format, message);
        let started = self.started.ok_or_else(|| {
            refuse(
                "no application starts in it, so it is no Spark event log, or has lost its start",
            )
        })?;
        let length = |ended: u64| {
            ended
                .checked_sub(started)
                .ok_or_else(|| refuse("the application ends before it starts"))
        };
        let seconds = self
            .ended
            .filter(|_| is_whole)
            .map(length)
            .transpose()?
            .map(|length| length as f64 / 1e3);
        let cores_per_task = self.cores_per_task.unwrap_or(1) as usize;
        let replay = Replay::new(started, self.stages, self.log.cores / cores_per_task);
        Ok(SparkLog {
            seconds,
            executors: self.executors.len(),
            cores_per_task,
            replay,
            ..self.log
        })
    }
}

fn parse<'a, T: Deserialize<'a>>(line: &'a [u8]) -> Result<T, Error> {
    serde_json::from_slice(line).map_err(|error| {
        let (start, cause) =
            (String::from_utf8_lossy(&line[..line.len().min(200)]), error.to_string());
        let cause = excerpt(cause.split(" at line ").next().unwrap_or_default());
        Error::new(
            ErrorKind::Format,
            format!(
                "{:?} is not a Spark event ({cause}); a compressed log must end in .gz or .zstd",
                excerpt(&start)
            ),
        )
    })
}
