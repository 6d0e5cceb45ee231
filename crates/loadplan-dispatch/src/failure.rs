use std::error::Error;
use std::fmt::Display;

/// Why a chunk has failed. Saying so is optional: any message or error converts into [`Other`](Self::Other),
/// and the dispatcher then finds the cause by trial.
///
/// # Example
/// ```
/// use loadplan_dispatch::{Failure, Job, Threads};
///
/// let sum = |records: std::ops::Range<u64>| {
///     if records.contains(&13) {
///         return Err(Failure::BadRecord { record: 13, cause: "unlucky".into() }.into());
///     }
///     Ok(records.sum::<u64>())
/// };
/// let (sums, report) = Threads::of([sum; 2]).map(Job::new(100).skipping_bad_records(5))?;
/// assert_eq!(sums.iter().sum::<u64>(), 4_950 - 13);
/// assert_eq!(report.bad_records(), [(13..14, "unlucky".into())]);
/// # Ok::<(), loadplan_dispatch::Error>(())
/// ```
// It must not implement `Display`, or converting it into itself would be ambiguous.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Failure {
    /// The worker takes no work for now, as with HTTP 429.
    Busy {
        /// How long it is to be left alone, at least.
        seconds: f64,
    },
    /// The chunk was too large for this worker, as with HTTP 413.
    TooLarge,
    /// The worker will never work again, for this reason.
    WorkerGone(String),
    /// One record of the chunk cannot be done by any worker.
    BadRecord {
        /// Its number in the job or, from a worker that is given items, its position in the batch.
        record: u64,
        /// What is wrong with it.
        cause: String,
    },
    /// The message of a failure whose cause is not known.
    Other(String),
}

/// Carries a failure through a boxed error.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.clone().cause())]
struct Boxed(Failure);

impl Failure {
    /// The failure that was put into a closure's error, or else the messages of the error and its sources.
    pub fn from_error(error: Box<dyn Error + Send + Sync>) -> Self {
        let error = match error.downcast::<Boxed>() {
            Ok(boxed) => return boxed.0,
            Err(error) => error,
        };
        let mut message = error.to_string();
        for source in std::iter::successors(error.source(), |&source| source.source()) {
            // Some errors quote their source themselves.
            if !message.contains(&source.to_string()) {
                message = format!("{message}: {source}");
            }
        }
        Self::Other(message)
    }

    pub(crate) fn cause(self) -> String {
        match self {
            Self::Busy { seconds } => format!("the worker is busy for {seconds} s"),
            Self::TooLarge => "the chunk is too large".to_owned(),
            Self::WorkerGone(cause) | Self::BadRecord { cause, .. } | Self::Other(cause) => cause,
        }
    }
}

impl<T: Display> From<T> for Failure {
    fn from(message: T) -> Self {
        Self::Other(message.to_string())
    }
}

impl From<Failure> for Box<dyn Error + Send + Sync> {
    fn from(failure: Failure) -> Self {
        Box::new(Boxed(failure))
    }
}
