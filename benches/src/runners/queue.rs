//! The async queue that an engineer writes by hand: fixed batches, and a fixed number in flight for each server.
//!
//! It has more than most do. A failed batch is halved and goes first, a server that has said 413 gets smaller
//! batches from then on, and each request has a timeout that follows its server's latency. It keeps any number of
//! results to put them in order.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};

const BACKOFF: Range<Duration> = Duration::from_millis(20)..Duration::from_millis(500);
/// A request times out after this many times its server's latest latency, within these limits.
const TIMEOUT_LATENCIES: u32 = 4;
const TIMEOUT: Range<Duration> = Duration::from_secs(1)..Duration::from_secs(10);

#[derive(Clone, Copy, Debug)]
pub(super) struct Queue {
    pub batch: usize,
    pub in_flight: usize,
}

impl Queue {
    /// `call` gets a server's index and a batch, and gives the answers or an HTTP status.
    pub async fn run<I, T>(
        self,
        items: &[I],
        servers: usize,
        call: impl AsyncFn(usize, &[I]) -> Result<Vec<T>, u16>,
    ) -> Vec<T> {
        let waiting = RefCell::new(VecDeque::from_iter(Some(0..items.len())));
        let (results, left, changed) =
            (RefCell::new(BTreeMap::new()), Cell::new(items.len()), Notify::new());
        let (batches, timeouts) =
            (vec![Cell::new(self.batch); servers], vec![Cell::new(TIMEOUT.end); servers]);
        let take = |most: usize| {
            let mut waiting = waiting.borrow_mut();
            let Range { start, end } = waiting.pop_front()?;
            if start + most < end {
                waiting.push_front(start + most..end);
            }
            Some(start..end.min(start + most))
        };
        let serve = async |server: usize| {
            let mut backoff = BACKOFF.start;
            loop {
                let Some(batch) = take(batches[server].get()) else {
                    changed.notified().await;
                    continue;
                };
                let sent = Instant::now();
                match timeout(timeouts[server].get(), call(server, &items[batch.clone()])).await {
                    Ok(Ok(answers)) => {
                        timeouts[server].set(
                            (TIMEOUT_LATENCIES * sent.elapsed()).clamp(TIMEOUT.start, TIMEOUT.end),
                        );
                        left.set(left.get() - batch.len());
                        results.borrow_mut().insert(batch.start, answers);
                        backoff = BACKOFF.start;
                        changed.notify_waiters();
                    }
                    failure => {
                        let middle = batch.start + batch.len().div_ceil(2);
                        for half in [middle..batch.end, batch.start..middle] {
                            if !half.is_empty() {
                                waiting.borrow_mut().push_front(half);
                            }
                        }
                        changed.notify_waiters();
                        if let Ok(Err(413)) = failure {
                            batches[server].set(batches[server].get().min(middle - batch.start));
                        } else {
                            sleep(backoff).await;
                            backoff = BACKOFF.end.min(2 * backoff);
                        }
                    }
                }
            }
        };
        let all_done = async {
            while left.get() > 0 {
                changed.notified().await;
            }
        };
        tokio::select! {
            _ = join_all((0..servers * self.in_flight).map(|slot| serve(slot % servers))) => {}
            () = all_done => {}
        }
        results.take().into_values().flatten().collect()
    }
}
