use std::ops::Range;
use std::path::PathBuf;

use loadplan_core::InputError;
use loadplan_core::solver::Figure;

use crate::checkpoint::Checkpoint;
use crate::wording::{counted, named_workers, records_have};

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
    /// One block is bad: the caller has said so, or it keeps failing where others succeed.
    #[error(
        "{} failed {}, last with: {cause}; to go on, allow more bad records with `skipping_bad_records` or `replacing_bad_items`",
        records_have(.records),
        counted(*.failures as u64, "time")
    )]
    #[non_exhaustive]
    Failed { records: Range<u64>, failures: usize, cause: String, checkpoint: Box<Checkpoint> },
    /// Chunks have failed and none has succeeded for the job's [patience](crate::Job::with_patience).
    #[error("nothing has worked for {:.3} s on {}, last with: {cause}", Figure(*.seconds), named_workers(.workers))]
    #[non_exhaustive]
    Stalled { workers: Vec<usize>, seconds: f64, cause: String, checkpoint: Box<Checkpoint> },
    /// No worker that could take the remaining records is left. `cause` is that of the latest loss.
    #[error("no worker is left for the remaining records; {cause}")]
    #[non_exhaustive]
    NoWorkerLeft { cause: String, checkpoint: Box<Checkpoint> },
    /// The cancel flag was raised.
    #[error("the run was cancelled")]
    #[non_exhaustive]
    Cancelled { checkpoint: Box<Checkpoint> },
    /// The source of the items has failed. All items before the failure were done.
    #[error("item {item}, counting from 0, could not be read: {cause}")]
    #[non_exhaustive]
    Source { item: u64, cause: String, checkpoint: Box<Checkpoint> },
    /// The sink has returned an error, or the output file could not be written.
    #[error("a result could not be stored: {cause}")]
    #[non_exhaustive]
    Sink { cause: String, checkpoint: Box<Checkpoint> },
    /// The journal is refused, or could not be written. A refusal has no checkpoint.
    #[error("the journal {} cannot be used: {cause}", .path.display())]
    #[non_exhaustive]
    Journal { path: PathBuf, cause: String, checkpoint: Option<Box<Checkpoint>> },
}

loadplan_core::debug_as_message!(Error);

impl Error {
    /// What was done before a run ended early, for [`Job::resuming`](crate::Job::resuming).
    pub fn checkpoint(&self) -> Option<&Checkpoint> {
        match self {
            Self::Failed { checkpoint, .. }
            | Self::Stalled { checkpoint, .. }
            | Self::NoWorkerLeft { checkpoint, .. }
            | Self::Source { checkpoint, .. }
            | Self::Sink { checkpoint, .. }
            | Self::Journal { checkpoint: Some(checkpoint), .. }
            | Self::Cancelled { checkpoint } => Some(checkpoint),
            _ => None,
        }
    }

    /// Replaces the error's checkpoint, if it has one, but keeps what was learned of the workers.
    pub(crate) fn with_checkpoint(mut self, new: Checkpoint) -> Self {
        if let Self::Failed { checkpoint, .. }
        | Self::Stalled { checkpoint, .. }
        | Self::NoWorkerLeft { checkpoint, .. }
        | Self::Source { checkpoint, .. }
        | Self::Sink { checkpoint, .. }
        | Self::Journal { checkpoint: Some(checkpoint), .. }
        | Self::Cancelled { checkpoint } = &mut self
        {
            **checkpoint = Checkpoint { learned: checkpoint.learned.take(), ..new };
        }
        self
    }
}
