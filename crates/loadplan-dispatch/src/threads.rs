//! Runs a dispatcher on threads. A worker reports its own result and takes its next chunk under one
//! lock, so it never waits for another thread to be scheduled.

use std::collections::VecDeque;
use std::fmt::{self, Debug};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::dispatcher::{Chunk, Dispatcher};
use crate::error::Error;
use crate::failure::Failure;
use crate::job::Job;
use crate::progress::Progress;
use crate::report::Report;

/// What your closures return. `?` turns any error into it, and so does `into` a [`Failure`].
pub type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// How often the calling thread looks at the cancel flag, and reports progress.
const TICK: Duration = Duration::from_millis(50);

type Work<'a, T> = Box<dyn FnMut(Range<u64>) -> Outcome<T> + Send + 'a>;

/// Workers that are closures, each on a thread of its own. A closure takes a range of records, and may
/// drive a GPU, a subprocess or a remote service.
///
/// An error or a panic is a failed chunk. A run returns only once every closure has, so give remote calls
/// a timeout.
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
pub struct Threads<'a, T> {
    workers: Vec<Work<'a, T>>,
    cancel_flag: Arc<AtomicBool>,
    observer: Box<dyn FnMut(&Progress) + 'a>,
}

/// Turns a panic into an error. It is public only for `loadplan-mpi`.
#[doc(hidden)]
pub fn catching_panics<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic
            .downcast_ref::<&str>()
            .copied()
            .or(panic.downcast_ref::<String>().map(String::as_str));
        Err(format!("a panic: {}", text.unwrap_or("no message")).into())
    })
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

impl<'a, T: Send> Threads<'a, T> {
    /// One closure for a worker on each core.
    pub fn on_all_cores(work: impl Fn(Range<u64>) -> Outcome<T> + Send + Sync + 'a) -> Self {
        let (cores, work) =
            (std::thread::available_parallelism().map_or(1, usize::from), Arc::new(work));
        Self::of((0..cores).map(|_| work.clone()).map(|work| move |range| work(range)))
    }

    /// A closure for each worker. Box them if their types differ.
    pub fn of(
        workers: impl IntoIterator<Item = impl FnMut(Range<u64>) -> Outcome<T> + Send + 'a>,
    ) -> Self {
        let workers = workers.into_iter().map(|work| Box::new(work) as Work<'a, T>).collect();
        Self { workers, cancel_flag: Arc::default(), observer: Box::new(|_| {}) }
    }

    /// Once `flag` is `true` no chunk is started, and the run ends with [`Error::Cancelled`].
    pub fn with_cancel_flag(self, flag: Arc<AtomicBool>) -> Self {
        Self { cancel_flag: flag, ..self }
    }

    /// Calls `observer` on the calling thread about 20 times a second, and at the end.
    pub fn with_progress(self, observer: impl FnMut(&Progress) + 'a) -> Self {
        Self { observer: Box::new(observer), ..self }
    }

    /// Runs a [`Job`] or a number of records, and returns the chunks' results in the records' order.
    ///
    /// # Errors
    /// As [`for_each`](Self::for_each), which you need in order to keep the results of a run that ends early.
    /// Here they are dropped, so the error's checkpoint does not count them as done.
    pub fn map(&mut self, job: impl Into<Job>) -> Result<(Vec<T>, Report), Error> {
        let (job, mut results) = (job.into(), Vec::new());
        let done_before = job.resumed.as_ref().map_or(Vec::new(), |earlier| earlier.done.clone());
        let report = self
            .for_each(job, |records, result| results.push((records.start, result)))
            .map_err(|error| error.keeping_only(done_before))?;
        results.sort_unstable_by_key(|&(start, _)| start);
        Ok((results.into_iter().map(|(_, result)| result).collect(), report))
    }

    /// Runs a job, and hands each kept result to `accept` as it arrives, on the calling thread. Workers wait
    /// if it falls behind, so memory stays bounded.
    ///
    /// # Errors
    /// [`Error::Input`] for a bad job or no workers. A run that ends early has in its error a
    /// checkpoint of exactly what `accept` has had.
    pub fn for_each(
        &mut self,
        job: impl Into<Job>,
        mut accept: impl FnMut(Range<u64>, T),
    ) -> Result<Report, Error> {
        let count = self.workers.len();
        let board = Board {
            dispatcher: Dispatcher::new(job, count)?,
            inboxes: vec![VecDeque::new(); count],
            is_over: false,
        };
        let shared = Shared {
            board: Mutex::new(board),
            bells: (0..count).map(|_| Condvar::new()).collect(),
            started: Instant::now(),
            cancel_flag: &self.cancel_flag,
        };
        let (results, arriving) = mpsc::sync_channel(count);
        std::thread::scope(|scope| {
            // Also if `accept` panics, or the scope would wait for ever.
            let (_ending, arriving) = (Ending(&shared), arriving);
            for (index, work) in self.workers.iter_mut().enumerate() {
                let (shared, results) = (&shared, results.clone());
                if std::thread::Builder::new()
                    .spawn_scoped(scope, move || shared.serve(index, work, &results))
                    .is_err()
                {
                    _ = shared.lock().dispatcher.lose(shared.now(), index);
                }
            }
            drop(results);
            let mut next_tick = TICK;
            loop {
                let wake_at = shared.hand_out(&mut shared.lock());
                let until_wake = wake_at.map_or(TICK.as_secs_f64(), |time| {
                    (time - shared.now()).clamp(1e-3, TICK.as_secs_f64())
                });
                match arriving.recv_timeout(Duration::from_secs_f64(until_wake)) {
                    Ok((records, result)) => accept(records, result),
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => break,
                }
                if shared.started.elapsed() >= next_tick {
                    next_tick = shared.started.elapsed() + TICK;
                    let progress = shared.lock().dispatcher.progress();
                    (self.observer)(&progress);
                }
            }
        });
        let dispatcher = &mut shared.lock().dispatcher;
        (self.observer)(&dispatcher.progress());
        let checkpoint = dispatcher.checkpoint().into();
        dispatcher.next_chunk(shared.now())?;
        if dispatcher.is_complete() {
            Ok(dispatcher.report())
        } else {
            Err(Error::Cancelled { checkpoint })
        }
    }
}

impl<T> Debug for Threads<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Threads").field("workers", &self.workers.len()).finish_non_exhaustive()
    }
}

struct Board {
    dispatcher: Dispatcher,
    /// Each chunk with the time at which it was handed out.
    inboxes: Vec<VecDeque<(Chunk, f64)>>,
    is_over: bool,
}

impl Board {
    fn fail(&mut self, now: f64, chunk: &Chunk, failure: Failure) {
        // A worker that is busy or gone must not be called with the chunks that wait for it.
        if matches!(failure, Failure::Busy { .. } | Failure::WorkerGone(_))
            && let Some((next, _)) = self.inboxes[chunk.worker()].pop_front()
        {
            self.fail(now, &next, failure.clone());
        }
        // A failure that makes no sense is still a failure, and its cause shows the slip.
        if let Err(slip) = self.dispatcher.fail(now, chunk.id(), failure) {
            _ = self.dispatcher.fail(now, chunk.id(), slip);
        }
    }
}

struct Shared<'a> {
    board: Mutex<Board>,
    /// For each worker.
    bells: Vec<Condvar>,
    started: Instant,
    cancel_flag: &'a AtomicBool,
}

impl Shared<'_> {
    fn lock(&self) -> MutexGuard<'_, Board> {
        self.board.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Read it under the lock, so that events are in order.
    fn now(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    /// Fills the inboxes or ends the run, and returns when to do so again.
    fn hand_out(&self, board: &mut Board) -> Option<f64> {
        while !board.is_over {
            let is_due =
                !board.dispatcher.is_complete() && !self.cancel_flag.load(Ordering::Relaxed);
            let now = self.now();
            match is_due.then(|| board.dispatcher.next_chunk(now)) {
                Some(Ok(Some(chunk))) => {
                    self.bells[chunk.worker()].notify_one();
                    board.inboxes[chunk.worker()].push_back((chunk, now));
                }
                Some(Ok(None)) => return board.dispatcher.wake_at(),
                _ => self.end(board),
            }
        }
        None
    }

    fn end(&self, board: &mut Board) {
        board.is_over = true;
        self.bells.iter().for_each(Condvar::notify_one);
    }

    fn serve<T>(
        &self,
        index: usize,
        work: &mut Work<'_, T>,
        results: &SyncSender<(Range<u64>, T)>,
    ) {
        let _ending = Ending(self);
        loop {
            let is_idle = |board: &mut Board| !board.is_over && board.inboxes[index].is_empty();
            let mut board = self.bells[index]
                .wait_while(self.lock(), is_idle)
                .unwrap_or_else(PoisonError::into_inner);
            let Some((chunk, sent_at)) =
                board.inboxes[index].pop_front().filter(|_| !board.is_over)
            else {
                return;
            };
            drop(board);
            let started = Instant::now();
            let outcome = catching_panics(|| work(chunk.records()));
            let seconds = started.elapsed().as_secs_f64();

            let mut board = self.lock();
            let now = self.now();
            // These cannot be refused: the chunk is under way, and the clock is monotonic.
            // A thread has no link. Its time to wake would pass for one, so all but the work is waiting.
            _ = board.dispatcher.note_waiting(chunk.id(), (now - sent_at - seconds).max(0.0));
            let kept = match outcome {
                Ok(result) => (board.dispatcher.finish(now, chunk.id(), seconds) == Ok(true))
                    .then_some(result),
                Err(error) => {
                    board.fail(now, &chunk, Failure::from_error(error));
                    None
                }
            };
            self.hand_out(&mut board);
            drop(board);
            if kept.is_some_and(|result| results.send((chunk.records(), result)).is_err()) {
                return;
            }
        }
    }
}

/// Ends the run when a thread leaves it, for whatever reason.
struct Ending<'a>(&'a Shared<'a>);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.end(&mut self.0.lock());
    }
}
