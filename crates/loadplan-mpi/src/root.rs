//! Rank 0: the caller's thread dispatches, one listens, and each worker has one for each direction.

use std::collections::HashMap;
use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::Scope;
use std::time::{Duration, Instant};

use loadplan_core::InputError;
use loadplan_dispatch::{
    Backlog, Chunk, Delivery, Dispatcher, Error, Failure, Job, Outcome, Report, catching_panics,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::wire::{Greeting, Order, Reply, Wire, failure_body};

/// A reply and its body.
type Parcel = (Reply, Vec<u8>);

/// Takes a result, and may write to the run's output file.
pub(crate) type Sink<'a, Output> =
    dyn FnMut(Range<u64>, Output, &mut dyn Write) -> Outcome<()> + 'a;

/// The journal is given its turn at least this often.
const TICK: f64 = 0.25;

pub(crate) fn run<Input: Serialize + Send, Output: DeserializeOwned>(
    wire: &Wire,
    mut job: Job,
    output: Option<&Path>,
    has_left: &mut [bool],
    input: &mut dyn FnMut(Range<u64>) -> Outcome<Input>,
    sink: &mut Sink<Output>,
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
        let mut delivery = Delivery::open(&mut job, output)?;
        let backlog = Backlog::new(&job);
        let mut dispatcher = Dispatcher::new(job, has_left.len() - 1)?;
        if dispatcher.is_open_ended() {
            return Err(
                InputError::new("job", "open-ended", "give ranks a number of records").into()
            );
        }
        absent.iter().try_for_each(|rank| dispatcher.lose(0.0, rank - 1))?;
        delivery.begin()?;

        let (started, under_way) = (Instant::now(), HashMap::new());
        let mut root = Root { dispatcher, backlog, delivery, under_way, outboxes, started };
        let outcome = root.dispatch(&arrivals, input, sink);
        let report = root.delivery.finish(outcome)?;
        is_complete.store(true, Ordering::Relaxed);
        Ok(report)
    })
}

struct Root<Input, Output> {
    dispatcher: Dispatcher,
    backlog: Backlog<Output>,
    delivery: Delivery,
    under_way: HashMap<u64, Chunk>,
    /// By rank.
    outboxes: HashMap<usize, Sender<(Chunk, Input)>>,
    started: Instant,
}

impl<Input, Output: DeserializeOwned> Root<Input, Output> {
    fn now(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    fn dispatch(
        &mut self,
        arrivals: &Receiver<Parcel>,
        input: &mut dyn FnMut(Range<u64>) -> Outcome<Input>,
        sink: &mut Sink<Output>,
    ) -> Result<Report, Error> {
        loop {
            // A chunk whose input fails may be skipped as bad, which can make results due.
            let sent = self.send_chunks(input);
            let has_delivered = self.deliver(sink)?;
            sent?;
            if self.dispatcher.is_complete() {
                return Ok(self.dispatcher.report());
            }
            let until_wake = self.dispatcher.wake_at().map_or(TICK, |time| time - self.now());
            // A delivery may have moved the window, so chunks are asked for again first.
            let wait = if has_delivered { 0.0 } else { until_wake.clamp(0.0, TICK) };
            if let Ok((reply, body)) = arrivals.recv_timeout(Duration::from_secs_f64(wait)) {
                self.receive(&reply, &body)?;
            }
        }
    }

    fn send_chunks(
        &mut self,
        input: &mut dyn FnMut(Range<u64>) -> Outcome<Input>,
    ) -> Result<(), Error> {
        while let Some(chunk) = self.dispatcher.next_chunk(self.now())? {
            match input(chunk.records()) {
                Ok(value) => {
                    self.under_way.insert(chunk.id(), chunk.clone());
                    _ = self.outboxes[&(chunk.worker() + 1)].send((chunk, value));
                }
                Err(error) => self.fail(&chunk, Failure::from_error(error))?,
            }
        }
        Ok(())
    }

    fn receive(&mut self, reply: &Reply, body: &[u8]) -> Result<(), Error> {
        // A rank that has said that it is gone still answers the chunks that it held.
        let Some(chunk) = self.under_way.remove(&reply.chunk) else { return Ok(()) };
        let result = if reply.has_failed {
            Err(postcard::from_bytes(body).unwrap_or_else(Failure::from))
        } else {
            postcard::from_bytes(body).map_err(Failure::from)
        };
        self.dispatcher.note_waiting(reply.chunk, reply.waiting_seconds)?;
        match result {
            Ok(result)
                if self.dispatcher.finish(self.now(), reply.chunk, reply.compute_seconds)? =>
            {
                self.backlog.push(chunk.records(), result);
            }
            Ok(_) => {}
            Err(failure) => self.fail(&chunk, failure)?,
        }
        Ok(())
    }

    /// Hands the results that are due to the sink, and says whether there were any.
    fn deliver(&mut self, sink: &mut Sink<Output>) -> Result<bool, Error> {
        let mut has_delivered = false;
        while let Some((records, result)) = self.backlog.pop(&self.dispatcher) {
            has_delivered = true;
            match result.map(|result| sink(records.clone(), result, self.delivery.output())) {
                Ok(Ok(())) => self.delivery.accept(records)?,
                Ok(Err(cause)) => return Err(self.delivery.sink_error(cause)),
                Err(cause) => self.delivery.skip(records, cause)?,
            }
            self.delivery.tick(self.now())?;
        }
        self.delivery.tick(self.now())?;
        if self.dispatcher.is_in_order() {
            self.dispatcher.consume(self.now(), self.dispatcher.settled_until())?;
        }
        Ok(has_delivered)
    }

    fn fail(&mut self, chunk: &Chunk, failure: Failure) -> Result<(), Error> {
        if matches!(failure, Failure::WorkerGone(_)) {
            self.under_way.retain(|_, other| other.worker() != chunk.worker());
        }
        // A failure that makes no sense, such as a bad record outside the chunk, is still a failure.
        let (now, dispatcher) = (self.now(), &mut self.dispatcher);
        dispatcher
            .fail(now, chunk.id(), failure)
            .or_else(|slip| dispatcher.fail(now, chunk.id(), slip))
    }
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
