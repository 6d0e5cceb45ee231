//! The stored forms of checkpoints and reports, and the migrations from earlier ones.

use std::ops::Range;

use loadplan_cluster::{Fleet, Worker};
use loadplan_core::solver::results;
use loadplan_core::solver::versions::{self, Versioned};
use loadplan_core::store_fields;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::activity::{Activity, Fate};
use crate::checkpoint::Checkpoint;
use crate::report::{Report, Seal};

#[derive(Serialize, Deserialize)]
#[serde(rename = "Checkpoint")]
struct StoredCheckpoint {
    /// The version is only written here. `versions::deserialize` reads it before the other fields.
    #[serde(skip_deserializing)]
    version: u32,
    records: u64,
    done: Vec<Range<u64>>,
    learned: Option<Fleet>,
    weights_hash: Option<u32>,
    is_open_ended: bool,
}

#[derive(Deserialize)]
struct CheckpointV1 {
    records: u64,
    done: Vec<Range<u64>>,
    learned: Option<Fleet>,
}

impl Versioned for Checkpoint {
    const NAME: &'static str = "Checkpoint";
    const NEWEST: u32 = 2;
    const FIELDS: &'static [&'static str] =
        &["version", "records", "done", "learned", "weights_hash", "is_open_ended"];

    fn read<'de, D: Deserializer<'de>>(version: u32, fields: D) -> Result<Self, D::Error> {
        let StoredCheckpoint { records, done, learned, weights_hash, is_open_ended, .. } =
            if version == 1 {
                let CheckpointV1 { records, done, learned } = Deserialize::deserialize(fields)?;
                StoredCheckpoint {
                    version,
                    records,
                    done,
                    learned,
                    weights_hash: None,
                    is_open_ended: false,
                }
            } else {
                Deserialize::deserialize(fields)?
            };
        Ok(Self {
            learned,
            weights_hash,
            is_open_ended,
            ..Self::new(records, done).map_err(Error::custom)?
        })
    }
}

impl Serialize for Checkpoint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { records, done, learned, weights_hash, is_open_ended } = self.clone();
        StoredCheckpoint {
            version: Self::NEWEST,
            records,
            done,
            learned,
            weights_hash,
            is_open_ended,
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Checkpoint {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        versions::deserialize(deserializer)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Report")]
struct StoredReport {
    #[serde(skip_deserializing)]
    version: u32,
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

impl From<ReportV1> for StoredReport {
    fn from(old: ReportV1) -> Self {
        let ReportV1 { seconds, done, records, resumed, chunks, failures, logs, untimed, fleet } =
            old;
        let timed = |index| {
            fleet
                .as_ref()?
                .workers()
                .get(index)
                .filter(|_| untimed.binary_search(&index).is_err())
                .cloned()
        };
        let (workers, bad_records) = ((0..logs.len()).map(timed).collect(), Vec::new());
        Self {
            version: 1,
            seconds,
            done,
            records,
            resumed,
            chunks,
            failures,
            logs,
            workers,
            fleet,
            bad_records,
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
        let StoredReport {
            seconds,
            done,
            records,
            resumed,
            chunks,
            failures,
            logs,
            workers,
            fleet,
            bad_records,
            ..
        } = if version == 1 {
            ReportV1::deserialize(fields)?.into()
        } else {
            Deserialize::deserialize(fields)?
        };
        results::amounts("seconds", [seconds]).map_err(Error::custom)?;
        // A seal is the hash of the scenario that made the report. It is not stored, so a loaded report has none.
        let seal = Seal(None);
        Ok(Self {
            seconds,
            done,
            records,
            resumed,
            chunks,
            failures,
            logs,
            workers,
            fleet,
            bad_records,
            seal,
        })
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self {
            seconds,
            done,
            records,
            resumed,
            chunks,
            failures,
            logs,
            workers,
            fleet,
            bad_records,
            ..
        } = self.clone();
        let version = Self::NEWEST;
        StoredReport {
            version,
            seconds,
            done,
            records,
            resumed,
            chunks,
            failures,
            logs,
            workers,
            fleet,
            bad_records,
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Report {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        versions::deserialize(deserializer)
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
