use std::hint::black_box;
use std::time::Instant;

use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination};

use crate::{COMPUTE, STOP, job, wait_for};

/// Answers each message with a result and the nanoseconds that it took.
///
/// To make the ranks unequal, rank r does its work 2r − 1 times.
pub fn serve(world: &SimpleCommunicator) {
    let sender = world.process_at_rank(0);
    loop {
        let (records, status) =
            mpi::point_to_point::MatchedReceiveVec::matched_receive_vec::<u64>(wait_for(&sender));
        if status.tag() == STOP {
            return;
        }
        let (start, repeats) =
            (Instant::now(), if status.tag() == COMPUTE { 2 * world.rank() - 1 } else { 0 });
        let result = (0..repeats).fold(0, |_, _| black_box(job::total_steps(black_box(&records))));
        sender.send(&[result, start.elapsed().as_nanos() as u64][..]);
    }
}
