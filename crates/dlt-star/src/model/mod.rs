mod plan;
mod ranges;
mod schedule;
mod worker;

pub use plan::Plan;
pub use schedule::{Chunk, Schedule};
pub use worker::{MAX_WORKERS, Worker, WorkerBuilder};
