use std::fmt::{self, Display};
use std::ops::Range;

use dlt_fleet::Fleet;
use loadplan_core::solver::{Figure, guard};
use loadplan_core::{InputError, Row, Span, Timeline};

use crate::state::{State, Worker};

/// Beyond this, a worker's neighbouring chunks are drawn as one.
const MOST_SPANS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
pub(crate) enum Fate {
    Kept,
    Discarded,
    Failed,
}

/// What one worker has done.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Log {
    joined_at: f64,
    pub left_at: f64,
    spans: Vec<(Range<f64>, Fate)>,
    busy_seconds: f64,
}

impl Log {
    pub fn new(joined_at: f64) -> Self {
        Self { joined_at, left_at: f64::INFINITY, spans: Vec::new(), busy_seconds: 0.0 }
    }

    pub fn add(&mut self, time: Range<f64>, fate: Fate) {
        let start = time.start.max(self.spans.last().map_or(self.joined_at, |span| span.0.end));
        self.busy_seconds += (time.end - start).max(0.0);
        self.spans.push((start..time.end.max(start), fate));
        if self.spans.len() > MOST_SPANS {
            // The shortest half join their successors, so that old spans do not grow without end.
            let shortest = 2.0 * (time.end - self.joined_at) / MOST_SPANS as f64;
            self.spans.dedup_by(|next, kept| {
                let is_joined = kept.0.end - kept.0.start <= 2.0 * shortest
                    && next.0.start - kept.0.start <= 2.0 * shortest;
                kept.0.end = if is_joined { next.0.end } else { kept.0.end };
                is_joined
            });
        }
    }
}

/// How a run went, and what it has learned.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    seconds: f64,
    done: u64,
    records: u64,
    resumed: u64,
    chunks: u64,
    failures: u64,
    logs: Vec<(Option<String>, Log)>,
    /// The workers whose figures in `fleet` are not their own, in order.
    untimed: Vec<usize>,
    fleet: Option<Fleet>,
}

impl Report {
    pub(crate) fn new(state: &State, seconds: f64) -> Self {
        let log_of = |worker: &Worker| {
            let mut log = worker.log.clone();
            // A chunk that is still under way has kept its worker busy, for nothing so far.
            if let Some(oldest) = worker.chunks.front() {
                log.add(
                    state.ledger.flights[oldest].sent_at.min(seconds)..seconds,
                    Fate::Discarded,
                );
            }
            (worker.name.clone(), log)
        };
        Self {
            seconds,
            done: state.ledger.done.count,
            records: state.scale.records,
            resumed: state.resumed,
            chunks: state.ledger.next_id,
            failures: state.failures,
            logs: state.workers.iter().map(log_of).collect(),
            untimed: Vec::from_iter(
                (0..state.workers.len()).filter(|&index| !is_timed(&state.workers[index])),
            ),
            fleet: learned_fleet(state),
        }
    }

    /// From the first call until the last result was kept or, before that, until the latest event.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// The records whose results were kept, those of a resumed run included.
    pub fn records_done(&self) -> u64 {
        self.done
    }

    /// How many chunks were handed out.
    pub fn chunks(&self) -> u64 {
        self.chunks
    }

    /// How many of them failed.
    pub fn failures(&self) -> u64 {
        self.failures
    }

    /// For each worker, the time in which it was there but did not compute.
    pub fn idle_seconds(&self) -> Vec<f64> {
        self.logs
            .iter()
            .map(|(_, log)| (self.present_seconds(log) - log.busy_seconds).max(0.0))
            .collect()
    }

    /// Every worker as it was measured, for the planners of `fleet` or as the next run's hints; `None`
    /// if none has returned a chunk. The unit of load is the job's, and a worker that has returned nothing
    /// has the mean figures of the others. For `star` or `memory`, take [`machines`](Self::machines).
    pub fn fleet(&self) -> Option<&Fleet> {
        self.fleet.as_ref()
    }

    /// One worker as it was measured, to stand for its type in a [`Fleet::of_types`].
    ///
    /// # Errors
    /// If the run had no such worker, or nothing is known of its speed.
    pub fn worker(&self, index: usize) -> Result<dlt_fleet::Worker, InputError> {
        guard::count("worker", index, 0..=self.logs.len().saturating_sub(1))?;
        let fleet = self.fleet.as_ref().filter(|_| self.untimed.binary_search(&index).is_err());
        fleet.and_then(|fleet| fleet.workers().get(index)).cloned().ok_or_else(|| {
            InputError::new("worker", index, "it has returned no chunk, so run a longer job")
        })
    }

    /// The same workers for the planners that know no fixed time of computing. It is added to each
    /// message's start-up.
    pub fn machines(&self) -> Vec<dlt_star::Worker> {
        let folded = |worker: &dlt_fleet::Worker| {
            let (machine, builder) = (worker.machine(), dlt_star::Worker::builder());
            (machine.name().into_iter().fold(builder, |builder, name| builder.name(name)))
                .startup(machine.startup() + worker.compute_startup())
                .transfer_rate(machine.transfer_rate())
                .compute_rate(machine.compute_rate())
                .build()
                .unwrap_or_else(|_| machine.clone())
        };
        self.fleet.iter().flat_map(Fleet::workers).map(folded).collect()
    }

    /// A row for each worker, with spans of the kinds "compute", "discarded" and "failed". A worker's short
    /// chunks are joined once it has had over 256.
    pub fn timeline(&self) -> Timeline {
        let span = |(time, fate): &(Range<f64>, Fate)| {
            let kind = match fate {
                Fate::Kept => "compute",
                Fate::Discarded => "discarded",
                Fate::Failed => "failed",
            };
            Span::new(kind, time.clone())
        };
        Timeline::new(self.logs.iter().enumerate().map(|(index, (name, log))| {
            let label = name.clone().unwrap_or_else(|| format!("worker {index}"));
            Row::new(label).with_spans(log.spans.iter().flat_map(span))
        }))
    }

    fn present_seconds(&self, log: &Log) -> f64 {
        (log.left_at.min(self.seconds) - log.joined_at).max(0.0)
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.done < self.records {
            write!(f, "{} of ", self.done)?;
        }
        let present: f64 = self.logs.iter().map(|(_, log)| self.present_seconds(log)).sum();
        let idle = if present > 0.0 {
            100.0 * self.idle_seconds().iter().sum::<f64>() / present
        } else {
            0.0
        };
        let (records, seconds, chunks, workers) =
            (self.records, Figure(self.seconds), self.chunks, self.logs.len());
        write!(f, "{records} records")?;
        if self.resumed > 0 {
            write!(f, " ({} done before)", self.resumed)?;
        }
        write!(f, " in {seconds:.4} s, as {chunks} chunks on {workers} workers; {idle:.1}% idle")?;
        if self.failures > 0 {
            write!(f, "; {} of the chunks failed", self.failures)?;
        }
        Ok(())
    }
}

fn is_timed(worker: &Worker) -> bool {
    worker.estimate.compute.rate > 0.0
}

pub(crate) fn learned_fleet(state: &State) -> Option<Fleet> {
    let timed =
        || state.workers.iter().filter(|worker| is_timed(worker)).map(|worker| worker.estimate);
    let mut typical = timed().next()?;
    let count = timed().count() as f64;
    typical.compute.rate = count / timed().map(|estimate| 1.0 / estimate.compute.rate).sum::<f64>();
    typical.compute.offset = timed().map(|estimate| estimate.compute.offset).sum::<f64>() / count;
    let learned = |worker: &Worker| {
        let estimate = if is_timed(worker) { worker.estimate } else { typical };
        estimate.to_worker(worker.name.as_deref(), state.costs.mean())
    };
    let workers = state.workers.iter().map(learned).collect::<Result<Vec<_>, _>>();
    workers.and_then(Fleet::new).and_then(|fleet| fleet.with_result_ratio(state.result_ratio)).ok()
}

#[cfg(feature = "serde")]
mod stored {
    use loadplan_core::solver::results;
    use loadplan_core::store_fields;

    use super::*;

    store_fields!(
        Report {
            seconds: f64,
            done: u64,
            records: u64,
            resumed: u64,
            chunks: u64,
            failures: u64,
            logs: Vec<(Option<String>, Log)>,
            untimed: Vec<usize>,
            fleet: Option<Fleet>,
        },
        |report| results::amounts("seconds", [report.seconds]),
    );
    store_fields!(
        Log {
            joined_at: f64,
            #[serde(with = "loadplan_core::solver::results::unbounded")]
            left_at: f64,
            spans: Vec<(Range<f64>, Fate)>,
            busy_seconds: f64,
        },
        |log| {
            results::amounts("joined_at", [log.joined_at])?;
            results::amounts("left_at", [log.left_at.min(f64::MAX)])?;
            results::amounts("busy_seconds", [log.busy_seconds])?;
            log.spans.iter().try_for_each(|(time, _)| results::rising("spans", [time.start, time.end].into_iter()))
        },
    );
}
