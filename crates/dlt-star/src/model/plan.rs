use std::fmt::{self, Display};

use loadplan_core::solver::Figure;
use loadplan_core::{Row, Span, Timeline};

use crate::{Chunk, Error, Schedule, Worker};

/// A valid schedule together with its workers, so that it knows its own timing.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    workers: Vec<Worker>,
    schedule: Schedule,
    makespan: f64,
}

impl Plan {
    /// Checks a schedule of the caller's own and times it, to draw it or to turn it into ranges.
    ///
    /// # Errors
    /// As [`check`](crate::check()), except that any total load is accepted.
    pub fn from_schedule(
        workers: &[Worker],
        schedule: impl AsRef<Schedule>,
    ) -> Result<Self, Error> {
        let schedule = schedule.as_ref();
        crate::check::check_rules(workers, schedule)?;
        Ok(Self::from_valid(workers, schedule.clone()))
    }

    pub(crate) fn from_valid(workers: &[Worker], schedule: Schedule) -> Self {
        let makespan = makespan(workers, schedule.chunks().iter().copied());
        Self { workers: workers.to_vec(), schedule, makespan }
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

    /// A row for each worker used, in the order of their first messages, with spans of the kinds
    /// "receive" (start-up included) and "compute".
    pub fn timeline(&self) -> Timeline {
        let mut row_of = vec![None; self.workers.len()];
        let mut rows: Vec<(usize, Vec<Span>)> = Vec::new();
        for (chunk, times) in timed(&self.workers, self.chunks().iter().copied()) {
            let row = *row_of[chunk.worker()].get_or_insert_with(|| {
                rows.push((chunk.worker(), Vec::new()));
                rows.len() - 1
            });
            // The times of a valid plan are finite and in order, so no span is refused.
            rows[row].1.extend(Span::new("receive", times.sent..times.arrived));
            rows[row].1.extend(Span::new("compute", times.started..times.finished));
        }
        Timeline::new(rows.into_iter().map(|(worker, spans)| {
            let name = self.workers[worker].name();
            Row::new(name.map_or_else(|| format!("worker {worker}"), str::to_owned))
                .with_spans(spans)
        }))
    }
}

impl AsRef<Schedule> for Plan {
    fn as_ref(&self) -> &Schedule {
        &self.schedule
    }
}

impl Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (makespan, load) = (Figure(self.makespan), Figure(self.load()));
        let (used, offered) = (self.workers_used(), self.workers.len());
        write!(f, "makespan {makespan} for load {load} on {used} of {offered} workers")
    }
}

struct Times {
    sent: f64,
    arrived: f64,
    started: f64,
    finished: f64,
}

pub(super) fn makespan(workers: &[Worker], chunks: impl Iterator<Item = Chunk>) -> f64 {
    timed(workers, chunks).fold(0.0, |end, (_, times)| times.finished.max(end))
}

fn timed(
    workers: &[Worker],
    chunks: impl Iterator<Item = Chunk>,
) -> impl Iterator<Item = (Chunk, Times)> {
    let mut sender_free = 0.0_f64;
    let mut worker_free = vec![0.0_f64; workers.len()];
    chunks.map(move |chunk| {
        let worker = &workers[chunk.worker()];
        let sent = chunk.send_time().map_or(sender_free, |time| time.max(sender_free));
        let arrived = sent + worker.startup() + worker.transfer_rate() * chunk.load();
        let started = arrived.max(worker_free[chunk.worker()]);
        let finished = started + worker.compute_rate() * chunk.load();
        sender_free = arrived;
        worker_free[chunk.worker()] = finished;
        (chunk, Times { sent, arrived, started, finished })
    })
}
