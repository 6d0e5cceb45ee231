//! The workers' side of a run on tokio. The conductor and each request are tasks of their own, so they go on
//! while the consumer does not poll.

use std::collections::HashMap;
use std::future::poll_fn;
use std::panic::AssertUnwindSafe;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Poll, ready};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{Instant, sleep};

use super::batch::Batch;
use super::board::{Board, Closing, Request, Shared};
use super::outcome::{Outcome, error_of_panic};
use super::roster::Lineup;

pub(super) type Call<Out> = Pin<Box<dyn Future<Output = Outcome<Out>> + Send>>;
pub(super) type Work<In, Out> = Arc<dyn Fn(In) -> Call<Out> + Send + Sync>;

/// Spawns the conductor, which ends with the run and then drops the requests that are left.
pub(super) fn start<In, Out>(
    shared: Arc<Shared<In::Item, In::Value>>,
    lineup: Lineup<Work<In, Out>>,
) where
    In: Batch<Out, Item: Send, Value: Send> + 'static,
    Out: 'static,
{
    // A runtime without timers panics at the first one, which should happen in the caller's task.
    let mut alarm = Box::pin(sleep(Duration::ZERO));
    let mut pool = Pool {
        lineup,
        tasks: JoinSet::new(),
        requests: HashMap::new(),
        shared: Closing(shared.clone()),
    };
    tokio::spawn(poll_fn(move |cx| {
        loop {
            let mut board = shared.lock();
            board.conductor.clone_from(cx.waker());
            pool.lineup.update(&mut board);
            pool.hand_out(&mut board);
            let Some(seconds) = shared.set_alarm(&mut board) else {
                pool.lineup.remember(&board);
                return Poll::Ready(());
            };
            drop(board);
            alarm.as_mut().reset(Instant::now() + Duration::from_secs_f64(seconds));
            ready!(alarm.as_mut().poll(cx));
        }
    }));
}

struct Pool<In: Batch<Out>, Out> {
    lineup: Lineup<Work<In, Out>>,
    /// Each task returns the id of its chunk.
    tasks: JoinSet<u64>,
    requests: HashMap<u64, AbortHandle>,
    shared: Closing<In::Item, In::Value>,
}

impl<In: Batch<Out, Item: Send, Value: Send> + 'static, Out: 'static> Pool<In, Out> {
    /// Drops the requests that are no longer wanted, and starts new ones.
    fn hand_out(&mut self, board: &mut Board<In::Item, In::Value>) {
        while let Some(ended) = self.tasks.try_join_next() {
            if let Ok(chunk) = ended {
                self.requests.remove(&chunk);
            }
        }
        loop {
            for (chunk, _) in board.unwanted() {
                self.requests.remove(&chunk).iter().for_each(AbortHandle::abort);
                board.abandon(chunk);
            }
            while let Some(request) = board.next_request() {
                self.send(request);
            }
            if board.unwanted().is_empty() {
                return;
            }
        }
    }

    fn send(&mut self, Request { chunk, items }: Request<In::Item>) {
        let Some(work) = self.lineup.present[chunk.worker()].clone() else { return };
        let (id, shared) = (chunk.id(), self.shared.0.clone());
        let task = self.tasks.spawn(async move {
            let (started, records) = (Instant::now(), chunk.records());
            // The closure is called inside the future, so that a panic in either is caught.
            let call = async move {
                let call = work(In::new(records, items));
                call.await
            };
            let outcome = AssertUnwindSafe(call).catch_unwind().await;
            let seconds = started.elapsed().as_secs_f64();
            let outcome = outcome.unwrap_or_else(|panic| Err(error_of_panic(panic)));
            let values = In::values(chunk.records(), outcome);
            let mut board = shared.lock();
            board.report(&chunk, seconds, values);
            board.conductor.wake_by_ref();
            id
        });
        self.requests.insert(id, task);
    }
}
