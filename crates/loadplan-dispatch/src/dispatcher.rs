use std::fmt::{self, Debug, Display};
use std::ops::Range;

use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};

use crate::adaptive::{self, Adaptive};
use crate::job::{Method, valid_memory};
use crate::ledger::{Flight, Ledger};
use crate::queue::{ByPlan, ByPolicy};
use crate::report::{self, Fate};
use crate::setup;
use crate::state::{Pick, State};
use crate::{Checkpoint, Error, Job, MAX_WORKERS, Progress, Report};

/// Decides which records go to which worker, and when. It has no clock, thread or socket: you report
/// events with their times, in seconds from any origin, and it tells you what to send.
///
/// At the start, after each event and at [`wake_at`](Self::wake_at), call
/// [`next_chunk`](Self::next_chunk) until it has none. A worker may get a chunk while it has others, and
/// works on them in order. An event takes about the same time on average, whatever the number of workers.
///
/// # Example
/// ```
/// # use loadplan_dispatch::Dispatcher;
/// let mut dispatcher = Dispatcher::new(1_000, 2)?;
/// let (mut now, mut under_way, mut kept) = (0.0, Vec::new(), 0);
/// while !dispatcher.is_complete() {
///     while let Some(chunk) = dispatcher.next_chunk(now)? {
///         under_way.push(chunk); // send it to `chunk.worker()`
///     }
///     // Wait for a result, but no longer than until `dispatcher.wake_at()`.
///     let chunk = under_way.remove(0);
///     let seconds = 0.001 * chunk.records().count() as f64;
///     now += seconds;
///     if dispatcher.finish(now, chunk.id(), seconds)? {
///         kept += chunk.records().count();
///     }
/// }
/// assert_eq!(kept, 1_000);
/// # Ok::<(), loadplan_dispatch::Error>(())
/// ```
pub struct Dispatcher {
    state: State,
    method: Sizing,
    weights_hash: u32,
    /// The caller's times of the first call and of the latest.
    origin: Option<(f64, f64)>,
    /// When the last result was kept.
    ended_at: f64,
    /// The records that have failed too often, how often, and the last cause.
    failure: Option<(Range<u64>, usize, String)>,
}

enum Sizing {
    Adaptive(Adaptive),
    Policy(ByPolicy),
    Plan(ByPlan),
}

/// Records to send to a worker.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chunk {
    id: u64,
    worker: usize,
    records: Range<u64>,
}

impl Chunk {
    /// Chunks are numbered from 0 in the order in which they are handed out.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The worker's index.
    pub fn worker(&self) -> usize {
        self.worker
    }

    /// The records; never empty.
    pub fn records(&self) -> Range<u64> {
        self.records.clone()
    }
}

impl Dispatcher {
    /// For a [`Job`] or a number of records, and the workers `0..workers`.
    ///
    /// # Errors
    /// If a number is out of range, a list does not fit the workers, or no worker can hold some block.
    pub fn new(job: impl Into<Job>, workers: usize) -> Result<Self, Error> {
        let job = job.into();
        let weights_hash = job.weights_hash();
        let (state, method) = setup::first_state(job, workers)?;
        let method = match method {
            Method::Adaptive => Sizing::Adaptive(Adaptive::default()),
            Method::Queue(policy) => Sizing::Policy(ByPolicy::new(policy)),
            Method::Planned(ranges) => {
                Sizing::Plan(ByPlan { ranges: ranges.into_iter().collect() })
            }
        };
        let mut dispatcher =
            Self { state, method, weights_hash, origin: None, ended_at: 0.0, failure: None };
        (0..workers).for_each(|worker| dispatcher.notice(worker));
        Ok(dispatcher)
    }

    /// The next chunk to send now, if any.
    ///
    /// # Errors
    /// [`Error::Failed`] from the time that some records have failed too often; results that are under
    /// way can still be reported. [`Error::NoWorkerLeft`] while nobody could take what is missing, which a
    /// worker that [joins](Self::join) may mend. Here and for every event, [`Error::Input`] if `now` is not
    /// finite or is before the latest event.
    pub fn next_chunk(&mut self, now: f64) -> Result<Option<Chunk>, Error> {
        self.advance_to(now)?;
        if self.is_complete() {
            return Ok(None);
        }
        if let Some((records, failures, cause)) = self.failure.clone() {
            return Err(Error::Failed {
                records,
                failures,
                cause,
                checkpoint: self.checkpoint().into(),
            });
        }
        let chosen = match &mut self.method {
            Sizing::Adaptive(adaptive) => adaptive.next(&mut self.state),
            Sizing::Policy(queue) => queue.next(&self.state),
            Sizing::Plan(plan) => plan.next(&self.state),
        };
        let (worker, pick) = match chosen {
            Some(chosen) => chosen,
            None if !self.state.ledger.flights.is_empty() => return Ok(None),
            None => self
                .last_resort()
                .ok_or_else(|| Error::NoWorkerLeft { checkpoint: self.checkpoint().into() })?,
        };
        let records = pick.range.clone();
        let id = self.state.send(worker, pick);
        match &mut self.method {
            Sizing::Adaptive(adaptive) => adaptive.sent(&self.state, worker),
            Sizing::Policy(queue) => queue.notice(&self.state, worker),
            Sizing::Plan(_) => {}
        }
        Ok(Some(Chunk { id, worker, records }))
    }

    /// When to call [`next_chunk`](Self::next_chunk) again if nothing happens before. It is later than
    /// the call that gave no chunk.
    pub fn wake_at(&self) -> Option<f64> {
        let Sizing::Adaptive(adaptive) = &self.method else { return None };
        let time = adaptive.wake_at().filter(|_| !self.is_complete() && self.failure.is_none())?;
        let (origin, latest) = self.origin?;
        Some((origin + time).max(latest).next_up())
    }

    /// Reports that a chunk's result has come back, and says whether to **keep** it. `compute_seconds` is
    /// how long the worker spent on it, without waiting or transfers.
    ///
    /// # Errors
    /// [`Error::UnknownChunk`] or [`Error::NotUnderWay`], after which the result is not to be kept.
    /// [`Error::Input`] if `compute_seconds` is negative or not finite.
    pub fn finish(&mut self, now: f64, chunk: u64, compute_seconds: f64) -> Result<bool, Error> {
        valid_duration("compute_seconds", compute_seconds)?;
        let flight = self.land(now, chunk, |ledger| ledger.finish(chunk))?;
        let state = &mut self.state;
        state.learn(&flight, compute_seconds);
        state.release(chunk, &flight);
        let worker = &mut state.workers[flight.worker];
        worker.failures_in_a_row = 0;
        let computed =
            (worker.estimate.free_at - compute_seconds).max(0.0)..worker.estimate.free_at;
        worker.log.add(computed, if flight.is_live { Fate::Kept } else { Fate::Discarded });
        if flight.is_live {
            self.ended_at = state.now;
        }
        if let Sizing::Policy(queue) = &mut self.method {
            queue.policy.observe(
                flight.worker,
                flight.range.end - flight.range.start,
                compute_seconds,
            );
        }
        self.notice(flight.worker);
        Ok(flight.is_live)
    }

    /// Optionally says, before [`finish`](Self::finish), how long a chunk lay at its worker between arriving
    /// and being started. Without that, a link's speed shows only in chunks for which the worker was waiting.
    ///
    /// # Errors
    /// As `finish`.
    pub fn note_waiting(&mut self, chunk: u64, seconds: f64) -> Result<(), Error> {
        let (seconds, missing) = (valid_duration("seconds", seconds)?, self.missing(chunk));
        self.state.ledger.flights.get_mut(&chunk).ok_or(missing)?.waited = Some(seconds);
        Ok(())
    }

    /// Reports that a chunk has failed. Its records go to another worker, or back to this one while all others are busy.
    ///
    /// # Errors
    /// [`Error::UnknownChunk`] or [`Error::NotUnderWay`].
    pub fn fail(&mut self, now: f64, chunk: u64, cause: impl Display) -> Result<(), Error> {
        let flight = self.land(now, chunk, |ledger| ledger.abandon(chunk, true))?;
        if flight.is_live && flight.failed_on.len() >= self.state.most_failures {
            self.failure.get_or_insert_with(|| {
                (flight.range.clone(), flight.failed_on.len(), cause.to_string())
            });
        }
        // Records that have failed elsewhere too say little about this worker.
        self.state.workers[flight.worker].failures_in_a_row +=
            usize::from(flight.failed_on.iter().all(|&worker| worker == flight.worker));
        self.state.workers[flight.worker].last_failure = flight.sent_at..self.state.now;
        self.state.failures += 1;
        self.give_up(chunk, &flight);
        self.notice(flight.worker);
        Ok(())
    }

    /// Reports that a worker has left or died. Its chunks will not come back, and go to the others.
    ///
    /// # Errors
    /// If there is no such worker, or it has left already.
    pub fn lose(&mut self, now: f64, worker: usize) -> Result<(), Error> {
        guard::count("worker", worker, 0..=self.state.workers.len() - 1)?;
        if !self.state.workers[worker].is_present {
            return Err(InputError::new("worker", worker, "it has left already").into());
        }
        self.advance_to(now)?;
        for chunk in self.state.workers[worker].chunks.clone() {
            if let Some(flight) = self.state.ledger.abandon(chunk, false) {
                self.give_up(chunk, &flight);
            }
        }
        let lost = &mut self.state.workers[worker];
        (lost.is_present, lost.log.left_at) = (false, self.state.now);
        self.state.present -= 1;
        self.notice(worker);
        Ok(())
    }

    /// Adds a worker, and returns its index. Its hint and the load that it can hold are optional.
    ///
    /// # Errors
    /// If the memory is not above 0, or there have been [`MAX_WORKERS`].
    pub fn join(
        &mut self,
        now: f64,
        hint: Option<&dlt_fleet::Worker>,
        memory: Option<f64>,
    ) -> Result<usize, Error> {
        let (worker, memory) =
            (self.state.workers.len(), valid_memory(memory.unwrap_or(f64::INFINITY))?);
        guard::count("workers", worker + 1, 1..=MAX_WORKERS)?;
        self.advance_to(now)?;
        self.state.add_worker(hint, memory);
        self.notice(worker);
        Ok(worker)
    }

    /// Whether every record's result has been kept. Repeats may still be under way.
    pub fn is_complete(&self) -> bool {
        self.state.ledger.done.count == self.state.scale.records
    }

    /// How far the run has come. It takes time in proportion to the workers.
    pub fn progress(&self) -> Progress {
        let end = if self.is_complete() {
            Some(self.state.now)
        } else {
            adaptive::estimated_end(&self.state)
        };
        let seconds_left = end.map(|end| (end - self.state.now).max(0.0));
        Progress {
            done: self.state.ledger.done.count,
            records: self.state.scale.records,
            seconds_left,
        }
    }

    /// What has been done and learned, for [`Job::resuming`].
    pub fn checkpoint(&self) -> Checkpoint {
        let (records, done) = (self.state.scale.records, self.state.ledger.done.iter().collect());
        Checkpoint {
            records,
            done,
            learned: report::learned_fleet(&self.state),
            weights_hash: Some(self.weights_hash),
        }
    }

    /// The run so far.
    pub fn report(&self) -> Report {
        Report::new(&self.state, if self.is_complete() { self.ended_at } else { self.state.now })
    }

    /// The state counts its times from the first call.
    fn advance_to(&mut self, now: f64) -> Result<(), InputError> {
        let (origin, latest) = self.origin.unwrap_or((now, now));
        if guard::bounded("now", now)? < latest {
            return Err(guard::refuse(
                "now",
                now,
                format!("time cannot run back from {}", Figure(latest).exact()),
            ));
        }
        (self.origin, self.state.now) = (Some((origin, now)), now - origin);
        Ok(())
    }

    fn land(
        &mut self,
        now: f64,
        chunk: u64,
        take: impl FnOnce(&mut Ledger) -> Option<Flight>,
    ) -> Result<Flight, Error> {
        if self.state.ledger.flights.contains_key(&chunk) {
            self.advance_to(now)?;
        }
        take(&mut self.state.ledger).ok_or_else(|| self.missing(chunk))
    }

    fn missing(&self, chunk: u64) -> Error {
        if chunk < self.state.ledger.next_id {
            Error::NotUnderWay { chunk }
        } else {
            Error::UnknownChunk { chunk }
        }
    }

    fn give_up(&mut self, chunk: u64, flight: &Flight) {
        self.state.release(chunk, flight);
        let (now, worker) = (self.state.now, &mut self.state.workers[flight.worker]);
        worker.log.add(flight.sent_at.max(worker.estimate.free_at).min(now)..now, Fate::Failed);
        worker.estimate.free_at = now;
        if let Sizing::Policy(queue) = &mut self.method {
            queue.ask_again(&self.state);
        }
    }

    fn notice(&mut self, worker: usize) {
        match &mut self.method {
            Sizing::Adaptive(adaptive) => adaptive.notice(&self.state, worker),
            Sizing::Policy(queue) => queue.notice(&self.state, worker),
            // What a plan has left over is shared out like any other job.
            Sizing::Plan(plan) if plan.ranges.is_empty() && self.state.ledger.has_waiting() => {
                self.method = Sizing::Adaptive(Adaptive::default());
                (0..self.state.workers.len()).for_each(|worker| self.notice(worker));
            }
            Sizing::Plan(_) => {}
        }
    }

    /// With nothing under way, the run must go on: with any worker that can, the least suspect first.
    fn last_resort(&self) -> Option<(usize, Pick)> {
        let state = &self.state;
        let mut present: Vec<_> =
            (0..state.workers.len()).filter(|&worker| state.workers[worker].is_present).collect();
        present.sort_by(|&a, &b| {
            let [a, b] = [a, b].map(|worker| &state.workers[worker]);
            a.failures_in_a_row
                .cmp(&b.failures_in_a_row)
                .then(a.estimate.compute.rate.total_cmp(&b.estimate.compute.rate))
        });
        let mut choices = [false, true]
            .into_iter()
            .flat_map(|anywhere| present.iter().map(move |&worker| (worker, anywhere)));
        choices.find_map(|(worker, anywhere)| {
            // Half of what has failed, which closes in on a bad record.
            let failed = state
                .ledger
                .resends
                .first()
                .map_or(0, |resend| resend.range.end - resend.range.start);
            Some((
                worker,
                state.next_records(
                    worker,
                    (failed / 2).max(state.ledger.unsent.count / 8),
                    anywhere,
                )?,
            ))
        })
    }
}

/// A measured time may be as short as it likes.
fn valid_duration(field: &'static str, seconds: f64) -> Result<f64, InputError> {
    if (0.0..=guard::LARGEST).contains(&seconds) {
        Ok(seconds)
    } else {
        guard::non_negative(field, seconds, "time")
    }
}

impl Debug for Dispatcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Dispatcher").field("progress", &self.progress()).finish_non_exhaustive()
    }
}
