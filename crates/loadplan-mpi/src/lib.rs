//! Runs a job on MPI ranks with [`loadplan_dispatch`]. Rank 0 reads the input and takes the results;
//! rank `w + 1` is worker `w`.
//!
//! ```no_run
//! let mut ranks = loadplan_mpi::Ranks::start()?;
//! let mut total = 0;
//! let report = ranks.run(
//!     1_000_000,
//!     |records| Ok(Vec::from_iter(records)),                                  // on rank 0
//!     |_records, input| Ok(input.iter().map(|n| n.isqrt()).sum::<u64>()),     // on the others
//!     |_records, sum| total += sum,                                           // on rank 0
//! )?;
//! if let Some(report) = report {
//!     println!("{total}: {report}");
//! }
//! # Ok::<(), loadplan_mpi::Error>(())
//! ```
//!
//! Start it with `mpirun --bind-to none -n 4 program`. If a rank crashes or is killed, Open MPI ends the
//! whole job; `docs/dispatcher.md` says how to go on from there.

mod root;
mod wire;
mod worker;

use std::fmt::{self, Debug};
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use loadplan_dispatch::{Job, Outcome, Report};
use mpi::Threading;
use mpi::environment::Universe;
use mpi::traits::Communicator;
use serde::Serialize;
use serde::de::DeserializeOwned;
use wire::{Greeting, Order, Wire};

/// Why MPI did not start, or a run has ended early.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// MPI starts only once in a process.
    #[error("MPI has been started already; call `Ranks::start` once, before any other use of it")]
    AlreadyStarted,
    /// Transfers need threads of their own.
    #[error("this MPI library was built without MPI_THREAD_MULTIPLE")]
    NoThreads,
    /// Rank 0 does not compute.
    #[error("there is only one rank; start at least two, as in `mpirun -n 3`")]
    OneRank,
    /// On rank 0: a bad job, records that keep failing, no worker left, or a sink or journal that fails.
    #[error(transparent)]
    Dispatch(#[from] loadplan_dispatch::Error),
    /// On the other ranks, when rank 0 has an error or has ended.
    #[error("rank 0 has ended the run early")]
    EndedByRoot,
}

loadplan_core::debug_as_message!(Error);

/// This process's part in MPI, which ends when this is dropped.
pub struct Ranks {
    // Declared first, since the communicator must be freed before MPI ends.
    wire: Wire,
    universe: Universe,
    /// By rank, whether it is known to have dropped its `Ranks`.
    has_left: Vec<bool>,
}

impl Ranks {
    /// Starts MPI. Runs use a communicator of their own, so the world's is free for your messages.
    ///
    /// # Errors
    /// [`Error::AlreadyStarted`], [`Error::NoThreads`] or [`Error::OneRank`].
    pub fn start() -> Result<Self, Error> {
        let (universe, _) =
            mpi::initialize_with_threading(Threading::Multiple).ok_or(Error::AlreadyStarted)?;
        let wire = Wire::open(&universe).ok_or(Error::NoThreads)?;
        match universe.world().size() {
            1 => Err(Error::OneRank),
            size => Ok(Self { wire, universe, has_left: vec![false; size as usize] }),
        }
    }

    /// This process's rank.
    pub fn rank(&self) -> usize {
        self.universe.world().rank() as usize
    }

    /// The number of ranks but rank 0.
    pub fn workers(&self) -> usize {
        self.has_left.len() - 1
    }

    /// Runs a [`Job`] or a number of records. Every rank calls it, and only rank 0's job counts. The
    /// report is `None` on the other ranks.
    ///
    /// Rank 0 calls `input` for each chunk that it sends, and `accept` for each kept result: as it arrives, or
    /// in the records' order if the job is [`in_order`](Job::in_order). The job may keep a
    /// [journal](Job::with_journal).
    ///
    /// The others call `work`, while their next input arrives and their last result leaves. An error or a
    /// panic in `work`, or an error in `input`, is a failed chunk, and a
    /// [`Failure`](loadplan_dispatch::Failure) says why. Values of any size travel as
    /// [`postcard`], which cannot carry untagged enums or flattened fields.
    ///
    /// It starts once every rank has called it or has dropped its `Ranks`, and returns once no `work` is running.
    ///
    /// # Errors
    /// [`Error::Dispatch`] on rank 0, where a checkpoint has exactly what `accept` has had, and then
    /// [`Error::EndedByRoot`] on the others.
    pub fn run<Input: Serialize + DeserializeOwned + Send, Output: Serialize + DeserializeOwned>(
        &mut self,
        job: impl Into<Job>,
        input: impl FnMut(Range<u64>) -> Outcome<Input>,
        work: impl FnMut(Range<u64>, Input) -> Outcome<Output>,
        mut accept: impl FnMut(Range<u64>, Output),
    ) -> Result<Option<Report>, Error> {
        self.try_for_each(job, input, work, |records, result| {
            accept(records, result);
            Ok(())
        })
    }

    /// As [`run`](Self::run), with a sink that can fail.
    ///
    /// # Errors
    /// As `run`. An error of the sink ends the run, and its result does not count as done.
    pub fn try_for_each<
        Input: Serialize + DeserializeOwned + Send,
        Output: Serialize + DeserializeOwned,
    >(
        &mut self,
        job: impl Into<Job>,
        input: impl FnMut(Range<u64>) -> Outcome<Input>,
        work: impl FnMut(Range<u64>, Input) -> Outcome<Output>,
        mut sink: impl FnMut(Range<u64>, Output) -> Outcome<()>,
    ) -> Result<Option<Report>, Error> {
        self.run_into(job.into(), None, input, work, &mut |records, result, _| {
            sink(records, result)
        })
    }

    /// As [`run`](Self::run), but rank 0 writes the results in order to the file at `path`. With a journal, a
    /// run that was killed and started again leaves the same file as one that was not.
    ///
    /// # Errors
    /// As [`try_for_each`](Self::try_for_each).
    pub fn write_to<
        Input: Serialize + DeserializeOwned + Send,
        Output: Serialize + DeserializeOwned,
    >(
        &mut self,
        path: impl AsRef<Path>,
        job: impl Into<Job>,
        input: impl FnMut(Range<u64>) -> Outcome<Input>,
        work: impl FnMut(Range<u64>, Input) -> Outcome<Output>,
        mut write: impl FnMut(&mut dyn Write, Output) -> io::Result<()>,
    ) -> Result<Option<Report>, Error> {
        self.run_into(job.into(), Some(path.as_ref()), input, work, &mut |_, result, out| {
            Ok(write(out, result)?)
        })
    }

    fn run_into<
        Input: Serialize + DeserializeOwned + Send,
        Output: Serialize + DeserializeOwned,
    >(
        &mut self,
        job: Job,
        output: Option<&Path>,
        mut input: impl FnMut(Range<u64>) -> Outcome<Input>,
        mut work: impl FnMut(Range<u64>, Input) -> Outcome<Output>,
        sink: &mut root::Sink<Output>,
    ) -> Result<Option<Report>, Error> {
        if self.rank() == 0 {
            return Ok(Some(root::run(
                &self.wire,
                job,
                output,
                &mut self.has_left,
                &mut input,
                sink,
            )?));
        }
        let mut work = |records, bytes: Vec<u8>| {
            let input = postcard::from_bytes(&bytes)?;
            drop(bytes);
            Ok(postcard::to_stdvec(&work(records, input)?)?)
        };
        let ending =
            if self.has_left[0] { Order::Leave } else { worker::serve(&self.wire, &mut work) };
        self.has_left[0] = ending == Order::Leave;
        if ending == Order::Done { Ok(None) } else { Err(Error::EndedByRoot) }
    }
}

/// Tells the other side, which would otherwise wait for ever in its next run.
impl Drop for Ranks {
    fn drop(&mut self) {
        match self.rank() {
            0 => root::leave(&self.wire, &self.has_left),
            _ if self.has_left[0] => {}
            _ => self.wire.post(0, &Greeting::Leave),
        }
    }
}

impl Debug for Ranks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rank {} of {}", self.rank(), self.has_left.len())
    }
}
