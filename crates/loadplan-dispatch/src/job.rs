use std::fmt::{self, Debug};
use std::path::PathBuf;

use loadplan_cluster::Fleet;
use loadplan_core::solver::Ranges;

use crate::checkpoint::Checkpoint;
use crate::policy::Policy;
use crate::recovery::blame::Tolerance;

/// The records to run, and whatever else is known. A number of records converts into one.
///
/// The call that takes a job checks its numbers. Times are in seconds. A *load* is a number of
/// records or, with weights, the sum of theirs.
#[must_use]
pub struct Job {
    pub(crate) records: u64,
    pub(crate) is_open_ended: bool,
    pub(crate) is_in_order: bool,
    pub(crate) window: Option<u64>,
    pub(crate) is_on_servers: bool,
    /// `None` means that only servers get repeats.
    pub(crate) may_repeat: Option<bool>,
    /// The seconds that a chunk should not pass, unless its overhead would then weigh too much.
    pub(crate) longest_chunk: Option<f64>,
    pub(crate) block: u64,
    pub(crate) weights: Option<Vec<f64>>,
    pub(crate) tolerance: Tolerance,
    pub(crate) largest_batches: Option<Vec<u64>>,
    pub(crate) preferred_batches: Option<Vec<u64>>,
    pub(crate) memories: Option<Vec<f64>>,
    pub(crate) hints: Option<Fleet>,
    pub(crate) result_ratio: Option<f64>,
    pub(crate) sender_overhead: f64,
    pub(crate) resumed: Option<Checkpoint>,
    pub(crate) journal: Option<PathBuf>,
    pub(crate) policy: Option<Box<dyn Policy>>,
    pub(crate) plan: Option<Ranges>,
}

impl Job {
    /// The records `0..records`.
    pub fn new(records: u64) -> Self {
        Self {
            records,
            is_open_ended: false,
            is_in_order: false,
            window: None,
            is_on_servers: false,
            may_repeat: None,
            longest_chunk: None,
            block: 1,
            weights: None,
            tolerance: Tolerance::default(),
            largest_batches: None,
            preferred_batches: None,
            memories: None,
            hints: None,
            result_ratio: None,
            sender_overhead: 0.0,
            resumed: None,
            journal: None,
            policy: None,
            plan: None,
        }
    }

    /// Records whose number is not yet known. A [`Dispatcher`](crate::Dispatcher) is told of them as they
    /// are read, through [`supply`](crate::Dispatcher::supply).
    pub fn open_ended() -> Self {
        Self { is_open_ended: true, ..Self::new(0) }
    }

    /// A record for each weight, such as a file's size. Time is taken to be in proportion to it.
    pub fn of_weights(weights: impl Into<Vec<f64>>) -> Self {
        let weights = weights.into();
        let records = weights.len() as u64;
        Self { weights: Some(weights), ..Self::new(records) }
    }

    /// Carries out a plan's ranges as they are, so that its forecast can be set beside the real time.
    /// A range is cut to its worker's limits, and one that fails goes to the other workers.
    pub fn following(ranges: Ranges) -> Self {
        let records = ranges.iter().map(|(_, range)| range.end).max().unwrap_or(0);
        Self { plan: Some(ranges), ..Self::new(records) }
    }

    /// Says that a record may be worked on twice, so that the chunks of a straggler can be sent
    /// again. Still only one result for each record is kept.
    pub fn with_repeats(self) -> Self {
        Self { may_repeat: Some(true), ..self }
    }

    /// Says that a record is sent again only after its chunk has failed or its worker is lost. A chunk that
    /// hangs is then waited for, so give remote calls a timeout.
    pub fn without_repeats(self) -> Self {
        Self { may_repeat: Some(false), ..self }
    }

    /// Says that results are taken in the records' order. Records are then sent only within a window after
    /// the oldest one that has not been taken. The window is as long as the workers need to stay busy, and
    /// at most 131,072 records for each worker.
    pub fn in_order(self) -> Self {
        Self { is_in_order: true, ..self }
    }

    /// As [`in_order`](Self::in_order), with a window of at most this many records.
    pub fn with_window(self, records: u64) -> Self {
        Self { window: Some(records), ..self.in_order() }
    }

    /// Says that every worker is a server: it takes several chunks at once, and answers them in any order.
    /// How many it gets is learned. Late requests are repeated, unless the job is
    /// [`without_repeats`](Self::without_repeats).
    pub fn on_servers(self) -> Self {
        Self { is_on_servers: true, ..self }
    }

    /// Starts every chunk at a multiple of this many records.
    pub fn with_block(self, records: u64) -> Self {
        Self { block: records, ..self }
    }

    /// Takes a block as bad once it has failed alone this often, on workers that succeeded at other records
    /// in between. By default that takes at least 3 failures, and more in a run where good blocks fail too.
    pub fn with_most_failures(mut self, failures: usize) -> Self {
        self.tolerance.most_failures = Some(failures);
        self
    }

    /// Goes on past up to this many bad records, or blocks if the job has any. They get no result, and
    /// [`Report::bad_records`](crate::Report::bad_records) names them. One more ends the run.
    pub fn skipping_bad_records(mut self, most: usize) -> Self {
        self.tolerance.most_bad_blocks = most;
        self
    }

    /// Ends the run once chunks have failed and none has succeeded for these seconds. By default that is as
    /// long as the run had worked, from 60 s to 600 s, or 10 s if nothing has ever worked.
    pub fn with_patience(mut self, seconds: f64) -> Self {
        self.tolerance.patience = Some(seconds);
        self
    }

    /// For each worker, the most records in one chunk; `u64::MAX` for no limit.
    pub fn with_largest_batches(self, records: impl Into<Vec<u64>>) -> Self {
        Self { largest_batches: Some(records.into()), ..self }
    }

    /// For each worker, a number of records of which its chunks are multiples, as for a GPU that takes as
    /// long for a part of a batch as for a whole one. Only remnants and the parts of failed chunks are not.
    pub fn with_preferred_batches(self, records: impl Into<Vec<u64>>) -> Self {
        Self { preferred_batches: Some(records.into()), ..self }
    }

    /// For each worker, the most load that it may hold at once, which may be infinite.
    pub fn with_memories(self, loads: impl Into<Vec<f64>>) -> Self {
        Self { memories: Some(loads.into()), ..self }
    }

    /// Starts from these figures for the workers, such as those of [`Report::fleet`](crate::Report::fleet),
    /// and from the fleet's ratio of results. A worker's largest load counts as its memory. Prices and the source
    /// play no part.
    pub fn with_hints(self, fleet: &Fleet) -> Self {
        Self { hints: Some(fleet.clone()), ..self }
    }

    /// The size of the results over that of the input. It divides a round trip into sending and returning.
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

    /// Keeps a journal at `path`, from which a run that was killed goes on. A result counts as done once the
    /// sink has returned; the manual has the exact promise.
    pub fn with_journal(self, path: impl Into<PathBuf>) -> Self {
        Self { journal: Some(path.into()), ..self }
    }

    /// Sizes the chunks by a [`policy`](crate::policy) other than the default.
    pub fn with_policy(self, policy: impl Policy + 'static) -> Self {
        Self { policy: Some(Box::new(policy)), ..self }
    }

    /// The checkpoint of a run of this job that has not yet done anything.
    pub(crate) fn first_checkpoint(&self) -> Checkpoint {
        let Self { records, is_open_ended, .. } = *self;
        let weights_hash = Some(self.weights_hash());
        let blank =
            Checkpoint { records, is_open_ended, done: Vec::new(), learned: None, weights_hash };
        blank.with_done(self.resumed.as_ref().map_or(Vec::new(), |earlier| earlier.done.clone()))
    }

    /// The 32-bit FNV-1a hash of the weights. Checkpoints store it, so it must never change.
    pub(crate) fn weights_hash(&self) -> u32 {
        let bytes = self.weights.iter().flatten().flat_map(|weight| weight.abs().to_le_bytes());
        bytes.fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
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
