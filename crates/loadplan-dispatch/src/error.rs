use std::ops::Range;

use loadplan_core::InputError;

use crate::Checkpoint;

/// Why an event was refused, or why a run has ended early. A refused event changes nothing.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain each field")]
pub enum Error {
    /// An argument cannot be used, such as a time that runs backwards.
    #[error(transparent)]
    Input(#[from] InputError),
    /// An event names a chunk that was never handed out.
    #[error("chunk {chunk} was never handed out")]
    #[non_exhaustive]
    UnknownChunk { chunk: u64 },
    /// An event names a chunk that has already come back, failed or been lost.
    #[error("chunk {chunk} is no longer under way: it has come back, failed or been lost")]
    #[non_exhaustive]
    NotUnderWay { chunk: u64 },
    /// Some records have failed as often as the job allows. `checkpoint` has all that was done.
    #[error("the records {records:?} have failed {failures} times, last with: {cause}")]
    #[non_exhaustive]
    Failed { records: Range<u64>, failures: usize, cause: String, checkpoint: Box<Checkpoint> },
    /// No worker that could take the remaining records is left.
    #[error("no worker is left for the remaining records")]
    #[non_exhaustive]
    NoWorkerLeft { checkpoint: Box<Checkpoint> },
    /// The cancel flag was raised.
    #[error("the run was cancelled")]
    #[non_exhaustive]
    Cancelled { checkpoint: Box<Checkpoint> },
}

loadplan_core::debug_as_message!(Error);

impl Error {
    /// What was done before a run ended early, for [`Job::resuming`](crate::Job::resuming).
    pub fn checkpoint(&self) -> Option<&Checkpoint> {
        match self {
            Self::Failed { checkpoint, .. }
            | Self::NoWorkerLeft { checkpoint }
            | Self::Cancelled { checkpoint } => Some(checkpoint),
            _ => None,
        }
    }

    /// The same error, with a checkpoint that counts only `done` as done.
    pub(crate) fn keeping_only(mut self, done: Vec<Range<u64>>) -> Self {
        if let Self::Failed { checkpoint, .. }
        | Self::NoWorkerLeft { checkpoint }
        | Self::Cancelled { checkpoint } = &mut self
        {
            checkpoint.done = done;
        }
        self
    }
}
