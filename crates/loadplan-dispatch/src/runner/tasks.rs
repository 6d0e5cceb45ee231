//! The runner for async closures.

use std::fmt::{self, Debug};
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use loadplan_core::InputError;
use tokio::time::Instant;

use super::batch::Batch;
use super::collected::Collected;
use super::items::Items;
use super::outcome::Outcome;
use super::results::{AsyncRun, Observer, Results};
use super::roster::{Handle, Roster};
use super::run::Run;
use super::task_pool::{self, Work};
use crate::error::Error;
use crate::job::Job;
use crate::progress::Progress;
use crate::report::Report;

/// Workers that are async closures, such as calls to HTTP services. A closure takes a range of records
/// ([`of`](Self::of)) or a batch of items ([`of_batches`](Self::of_batches)), and returns `Out`.
///
/// Each worker is a server: it gets several requests at once, and how many is learned. Each request runs on a
/// clone of the closure, in a tokio task of its own, so keep what the requests share in an `Arc`. An error or a
/// panic is a failed request. A late request is repeated unless the job says
/// [`without_repeats`](Job::without_repeats), and one that is no longer wanted is dropped, so calls need no timeout.
///
/// Dropping the future or the stream of a run stops the run. Each run starts from what the runs before have learned
/// of the workers. The runtime must have its timers enabled.
///
/// # Example
/// ```
/// # use loadplan_dispatch::Tasks;
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), loadplan_dispatch::Error> {
/// let lengths = async |words: Vec<&str>| Ok(Vec::from_iter(words.iter().map(|word| word.len())));
/// let (results, _report) = Tasks::of_batches([lengths; 2]).map(["a", "bcd"]).await?;
/// assert_eq!(results, [1, 3]);
/// # Ok(())
/// # }
/// ```
#[must_use]
pub struct Tasks<Out, In = Range<u64>> {
    roster: Roster<Work<In, Out>>,
    first_workers: usize,
    requests_in_flight: Option<Vec<usize>>,
    cancel_flag: Arc<AtomicBool>,
    observer: Observer,
}

/// Jobs of ranges, with one result for each chunk.
impl<T: Send + 'static> Tasks<T> {
    /// A closure for each worker. If their types differ, [add](TaskWorkers::add) the others.
    pub fn of<Call: Future<Output = Outcome<T>> + Send + 'static>(
        workers: impl IntoIterator<
            Item = impl FnOnce(Range<u64>) -> Call + Clone + Send + Sync + 'static,
        >,
    ) -> Self {
        Self::new(workers.into_iter().map(boxed))
    }

    /// Runs a [`Job`] or a number of records, and returns the chunks' results in the records' order.
    ///
    /// # Errors
    /// As [`try_for_each`](Self::try_for_each). The results of a run that ends early are dropped, so the error's
    /// checkpoint does not count them, and a journal is refused.
    pub async fn map(&self, job: impl Into<Job>) -> Result<(Vec<T>, Report), Error> {
        self.collect(Items::none(job)).await
    }

    /// Runs a job, and hands each result to `sink`: as it arrives, or in order for a job that is
    /// [`in_order`](Job::in_order). Workers wait if the sink falls behind, so memory stays bounded. For a
    /// sink that awaits, use [`stream`](Self::stream).
    ///
    /// # Errors
    /// [`Error::Input`] for a bad job or no workers, and [`Error::Sink`] if the sink fails. A run that ends early
    /// has in its error a checkpoint of exactly what the sink has accepted.
    pub async fn try_for_each(
        &self,
        job: impl Into<Job>,
        mut sink: impl FnMut(Range<u64>, T) -> Outcome<()>,
    ) -> Result<Report, Error> {
        self.prepare(Items::none(job), None)?
            .drain(|_, records, result| sink(records, result))
            .await
    }

    /// Runs a job, and writes the results in order to a file, as [`Threads::write_to`](crate::Threads::write_to) does.
    pub async fn write_to(
        &self,
        path: impl AsRef<Path>,
        job: impl Into<Job>,
        mut format: impl FnMut(&mut dyn Write, T) -> io::Result<()>,
    ) -> Result<Report, Error> {
        let run = self.prepare(Items::none(job), Some(path.as_ref()))?;
        run.drain(|out, _, result| Ok(format(out, result)?)).await
    }

    /// What [`try_for_each`](Self::try_for_each) would hand to its sink, as a stream.
    pub fn stream(&self, job: impl Into<Job>) -> Results<'static, Range<u64>, T> {
        Results::new(self.prepare(Items::none(job), None), |records| records)
    }
}

/// Jobs of [`Items`], with one result for each item, in order.
impl<I: Clone + Send + 'static, T: Send + 'static> Tasks<Vec<T>, Vec<I>> {
    /// A closure for each worker, which returns one result for each item of its batch. Any other number of results
    /// is a failure. In a [`Failure::BadRecord`](crate::Failure::BadRecord), it gives the position in the batch.
    pub fn of_batches<Call: Future<Output = Outcome<Vec<T>>> + Send + 'static>(
        workers: impl IntoIterator<Item = impl FnOnce(Vec<I>) -> Call + Clone + Send + Sync + 'static>,
    ) -> Self {
        Self::new(workers.into_iter().map(boxed))
    }

    /// Returns the results of [`Items`], a collection or an iterator, such as `slice.iter().cloned()`.
    ///
    /// # Errors
    /// As `try_for_each`. The results of a run that ends early are dropped, so the error's checkpoint does not
    /// count them, and a journal is refused.
    pub fn map<'i>(
        &self,
        items: impl Into<Items<'i, I, T>>,
    ) -> impl Future<Output = Result<(Vec<T>, Report), Error>> + Send {
        self.collect(items.into())
    }

    /// Hands each result to `sink`, with the number of its item. For a sink that awaits, use `stream`.
    ///
    /// # Errors
    /// As for ranges, and [`Error::Source`] if an item cannot be read.
    pub fn try_for_each<'i>(
        &self,
        items: impl Into<Items<'i, I, T>>,
        mut sink: impl FnMut(u64, T) -> Outcome<()>,
    ) -> impl Future<Output = Result<Report, Error>> {
        let items = items.into();
        async move {
            self.prepare(items, None)?.drain(|_, records, result| sink(records.start, result)).await
        }
    }

    /// Writes the results to the file at `path`, each through `format`. The file is replaced, unless the job
    /// resumes. With a [journal](Items::with_journal), it ends up with each result exactly once, however often the
    /// process is killed.
    ///
    /// # Errors
    /// As `try_for_each`.
    pub fn write_to<'i>(
        &self,
        path: impl AsRef<Path>,
        items: impl Into<Items<'i, I, T>>,
        mut format: impl FnMut(&mut dyn Write, T) -> io::Result<()>,
    ) -> impl Future<Output = Result<Report, Error>> {
        let (path, items) = (path.as_ref().to_owned(), items.into());
        async move {
            self.prepare(items, Some(&path))?.drain(|out, _, result| Ok(format(out, result)?)).await
        }
    }

    /// Each result with the number of its item, as a stream.
    pub fn stream<'i>(&self, items: impl Into<Items<'i, I, T>>) -> Results<'i, u64, T> {
        Results::new(self.prepare(items.into(), None), |records| records.start)
    }
}

impl<In: 'static, Out: 'static> Tasks<Out, In> {
    /// For each of the workers that the runner was made with, the most requests that it gets at once.
    pub fn with_requests_in_flight(self, most: impl Into<Vec<usize>>) -> Self {
        Self { requests_in_flight: Some(most.into()), ..self }
    }

    /// Once `flag` is `true` the requests are dropped, and the run ends with [`Error::Cancelled`].
    pub fn with_cancel_flag(self, flag: Arc<AtomicBool>) -> Self {
        Self { cancel_flag: flag, ..self }
    }

    /// Calls `observer` about 20 times a second while the run is polled, and at the end.
    pub fn with_progress(self, observer: impl FnMut(&Progress) + Send + 'static) -> Self {
        Self { observer: Arc::new(Mutex::new(observer)), ..self }
    }

    /// A handle through which workers come and go, during a run or between two.
    pub fn workers(&self) -> TaskWorkers<Out, In> {
        TaskWorkers(self.roster.handle())
    }

    fn new(workers: impl Iterator<Item = Work<In, Out>>) -> Self {
        let roster = Roster::new(workers);
        Self {
            first_workers: roster.len(),
            roster,
            requests_in_flight: None,
            cancel_flag: Arc::default(),
            observer: Arc::new(Mutex::new(|_: &Progress| {})),
        }
    }

    async fn collect<I: Clone + Send + 'static, T: Send + 'static>(
        &self,
        items: Items<'_, I, T>,
    ) -> Result<(Vec<T>, Report), Error>
    where
        In: Batch<Out, Item = I, Value = T>,
    {
        let mut collected = Collected::new(&items.job)?;
        let run = self.prepare(items, None)?;
        let outcome = run.drain(|_, records, result| collected.push(records, result)).await;
        collected.finish(outcome)
    }

    fn prepare<'i, I: Clone + Send + 'static, T: Send + 'static>(
        &self,
        items: Items<'i, I, T>,
        output: Option<&Path>,
    ) -> Result<AsyncRun<'i, I, T>, Error>
    where
        In: Batch<Out, Item = I, Value = T>,
    {
        let limits = self.requests_in_flight.as_deref();
        if let Some(limits) =
            limits.filter(|limits| limits.len() != self.first_workers || limits.contains(&0))
        {
            let remedy = format!("give 1 or more for each of the {} workers", self.first_workers);
            return Err(
                InputError::new("requests_in_flight", format_args!("{limits:?}"), remedy).into()
            );
        }
        let (lineup, started) = (self.roster.lineup(), Instant::now());
        let (items, clock) =
            (items.with_job(Job::on_servers), Box::new(move || started.elapsed().as_secs_f64()));
        let mut run =
            Run::new(items, output, lineup.numbers.len(), self.cancel_flag.clone(), clock)?;
        for (index, &number) in lineup.numbers.iter().enumerate() {
            if let Some(&most) = limits.and_then(|limits| limits.get(number)) {
                run.shared.lock().dispatcher.set_requests_in_flight(index, most)?;
            }
        }
        run.begin()?;
        let shared = run.shared.clone();
        let start = Box::new(move || task_pool::start(shared, lineup));
        Ok(AsyncRun { run, start: Some(start), observer: self.observer.clone() })
    }
}

fn boxed<In, Out, Call: Future<Output = Outcome<Out>> + Send + 'static>(
    work: impl FnOnce(In) -> Call + Clone + Send + Sync + 'static,
) -> Work<In, Out> {
    Arc::new(move |batch| Box::pin(work.clone()(batch)))
}

impl<Out, In> Debug for Tasks<Out, In> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tasks").field("workers", &self.roster.len()).finish_non_exhaustive()
    }
}

/// Adds and removes the workers of a [`Tasks`], from any task or thread. A run sees a change within 50 ms.
///
/// While a handle exists, a run that has lost all of its workers waits for a new one: for the job's
/// [patience](Job::with_patience), or else for 60 s.
pub struct TaskWorkers<Out, In = Range<u64>>(Handle<Work<In, Out>>);

impl<In, Out> TaskWorkers<Out, In> {
    /// Adds a worker, and returns its number. The first workers are numbered from 0.
    pub fn add<Call: Future<Output = Outcome<Out>> + Send + 'static>(
        &self,
        work: impl FnOnce(In) -> Call + Clone + Send + Sync + 'static,
    ) -> usize {
        self.0.add(boxed(work))
    }

    /// Removes a worker. Its requests are dropped, and their records go to the others.
    ///
    /// # Errors
    /// If there is no worker with this number.
    pub fn remove(&self, worker: usize) -> Result<(), InputError> {
        self.0.remove(worker)
    }
}

impl<Out, In> Clone for TaskWorkers<Out, In> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<Out, In> Debug for TaskWorkers<Out, In> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskWorkers").finish_non_exhaustive()
    }
}
