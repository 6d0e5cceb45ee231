//! Measures MPI ranks, plans a job over them, runs it, and checks the result.
//!
//! `mpirun --oversubscribe -n 3 mpi-example [RECORDS]`. Rank 0 sends, and the others compute.

mod job;
mod sender;
mod worker;

use std::process::ExitCode;
use std::time::Duration;

use mpi::point_to_point::{Message, Status};
use mpi::traits::{Communicator, Destination, Source};

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// What a message of records asks for.
const ACKNOWLEDGE: i32 = 1;
const COMPUTE: i32 = 2;
const STOP: i32 = 3;

fn main() -> ExitCode {
    let Some(universe) = mpi::initialize() else { return ExitCode::FAILURE };
    let world = universe.world();
    if world.rank() > 0 {
        worker::serve(&world);
        return ExitCode::SUCCESS;
    }
    let outcome = sender::run(&world);
    (1..world.size())
        .for_each(|rank| world.process_at_rank(rank).send_with_tag::<[u64]>(&[], STOP));
    outcome
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// A blocking receive spins, which would take a core from a rank that computes.
fn wait_for(source: &impl Source) -> (Message, Status) {
    loop {
        match source.immediate_matched_probe() {
            Some(found) => return found,
            None => std::thread::sleep(Duration::from_micros(200)),
        }
    }
}
