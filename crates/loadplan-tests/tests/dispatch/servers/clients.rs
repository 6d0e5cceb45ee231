//! The dispatcher as an async runner drives it, and the queue that one would write by hand.

use std::collections::VecDeque;
use std::ops::Range;

use loadplan_dispatch::{Dispatcher, Error, Failure, Job};

use super::model::{Client, Request};

/// Reads a stream as far as it is asked to, and takes the results in order as soon as it can.
pub struct Runner {
    pub dispatcher: Dispatcher,
    pub error: Option<Error>,
    pub kept: Vec<Range<u64>>,
    /// The length of the stream; `None` once that has been told.
    unread: Option<u64>,
}

impl Runner {
    pub fn new(job: Job, records: u64, servers: usize) -> Self {
        let dispatcher = Dispatcher::new(job.in_order().on_servers(), servers).unwrap();
        let unread = dispatcher.progress().is_open_ended().then_some(records);
        Self { dispatcher, error: None, kept: Vec::new(), unread }
    }
}

impl Client for Runner {
    fn next_request(&mut self, now: f64) -> Option<Request> {
        let dispatcher = &mut self.dispatcher;
        dispatcher.consume(now, dispatcher.settled_until()).unwrap();
        if let Some(records) = self.unread {
            // The number wanted can fall, when a worker leaves.
            _ = dispatcher.supply(now, records.min(dispatcher.records_wanted()));
            if self.unread.take_if(|_| dispatcher.records_wanted() > records).is_some() {
                dispatcher.supply(now, records).and_then(|()| dispatcher.end_input(now)).unwrap();
            }
        }
        let chunk = dispatcher.next_chunk(now).map_err(|error| self.error = Some(error)).ok()??;
        Some(Request {
            id: chunk.id(),
            server: chunk.worker(),
            records: chunk.records(),
            sent_at: now,
        })
    }

    fn hear(&mut self, now: f64, request: &Request, outcome: Result<(), Failure>) {
        match outcome {
            Ok(()) if self.dispatcher.finish(now, request.id, now - request.sent_at).unwrap() => {
                self.kept.push(request.records.clone());
            }
            Ok(()) => {}
            Err(failure) => self.dispatcher.fail(now, request.id, failure).unwrap(),
        }
    }

    fn next_dropped(&mut self, now: f64) -> Option<u64> {
        let id = self.dispatcher.unwanted().next()?;
        self.dispatcher.abandon(now, id).unwrap();
        Some(id)
    }

    fn wake_at(&self) -> Option<f64> {
        self.dispatcher.wake_at()
    }

    fn is_over(&self) -> bool {
        self.dispatcher.is_complete() || self.error.is_some()
    }
}

/// So many tasks for each server take batches from one queue. A batch that fails is halved, unless the server
/// has said that it is busy, and its task backs off.
pub struct Queue {
    waiting: VecDeque<Range<u64>>,
    batch: u64,
    timeout: f64,
    tasks: Vec<Task>,
    next_id: u64,
}

#[derive(Clone)]
struct Task {
    server: usize,
    request: Option<Request>,
    ready_at: f64,
    failures: i32,
}

impl Queue {
    pub fn new(records: u64, servers: usize, batch: u64, in_flight: usize, timeout: f64) -> Self {
        let task =
            |index| Task { server: index % servers, request: None, ready_at: 0.0, failures: 0 };
        let tasks = (0..servers * in_flight).map(task).collect();
        Self { waiting: std::iter::once(0..records).collect(), batch, timeout, tasks, next_id: 0 }
    }
}

impl Client for Queue {
    fn next_request(&mut self, now: f64) -> Option<Request> {
        self.tasks
            .iter_mut()
            .filter(|task| task.ready_at <= now)
            .for_each(|task| task.ready_at = 0.0);
        let task =
            self.tasks.iter_mut().find(|task| task.request.is_none() && task.ready_at == 0.0)?;
        let Range { start, end } = self.waiting.pop_front()?;
        if end - start > self.batch {
            self.waiting.push_front(start + self.batch..end);
        }
        self.next_id += 1;
        let records = start..end.min(start + self.batch);
        task.request =
            Some(Request { id: self.next_id, server: task.server, records, sent_at: now });
        task.ready_at = now + self.timeout;
        task.request.clone()
    }

    fn hear(&mut self, now: f64, request: &Request, outcome: Result<(), Failure>) {
        let is_its_task =
            |task: &&mut Task| task.request.as_ref().is_some_and(|held| held.id == request.id);
        let task = self.tasks.iter_mut().find(is_its_task).unwrap();
        task.request = None;
        let Err(failure) = outcome else { return (task.ready_at, task.failures) = (0.0, 0) };
        let (Range { start, end }, backoff) =
            (request.records.clone(), 0.05 * 2_f64.powi(task.failures.min(4)));
        let (middle, rest) = match failure {
            Failure::Busy { seconds } => (start, seconds.max(backoff)),
            _ => (start.midpoint(end), backoff),
        };
        (task.ready_at, task.failures) = (now + rest, task.failures + 1);
        let parts = [middle..end, start..middle].into_iter().filter(|part| !part.is_empty());
        parts.for_each(|part| self.waiting.push_front(part));
    }

    fn next_dropped(&mut self, now: f64) -> Option<u64> {
        let request = self
            .tasks
            .iter()
            .filter(|task| task.ready_at <= now)
            .find_map(|task| task.request.clone())?;
        self.hear(now, &request, Err("timed out".into()));
        Some(request.id)
    }

    fn wake_at(&self) -> Option<f64> {
        self.tasks.iter().map(|task| task.ready_at).filter(|&time| time > 0.0).reduce(f64::min)
    }

    fn is_over(&self) -> bool {
        self.waiting.is_empty() && self.tasks.iter().all(|task| task.request.is_none())
    }
}
