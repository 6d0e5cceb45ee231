//! The messages, and waiting for them without spinning, as MPI's blocking calls do.
//!
//! A short header says how many bytes follow. Between two ranks MPI keeps the messages of one tag in
//! order, so bodies match their headers. MPI may hold a send until it is received, so every message has
//! a receiver, also when a rank leaves.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use loadplan_dispatch::Failure;
use mpi::environment::Universe;
use mpi::point_to_point::MatchedReceiveVec;
use mpi::request::{LocalScope, Request, scope};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Source};
use mpi::{Tag, Threading};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// MPI counts with 32 bits.
const PIECE_BYTES: usize = 64 << 20;

const BODY: Tag = 0;

pub(crate) trait Header: Serialize + DeserializeOwned {
    const TAG: Tag;
}

/// From a worker: it has entered a run, or has dropped its `Ranks`.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) enum Greeting {
    Ready,
    Leave,
}

/// From rank 0, to a worker that is in a run. Every order but `Work` ends the run.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) enum Order {
    Work { chunk: u64, records: Range<u64>, bytes: usize },
    Done,
    Failed,
    Leave,
}

/// From a worker. `None` is its last message in a run. The body is the result or the `Failure`.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Reply {
    pub chunk: u64,
    pub waiting_seconds: f64,
    pub compute_seconds: f64,
    pub has_failed: bool,
    pub bytes: usize,
}

impl Header for Greeting {
    const TAG: Tag = BODY + 1;
}

impl Header for Order {
    const TAG: Tag = BODY + 2;
}

impl Header for Option<Reply> {
    const TAG: Tag = BODY + 3;
}

/// The body of a reply whose chunk has failed.
pub(crate) fn failure_body(error: Box<dyn std::error::Error + Send + Sync>) -> Vec<u8> {
    postcard::to_stdvec(&Failure::from_error(error)).expect("a failure holds only numbers and text")
}

/// A communicator of our own, so that our messages never meet the user's.
pub(crate) struct Wire(SimpleCommunicator);

// SAFETY: `mpi` leaves a communicator `!Sync` because its handle may be a pointer. A `Wire` is made only
// under MPI_THREAD_MULTIPLE, where any threads may use one communicator for messages at the same time.
#[allow(unsafe_code, reason = "the transfer threads share one communicator")]
unsafe impl Sync for Wire {}

impl Wire {
    /// Every rank must call this. It gives `None` if MPI does not allow calls from several threads.
    pub fn open(universe: &Universe) -> Option<Self> {
        let allows_threads = mpi::environment::threading_support() == Threading::Multiple;
        allows_threads.then(|| Self(universe.world().duplicate()))
    }

    pub fn post<H: Header>(&self, rank: usize, header: &H) {
        self.send(rank, H::TAG, &postcard::to_stdvec(header).expect("a header holds only numbers"));
    }

    pub fn post_body(&self, rank: usize, body: &[u8]) {
        body.chunks(PIECE_BYTES).for_each(|piece| self.send(rank, BODY, piece));
    }

    /// The next header of its kind from any rank, and that rank.
    pub fn receive<H: Header>(&self) -> (usize, H) {
        let (bytes, status) =
            poll(|| self.0.any_process().immediate_matched_probe_with_tag(H::TAG))
                .matched_receive_vec();
        let header = postcard::from_bytes(&bytes).expect("only `post` sends with this tag");
        (status.source_rank() as usize, header)
    }

    pub fn receive_body(&self, rank: usize, bytes: usize) -> Vec<u8> {
        let (source, mut body) = (self.0.process_at_rank(rank as i32), vec![0; bytes]);
        for piece in body.chunks_mut(PIECE_BYTES) {
            scope(|scope| complete(source.immediate_receive_into_with_tag(scope, piece, BODY)));
        }
        body
    }

    fn send(&self, rank: usize, tag: Tag, bytes: &[u8]) {
        let receiver = self.0.process_at_rank(rank as i32);
        scope(|scope| complete(receiver.immediate_send_with_tag(scope, bytes, tag)));
    }
}

fn complete<'a>(request: Request<'a, [u8], &LocalScope<'a>>) {
    let mut pending = Some(request);
    poll(|| pending.take()?.test().map_err(|request| pending = Some(request)).ok());
}

/// Calls `look` until it finds something. Any call of MPI advances all transfers of the process, so the
/// more threads are waiting, the longer each may sleep.
fn poll<T>(mut look: impl FnMut() -> Option<T>) -> T {
    static WAITING: AtomicU32 = AtomicU32::new(0);
    const SHORTEST_PAUSE: Duration = Duration::from_micros(20);
    const LONGEST_PAUSE: Duration = Duration::from_micros(400);

    WAITING.fetch_add(1, Ordering::Relaxed);
    let mut pause = SHORTEST_PAUSE;
    loop {
        // A probe that fetches a message reports it only at the next call.
        if let Some(found) = look().or_else(&mut look) {
            WAITING.fetch_sub(1, Ordering::Relaxed);
            return found;
        }
        std::thread::sleep(pause);
        pause = (pause + pause / 4).min(LONGEST_PAUSE * WAITING.load(Ordering::Relaxed));
    }
}
