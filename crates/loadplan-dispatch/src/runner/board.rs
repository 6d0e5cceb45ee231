//! What the two sides of a run share: the dispatcher, the items that have been read, and the results that wait.

use std::any::Any;
use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Waker;
use std::time::Instant;

use super::backlog::Backlog;
use super::item_size::ItemSize;
use super::outcome::lock;
use super::tuning;
use crate::dispatcher::{Chunk, Dispatcher};
use crate::error::Error;
use crate::failure::Failure;
use crate::job::Job;
use crate::report::Report;

/// The seconds since the run began.
pub(super) type Clock = Box<dyn Fn() -> f64 + Send + Sync>;

pub(super) struct Shared<I, T> {
    board: Mutex<Board<I, T>>,
    clock: Clock,
    /// The consumer checks for a tick before each result, which is too often to take the lock or read the clock.
    may_be_tick: AtomicBool,
}

impl<I, T> Shared<I, T> {
    pub fn new(board: Board<I, T>, clock: Clock) -> Arc<Self> {
        Arc::new(Self { board: Mutex::new(board), clock, may_be_tick: AtomicBool::new(false) })
    }

    /// Locks the board and sets its time, so that the times of events never run backwards.
    pub fn lock(&self) -> MutexGuard<'_, Board<I, T>> {
        let mut board = lock(&self.board);
        board.now = (self.clock)();
        board
    }

    /// For the conductor, after it has handed out what it could. Returns the seconds that it may sleep, or `None`
    /// once the run has ended.
    pub fn set_alarm(&self, board: &mut Board<I, T>) -> Option<f64> {
        if board.has_ended() || board.pass_tick() {
            self.may_be_tick.store(true, Ordering::Relaxed);
            board.consumer.wake_by_ref();
        }
        let seconds = (board.wake_at.min(board.next_tick) - board.now).max(tuning::SHORTEST_SLEEP);
        board.alarm = board.now + seconds;
        (!board.has_ended()).then_some(seconds)
    }

    /// For the consumer: the time, if a tick is due. A slow sink may go on long after the workers and the conductor
    /// have ended, so from then on the consumer checks the clock itself.
    pub fn take_tick(&self) -> Option<f64> {
        let mut board = self.may_be_tick.load(Ordering::Relaxed).then(|| self.lock())?;
        self.may_be_tick.store(board.has_ended(), Ordering::Relaxed);
        (!board.has_ended() || board.pass_tick()).then_some(board.now)
    }
}

/// Closes the board when the workers' side ends, for whatever reason, so that the consumer does not wait for ever.
pub(super) struct Closing<I, T>(pub Arc<Shared<I, T>>);

impl<I, T> Drop for Closing<I, T> {
    fn drop(&mut self) {
        let mut board = self.0.lock();
        board.cancel();
        board.is_closed = true;
        board.consumer.wake_by_ref();
    }
}

/// A chunk with copies of its items, of which a job of ranges has none.
pub(super) struct Request<I> {
    pub chunk: Chunk,
    pub items: Vec<I>,
}

/// Settled records on their way to the sink. `values` has the cause instead if they were skipped as bad.
pub(super) struct Piece<I, T> {
    pub records: Range<u64>,
    pub items: Vec<I>,
    pub values: Result<Vec<T>, String>,
}

pub(super) struct Board<I, T> {
    pub dispatcher: Dispatcher,
    pub now: f64,
    /// The consumer runs the source and the sink. The conductor is the thread or task that keeps the timers.
    pub consumer: Waker,
    pub conductor: Waker,
    /// Whether the user holds a handle through which a worker may yet be added.
    pub may_get_workers: bool,
    /// How the run has ended. No chunk is sent after that, but a result may still come until the board is closed.
    end: Option<Result<(), Error>>,
    is_closed: bool,
    /// A panic of the user's policy or `Clone`, which the consumer passes on to the caller.
    panic: Option<Box<dyn Any + Send>>,
    cancel_flag: Arc<AtomicBool>,

    is_in_order: bool,
    /// The items that the consumer has not taken yet, and the number of the first.
    items: VecDeque<I>,
    first_item: u64,
    item_size: ItemSize,
    backlog: Backlog<Vec<T>>,
    most_waiting_results: usize,
    records_wanted: u64,

    /// The worker of each chunk that has been handed out and not reported.
    under_way: HashMap<u64, usize>,
    /// The chunks under way whose worker has left.
    orphans: Vec<u64>,
    without_workers_since: Option<f64>,
    wait_for_workers: f64,

    /// When the dispatcher is next to be asked, when the next tick is, and when the conductor will wake.
    wake_at: f64,
    next_tick: f64,
    alarm: f64,
}

impl<I, T> Board<I, T> {
    pub fn new(
        job: Job,
        workers: usize,
        first_item: u64,
        cancel_flag: Arc<AtomicBool>,
    ) -> Result<Self, Error> {
        Ok(Self {
            now: 0.0,
            consumer: Waker::noop().clone(),
            conductor: Waker::noop().clone(),
            may_get_workers: false,
            end: None,
            is_closed: false,
            panic: None,
            cancel_flag,
            is_in_order: job.is_in_order,
            items: VecDeque::new(),
            first_item,
            item_size: ItemSize::default(),
            backlog: Backlog::new(&job),
            most_waiting_results: tuning::WAITING_RESULTS * workers,
            records_wanted: 0,
            under_way: HashMap::new(),
            orphans: Vec::new(),
            without_workers_since: None,
            wait_for_workers: job.tolerance.patience.unwrap_or(tuning::WAIT_FOR_WORKERS),
            wake_at: f64::INFINITY,
            next_tick: tuning::TICK,
            alarm: 0.0,
            dispatcher: Dispatcher::new(job, workers)?,
        })
    }

    pub fn has_ended(&self) -> bool {
        self.end.is_some()
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancel_flag.load(Ordering::Relaxed)
    }

    /// Ends the run, unless it has ended already.
    pub fn end(&mut self, end: Result<(), Error>) {
        self.end.get_or_insert(end);
        self.conductor.wake_by_ref();
        self.consumer.wake_by_ref();
    }

    pub fn cancel(&mut self) {
        if !self.has_ended() {
            self.end(Err(self.cancellation()));
        }
    }

    pub fn cancellation(&self) -> Error {
        Error::Cancelled { checkpoint: self.dispatcher.checkpoint().into() }
    }

    /// Whether a tick is due. If so, this sets the time of the next one.
    fn pass_tick(&mut self) -> bool {
        let is_due = self.now >= self.next_tick;
        if is_due {
            self.next_tick = self.now + tuning::TICK;
        }
        is_due
    }
}

/// The workers' side.
impl<I: Clone, T> Board<I, T> {
    /// The next call to make. Once there is none, this wakes whoever has something new to do.
    pub fn next_request(&mut self) -> Option<Request<I>> {
        let request = self.keeping_panic(|board| {
            let chunk = board.next_chunk()?;
            board.under_way.insert(chunk.id(), chunk.worker());
            Some(Request { items: board.clone_items(&chunk.records()), chunk })
        });
        if request.is_none() {
            self.wake_the_others();
        }
        request
    }

    /// Takes the outcome of a call that lasted `seconds`, unless its chunk has been abandoned.
    pub fn report(&mut self, chunk: &Chunk, seconds: f64, values: Result<Vec<T>, Failure>) {
        if self.under_way.remove(&chunk.id()).is_none() {
            return;
        }
        self.keeping_panic(|board| match values {
            Ok(values) => {
                if board.dispatcher.finish(board.now, chunk.id(), seconds) == Ok(true) {
                    board.backlog.push(chunk.records(), values);
                }
            }
            Err(failure) => {
                if matches!(failure, Failure::WorkerGone(_)) {
                    board.orphan_chunks_of(chunk.worker());
                }
                // If the dispatcher refuses the failure's details, the chunk fails with that refusal as its cause.
                if let Err(refusal) = board.dispatcher.fail(board.now, chunk.id(), failure) {
                    _ = board.dispatcher.fail(board.now, chunk.id(), refusal);
                }
            }
        });
    }

    /// The chunks whose results would be discarded, with their workers. Each stays until it is reported or abandoned.
    pub fn unwanted(&mut self) -> Vec<(u64, usize)> {
        self.orphans.retain(|id| self.under_way.contains_key(id));
        let ids = self.dispatcher.unwanted().chain(self.orphans.iter().copied());
        ids.filter_map(|id| Some((id, *self.under_way.get(&id)?))).collect()
    }

    /// Notes that a call was dropped, or never made.
    pub fn abandon(&mut self, chunk: u64) {
        self.under_way.remove(&chunk);
        // The dispatcher has already forgotten an orphan.
        _ = self.dispatcher.abandon(self.now, chunk);
    }

    pub fn join(&mut self) -> Result<usize, Error> {
        self.without_workers_since = None;
        self.most_waiting_results += tuning::WAITING_RESULTS;
        self.dispatcher.join(self.now, None, None)
    }

    pub fn lose(&mut self, worker: usize) {
        self.orphan_chunks_of(worker);
        // The worker may have said already that it is gone.
        _ = self.dispatcher.lose(self.now, worker);
    }

    /// Runs a step that calls the user's code. A panic may have lost a result, so it ends the run.
    fn keeping_panic<R: Default>(&mut self, step: impl FnOnce(&mut Self) -> R) -> R {
        catch_unwind(AssertUnwindSafe(|| step(self))).unwrap_or_else(|panic| {
            self.panic.get_or_insert(panic);
            self.cancel();
            R::default()
        })
    }

    fn clone_items(&mut self, records: &Range<u64>) -> Vec<I> {
        let started = Instant::now();
        let items = Vec::from_iter(self.items.range(self.positions(records)).cloned());
        if !items.is_empty() {
            self.item_size.observe(started.elapsed().as_secs_f64() / items.len() as f64);
            self.dispatcher.limit_default_window(self.item_size.most_items());
        }
        items
    }

    fn orphan_chunks_of(&mut self, worker: usize) {
        let chunks = self.under_way.iter().filter(|&(_, &holder)| holder == worker);
        self.orphans.extend(chunks.map(|(&id, _)| id));
    }

    fn next_chunk(&mut self) -> Option<Chunk> {
        self.wake_at = f64::INFINITY;
        if self.dispatcher.is_complete() && !self.has_ended() {
            self.end(Ok(()));
        } else if self.is_cancelled() {
            self.cancel();
        }
        if self.has_ended() || self.is_held_back() {
            return None;
        }
        match self.dispatcher.next_chunk(self.now) {
            Ok(Some(chunk)) => return Some(chunk),
            Ok(None) => self.wake_at = self.dispatcher.wake_at().unwrap_or(f64::INFINITY),
            Err(Error::NoWorkerLeft { .. }) if self.waits_for_workers() => {}
            Err(error) => self.end(Err(error)),
        }
        None
    }

    fn waits_for_workers(&mut self) -> bool {
        let since = *self.without_workers_since.get_or_insert(self.now);
        self.may_get_workers && self.now - since < self.wait_for_workers
    }

    fn wake_the_others(&mut self) {
        let wanted_before =
            std::mem::replace(&mut self.records_wanted, self.dispatcher.records_wanted());
        if self.records_wanted > wanted_before || self.has_piece() {
            self.consumer.wake_by_ref();
        }
        if self.wake_at + tuning::SHORTEST_SLEEP < self.alarm {
            self.alarm = self.wake_at;
            self.conductor.wake_by_ref();
        }
    }
}

/// The consumer's side.
impl<I, T> Board<I, T> {
    /// Adds the items that were read.
    pub fn supply(&mut self, items: &mut Vec<I>) -> Result<(), Error> {
        self.items.extend(items.drain(..));
        self.conductor.wake_by_ref();
        self.dispatcher.supply(self.now, self.first_item + self.items.len() as u64)
    }

    /// Moves the window of a job in order: the sink has accepted all records before `until`.
    pub fn consume(&mut self, until: u64) -> Result<(), Error> {
        self.conductor.wake_by_ref();
        self.dispatcher.consume(self.now, until)
    }

    /// In a job in order, the first record that the consumer has yet to take.
    pub fn next_due(&mut self) -> u64 {
        let waiting = self.has_piece().then(|| self.backlog.first_record());
        waiting.flatten().unwrap_or(self.dispatcher.settled_until())
    }

    pub fn has_piece(&mut self) -> bool {
        self.backlog.has_due(&self.dispatcher)
    }

    pub fn take_piece(&mut self) -> Option<Piece<I, T>> {
        if let Some(panic) = self.panic.take() {
            resume_unwind(panic);
        }
        if self.is_held_back() {
            self.conductor.wake_by_ref();
        }
        let (records, values) = self.backlog.pop(&self.dispatcher)?;
        let items = Vec::from_iter(self.items.drain(self.positions(&records)));
        self.first_item += items.len() as u64;
        Some(Piece { records, items, values })
    }

    /// How the run has ended, once no further result can come.
    pub fn outcome(&self) -> Option<Result<Report, Error>> {
        match self.end.as_ref()? {
            _ if self.dispatcher.is_complete() => Some(Ok(self.dispatcher.report())),
            Err(error) if self.is_closed => Some(Err(error.clone())),
            _ => None,
        }
    }

    /// Whether too many results wait for the sink. A job in order needs no such limit, since it has its window.
    fn is_held_back(&self) -> bool {
        !self.is_in_order && self.backlog.len() >= self.most_waiting_results
    }

    /// Where the items of these records are. A job of ranges has none.
    fn positions(&self, records: &Range<u64>) -> Range<usize> {
        if self.items.is_empty() {
            return 0..0;
        }
        (records.start - self.first_item) as usize..(records.end - self.first_item) as usize
    }
}
