//! The runner for closures that block.

use std::fmt::{self, Debug};
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::task::{Context, Poll};
use std::thread::{self, Scope};
use std::time::Instant;

use loadplan_core::InputError;

use super::batch::Batch;
use super::board::Closing;
use super::collected::Collected;
use super::detached::detach;
use super::items::Items;
use super::outcome::Outcome;
use super::roster::{Handle, Roster};
use super::run::{Run, Step};
use super::source::{self, Source};
use super::thread_pool::{self, Added, Work};
use crate::error::Error;
use crate::job::Job;
use crate::progress::Progress;
use crate::report::Report;

/// Workers that are closures, each on a thread of its own. A closure may compute, or drive a GPU, a subprocess
/// or a remote service. It takes a range of records ([`of`](Self::of)) or a batch of items
/// ([`of_batches`](Self::of_batches)), and returns `Out`.
///
/// An error or a panic is a failed chunk. A run waits for every closure that may borrow, so a call that can hang
/// needs [`detached`](Self::detached) or [`is_wanted`](crate::is_wanted). Each run starts from what the runs before
/// have learned of the workers.
///
/// # Example
/// ```
/// # use loadplan_dispatch::Threads;
/// let on = |device: &'static str| move |records: std::ops::Range<u64>| Ok((device, records.count()));
/// let mut total = 0;
/// Threads::of([on("gpu"), on("cpu")]).for_each(1_000, |_records, (_device, count)| total += count)?;
/// assert_eq!(total, 1_000);
/// # Ok::<(), loadplan_dispatch::Error>(())
/// ```
#[must_use]
pub struct Threads<'a, Out, In = Range<u64>> {
    first_workers: Vec<Work<'a, In, Out>>,
    roster: Roster<Added<In, Out>>,
    cancel_flag: Arc<AtomicBool>,
    observer: Box<dyn FnMut(&Progress) + 'a>,
}

/// Applies `work` to each item on all cores, and returns the results in order.
///
/// # Errors
/// [`Error::Failed`] if it keeps panicking on one item, or [`Error::Stalled`] if on all.
///
/// # Example
/// ```
/// assert_eq!(loadplan_dispatch::map_slice(&["a", "bcd"], |word| word.len())?, [1, 3]);
/// # Ok::<(), loadplan_dispatch::Error>(())
/// ```
pub fn map_slice<Item: Sync, T: Send>(
    items: &[Item],
    work: impl Fn(&Item) -> T + Send + Sync,
) -> Result<Vec<T>, Error> {
    let on_range = |range: Range<u64>| {
        Ok(Vec::from_iter(items[range.start as usize..range.end as usize].iter().map(&work)))
    };
    let (parts, _) = Threads::on_all_cores(on_range).map(items.len() as u64)?;
    let mut all = Vec::with_capacity(items.len());
    parts.into_iter().for_each(|part| all.extend(part));
    Ok(all)
}

/// Jobs of ranges, with one result for each chunk.
impl<'a, T: Send> Threads<'a, T> {
    /// One closure for a worker on each core.
    pub fn on_all_cores(work: impl Fn(Range<u64>) -> Outcome<T> + Send + Sync + 'a) -> Self {
        let (cores, work) =
            (thread::available_parallelism().map_or(1, usize::from), Arc::new(work));
        Self::of((0..cores).map(|_| work.clone()).map(|work| move |range| work(range)))
    }

    /// A closure for each worker. Box them if their types differ.
    pub fn of(
        workers: impl IntoIterator<Item = impl FnMut(Range<u64>) -> Outcome<T> + Send + 'a>,
    ) -> Self {
        Self::new(workers)
    }

    /// Runs a [`Job`] or a number of records, and returns the chunks' results in the records' order.
    ///
    /// # Errors
    /// As [`try_for_each`](Self::try_for_each), which you need in order to keep the results of a run that ends
    /// early. Here they are dropped, so the error's checkpoint does not count them, and a journal is refused.
    pub fn map(&mut self, job: impl Into<Job>) -> Result<(Vec<T>, Report), Error> {
        self.collect(Items::none(job))
    }

    /// As [`try_for_each`](Self::try_for_each), for a sink that cannot fail.
    pub fn for_each(
        &mut self,
        job: impl Into<Job>,
        mut sink: impl FnMut(Range<u64>, T),
    ) -> Result<Report, Error> {
        self.try_for_each(job, |records, result| {
            sink(records, result);
            Ok(())
        })
    }

    /// Runs a job, and hands each result to `sink` on the calling thread: as it arrives, or in order for a job that
    /// is [`in_order`](Job::in_order). Workers wait if the sink falls behind, so memory stays bounded.
    ///
    /// # Errors
    /// [`Error::Input`] for a bad job or no workers, and [`Error::Sink`] if the sink fails. A run that ends early
    /// has in its error a checkpoint of exactly what the sink has accepted.
    pub fn try_for_each(
        &mut self,
        job: impl Into<Job>,
        mut sink: impl FnMut(Range<u64>, T) -> Outcome<()>,
    ) -> Result<Report, Error> {
        self.run(Items::none(job), None, |_, records, result| sink(records, result))
    }

    /// Runs a job, and writes the results in order to the file at `path`, each through `format`. The file is
    /// replaced, unless the job resumes. With a [journal](Job::with_journal), it ends up with each result exactly
    /// once, however often the process is killed.
    ///
    /// # Errors
    /// As [`try_for_each`](Self::try_for_each). A job that skips bad records is refused, since the file would not
    /// show the gaps.
    pub fn write_to(
        &mut self,
        path: impl AsRef<Path>,
        job: impl Into<Job>,
        mut format: impl FnMut(&mut dyn Write, T) -> io::Result<()>,
    ) -> Result<Report, Error> {
        self.run(Items::none(job), Some(path.as_ref()), |out, _, result| Ok(format(out, result)?))
    }
}

/// Jobs of [`Items`], with one result for each item, in order.
impl<'a, I: Clone + Send, T: Send> Threads<'a, Vec<T>, Vec<I>> {
    /// A closure for each worker, which returns one result for each item of its batch. Any other number of results
    /// is a failure. In a [`Failure::BadRecord`](crate::Failure::BadRecord), it gives the position in the batch.
    pub fn of_batches(
        workers: impl IntoIterator<Item = impl FnMut(Vec<I>) -> Outcome<Vec<T>> + Send + 'a>,
    ) -> Self {
        Self::new(workers)
    }

    /// Returns the results of [`Items`], a slice, a collection or an iterator.
    ///
    /// # Errors
    /// As `try_for_each`. The results of a run that ends early are dropped, so the error's checkpoint does not
    /// count them, and a journal is refused.
    pub fn map<'i>(
        &mut self,
        items: impl Into<Items<'i, I, T>>,
    ) -> Result<(Vec<T>, Report), Error> {
        self.collect(items.into())
    }

    /// Hands each result to `sink` on the calling thread, with the number of its item.
    ///
    /// # Errors
    /// As for ranges, and [`Error::Source`] if an item cannot be read.
    pub fn try_for_each<'i>(
        &mut self,
        items: impl Into<Items<'i, I, T>>,
        mut sink: impl FnMut(u64, T) -> Outcome<()>,
    ) -> Result<Report, Error> {
        self.run(items.into(), None, |_, records, result| sink(records.start, result))
    }

    /// Writes the results to the file at `path`, each through `format`. The file is replaced, unless the job
    /// resumes. With a [journal](Items::with_journal), it ends up with each result exactly once, however often the
    /// process is killed.
    ///
    /// # Errors
    /// As `try_for_each`.
    pub fn write_to<'i>(
        &mut self,
        path: impl AsRef<Path>,
        items: impl Into<Items<'i, I, T>>,
        mut format: impl FnMut(&mut dyn Write, T) -> io::Result<()>,
    ) -> Result<Report, Error> {
        self.run(items.into(), Some(path.as_ref()), |out, _, result| Ok(format(out, result)?))
    }
}

impl<In: Send + 'static, Out: Send + 'static> Threads<'static, Out, In> {
    /// Says that the closures own their data, so that a run returns without waiting for a call that it no longer
    /// needs. Such a call goes on in the background, and its worker is busy until it returns. With
    /// [repeats](Job::with_repeats), a call that hangs then delays nothing.
    pub fn detached(self) -> Self {
        let first_workers = self.first_workers.into_iter().map(|work| Box::new(detach(work)) as _);
        Self { first_workers: first_workers.collect(), ..self }
    }
}

impl<'a, In, Out> Threads<'a, Out, In> {
    /// Once `flag` is `true` no chunk is started, and the run ends with [`Error::Cancelled`].
    pub fn with_cancel_flag(self, flag: Arc<AtomicBool>) -> Self {
        Self { cancel_flag: flag, ..self }
    }

    /// Calls `observer` on the calling thread about 20 times a second, and at the end.
    pub fn with_progress(self, observer: impl FnMut(&Progress) + 'a) -> Self {
        Self { observer: Box::new(observer), ..self }
    }

    /// A handle through which workers come and go, during a run or between two.
    pub fn workers(&self) -> ThreadWorkers<Out, In> {
        ThreadWorkers(self.roster.handle())
    }

    fn new(workers: impl IntoIterator<Item = impl FnMut(In) -> Outcome<Out> + Send + 'a>) -> Self {
        let first_workers = Vec::from_iter(workers.into_iter().map(|work| Box::new(work) as _));
        let roster = Roster::new(first_workers.iter().map(|_| None));
        Self { first_workers, roster, cancel_flag: Arc::default(), observer: Box::new(|_| {}) }
    }

    fn collect<I: Clone + Send, T: Send>(
        &mut self,
        items: Items<I, T>,
    ) -> Result<(Vec<T>, Report), Error>
    where
        In: Batch<Out, Item = I, Value = T>,
    {
        let mut collected = Collected::new(&items.job)?;
        let outcome = self.run(items, None, |_, records, result| collected.push(records, result));
        collected.finish(outcome)
    }

    fn run<I: Clone + Send, T: Send>(
        &mut self,
        mut items: Items<I, T>,
        output: Option<&Path>,
        mut sink: impl FnMut(&mut dyn Write, Range<u64>, T) -> Outcome<()>,
    ) -> Result<Report, Error>
    where
        In: Batch<Out, Item = I, Value = T>,
    {
        let Self { first_workers, roster, cancel_flag, observer } = self;
        // Dropping the run ends the other threads, so the scope ends even if the sink panics.
        thread::scope(|scope| {
            if let Some(Source::Borrowed(iter)) =
                items.source.take_if(|source| matches!(source, Source::Borrowed(_)))
            {
                let (piped, read) = source::pipe(iter);
                items.source = Some(piped);
                spawn(scope, read)?;
            }
            let (lineup, started) = (roster.lineup(), Instant::now());
            let clock = Box::new(move || started.elapsed().as_secs_f64());
            let mut run =
                Run::new(items, output, lineup.numbers.len(), cancel_flag.clone(), clock)?;
            run.begin()?;
            let closing = Closing(run.shared.clone());
            spawn(scope, move || thread_pool::conduct(&closing.0, lineup, first_workers))?;

            let waker = thread_pool::unparker();
            loop {
                match run.poll(&mut Context::from_waker(&waker), observer) {
                    Poll::Pending => thread::park(),
                    Poll::Ready(Step::End(outcome)) => return *outcome,
                    Poll::Ready(Step::Result(records, result)) => {
                        if let Err(cause) = sink(run.output(), records, result) {
                            return run.fail(cause);
                        }
                    }
                }
            }
        })
    }
}

fn spawn<'scope>(
    scope: &'scope Scope<'scope, '_>,
    body: impl FnOnce() + Send + 'scope,
) -> Result<(), InputError> {
    let refusal =
        |error: io::Error| InputError::new("threads", "more than can start", error.to_string());
    thread::Builder::new().spawn_scoped(scope, body).map(drop).map_err(refusal)
}

impl<Out, In> Debug for Threads<'_, Out, In> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Threads").field("workers", &self.roster.len()).finish_non_exhaustive()
    }
}

/// Adds and removes the workers of a [`Threads`], from any thread. A run sees a change within 50 ms.
///
/// While a handle exists, a run that has lost all of its workers waits for a new one: for the job's
/// [patience](Job::with_patience), or else for 60 s.
pub struct ThreadWorkers<Out, In = Range<u64>>(Handle<Added<In, Out>>);

impl<In: Send + 'static, Out: Send + 'static> ThreadWorkers<Out, In> {
    /// Adds a worker, which is [detached](Threads::detached), and returns its number. The first workers are
    /// numbered from 0.
    pub fn add(&self, work: impl FnMut(In) -> Outcome<Out> + Send + 'static) -> usize {
        self.0.add(Some(Arc::new(detach(work))))
    }
}

impl<In, Out> ThreadWorkers<Out, In> {
    /// Removes a worker. The chunks that it has go to the others.
    ///
    /// # Errors
    /// If there is no worker with this number.
    pub fn remove(&self, worker: usize) -> Result<(), InputError> {
        self.0.remove(worker)
    }
}

impl<Out, In> Clone for ThreadWorkers<Out, In> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<Out, In> Debug for ThreadWorkers<Out, In> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ThreadWorkers").finish_non_exhaustive()
    }
}
