//! The dispatcher's public calls. Each checks its event, and passes it to the coordinator. This file has the
//! events of chunks.

mod status;
mod stream;
mod workers;

use std::fmt::{self, Debug};
use std::ops::Range;

use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};

use crate::checkpoint::Checkpoint;
use crate::coordinator::Coordinator;
use crate::error::Error;
use crate::failure::Failure;
use crate::job::Job;
use crate::ledger::Flight;
use crate::recovery::blame::Verdict;
use crate::setup;

/// Decides which records go to which worker, and when. It has no clock, thread or socket: you report
/// events with their times, in seconds from any origin, and it tells you what to send.
///
/// At the start, after each event and at [`wake_at`](Self::wake_at), call
/// [`next_chunk`](Self::next_chunk) until it has none. A worker may get a chunk while it has others, and
/// works on them in order, unless it is a [server](Job::on_servers). While failing workers rest, nothing may be
/// under way until `wake_at`. An event takes about the same time on average, whatever the number of workers.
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
    run: Coordinator,
    weights_hash: u32,
    /// The caller's times of the first call and of the latest call.
    origin: Option<(f64, f64)>,
    /// The checkpoint from which the run has started.
    resumed: Option<Checkpoint>,
    /// Describes the latest loss of a worker, for the error if none is left.
    last_loss: String,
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
        let resumed = job.resumed.clone();
        let run = setup::start(job, workers)?;
        Ok(Self { run, weights_hash, origin: None, resumed, last_loss: String::new() })
    }

    /// The next chunk to send now, if any.
    ///
    /// # Errors
    /// - [`Error::Failed`] or [`Error::Stalled`] once the run is given up. Chunks under way can still be reported.
    /// - [`Error::NoWorkerLeft`] while no worker can take the remaining records. The run goes on if one [joins](Self::join).
    /// - [`Error::Input`], here and for every event, if `now` is not finite or is before the latest event.
    pub fn next_chunk(&mut self, now: f64) -> Result<Option<Chunk>, Error> {
        self.advance_to(now)?;
        if !self.is_complete() {
            self.run.time_out_requests();
        }
        if self.is_complete() {
            return Ok(None);
        }
        if let Some(verdict) = self.run.blame.verdict.clone() {
            let checkpoint = self.checkpoint().into();
            return Err(match verdict {
                Verdict::BadBlock { records, failures, cause } => {
                    Error::Failed { records, failures, cause, checkpoint }
                }
                Verdict::Stalled { workers, seconds, cause } => {
                    Error::Stalled { workers, seconds, cause, checkpoint }
                }
            });
        }
        match self.run.next() {
            Some((worker, chunk)) => {
                let records = chunk.range.clone();
                Ok(Some(Chunk { id: self.run.send(worker, chunk), worker, records }))
            }
            None if self.run.is_at_a_standstill() || self.run.state.present == 0 => {
                Err(Error::NoWorkerLeft {
                    cause: self.last_loss.clone(),
                    checkpoint: self.checkpoint().into(),
                })
            }
            None => Ok(None),
        }
    }

    /// When to call [`next_chunk`](Self::next_chunk) again if nothing happens before. The time is always later
    /// than that of the latest call.
    pub fn wake_at(&self) -> Option<f64> {
        let time = self
            .run
            .wake_at()
            .filter(|_| !self.is_complete() && self.run.blame.verdict.is_none())?;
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
        if self.take_given_up(now, chunk)?.is_some() {
            return Ok(false);
        }
        let flight = self.land(now, chunk)?;
        self.run.finish(chunk, &flight, compute_seconds);
        Ok(flight.is_live)
    }

    /// Optionally says, before [`finish`](Self::finish), how long a chunk lay at its worker between arriving
    /// and being started. Without that, a link's speed shows only in chunks for which the worker was waiting.
    ///
    /// # Errors
    /// As `finish`.
    pub fn note_waiting(&mut self, chunk: u64, seconds: f64) -> Result<(), Error> {
        let (seconds, missing) = (valid_duration("seconds", seconds)?, self.missing(chunk));
        let ledger = &mut self.run.state.ledger;
        if !ledger.given_up.contains_key(&chunk) {
            ledger.flights.get_mut(&chunk).ok_or(missing)?.waited = Some(seconds);
        }
        Ok(())
    }

    /// Reports that a chunk has failed, with a message, an error or a [`Failure`] that says why. Its records
    /// are sent again. [`Failure::WorkerGone`] also [loses](Self::lose) its worker.
    ///
    /// # Errors
    /// [`Error::UnknownChunk`] or [`Error::NotUnderWay`]. [`Error::Input`] if a time to wait is negative or not
    /// finite, or a bad record is not in the chunk.
    pub fn fail(&mut self, now: f64, chunk: u64, cause: impl Into<Failure>) -> Result<(), Error> {
        if let Some(worker) = self.take_given_up(now, chunk)? {
            if let Failure::WorkerGone(cause) = cause.into()
                && self.run.state.workers[worker].is_present
            {
                self.remove_worker(now, worker, &cause)?;
            }
            return Ok(());
        }
        let flight =
            self.run.state.ledger.flights.get(&chunk).ok_or_else(|| self.missing(chunk))?;
        let failure = cause.into();
        match &failure {
            Failure::Busy { seconds } => _ = valid_duration("seconds", *seconds)?,
            Failure::BadRecord { record, cause } if !flight.range.contains(record) => {
                let remedy = format!(
                    "give its number in the job, within the chunk's {:?} (it failed with: {cause})",
                    flight.range
                );
                return Err(InputError::new("record", record, remedy).into());
            }
            Failure::WorkerGone(cause) => {
                self.remove_worker(now, flight.worker, cause)?;
                self.run.state.failures += 1;
                return Ok(());
            }
            _ => {}
        }
        let flight = self.land(now, chunk)?;
        self.run.fail(chunk, &flight, failure);
        Ok(())
    }

    /// The chunks under way whose results would be discarded, since a repeat has come back first or they were
    /// given up. Stop them if you can. Each is listed until it is reported, as by [`abandon`](Self::abandon).
    pub fn unwanted(&self) -> impl Iterator<Item = u64> + '_ {
        self.run.state.ledger.unwanted.iter().copied()
    }

    /// Reports that you have dropped a chunk, which is no failure. If it was still wanted, its records are
    /// sent again.
    ///
    /// # Errors
    /// [`Error::UnknownChunk`] or [`Error::NotUnderWay`].
    pub fn abandon(&mut self, now: f64, chunk: u64) -> Result<(), Error> {
        if self.take_given_up(now, chunk)?.is_none() {
            let flight = self.land(now, chunk)?;
            self.run.abandon(&flight);
        }
        Ok(())
    }

    /// Whether every record's result has been kept, but for bad ones that the job skips. Repeats may still
    /// be under way.
    pub fn is_complete(&self) -> bool {
        let state = &self.run.state;
        !state.is_open_ended && state.ledger.settled.count == state.scale.records
    }

    fn consumed(&self) -> Option<u64> {
        self.run.state.window.as_ref()?.consumed
    }

    /// Moves the clock to the caller's time. The state counts its times from the first call.
    fn advance_to(&mut self, now: f64) -> Result<(), InputError> {
        let (origin, latest) = self.origin.unwrap_or((now, now));
        if guard::bounded("now", now)? < latest {
            return Err(guard::refuse(
                "now",
                now,
                format!("time cannot run back from {}", Figure(latest).exact()),
            ));
        }
        (self.origin, self.run.state.now) = (Some((origin, now)), now - origin);
        Ok(())
    }

    /// A chunk that was given up may still be reported once. If this is such a chunk, returns its worker.
    fn take_given_up(&mut self, now: f64, chunk: u64) -> Result<Option<usize>, InputError> {
        if self.run.state.ledger.given_up.contains_key(&chunk) {
            self.advance_to(now)?;
        }
        let ledger = &mut self.run.state.ledger;
        Ok(ledger.given_up.remove(&chunk).inspect(|_| _ = ledger.unwanted.remove(&chunk)))
    }

    fn land(&mut self, now: f64, chunk: u64) -> Result<Flight, Error> {
        if self.run.state.ledger.flights.contains_key(&chunk) {
            self.advance_to(now)?;
        }
        self.run.state.land(chunk).ok_or_else(|| self.missing(chunk))
    }

    fn remove_worker(&mut self, now: f64, worker: usize, cause: &str) -> Result<(), InputError> {
        self.advance_to(now)?;
        let state = &self.run.state;
        self.last_loss = match state.workers[worker].chunks.front() {
            Some(id) => format!(
                "worker {worker} had the records {:?}, and ended with: {cause}",
                state.ledger.flights[id].range
            ),
            None => format!("worker {worker} had no records, and ended with: {cause}"),
        };
        self.run.lose(worker, cause);
        Ok(())
    }

    fn missing(&self, chunk: u64) -> Error {
        if chunk < self.run.state.ledger.next_id {
            Error::NotUnderWay { chunk }
        } else {
            Error::UnknownChunk { chunk }
        }
    }
}

/// Unlike other amounts, a measured time has no least size above 0.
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
