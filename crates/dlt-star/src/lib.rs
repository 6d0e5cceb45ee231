//! Splits a divisible load over unequal workers in one round.
//!
//! One sender holds the load and sends one message at a time. A worker starts computing once its
//! whole chunk has arrived. The sender computes nothing, and returning results takes no time.
//!
//! ```
//! use dlt_star::{Budget, Worker, check, min_makespan};
//!
//! let workers = [
//!     Worker::builder().startup(1.0).compute_rate(1.0).build()?,
//!     Worker::builder().startup(1.0).compute_rate(1.0).build()?,
//! ];
//! let best = min_makespan(&workers, 9.0, &Budget::default())?;
//! assert!(best.is_optimal());
//! assert_eq!(check(&workers, 9.0, best.plan())?, 6.0); // chunks of 5 and 4
//! # Ok::<(), dlt_star::Error>(())
//! ```
//!
//! | Question | Call |
//! | --- | --- |
//! | The least time for a load | [`min_makespan`] |
//! | The most load by a deadline | [`max_load`] |
//! | Both, for all times at once | [`load_curve`] |
//! | The same, in an order of my own | [`in_order`] |
//! | Which records go to whom | [`Plan::ranges`] |
//! | Is this schedule valid, and how long does it take | [`check()`], [`check_by_deadline`] |
//! | What a published algorithm or a simple split gives | [`published`], [`baseline`] |
//!
//! # Symbols
//!
//! Any units of time and load will do, if all numbers use the same ones.
//!
//! | Berlińska 2011 | Name | Unit | Meaning |
//! | --- | --- | --- | --- |
//! | S | `startup` | time | fixed cost of one message to a worker |
//! | C | `transfer_rate` | time per load | sending one unit; smaller is faster |
//! | A | `compute_rate` | time per load | computing one unit; smaller is faster |
//! | V | `load` | load | the size of the job |
//! | T | `deadline`, makespan | time | from the first message to the last result |
//! | α | [`Chunk::load`] | load | the size of one chunk |
//! | m | `workers.len()` | | the number of workers |
//!
//! Numbers such as (2.34) refer to the equations of that thesis.

pub mod baseline;
mod calibration;
mod check;
mod envelope;
mod error;
pub mod generate;
mod input;
mod model;
mod planner;
pub mod published;
mod sensitivity;
mod sequence;
mod stopwatch;
#[cfg(feature = "serde")]
mod stored;

pub use calibration::{Calibration, LineFit, Timings};
pub use check::{check, check_by_deadline, check_one_round};
pub use error::{Error, Violation};
pub use input::MAX_WORKERS;
#[doc(inline)]
pub use loadplan_core::solver::Ranges;
pub use loadplan_core::{Budget, Solution};
#[doc(inline)]
pub use model::{Chunk, Plan, Schedule, Worker, WorkerBuilder};
pub use planner::{LoadCurve, in_order, load_curve, max_load, min_makespan};
pub use sensitivity::{Noise, Spread, sensitivity};
pub use stopwatch::time_at_sizes;
