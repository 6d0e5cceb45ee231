//! Rank 0: the caller's thread dispatches, one listens, and each worker has one for each direction.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::thread::Scope;
use std::time::{Duration, Instant};

use loadplan_dispatch::{Chunk, Dispatcher, Error, Failure, Job, Outcome, Report, catching_panics};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::wire::{Greeting, Order, Reply, Wire, failure_body};

/// A reply and its body.
type Parcel = (Reply, Vec<u8>);

pub(crate) fn run<Input: Serialize + Send, Output: DeserializeOwned>(
    wire: &Wire,
    job: Job,
    has_left: &mut [bool],
    input: &mut dyn FnMut(Range<u64>) -> Outcome<Input>,
    accept: &mut dyn FnMut(Range<u64>, Output),
) -> Result<Report, Error> {
    for _ in 0..present_workers(has_left) {
        let (rank, greeting) = wire.receive::<Greeting>();
        has_left[rank] = greeting == Greeting::Leave;
    }
    let (absent, present): (Vec<_>, Vec<_>) = (1..has_left.len()).partition(|&rank| has_left[rank]);
    let is_complete = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let (arrived, arrivals) = mpsc::channel();
        // However this closure is left, dropping the outboxes ends the run on every rank.
        let outboxes: HashMap<_, _> = (present.iter())
            .map(|&rank| (rank, spawn_sender(scope, wire, rank, &is_complete, arrived.clone())))
            .collect();
        spawn_receivers(scope, wire, &present, &arrived);
        let mut dispatcher = Dispatcher::new(job, has_left.len() - 1)?;
        absent.iter().try_for_each(|rank| dispatcher.lose(0.0, rank - 1))?;

        let (started, mut under_way) = (Instant::now(), HashMap::new());
        let now = || started.elapsed().as_secs_f64();
        while !dispatcher.is_complete() {
            while let Some(chunk) = dispatcher.next_chunk(now())? {
                match input(chunk.records()) {
                    Ok(value) => {
                        under_way.insert(chunk.id(), chunk.clone());
                        _ = outboxes[&(chunk.worker() + 1)].send((chunk, value));
                    }
                    Err(error) => fail(
                        &mut dispatcher,
                        &mut under_way,
                        now(),
                        &chunk,
                        Failure::from_error(error),
                    )?,
                }
            }
            // The last record may have been a bad one that the job skips.
            if dispatcher.is_complete() {
                break;
            }
            let wait =
                dispatcher.wake_at().map_or(3600.0, |time| (time - now()).clamp(0.0, 3600.0));
            let Ok((reply, body)) = arrivals.recv_timeout(Duration::from_secs_f64(wait)) else {
                continue;
            };
            // A rank that has said that it is gone still answers the chunks that it held.
            let Some(chunk) = under_way.remove(&reply.chunk) else { continue };
            let result = if reply.has_failed {
                Err(postcard::from_bytes(&body).unwrap_or_else(Failure::from))
            } else {
                postcard::from_bytes(&body).map_err(Failure::from)
            };
            dispatcher.note_waiting(reply.chunk, reply.waiting_seconds)?;
            match result {
                Ok(result) if dispatcher.finish(now(), reply.chunk, reply.compute_seconds)? => {
                    accept(chunk.records(), result);
                }
                Ok(_) => {}
                Err(failure) => fail(&mut dispatcher, &mut under_way, now(), &chunk, failure)?,
            }
        }
        is_complete.store(true, Ordering::Relaxed);
        Ok(dispatcher.report())
    })
}

fn fail(
    dispatcher: &mut Dispatcher,
    under_way: &mut HashMap<u64, Chunk>,
    now: f64,
    chunk: &Chunk,
    failure: Failure,
) -> Result<(), Error> {
    if matches!(failure, Failure::WorkerGone(_)) {
        under_way.retain(|_, other| other.worker() != chunk.worker());
    }
    // A failure that makes no sense, such as a bad record outside the chunk, is still a failure.
    dispatcher.fail(now, chunk.id(), failure).or_else(|slip| dispatcher.fail(now, chunk.id(), slip))
}

/// Waits until each worker has left or has entered another run, and ends that run.
pub(crate) fn leave(wire: &Wire, has_left: &[bool]) {
    for _ in 0..present_workers(has_left) {
        if let (rank, Greeting::Ready) = wire.receive() {
            wire.post(rank, &Order::Leave);
            wire.receive::<Option<Reply>>();
        }
    }
}

fn present_workers(has_left: &[bool]) -> usize {
    has_left[1..].iter().filter(|&&has_left| !has_left).count()
}

/// The thread encodes the input too, so that a large chunk does not hold up the other ranks' chunks.
fn spawn_sender<'scope, Input: Serialize + Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    wire: &'scope Wire,
    rank: usize,
    is_complete: &'scope AtomicBool,
    arrived: Sender<Parcel>,
) -> Sender<(Chunk, Input)> {
    let (outbox, inputs) = mpsc::channel::<(Chunk, Input)>();
    scope.spawn(move || {
        for (chunk, input) in inputs.iter().filter(|_| !is_complete.load(Ordering::Relaxed)) {
            let body = match catching_panics(move || Ok(postcard::to_stdvec(&input)?)) {
                Ok(body) => body,
                Err(cause) => {
                    let reply = Reply { chunk: chunk.id(), has_failed: true, ..Reply::default() };
                    _ = arrived.send((reply, failure_body(cause)));
                    continue;
                }
            };
            let order =
                Order::Work { chunk: chunk.id(), records: chunk.records(), bytes: body.len() };
            wire.post(rank, &order);
            wire.post_body(rank, &body);
        }
        wire.post(
            rank,
            if is_complete.load(Ordering::Relaxed) { &Order::Done } else { &Order::Failed },
        );
    });
    outbox
}

/// The threads go on until every worker has sent its last message, so that no message is left for the next run.
fn spawn_receivers<'scope>(
    scope: &'scope Scope<'scope, '_>,
    wire: &'scope Wire,
    ranks: &[usize],
    arrived: &Sender<Parcel>,
) {
    let spawn = |&rank: &usize| {
        let ((announced, replies), arrived) = (mpsc::channel::<Reply>(), arrived.clone());
        scope.spawn(move || {
            for reply in replies {
                let body = wire.receive_body(rank, reply.bytes);
                _ = arrived.send((reply, body));
            }
        });
        (rank, announced)
    };
    let mut receivers: HashMap<_, _> = ranks.iter().map(spawn).collect();
    scope.spawn(move || {
        while !receivers.is_empty() {
            match wire.receive::<Option<Reply>>() {
                (rank, Some(reply)) => _ = receivers[&rank].send(reply),
                (rank, None) => _ = receivers.remove(&rank),
            }
        }
    });
}
