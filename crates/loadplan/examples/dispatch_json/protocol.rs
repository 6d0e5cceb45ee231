//! The lines that are read and written.

use serde::{Deserialize, Serialize};

use crate::start::Start;

#[derive(Deserialize)]
pub struct Line {
    pub time: f64,
    #[serde(flatten)]
    pub event: Event,
}

/// Unknown fields are refused, so that a misspelt option is not passed over. Serde checks that only for variants
/// with braces.
#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase", deny_unknown_fields)]
pub enum Event {
    Start(Box<Start>),
    Done {
        chunk: u64,
        compute_seconds: f64,
        worker: Option<usize>,
        start: Option<u64>,
        end: Option<u64>,
    },
    Failed {
        chunk: u64,
        worker: Option<usize>,
        cause: Option<String>,
        because: Option<Reason>,
    },
    Abandoned {
        chunk: u64,
    },
    Accepted {
        start: u64,
        end: u64,
    },
    Read {
        records: u64,
        last: Option<bool>,
    },
    Lost {
        worker: usize,
    },
    Join {},
    Wake {},
    Report {},
}

/// What the caller knows of a failure.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    BusyFor(f64),
    TooLarge,
    WorkerGone,
    BadRecord(u64),
}

#[derive(Default, Serialize)]
pub struct Answer {
    pub send: Vec<(usize, u64, u64)>,
    pub wake: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keep: Option<bool>,
    pub complete: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deliver: Vec<(u64, u64)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub done_before: Vec<(u64, u64)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unwanted: Vec<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_until: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bad_records: Vec<(u64, u64, String)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub records_per_second: Vec<Option<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}
