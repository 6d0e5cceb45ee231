//! The stored forms of checkpoints and reports, and the migrations from earlier ones.

use std::ops::Range;

use loadplan_cluster::{Fleet, Worker};
use loadplan_core::solver::results;
use loadplan_core::solver::versions::{self, Versioned};
use loadplan_core::store_fields;
use serde::de::Error;
use serde::ser::SerializeStruct;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::activity::{Activity, Fate};
use crate::checkpoint::Checkpoint;
use crate::report::{Report, Seal};

#[derive(Deserialize)]
#[serde(remote = "Checkpoint")]
struct CheckpointV2 {
    records: u64,
    done: Vec<Range<u64>>,
    learned: Option<Fleet>,
    weights_hash: Option<u32>,
    is_open_ended: bool,
}

#[derive(Deserialize)]
#[serde(remote = "Checkpoint")]
struct CheckpointV1 {
    records: u64,
    done: Vec<Range<u64>>,
    learned: Option<Fleet>,
    #[serde(skip)]
    weights_hash: Option<u32>,
    #[serde(skip)]
    is_open_ended: bool,
}

/// Writes the newest version of a type, as its version number and then these fields, and reads any version.
macro_rules! store {
    ($name:ident: $($field:ident),+) => {
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let count = ["version", $(stringify!($field)),+].len();
                let mut fields = serializer.serialize_struct(Self::NAME, count)?;
                fields.serialize_field("version", &Self::NEWEST)?;
                $(fields.serialize_field(stringify!($field), &self.$field)?;)+
                fields.end()
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                versions::deserialize(deserializer)
            }
        }
    };
}

store!(Checkpoint: records, done, learned, weights_hash, is_open_ended);
store!(Report: seconds, done, records, resumed, chunks, failures, logs, workers, fleet, bad_records);

impl Versioned for Checkpoint {
    const NAME: &'static str = "Checkpoint";
    const NEWEST: u32 = 2;
    const FIELDS: &'static [&'static str] =
        &["version", "records", "done", "learned", "weights_hash", "is_open_ended"];

    fn read<'de, D: Deserializer<'de>>(version: u32, fields: D) -> Result<Self, D::Error> {
        let stored = match version {
            1 => CheckpointV1::deserialize(fields)?,
            _ => CheckpointV2::deserialize(fields)?,
        };
        let done = Self::new(stored.records, stored.done).map_err(Error::custom)?.done;
        Ok(Self { done, ..stored })
    }
}

#[derive(Deserialize)]
#[serde(remote = "Report")]
struct ReportV2 {
    seconds: f64,
    done: u64,
    records: u64,
    resumed: u64,
    chunks: u64,
    failures: u64,
    logs: Vec<(Option<String>, Activity)>,
    workers: Vec<Option<Worker>>,
    fleet: Option<Fleet>,
    bad_records: Vec<(Range<u64>, String)>,
    #[serde(skip)]
    seal: Seal,
}

/// Version 1 of a report. `untimed` has the sorted indices of the workers that were never timed. `fleet` holds mean
/// figures in their places, so the migration gives them `None` in `workers`.
#[derive(Deserialize)]
struct ReportV1 {
    seconds: f64,
    done: u64,
    records: u64,
    resumed: u64,
    chunks: u64,
    failures: u64,
    logs: Vec<(Option<String>, Activity)>,
    untimed: Vec<usize>,
    fleet: Option<Fleet>,
}

impl From<ReportV1> for Report {
    fn from(old: ReportV1) -> Self {
        let timed = |index| {
            let worker = old.fleet.as_ref()?.workers().get(index)?;
            old.untimed.binary_search(&index).is_err().then(|| worker.clone())
        };
        Self {
            workers: (0..old.logs.len()).map(timed).collect(),
            seconds: old.seconds,
            done: old.done,
            records: old.records,
            resumed: old.resumed,
            chunks: old.chunks,
            failures: old.failures,
            logs: old.logs,
            fleet: old.fleet,
            bad_records: Vec::new(),
            seal: Seal(None),
        }
    }
}

impl Versioned for Report {
    const NAME: &'static str = "Report";
    const NEWEST: u32 = 2;
    const FIELDS: &'static [&'static str] = &[
        "version",
        "seconds",
        "done",
        "records",
        "resumed",
        "chunks",
        "failures",
        "logs",
        "untimed",
        "workers",
        "fleet",
        "bad_records",
    ];

    fn read<'de, D: Deserializer<'de>>(version: u32, fields: D) -> Result<Self, D::Error> {
        let report = match version {
            1 => ReportV1::deserialize(fields)?.into(),
            _ => ReportV2::deserialize(fields)?,
        };
        results::amounts("seconds", [report.seconds]).map_err(Error::custom)?;
        Ok(report)
    }
}

store_fields!(
    Activity {
        joined_at: f64,
        #[serde(with = "loadplan_core::solver::results::unbounded")]
        left_at: f64,
        spans: Vec<(Range<f64>, Fate)>,
        busy_seconds: f64,
    },
    |activity| {
        results::amounts("joined_at", [activity.joined_at])?;
        results::amounts("left_at", [activity.left_at.min(f64::MAX)])?;
        results::amounts("busy_seconds", [activity.busy_seconds])?;
        let mut times = activity.spans.iter().map(|(time, _)| [time.start, time.end]);
        times.try_for_each(|time| results::rising("spans", time.into_iter()))
    },
);
