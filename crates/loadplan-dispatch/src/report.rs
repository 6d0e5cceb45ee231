use std::fmt::{self, Display};
use std::ops::Range;

use loadplan_cluster::{Fleet, Machine, Worker};
use loadplan_core::solver::{Figure, guard};
use loadplan_core::{InputError, Row, Span, Timeline};

use crate::activity::{Activity, Fate};
use crate::state::State;
use crate::wording::counted;
use crate::worker::WorkerState;

/// How a run went, and what it has learned.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    pub(crate) seconds: f64,
    pub(crate) done: u64,
    pub(crate) records: u64,
    pub(crate) resumed: u64,
    pub(crate) chunks: u64,
    pub(crate) failures: u64,
    /// Each worker's name and activity.
    pub(crate) logs: Vec<(Option<String>, Activity)>,
    pub(crate) workers: Vec<Option<Worker>>,
    pub(crate) fleet: Option<Fleet>,
    pub(crate) bad_records: Vec<(Range<u64>, String)>,
    pub(crate) seal: Seal,
}

/// A hash of the scenario whose run made a report. It is neither stored nor compared.
#[derive(Clone, Debug, Default)]
pub(crate) struct Seal(pub Option<u64>);

impl PartialEq for Seal {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Report {
    pub(crate) fn new(state: &State, seconds: f64) -> Self {
        let log_of = |worker: &WorkerState| {
            let mut activity = worker.activity.clone();
            // A chunk that is still under way has kept its worker busy, for nothing so far.
            if let Some(oldest) = worker.chunks.front() {
                activity.add(
                    state.ledger.flights[oldest].sent_at.min(seconds)..seconds,
                    Fate::Discarded,
                );
            }
            (worker.name().map(Into::into), activity)
        };
        let mut bad_records = state.bad_blocks.clone();
        bad_records.sort_by_key(|(block, _)| block.start);
        Self {
            seconds,
            done: state.records_done(),
            records: state.scale.records.max(state.ledger.settled.count),
            resumed: state.resumed,
            chunks: state.ledger.next_id,
            failures: state.failures,
            logs: state.workers.iter().map(log_of).collect(),
            workers: state.measured_workers().collect(),
            fleet: state.measured_fleet(),
            bad_records,
            seal: Seal(None),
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
            .map(|(_, log)| (log.present_seconds(self.seconds) - log.busy_seconds).max(0.0))
            .collect()
    }

    /// The bad blocks that the job has [skipped](crate::Job::skipping_bad_records) or replaced,
    /// in order, each with the cause of its last failure.
    pub fn bad_records(&self) -> &[(Range<u64>, String)] {
        &self.bad_records
    }

    /// Every [`worker`](Self::worker), for the planners of `fleet` or as the next run's hints. It is `None`
    /// if any of them was seen too little. For `star` or `memory`, take [`machines`](Self::machines).
    pub fn fleet(&self) -> Option<&Fleet> {
        self.fleet.as_ref()
    }

    /// One worker as it was measured, to stand for its type in a [`Fleet::of_types`]. The unit of load is the
    /// job's. Its rate leaves out the warm-up, which is its compute start-up. It has the largest batch that
    /// was declared or found. A worker that was seen too little is given as it was hinted.
    ///
    /// # Errors
    /// If the run had no such worker, or it has no hint and was seen too little: in fewer than three chunks,
    /// or in chunks that were nearly all overhead.
    pub fn worker(&self, index: usize) -> Result<Worker, InputError> {
        guard::count("worker", index, 0..=self.workers.len().saturating_sub(1))?;
        self.workers.get(index).cloned().flatten().ok_or_else(|| {
            InputError::new(
                "worker",
                index,
                "it was seen too little to tell its rate, so run a longer job",
            )
        })
    }

    /// The [`fleet`](Self::fleet) for the planners that know only start-ups and rates; empty if there is none.
    pub fn machines(&self) -> Vec<Machine> {
        self.fleet.iter().flat_map(Fleet::workers).map(Worker::to_machine).collect()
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
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sizes = self.bad_records.iter().map(|(block, _)| block.end.saturating_sub(block.start));
        let bad = sizes.fold(0, u64::saturating_add);
        if self.done.saturating_add(bad) < self.records {
            write!(f, "{} of ", self.done)?;
        }
        let present: f64 = self.logs.iter().map(|(_, log)| log.present_seconds(self.seconds)).sum();
        let idle = if present > 0.0 {
            100.0 * self.idle_seconds().iter().sum::<f64>() / present
        } else {
            0.0
        };
        let (seconds, chunks) = (Figure(self.seconds), counted(self.chunks, "chunk"));
        let workers = counted(self.logs.len() as u64, "worker");
        f.write_str(&counted(self.records, "record"))?;
        if self.resumed > 0 {
            write!(f, " ({} done before)", self.resumed)?;
        }
        write!(f, " in {seconds:.4} s, as {chunks} on {workers}; {idle:.1}% idle")?;
        if self.failures > 0 {
            write!(f, "; {} of the chunks failed", self.failures)?;
        }
        if bad > 0 { write!(f, "; {}", counted(bad, "bad record")) } else { Ok(()) }
    }
}
