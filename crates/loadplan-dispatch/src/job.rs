use std::fmt::{self, Debug};

use dlt_fleet::{Fleet, Ranges};
use loadplan_core::InputError;
use loadplan_core::solver::guard;

use crate::Checkpoint;
use crate::policy::Policy;

/// The most workers in a run, those that have left included.
pub const MAX_WORKERS: usize = dlt_fleet::MAX_WORKERS;

/// The records to run, and whatever else is known. A number of records converts into one.
///
/// The call that takes a job checks its numbers. Times are in seconds. A *load* is a number of
/// records or, with weights, the sum of theirs.
#[must_use]
pub struct Job {
    pub(crate) records: u64,
    pub(crate) may_repeat: bool,
    pub(crate) block: u64,
    pub(crate) weights: Option<Vec<f64>>,
    pub(crate) most_failures: usize,
    pub(crate) memories: Option<Vec<f64>>,
    pub(crate) hints: Option<Fleet>,
    pub(crate) result_ratio: Option<f64>,
    pub(crate) sender_overhead: f64,
    pub(crate) resumed: Option<Checkpoint>,
    pub(crate) method: Method,
}

/// Who decides the chunks.
pub(crate) enum Method {
    Adaptive,
    Queue(Box<dyn Policy>),
    Planned(Ranges),
}

impl Job {
    /// The records `0..records`.
    pub fn new(records: u64) -> Self {
        Self {
            records,
            may_repeat: false,
            block: 1,
            weights: None,
            most_failures: 3,
            memories: None,
            hints: None,
            result_ratio: None,
            sender_overhead: 0.0,
            resumed: None,
            method: Method::Adaptive,
        }
    }

    /// A record for each weight, such as a file's size. Time is taken to be in proportion to it.
    pub fn of_weights(weights: impl Into<Vec<f64>>) -> Self {
        let weights = weights.into();
        let records = weights.len() as u64;
        Self { weights: Some(weights), ..Self::new(records) }
    }

    /// Carries out a plan's ranges as they are, so that its forecast can be set beside the real time.
    /// A range that fails goes to another worker.
    pub fn following(ranges: Ranges) -> Self {
        let records = ranges.iter().map(|(_, range)| range.end).max().unwrap_or(0);
        Self { method: Method::Planned(ranges), ..Self::new(records) }
    }

    /// Says that a record may be worked on twice, so that the chunks of a straggler can be sent
    /// again. Still only one result for each record is kept.
    pub fn with_repeats(self) -> Self {
        Self { may_repeat: true, ..self }
    }

    /// Starts every chunk at a multiple of this many records.
    pub fn with_block(self, records: u64) -> Self {
        Self { block: records, ..self }
    }

    /// Ends the run when some records have failed this often. The default is 3.
    pub fn with_most_failures(self, failures: usize) -> Self {
        Self { most_failures: failures, ..self }
    }

    /// For each worker, the most load that it may hold at once, which may be infinite.
    pub fn with_memories(self, loads: impl Into<Vec<f64>>) -> Self {
        Self { memories: Some(loads.into()), ..self }
    }

    /// Starts from these figures for the workers, such as those of [`Report::fleet`](crate::Report::fleet),
    /// and from the fleet's ratio of results. Prices and the source play no part.
    pub fn with_hints(self, fleet: &Fleet) -> Self {
        Self { hints: Some(fleet.clone()), ..self }
    }

    /// The size of the results over that of the input. It tells sending from returning in a round trip.
    pub fn with_result_ratio(self, ratio: f64) -> Self {
        Self { result_ratio: Some(ratio), ..self }
    }

    /// The seconds for which each message occupies the sender, whatever its size.
    pub fn with_sender_overhead(self, seconds: f64) -> Self {
        Self { sender_overhead: seconds, ..self }
    }

    /// Runs only what is missing from an earlier run of this job. If there are as many workers, and no
    /// hints, it starts from what that run had learned.
    pub fn resuming(self, checkpoint: &Checkpoint) -> Self {
        Self { resumed: Some(checkpoint.clone()), ..self }
    }

    /// Sizes the chunks by a [`policy`](crate::policy), as a work queue does. It never repeats a chunk.
    pub fn with_policy(self, policy: impl Policy + 'static) -> Self {
        Self { method: Method::Queue(Box::new(policy)), ..self }
    }

    /// The 32-bit FNV-1a hash of the weights. Checkpoints store it, so it must never change.
    pub(crate) fn weights_hash(&self) -> u32 {
        let bytes = self.weights.iter().flatten().flat_map(|weight| weight.abs().to_le_bytes());
        bytes.fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
    }

    pub(crate) fn validate(&self, workers: usize) -> Result<(), InputError> {
        guard::count("workers", workers, 1..=MAX_WORKERS)?;
        guard::count("most_failures", self.most_failures, 1..=1_000)?;
        guard::non_negative("sender_overhead", self.sender_overhead, "time")?;
        guard::non_negative("result_ratio", self.result_ratio.unwrap_or(0.0), "ratio")?;
        if self.block == 0 {
            return Err(InputError::new("block", 0, "give a size of 1 record or more"));
        }
        for (record, &weight) in self.weights.iter().flatten().enumerate() {
            guard::non_negative("weight", weight, "amount")
                .map_err(|error| error.about(format_args!("record {record}")))?;
        }
        let lists = [
            ("memories", self.memories.as_ref().map(Vec::len)),
            ("hints", self.hints.as_ref().map(|fleet| fleet.workers().len())),
        ];
        if let Some((field, Some(count))) =
            lists.into_iter().find(|list| list.1.is_some_and(|count| count != workers))
        {
            let remedy = format!("give one for each of the {workers} workers");
            return Err(InputError::new(field, format_args!("a list of {count}"), remedy));
        }
        for (worker, &memory) in self.memories.iter().flatten().enumerate() {
            valid_memory(memory).map_err(|error| error.about(format_args!("worker {worker}")))?;
        }
        let mut starts: Vec<u64> = Vec::new();
        if let Some(checkpoint) = &self.resumed {
            if checkpoint.records != self.records {
                let remedy = format!("resume it with a job of that size, not of {}", self.records);
                return Err(InputError::new(
                    "checkpoint",
                    format_args!("of {} records", checkpoint.records),
                    remedy,
                ));
            }
            if checkpoint.weights_hash.is_some_and(|hash| hash != self.weights_hash()) {
                let remedy = "resume it with the same records in the same order";
                return Err(InputError::new("checkpoint", "of a job with other weights", remedy));
            }
            starts.extend(checkpoint.done.iter().flat_map(|range| [range.start, range.end]));
        }
        if let Method::Planned(ranges) = &self.method {
            let last = ranges.iter().map(|(worker, _)| worker).max().unwrap_or(0);
            guard::count("a worker of the ranges", last, 0..=workers - 1)?;
            starts.extend(ranges.iter().map(|(_, range)| range.start));
        }
        match starts.into_iter().find(|&start| start % self.block != 0 && start != self.records) {
            Some(start) => Err(InputError::new(
                "block",
                self.block,
                format!("a given range starts or ends at {start}, which is no multiple of it"),
            )),
            None => Ok(()),
        }
    }
}

pub(crate) fn valid_memory(memory: f64) -> Result<f64, InputError> {
    if memory > 0.0 {
        Ok(memory)
    } else {
        Err(guard::refuse("memory", memory, "give a load above 0"))
    }
}

impl From<u64> for Job {
    fn from(records: u64) -> Self {
        Self::new(records)
    }
}

impl Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").field("records", &self.records).finish_non_exhaustive()
    }
}
