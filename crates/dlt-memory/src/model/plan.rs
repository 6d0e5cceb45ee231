use std::collections::VecDeque;
use std::fmt::{self, Display};

use loadplan_core::solver::Figure;
use loadplan_core::{Level, Row, Span, Timeline};

use crate::model::{Message, Node, Timer, Times};
use crate::{Chunk, Error, Pattern, Schedule, Worker};

/// A valid schedule together with its workers. Every chunk has its send time.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    workers: Vec<Worker>,
    schedule: Schedule,
    makespan: f64,
}

impl Plan {
    /// Checks a schedule of the caller's own and times it. A chunk without a send time goes as
    /// soon as the sender is free and the receiver has room.
    ///
    /// # Errors
    /// As [`check`](crate::check()), except that any total load is accepted.
    pub fn from_schedule(
        workers: &[Worker],
        schedule: impl AsRef<Schedule>,
    ) -> Result<Self, Error> {
        let schedule = schedule.as_ref();
        crate::check::check_rules(workers, schedule)?;
        Ok(Self::from_valid(workers, schedule.chunks().iter().copied()))
    }

    /// The same chunks in the same order on other workers, such as slower ones. Each is sent as soon as the
    /// sender is free and its receiver has room.
    ///
    /// # Errors
    /// If a receiver does not exist, or a chunk does not fit its memory.
    ///
    /// # Example
    /// ```
    /// # use dlt_memory::*;
    /// let worker = |rate| Worker::new(dlt_star::Worker::builder().compute_rate(rate).build()?, 2.0);
    /// let plan = Plan::from_schedule(&[worker(1.0)?], Schedule::new([(0, 2.0), (0, 2.0)]))?;
    /// assert_eq!((plan.makespan(), plan.replayed_on(&[worker(1.5)?])?.makespan()), (4.0, 6.0));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn replayed_on(&self, workers: &[Worker]) -> Result<Self, Error> {
        Self::from_schedule(workers, Schedule::new(self.loads()))
    }

    pub(crate) fn loads(&self) -> impl Iterator<Item = (usize, f64)> {
        self.chunks().iter().map(|chunk| (chunk.worker(), chunk.load()))
    }

    pub(crate) fn from_valid(
        workers: &[Worker],
        chunks: impl IntoIterator<Item = impl Into<Chunk>>,
    ) -> Self {
        let mut makespan = 0.0_f64;
        let mut schedule = Vec::new();
        replay(workers, chunks.into_iter().map(Into::into), |chunk, times| {
            makespan = makespan.max(times.finished);
            schedule.push(chunk.sent_at(times.sent));
        });
        Self { workers: workers.to_vec(), schedule: Schedule::new(schedule), makespan }
    }

    /// When the last worker finishes; 0 for an empty plan.
    pub fn makespan(&self) -> f64 {
        self.makespan
    }

    /// The sum of the chunks.
    pub fn load(&self) -> f64 {
        self.schedule.load()
    }

    /// The chunks in sending order.
    pub fn chunks(&self) -> &[Chunk] {
        self.schedule.chunks()
    }

    /// The schedule alone.
    pub fn schedule(&self) -> &Schedule {
        &self.schedule
    }

    /// All the workers that were offered, used or not. [`Chunk::worker`] is an index into them.
    pub fn workers(&self) -> &[Worker] {
        &self.workers
    }

    /// How many workers get a message.
    pub fn workers_used(&self) -> usize {
        let mut used = vec![false; self.workers.len()];
        self.chunks().iter().for_each(|chunk| used[chunk.worker()] = true);
        used.into_iter().filter(|&used| used).count()
    }

    /// Whether nothing is sent.
    pub fn is_empty(&self) -> bool {
        self.chunks().is_empty()
    }

    /// The receivers, and the overlaps that occur. A chunk that is done just as another is sent
    /// does not overlap it.
    pub fn pattern(&self) -> Pattern {
        let mut messages = Vec::with_capacity(self.chunks().len());
        self.replay(|chunk, times| {
            messages.push(Message { worker: chunk.worker(), depth: times.depth });
        });
        Pattern { messages }
    }

    /// A row for each worker used, in the order of their first messages, with spans of the kinds
    /// "receive" (start-up included) and "compute", and the level "memory".
    pub fn timeline(&self) -> Timeline {
        let mut order = Vec::new();
        let mut histories = vec![Vec::new(); self.workers.len()];
        self.replay(|chunk, times| {
            if histories[chunk.worker()].is_empty() {
                order.push(chunk.worker());
            }
            histories[chunk.worker()].push((chunk.load(), times));
        });
        Timeline::new(order.into_iter().map(|index| {
            let (worker, history) = (&self.workers[index], &histories[index]);
            let name =
                worker.machine().name().map_or_else(|| format!("worker {index}"), str::to_owned);
            // The numbers of a valid plan are finite and in order, so nothing here is refused.
            let spans = history.iter().flat_map(|(_, times)| {
                [
                    Span::new("receive", times.sent..times.arrived),
                    Span::new("compute", times.started..times.finished),
                ]
            });
            let row = Row::new(name).with_spans(spans.flatten());
            let level = Level::new("memory", memory_steps(history)).and_then(|level| {
                worker.memory().into_iter().try_fold(level, Level::with_capacity)
            });
            level.into_iter().fold(row, Row::with_level)
        }))
    }

    fn replay(&self, visit: impl FnMut(Chunk, Times)) {
        replay(&self.workers, self.chunks().iter().copied(), visit);
    }
}

impl AsRef<Schedule> for Plan {
    fn as_ref(&self) -> &Schedule {
        &self.schedule
    }
}

impl Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (makespan, load, messages) =
            (Figure(self.makespan), Figure(self.load()), self.chunks().len());
        let (used, offered) = (self.workers_used(), self.workers.len());
        let noun = if messages == 1 { "message" } else { "messages" };
        write!(
            f,
            "makespan {makespan} for load {load} in {messages} {noun} to {used} of {offered} workers"
        )
    }
}

fn replay(
    workers: &[Worker],
    chunks: impl Iterator<Item = Chunk>,
    mut visit: impl FnMut(Chunk, Times),
) {
    let nodes: Vec<_> = workers.iter().map(Node::from).collect();
    let mut timer = Timer::new(&nodes);
    for chunk in chunks {
        timer.wait_until(chunk.send_time().unwrap_or(0.0));
        visit(chunk, timer.send(chunk.worker(), chunk.load()));
    }
}

/// The memory in use after each message and each release.
fn memory_steps(history: &[(f64, Times)]) -> Vec<(f64, f64)> {
    let mut steps = Vec::with_capacity(2 * history.len());
    let (mut held, mut total) = (VecDeque::<(f64, f64)>::new(), 0.0_f64);
    for next in history.iter().map(Some).chain([None]) {
        let (depth, now) = next.map_or((0, f64::INFINITY), |(_, times)| (times.depth, times.sent));
        while held.len() > depth
            && let Some((load, finished)) = held.pop_front()
        {
            total = if held.is_empty() { 0.0 } else { (total - load).max(0.0) };
            steps.push((finished.min(now), total));
        }
        if let Some((load, times)) = next {
            held.push_back((*load, times.finished));
            total += load;
            steps.push((times.sent, total));
        }
    }
    steps
}
