use std::fmt::{self, Debug};
use std::hash::Hash;
use std::path::PathBuf;

#[cfg(feature = "tokio")]
use futures_util::{Stream, StreamExt};
use loadplan_core::InputError;
use xxhash_rust::xxh64::Xxh64;

use super::outcome::BoxedError;
use super::source::{self, Source};
use crate::job::Job;

pub(super) type HashItem<I> = fn(&I, &mut Xxh64);
pub(super) type StandIn<'a, I, T> = Box<dyn FnMut(&I, &str) -> T + Send + 'a>;

/// A job of items of type `I`, each of which gives one result of type `T`. A slice, a collection or an
/// iterator converts into one.
///
/// The items are read only a window ahead of the sink, so there may be any number of them. The results
/// come in the items' order. Each call gets clones of its items, since a batch that fails is sent again;
/// put an item that cannot be cloned into an `Arc`. The window is shorter for items that take long to clone.
/// It cannot see the size of an item behind an `Arc`, or of a result, so give
/// [`with_window`](Job::with_window) if those are large.
///
/// # Example
/// ```
/// use loadplan_dispatch::{Items, Threads};
/// use std::io::{BufRead, Cursor};
///
/// let lengths = |lines: Vec<String>| Ok(Vec::from_iter(lines.iter().map(String::len)));
/// let lines = Items::reading(Cursor::new("a\nbcd\nef").lines());
/// assert_eq!(Threads::of_batches([lengths; 2]).map(lines)?.0, [1, 3, 2]);
/// # Ok::<(), loadplan_dispatch::Error>(())
/// ```
#[must_use]
pub struct Items<'a, I, T> {
    pub(super) job: Job,
    /// `None` for a job of ranges.
    pub(super) source: Option<Source<'a, I>>,
    /// The number of items, if the source claims to know it. It serves only to show progress.
    pub(super) length: Option<u64>,
    pub(super) hash: Option<HashItem<I>>,
    pub(super) stand_in: Option<StandIn<'a, I, T>>,
}

impl<'a, I, T> Items<'a, I, T> {
    /// The items of a slice, a collection or an iterator, which may borrow. For an iterator that waits, as for
    /// a pipe or a channel, [`reading`](Self::reading) is better: this one is read in the caller's task on `Tasks`,
    /// and a run on `Threads` that ends early waits for its next item.
    pub fn of(items: impl IntoIterator<Item = I, IntoIter: Send + 'a>) -> Self
    where
        I: 'a,
    {
        let items = items.into_iter();
        Self::new(items.size_hint(), Source::Borrowed(Box::new(items.map(Ok))))
    }

    /// Items that may fail or be slow to come, such as the lines of a file or a pipe. They are read on a thread
    /// of their own, which no run waits for. After an error the items before it are finished, and the run ends
    /// with [`Error::Source`](crate::Error::Source). For items that cannot fail, add `.map(Outcome::Ok)`.
    pub fn reading<E: Into<BoxedError>>(
        items: impl IntoIterator<Item = Result<I, E>, IntoIter: Send + 'static>,
    ) -> Self
    where
        I: Send + 'static,
    {
        let items = items.into_iter().map(|item| item.map_err(Into::into));
        let size_hint = items.size_hint();
        let (piped, read) = source::pipe(Box::new(items));
        match std::thread::Builder::new().spawn(read) {
            Ok(_) => Self::new(size_hint, piped),
            Err(error) => {
                Self::new(size_hint, Source::Borrowed(Box::new([Err(error.into())].into_iter())))
            }
        }
    }

    /// The items of a stream. An error ends the run as with [`reading`](Self::reading). For items that cannot
    /// fail, add `.map(Outcome::Ok)`.
    #[cfg(feature = "tokio")]
    pub fn of_stream<E: Into<BoxedError>>(
        items: impl Stream<Item = Result<I, E>> + Send + 'a,
    ) -> Self {
        let (size_hint, mut items) = (items.size_hint(), Box::pin(items));
        let poll_next =
            move |cx: &mut std::task::Context| items.poll_next_unpin(cx).map_err(Into::into);
        Self::new(size_hint, Source::Stream(Box::new(poll_next)))
    }

    /// Changes the settings of the [`Job`], as in `with_job(|job| job.with_patience(5.0))`. The job has repeats
    /// unless you say [`without_repeats`](Job::without_repeats).
    pub fn with_job(self, change: impl FnOnce(Job) -> Job) -> Self {
        Self { job: change(self.job), ..self }
    }

    /// Keeps a [journal](Job::with_journal) at `path`. A later run reads the items that are done again, and refuses
    /// the journal if their hash differs.
    pub fn with_journal(self, path: impl Into<PathBuf>) -> Self
    where
        I: Hash,
    {
        Self { job: self.job.with_journal(path), hash: Some(I::hash), ..self }
    }

    /// Goes on past up to `most` bad items. `stand_in` makes a result from such an item and the cause of its
    /// failure, so that every item still has one result.
    pub fn replacing_bad_items(
        self,
        most: usize,
        stand_in: impl FnMut(&I, &str) -> T + Send + 'a,
    ) -> Self {
        Self {
            job: self.job.skipping_bad_records(most),
            stand_in: Some(Box::new(stand_in)),
            ..self
        }
    }

    fn new((least, most): (usize, Option<usize>), source: Source<'a, I>) -> Self {
        let (job, length) =
            (Job::open_ended().with_repeats(), (most == Some(least)).then_some(least as u64));
        Self { job, source: Some(source), length, hash: None, stand_in: None }
    }

    /// Refuses the settings that do not fit the kind of job, and puts items in order.
    pub(super) fn checked(mut self) -> Result<Self, InputError> {
        let job = &self.job;
        let refuse = |field, value: &str, remedy| Err(InputError::new(field, value, remedy));
        if self.source.is_none() {
            if job.is_open_ended {
                return refuse(
                    "job",
                    "open-ended",
                    "give a number of records, or use `of_batches`",
                );
            }
            return Ok(self);
        }
        if !job.is_open_ended {
            return refuse("job", "counted", "return the job that `with_job` gives you");
        }
        if job.block != 1 {
            let remedy = "make each block one item, or use `with_preferred_batches`";
            return refuse("block", &job.block.to_string(), remedy);
        }
        if job.journal.is_some() && self.hash.is_none() {
            return refuse(
                "journal",
                "set on the job",
                "call `Items::with_journal`, which checks the items",
            );
        }
        if job.tolerance.most_bad_blocks > 0 && self.stand_in.is_none() {
            let remedy = "call `Items::replacing_bad_items`, so that later results do not shift";
            return refuse("skipping_bad_records", "set", remedy);
        }
        let done = job.resumed.iter().flat_map(|checkpoint| checkpoint.done());
        if done.clone().any(|records| records.start > 0) {
            return refuse(
                "checkpoint",
                "one with gaps",
                "give one of a job whose results came in order",
            );
        }
        self.job = self.job.in_order();
        Ok(self)
    }
}

impl<T> Items<'_, (), T> {
    /// A job of ranges runs as one of items does, but has none to read.
    pub(super) fn none(job: impl Into<Job>) -> Self {
        Self { job: job.into(), source: None, length: None, hash: None, stand_in: None }
    }
}

impl<'a, S: IntoIterator<Item: 'a, IntoIter: Send + 'a>, T> From<S> for Items<'a, S::Item, T> {
    fn from(items: S) -> Self {
        Self::of(items)
    }
}

impl<I, T> Debug for Items<'_, I, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Items").field("length", &self.length).finish_non_exhaustive()
    }
}
