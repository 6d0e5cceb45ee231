//! Runs a job on workers that nobody has measured, and that may slow down or fail.
//!
//! A [`Dispatcher`] hands out ranges of records. It learns each worker's speed, overhead and link as
//! results come back, and sizes the chunks so that all end together. It has no clock, thread or
//! socket, so it serves any transport. [`Threads`] runs it on closures, and `Tasks` on async ones.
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
//! | Call async services, with the feature `tokio` | `Tasks` |
//! | Map over a slice, an iterator or a stream, with results in order | [`Items`] |
//! | Drive your own workers or servers | [`Dispatcher`] |
//! | Allow repeats; skip bad records; give hints, weights, blocks or batches | [`Job`] |
//! | Say why a chunk has failed | [`Failure`] |
//! | Go on after a crash | [`Job::with_journal`], or a [`Checkpoint`] |
//! | Plan the next job with what was learned | [`Report::fleet`] |
//! | Compare with a work queue | [`policy`], [`Scenario`] |

mod activity;
mod agenda;
mod ceiling;
mod checkpoint;
mod coordinator;
mod dispatcher;
mod error;
mod experience;
mod failure;
mod fit;
mod forecast;
mod job;
mod ledger;
mod link;
pub mod policy;
mod progress;
mod range_set;
mod recovery;
mod report;
mod runner;
mod scale;
mod scenario;
mod server;
mod setup;
mod simulation;
mod state;
#[cfg(feature = "serde")]
mod stored;
mod timetable;
mod tuning;
mod validation;
mod window;
mod wording;
mod worker;

pub use checkpoint::Checkpoint;
pub use dispatcher::{Chunk, Dispatcher};
pub use error::Error;
pub use experience::Experience;
pub use failure::Failure;
pub use job::Job;
pub use loadplan_cluster::MAX_WORKERS;
pub use progress::Progress;
pub use report::Report;
pub use runner::{Backlog, Delivery, catching_panics};
pub use runner::{Items, Outcome, ThreadWorkers, Threads, is_wanted, map_slice};
#[cfg(feature = "tokio")]
pub use runner::{Results, TaskWorkers, Tasks};
pub use scenario::{Scenario, Trouble};
