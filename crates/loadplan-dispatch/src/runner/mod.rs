//! The runners, which call the user's closures as a dispatcher decides.
//!
//! A run has two sides that share a `board`. The workers' side is a `thread_pool` or a `task_pool`. It makes the
//! calls, and its *conductor* keeps the timers. The consumer's side, a `run`, is the same for both runners. It reads
//! the items and hands the results to the sink. Neither side waits for the other, so a slow source or sink never
//! counts against a worker.

mod backlog;
mod batch;
mod board;
mod collected;
mod delivery;
mod detached;
mod intake;
mod item_size;
mod items;
mod journal;
mod outcome;
mod output;
#[cfg(feature = "tokio")]
mod results;
mod roster;
mod run;
mod signal;
mod source;
#[cfg(feature = "tokio")]
mod task_pool;
#[cfg(feature = "tokio")]
mod tasks;
mod thread_pool;
mod threads;
mod tuning;

pub use backlog::Backlog;
pub use delivery::Delivery;
pub use items::Items;
pub use outcome::{Outcome, catching_panics};
#[cfg(feature = "tokio")]
pub use results::Results;
pub use signal::is_wanted;
#[cfg(feature = "tokio")]
pub use tasks::{TaskWorkers, Tasks};
pub use threads::{ThreadWorkers, Threads, map_slice};
