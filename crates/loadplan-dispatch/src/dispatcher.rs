use std::fmt::{self, Debug};
use std::ops::Range;

use loadplan_cluster::{MAX_WORKERS, Worker};
use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};

use crate::checkpoint::Checkpoint;
use crate::coordinator::Coordinator;
use crate::error::Error;
use crate::experience::Experience;
use crate::failure::Failure;
use crate::forecast::Forecast;
use crate::job::{Job, valid_memory};
use crate::ledger::Flight;
use crate::progress::Progress;
use crate::range_set::without;
use crate::recovery::blame::Verdict;
use crate::report::Report;
use crate::setup;

/// A client has no more ports than this.
const MOST_GIVEN_REQUESTS: usize = 1 << 16;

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
    /// The caller's times of the first call and of the latest.
    origin: Option<(f64, f64)>,
    /// The checkpoint from which the run has started.
    resumed: Option<Checkpoint>,
    /// What is known of the latest loss of a worker.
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
    /// [`Error::Failed`] or [`Error::Stalled`] from the time that the run is given up; results that are under
    /// way can still be reported. [`Error::NoWorkerLeft`] while nobody could take what is missing, which a
    /// worker that [joins](Self::join) may mend. Here and for every event, [`Error::Input`] if `now` is not
    /// finite or is before the latest event.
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

    /// When to call [`next_chunk`](Self::next_chunk) again if nothing happens before. It is later than
    /// the call that gave no chunk.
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
            if let (Failure::WorkerGone(cause), true) =
                (cause.into(), self.run.state.workers[worker].is_present)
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
            Failure::BadRecord { record, .. } if !flight.range.contains(record) => {
                let remedy =
                    format!("give its number in the job, within the chunk's {:?}", flight.range);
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

    /// How many records should have been read by now, counted from the first. Ask again after sending chunks.
    pub fn records_wanted(&self) -> u64 {
        let state = &self.run.state;
        let most = if state.is_open_ended { u64::MAX } else { state.scale.records };
        state.window.as_ref().map_or(most, |window| {
            // Each worker may need one block of those that the window keeps back.
            let reserve = state.scale.block.saturating_mul(state.present as u64);
            let wanted = window.end.max(state.ledger.admitted_until).saturating_add(reserve);
            wanted.min(window.hard_end(&state.ledger)).min(most)
        })
    }

    /// Reports how many records of an [open-ended](Job::open_ended) job have been read in all. Report all that
    /// are ready before you ask for chunks, since what is there is sent at once.
    ///
    /// # Errors
    /// If the job's length is known already, or the number is lower than before.
    pub fn supply(&mut self, now: f64, records: u64) -> Result<(), Error> {
        let read = self.read_so_far(records)?;
        if records < read {
            return Err(
                InputError::new("records", records, format!("{read} were read before")).into()
            );
        }
        self.advance_to(now)?;
        self.run.state.scale.records = records;
        self.run.state.move_window();
        Ok(())
    }

    /// Reports that an open-ended job has no more records than were [supplied](Self::supply).
    ///
    /// # Errors
    /// If the job's length is known already, or it has resumed a checkpoint of another length.
    pub fn end_input(&mut self, now: f64) -> Result<(), Error> {
        let records = self.read_so_far(self.run.state.scale.records)?;
        self.resumed.iter().try_for_each(|checkpoint| checkpoint.check_length(records))?;
        self.advance_to(now)?;
        self.run.state.is_open_ended = false;
        self.run.state.move_window();
        self.run.review_next();
        Ok(())
    }

    /// Whether the job's end is still unknown.
    pub fn is_open_ended(&self) -> bool {
        self.run.state.is_open_ended
    }

    /// Whether the job is [in order](Job::in_order).
    pub fn is_in_order(&self) -> bool {
        self.consumed().is_some()
    }

    /// Every record before this one has a kept result, was skipped as bad, or was done in a resumed run.
    pub fn settled_until(&self) -> u64 {
        self.run.state.ledger.settled_until()
    }

    /// Reports that the results before the record `until` have been taken, in a job that is
    /// [in order](Job::in_order). That moves the window on.
    ///
    /// # Errors
    /// If the job is not in order, or `until` is lower than before or beyond
    /// [`settled_until`](Self::settled_until).
    pub fn consume(&mut self, now: f64, until: u64) -> Result<(), Error> {
        let (consumed, settled) = (self.consumed(), self.settled_until());
        let consumed = consumed.ok_or_else(|| {
            InputError::new("until", until, "only a job that is in order is told this")
        })?;
        if !(consumed..=settled).contains(&until) {
            let remedy = format!("give a record from {consumed} to {settled}");
            return Err(InputError::new("until", until, remedy).into());
        }
        self.advance_to(now)?;
        self.run.state.window.iter_mut().for_each(|window| window.consumed = Some(until));
        self.run.state.move_window();
        Ok(())
    }

    /// Gives a [server](Job::on_servers) this many requests at once, in place of a learned number. It gets
    /// fewer only while it refuses some.
    ///
    /// # Errors
    /// If there is no such worker, it is no server, or the number is not from 1 to 65,536.
    pub fn set_requests_in_flight(&mut self, worker: usize, most: usize) -> Result<(), Error> {
        guard::count("requests_in_flight", most, 1..=MOST_GIVEN_REQUESTS)?;
        let worker = self.valid_worker(worker)?;
        let no_server = || InputError::new("requests_in_flight", most, "the job is not on servers");
        self.run.state.workers[worker]
            .server
            .as_mut()
            .ok_or_else(no_server)?
            .search
            .give_requests(most);
        self.run.review_next();
        Ok(())
    }

    /// What this run has learned of a worker, for the next job on it.
    ///
    /// # Errors
    /// If there is no such worker.
    pub fn experience(&self, worker: usize) -> Result<Experience, Error> {
        let state = &self.run.state;
        Ok(Experience::of(&state.workers[self.valid_worker(worker)?], state.scale.is_weighted()))
    }

    /// Starts a worker from what an earlier run has learned of it. Call this before the worker gets a chunk.
    ///
    /// # Errors
    /// If there is no such worker.
    pub fn recall(&mut self, worker: usize, experience: &Experience) -> Result<(), Error> {
        let (worker, state) = (self.valid_worker(worker)?, &mut self.run.state);
        experience.apply_to(&mut state.workers[worker], state.scale.is_weighted());
        self.run.review_next();
        Ok(())
    }

    /// Reports that a worker has left or died. Its chunks will not come back, and go to the others.
    ///
    /// # Errors
    /// If there is no such worker, or it has left already.
    pub fn lose(&mut self, now: f64, worker: usize) -> Result<(), Error> {
        if !self.run.state.workers[self.valid_worker(worker)?].is_present {
            return Err(InputError::new("worker", worker, "it has left already").into());
        }
        Ok(self.remove_worker(now, worker, "the worker was lost")?)
    }

    /// Adds a worker, and returns its index. Its hint and the load that it can hold are optional.
    ///
    /// # Errors
    /// If the memory is not above 0, or there have been [`MAX_WORKERS`].
    pub fn join(
        &mut self,
        now: f64,
        hint: Option<&Worker>,
        memory: Option<f64>,
    ) -> Result<usize, Error> {
        let (worker, memory) =
            (self.run.state.workers.len(), valid_memory(memory.unwrap_or(f64::INFINITY))?);
        guard::count("workers", worker + 1, 1..=MAX_WORKERS)?;
        self.advance_to(now)?;
        self.run.state.add_worker(hint, memory);
        self.run.notice(worker);
        Ok(worker)
    }

    /// Whether every record's result has been kept, but for bad ones that the job skips. Repeats may still
    /// be under way.
    pub fn is_complete(&self) -> bool {
        let state = &self.run.state;
        !state.is_open_ended && state.ledger.settled.count == state.scale.records
    }

    /// How far the run has come. It takes time in proportion to the workers.
    pub fn progress(&self) -> Progress {
        let state = &self.run.state;
        let forecast =
            Forecast::new(state).filter(|forecast| forecast.is_sound && !state.is_open_ended);
        let end = forecast.map(|forecast| {
            let holds_records = |&&(index, _): &&(usize, f64)| {
                state.workers[index].chunks.iter().any(|id| state.ledger.flights[id].is_live)
            };
            forecast
                .stragglers
                .iter()
                .find(holds_records)
                .map_or(forecast.common_end(), |last| last.1.max(forecast.common_end()))
        });
        let seconds_left =
            if self.is_complete() { Some(0.0) } else { end.map(|end| end - state.now) };
        let (done, is_open_ended) = (state.records_done(), state.is_open_ended);
        Progress { done, records: state.scale.records.max(done), is_open_ended, seconds_left }
    }

    /// What has been done and learned, for [`Job::resuming`]. Bad records that were skipped are not done.
    /// In a job that is in order, only what was [consumed](Self::consume) is done, with the bad records in it.
    pub fn checkpoint(&self) -> Checkpoint {
        let state = &self.run.state;
        let settled = Vec::from_iter(state.ledger.settled.starting_at(0));
        let records = state.scale.records.max(settled.last().map_or(0, |last| last.end));
        let earlier = self.resumed.as_ref().map_or(&[][..], Checkpoint::done);
        let missing = match self.consumed() {
            // A block is done whole or not at all, since a chunk cannot start inside one.
            Some(until) if until < records || state.is_open_ended => {
                without(state.scale.block_start(until)..records, earlier.to_vec())
            }
            Some(_) => Vec::new(),
            None => {
                let bad = state.bad_blocks.iter().map(|(block, _)| block.clone());
                without(0..records, settled).into_iter().chain(bad).collect()
            }
        };
        Checkpoint {
            records,
            is_open_ended: state.is_open_ended,
            done: without(0..records, missing),
            learned: state.measured_fleet(),
            weights_hash: Some(self.weights_hash),
        }
    }

    /// The run so far.
    pub fn report(&self) -> Report {
        Report::new(
            &self.run.state,
            if self.is_complete() { self.run.settled_at } else { self.run.state.now },
        )
    }

    /// The blocks that were left out as bad, with the causes, in the order in which that happened.
    #[doc(hidden)]
    pub fn bad_blocks(&self) -> &[(Range<u64>, String)] {
        &self.run.state.bad_blocks
    }

    fn consumed(&self) -> Option<u64> {
        self.run.state.window.as_ref()?.consumed
    }

    /// The records of an open-ended job so far. Any other job refuses to be told of `records`.
    fn read_so_far(&self, records: u64) -> Result<u64, InputError> {
        let state = &self.run.state;
        let known = || InputError::new("records", records, "the job's length is known already");
        state.is_open_ended.then_some(state.scale.records).ok_or_else(known)
    }

    fn valid_worker(&self, worker: usize) -> Result<usize, InputError> {
        guard::count("worker", worker, 0..=self.run.state.workers.len() - 1).map(|_| worker)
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
        (self.origin, self.run.state.now) = (Some((origin, now)), now - origin);
        Ok(())
    }

    /// Takes the one report that a chunk which was taken for lost may still get, and returns its worker.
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
            None => format!("worker {worker} was the last to leave"),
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
