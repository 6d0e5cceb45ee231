//! The workers' side of a run on threads. A worker reports its own result and takes its next chunk under one
//! lock, so it never waits for another thread to be scheduled.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::task::{Wake, Waker};
use std::thread::{self, Scope, Thread};
use std::time::{Duration, Instant};

use super::batch::Batch;
use super::board::{Board, Request, Shared};
use super::outcome::{Outcome, catching_panics, lock};
use super::roster::Lineup;
use super::signal::{SIGNAL, Signal};
use crate::failure::Failure;

/// A closure that the runner was made with, which may borrow.
pub(super) type Work<'a, In, Out> = Box<dyn FnMut(In) -> Outcome<Out> + Send + 'a>;

/// The closure of a worker that was added through a handle; `None` for the others.
pub(super) type Added<In, Out> = Option<Arc<dyn Fn(In) -> Outcome<Out> + Send + Sync>>;

/// A waker that unparks this thread.
pub(super) fn unparker() -> Waker {
    struct Unparker(Thread);
    impl Wake for Unparker {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    Arc::new(Unparker(thread::current())).into()
}

/// The body of the conductor's thread. It starts a thread for each worker, and returns when they have all ended.
pub(super) fn conduct<In: Batch<Out, Item: Send, Value: Send>, Out>(
    shared: &Shared<In::Item, In::Value>,
    mut lineup: Lineup<Added<In, Out>>,
    first_workers: &mut [Work<'_, In, Out>],
) {
    let pool = Pool { shared, inboxes: Mutex::default() };
    let mut first_workers = BTreeMap::from_iter(first_workers.iter_mut().enumerate());
    shared.lock().conductor = unparker();
    thread::scope(|scope| {
        let _dismissing = Dismissing(&pool);
        loop {
            let mut board = shared.lock();
            if lineup.update(&mut board) {
                let started = lock(&pool.inboxes).len();
                for index in started..lineup.present.len() {
                    let work = lineup.present[index].clone().and_then(|added| match added {
                        Some(work) => Some(Box::new(move |batch| work(batch)) as Work<In, Out>),
                        None => Some(Box::new(first_workers.remove(&lineup.numbers[index])?)),
                    });
                    pool.start(scope, &mut board, work);
                }
                for (inbox, work) in lock(&pool.inboxes).iter().zip(&lineup.present) {
                    if work.is_none() {
                        inbox.dismiss();
                    }
                }
            }
            pool.hand_out(&mut board);
            let Some(seconds) = shared.set_alarm(&mut board) else {
                return lineup.remember(&board);
            };
            drop(board);
            thread::park_timeout(Duration::from_secs_f64(seconds));
        }
    });
}

struct Pool<'a, I, T> {
    shared: &'a Shared<I, T>,
    /// One for each worker. A thread that needs both locks takes the board's first.
    inboxes: Mutex<Vec<Inbox<I>>>,
}

struct Inbox<I> {
    /// Each request with the time at which it was handed out.
    waiting: VecDeque<(Request<I>, f64)>,
    /// The chunk that the closure has been called with.
    started: Option<u64>,
    signal: Arc<Signal>,
    thread: Option<Thread>,
}

impl<I> Inbox<I> {
    fn wake(&self) {
        self.thread.iter().for_each(Thread::unpark);
    }

    fn dismiss(&self) {
        self.signal.is_dismissed.store(true, SeqCst);
        self.wake();
    }
}

impl<I: Clone + Send, T: Send> Pool<'_, I, T> {
    /// Starts the next worker's thread. A worker that was removed before its start has no `work`.
    fn start<'scope, In: Batch<Out, Item = I, Value = T> + 'scope, Out: 'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        board: &mut Board<I, T>,
        work: Option<Work<'scope, In, Out>>,
    ) {
        let (mut inboxes, signal) = (lock(&self.inboxes), Arc::<Signal>::default());
        let (index, own_signal) = (inboxes.len(), signal.clone());
        let thread = work.and_then(|work| {
            let serve = move || self.serve(index, work, &own_signal);
            Some(thread::Builder::new().spawn_scoped(scope, serve).ok()?.thread().clone())
        });
        if thread.is_none() {
            board.lose(index);
        }
        inboxes.push(Inbox { waiting: VecDeque::new(), started: None, signal, thread });
    }

    /// Fills the inboxes, and takes back or signals the chunks that are no longer wanted.
    fn hand_out(&self, board: &mut Board<I, T>) {
        let mut inboxes = lock(&self.inboxes);
        let mut has_freed_worker = true;
        while std::mem::take(&mut has_freed_worker) {
            while let Some(request) = board.next_request() {
                let inbox = &mut inboxes[request.chunk.worker()];
                inbox.waiting.push_back((request, board.now));
                inbox.wake();
            }
            for (chunk, worker) in board.unwanted() {
                let inbox = &mut inboxes[worker];
                if inbox.started == Some(chunk) {
                    inbox.signal.is_superseded.store(true, SeqCst);
                } else {
                    inbox.waiting.retain(|(request, _)| request.chunk.id() != chunk);
                    board.abandon(chunk);
                    has_freed_worker = true;
                }
            }
        }
        if board.has_ended() {
            inboxes.iter().for_each(Inbox::dismiss);
        }
    }

    /// The body of a worker's thread.
    fn serve<In: Batch<Out, Item = I, Value = T>, Out>(
        &self,
        index: usize,
        mut work: Work<'_, In, Out>,
        signal: &Arc<Signal>,
    ) {
        let _cancelling = CancellingOnPanic(self.shared);
        SIGNAL.set(Some(signal.clone()));
        while let Some((Request { chunk, items }, sent_at)) = self.next_request(index, signal) {
            let started = Instant::now();
            let outcome = catching_panics(|| work(In::new(chunk.records(), items)));
            let seconds = started.elapsed().as_secs_f64();
            let values = In::values(chunk.records(), outcome);

            let mut board = self.shared.lock();
            if matches!(values, Err(Failure::Busy { .. })) {
                // A worker that is busy must not be called with the chunks that wait for it.
                let waiting = std::mem::take(&mut lock(&self.inboxes)[index].waiting);
                waiting.into_iter().for_each(|(request, _)| board.abandon(request.chunk.id()));
            }
            if signal.was_heard.load(SeqCst) {
                board.abandon(chunk.id());
            } else {
                // The time that a thread takes to wake would pass for a slow link, so it is reported as waiting.
                let waited = (board.now - sent_at - seconds).max(0.0);
                _ = board.dispatcher.note_waiting(chunk.id(), waited);
                board.report(&chunk, seconds, values);
            }
            self.hand_out(&mut board);
        }
    }

    /// Waits for the worker's next request; `None` once it is dismissed.
    fn next_request(&self, index: usize, signal: &Signal) -> Option<(Request<I>, f64)> {
        while !signal.is_dismissed.load(SeqCst) {
            let mut inboxes = lock(&self.inboxes);
            if let Some(next) = inboxes[index].waiting.pop_front() {
                inboxes[index].started = Some(next.0.chunk.id());
                signal.is_superseded.store(false, SeqCst);
                signal.was_heard.store(false, SeqCst);
                return Some(next);
            }
            drop(inboxes);
            thread::park();
        }
        None
    }
}

/// Lets the workers' threads end when the conductor leaves, even by a panic.
struct Dismissing<'a, I, T>(&'a Pool<'a, I, T>);

impl<I, T> Drop for Dismissing<'_, I, T> {
    fn drop(&mut self) {
        lock(&self.0.inboxes).iter().for_each(Inbox::dismiss);
    }
}

/// Ends the run if a worker's thread panics outside its closure, as when an item's `Drop` does.
struct CancellingOnPanic<'a, I, T>(&'a Shared<I, T>);

impl<I, T> Drop for CancellingOnPanic<'_, I, T> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0.lock().cancel();
        }
    }
}
