//! The messages, and waiting for them without spinning, as MPI's blocking calls do.
//!
//! A short header says how many bytes follow. Between two ranks MPI keeps the messages of one tag in
//! order, so bodies match their headers.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use mpi::Tag;
use mpi::point_to_point::MatchedReceiveVec;
use mpi::request::{LocalScope, Request, scope};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Source};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// MPI counts with 32 bits.
const PIECE_BYTES: usize = 64 << 20;

const BODY: Tag = 32_000;

pub(crate) trait Header: Serialize + DeserializeOwned {
    const TAG: Tag;
}

/// From a worker, before a run.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) enum Greeting {
    Ready,
    Leave,
}

/// From rank 0. All but the first end a run.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) enum Order {
    Work { chunk: u64, records: Range<u64>, bytes: usize },
    Done,
    Failed,
    Leave,
}

/// From a worker, or `None` as its last word in a run. The body of a failure is its cause.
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

pub(crate) fn post<H: Header>(rank: usize, header: &H) {
    send(rank, H::TAG, &postcard::to_stdvec(header).expect("a header holds only numbers"));
}

pub(crate) fn post_body(rank: usize, body: &[u8]) {
    body.chunks(PIECE_BYTES).for_each(|piece| send(rank, BODY, piece));
}

/// The next header of its kind from `rank`, or from any, and whom it is from.
pub(crate) fn receive<H: Header>(rank: Option<usize>) -> (usize, H) {
    let world = SimpleCommunicator::world();
    let (bytes, status) = poll(|| match rank {
        Some(rank) => world.process_at_rank(rank as i32).immediate_matched_probe_with_tag(H::TAG),
        None => world.any_process().immediate_matched_probe_with_tag(H::TAG),
    })
    .matched_receive_vec();
    let header = postcard::from_bytes(&bytes).expect("the tags from 32,000 carry only our headers");
    (status.source_rank() as usize, header)
}

pub(crate) fn receive_body(rank: usize, bytes: usize) -> Vec<u8> {
    let (world, mut body) = (SimpleCommunicator::world(), vec![0; bytes]);
    for piece in body.chunks_mut(PIECE_BYTES) {
        let source = world.process_at_rank(rank as i32);
        scope(|scope| complete(source.immediate_receive_into_with_tag(scope, piece, BODY)));
    }
    body
}

fn send(rank: usize, tag: Tag, bytes: &[u8]) {
    let world = SimpleCommunicator::world();
    let receiver = world.process_at_rank(rank as i32);
    scope(|scope| complete(receiver.immediate_send_with_tag(scope, bytes, tag)));
}

fn complete<'a>(request: Request<'a, [u8], &LocalScope<'a>>) {
    let mut pending = Some(request);
    poll(|| pending.take()?.test().map_err(|request| pending = Some(request)).ok());
}

/// Each look moves all of a process's transfers on, so the more threads wait, the less often each looks.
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
