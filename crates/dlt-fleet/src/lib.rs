//! Plans a job for machines that start late, load a model, pull their input from one source, send
//! results back, and cost money.
//!
//! Each worker gets at most one chunk. Once it is available it downloads the chunk, computes it
//! after a fixed start-up, and returns the results, if there are any. It is billed from time 0 to
//! its own end.
//!
//! ```
//! use dlt_fleet::{Budget, Fleet, Worker, min_cost, min_makespan};
//!
//! let machine = dlt_star::Worker::builder().throughput(1.0).build()?;
//! let rented = Worker::new(machine).with_available_at(60.0)?.with_price_per_hour(0.34)?;
//! let fleet = Fleet::of_types([(rented, 10)])?;
//! assert_eq!(min_makespan(&fleet, 1_000.0, &Budget::default())?.objective(), 160.0);
//! let thrifty = min_cost(&fleet, 1_000.0, 600.0, &Budget::default())?;
//! assert_eq!(thrifty.plan().workers_used(), 2); // each machine pays for booting
//! # Ok::<(), dlt_fleet::Error>(())
//! ```
//!
//! | Question | Call |
//! | --- | --- |
//! | The least time for a load | [`min_makespan`] |
//! | The most load by a deadline | [`max_load`] |
//! | The least cost by a deadline | [`min_cost`] |
//! | What each deadline costs | [`cost_frontier`] |
//! | The least time for whole items | [`assign_items`], or [`split_items`] for one range each |
//! | Which records go to whom | [`Plan::ranges`] |
//! | The time and cost of my own split | [`Plan::from_loads`], [`baseline`] |
//! | Is this schedule valid | [`check()`] |

mod assignment;
mod bandwidth;
pub mod baseline;
mod check;
mod closed_form;
mod error;
mod free_source;
pub mod generate;
mod greedy;
mod input;
mod items;
mod knapsack;
mod model;
mod planner;
mod price_bound;
mod ranges;
mod search;
mod sequence;
#[cfg(feature = "serde")]
mod stored;
mod tight_rounding;
mod timing;
mod tolerance;

pub use assignment::Assignment;
pub use check::{Totals, check};
pub use dlt_star::Ranges;
pub use error::{Error, Violation};
#[doc(inline)]
pub use loadplan_cluster::{Fleet, MAX_WORKERS, Source, Worker};
pub use loadplan_core::{Budget, Solution};
pub use model::{Chunk, Plan, Schedule, Transfer};
pub use planner::{
    Frontier, assign_items, cost_frontier, max_load, min_cost, min_makespan, split_items,
};
