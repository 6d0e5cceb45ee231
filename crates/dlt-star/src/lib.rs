//! One round.
mod worker;
pub use worker::{MAX_WORKERS, Worker, WorkerBuilder};
