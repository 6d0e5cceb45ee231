//! The fields that matter of the events that Spark's `JsonProtocol` writes. Times are in
//! milliseconds. A field that some version of Spark leaves out is optional.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::error::{Error, excerpt, malformed};

pub(super) type StageId = i64;

/// The number of a resource profile. The default profile is 0.
pub(super) type ProfileId = u32;

/// Spark's settings, by name.
pub(super) type Properties = BTreeMap<String, Option<String>>;

/// Declares structs whose fields are each read from the JSON key in front of them.
macro_rules! events {
    ($($name:ident { $($key:literal $(#[$option:meta])? $field:ident: $type:ty,)* })*) => {$(
        #[derive(Deserialize)]
        pub(super) struct $name {
            $(#[serde(rename = $key)] $(#[$option])? pub $field: $type,)*
        }
    )*};
}

events! {
    Event { "Event" kind: String, }
    LogStart { "Spark Version" version: Option<String>, }
    DatabricksPart { "Rollover Number" number: Option<u64>, }
    Environment { "Spark Properties" #[serde(default)] properties: Properties, }
    ApplicationStart { "App Name" name: String, "Timestamp" time: u64, }
    ApplicationEnd { "Timestamp" time: u64, "ExitCode" exit_code: Option<i32>, }

    Profile {
        "Resource Profile Id" id: ProfileId,
        "Executor Resource Requests" #[serde(default)] executor: BTreeMap<String, Request>,
        "Task Resource Requests" #[serde(default)] task: BTreeMap<String, Request>,
    }
    Request { "Amount" amount: f64, }
    ExecutorChange {
        "Timestamp" time: Option<u64>,
        "Executor ID" name: String,
        "Executor Info" added: Option<ExecutorInfo>,
    }
    ExecutorInfo {
        "Total Cores" cores: u32,
        "Resources" #[serde(default)] resources: BTreeMap<String, Devices>,
        "Resource Profile Id" #[serde(default)] profile: ProfileId,
    }
    Devices { "addresses" addresses: Vec<serde::de::IgnoredAny>, }

    JobStart {
        "Job ID" id: i64,
        "Stage IDs" #[serde(default)] stages: Vec<StageId>,
        "Properties" properties: Option<JobProperties>,
    }
    JobProperties { "spark.sql.execution.id" query: Option<String>, }
    JobEnd {
        "Job ID" #[serde(default)] id: i64,
        "Completion Time" time: Option<u64>,
        "Job Result" outcome: JobResult,
    }
    JobResult { "Result" result: String, "Exception" exception: Option<Exception>, }
    Exception { "Message" message: Option<String>, }
    QueryStart { "physicalPlanDescription" plan: Option<String>, }
    QueryEnd { "executionId" id: i64, "errorMessage" error: Option<String>, }

    Unpersist { "RDD ID" rdd: i64, }
    StageChange { "Stage Info" info: StageInfo, "Properties" properties: Option<Properties>, }
    StageInfo {
        "Stage ID" id: StageId,
        "Stage Attempt ID" #[serde(default)] attempt: i64,
        "Stage Name" #[serde(default)] name: String,
        "Number of Tasks" #[serde(default)] tasks: usize,
        "RDD Info" #[serde(default)] rdds: Vec<Rdd>,
        "Submission Time" submitted: Option<u64>,
        "Completion Time" completed: Option<u64>,
        "Failure Reason" failure: Option<String>,
        "Resource Profile Id" profile: Option<ProfileId>,
    }
    Rdd {
        "RDD ID" id: i64,
        "Name" #[serde(default)] name: String,
        "Scope" scope: Option<String>,
        "Parent IDs" #[serde(default)] parents: Vec<i64>,
        "Number of Partitions" #[serde(default)] partitions: u32,
        "Storage Level" storage: Option<Storage>,
        "Barrier" #[serde(default)] is_barrier: bool,
    }
    Scope { "name" operator: String, }
    Storage {
        "Use Disk" #[serde(default)] on_disk: bool,
        "Use Memory" #[serde(default)] in_memory: bool,
    }

    TaskEnd {
        "Stage ID" stage: StageId,
        "Stage Attempt ID" #[serde(default)] stage_attempt: i64,
        "Task End Reason" end: Option<EndReason>,
        "Task Info" info: TaskInfo,
        "Task Metrics" metrics: Option<Metrics>,
    }
    EndReason { "Reason" reason: String, }
    TaskInfo {
        "Index" index: Option<u32>,
        "Partition ID" partition: Option<i32>,
        "Launch Time" launched: u64,
        "Finish Time" finished: u64,
    }
    Metrics {
        "Executor Run Time" #[serde(default)] running: i64,
        "Disk Bytes Spilled" #[serde(default)] spilled: i64,
        "Input Metrics" input: Option<Input>,
        "Output Metrics" output: Option<Output>,
        "Shuffle Read Metrics" shuffle_read: Option<ShuffleRead>,
        "Shuffle Write Metrics" shuffle_write: Option<ShuffleWrite>,
    }
    Input {
        "Bytes Read" #[serde(default)] bytes: i64,
        "Records Read" #[serde(default)] records: i64,
        "Data Read Method" method: Option<String>,
    }
    Output { "Bytes Written" #[serde(default)] bytes: i64, }
    ShuffleRead {
        "Local Bytes Read" #[serde(default)] local: i64,
        "Remote Bytes Read" #[serde(default)] remote: i64,
    }
    ShuffleWrite { "Shuffle Bytes Written" #[serde(default)] bytes: i64, }
}

impl Rdd {
    /// The operator that made it, such as `flatMap` or `Exchange`. Its scope is JSON within a string.
    pub fn operator(&self) -> Option<String> {
        Some(serde_json::from_str::<Scope>(self.scope.as_ref()?).ok()?.operator)
    }
}

pub(super) fn parse<'a, T: Deserialize<'a>>(line: &'a [u8]) -> Result<T, Error> {
    serde_json::from_slice(line).map_err(|error| {
        let start = excerpt(&String::from_utf8_lossy(&line[..line.len().min(200)]));
        let cause = excerpt(error.to_string().split(" at line ").next().unwrap_or_default());
        let remedy = match line {
            [b'{', ..] if error.is_data() => "give the log as Spark wrote it",
            [b'{', ..] => "each line must hold one whole event",
            _ => "a log is UTF-8 text, unless its name ends in .zstd, .lz4, .lzf, .snappy or .gz",
        };
        malformed(format!("{start:?} is not a Spark event ({cause}); {remedy}"))
    })
}
