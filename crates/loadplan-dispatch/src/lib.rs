//! Runs a job on workers that nobody has measured, and that may slow down or fail.
//!
//! A [`Dispatcher`] hands out ranges of records. It learns each worker's speed, overhead and link as
//! results come back, and sizes the chunks so that all end together. It has no clock, thread or
//! socket, so it serves any transport. [`Threads`] runs it on closures.
//!
//! ```
//! use loadplan_dispatch::Threads;
//!
//! let sum = |records: std::ops::Range<u64>| Ok(records.map(u64::isqrt).sum::<u64>());
//! let (sums, report) = Threads::on_all_cores(sum).map(1_000_000)?;
//! assert_eq!(sums.iter().sum::<u64>(), 666_166_500);
//! println!("{report}");
//! # Ok::<(), loadplan_dispatch::Error>(())
//! ```
//!
//! | To | Use |
//! | --- | --- |
//! | Run closures on threads | [`Threads`], or [`map_slice`] |
//! | Drive your own workers | [`Dispatcher`] |
//! | Allow repeats; give hints, weights, blocks or memories | [`Job`] |
//! | Go on after a crash | [`Checkpoint`] |
//! | Plan the next job with what was learned | [`Report::fleet`] |
//! | Compare with a work queue | [`policy`], [`Scenario`] |

mod adaptive;
mod checkpoint;
mod costs;
mod dispatcher;
mod error;
mod estimate;
mod job;
mod ledger;
pub mod policy;
mod progress;
mod queue;
mod report;
mod scale;
mod setup;
mod simulation;
mod state;
mod threads;

pub use checkpoint::Checkpoint;
pub use dispatcher::{Chunk, Dispatcher};
pub use error::Error;
pub use job::{Job, MAX_WORKERS};
pub use progress::Progress;
pub use report::Report;
pub use simulation::Scenario;
pub use threads::{Outcome, Threads, catching_panics, map_slice};
