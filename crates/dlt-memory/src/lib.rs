//! Plans a divisible load in many rounds, for workers with limited memory.
//!
//! The model is that of [`dlt_star`], with any number of messages to each worker. A chunk takes
//! its memory when its message starts, and releases it once it has been computed. A worker can
//! receive while it computes, if both chunks fit.
//!
//! ```
//! use dlt_memory::{Budget, Worker, check, min_makespan};
//!
//! let machine = dlt_star::Worker::builder().startup(100.0).compute_rate(1.0).build()?;
//! let workers = [Worker::new(machine, 5.0)?];
//! let best = min_makespan(&workers, 10.0, &Budget::default())?;
//! assert!(best.is_optimal());
//! assert_eq!(check(&workers, 10.0, best.plan())?, 210.0); // two full chunks
//! # Ok::<(), dlt_memory::Error>(())
//! ```
//!
//! | Question | Call |
//! | --- | --- |
//! | The least time for a load | [`min_makespan`] |
//! | Nearly that time, in few messages | [`fewest_messages`] |
//! | The least time with at most n messages, proven | [`exact_min_makespan`] |
//! | The best chunk sizes for my own sequence | [`size_chunks`] |
//! | Which records go to whom | [`Plan::ranges`] |
//! | Is this schedule valid, and how long does it take | [`check()`] |
//! | How long does this plan take on other workers | [`Plan::replayed_on`] |
//! | What a published algorithm gives | [`published`] |
//! | What a plan looks like in figures | [`Measures`] |
//!
//! # Symbols
//!
//! Beside those of [`dlt_star`]:
//!
//! | Berlińska 2011 | Name | Unit | Meaning |
//! | --- | --- | --- | --- |
//! | B | [`Worker::memory`] | load | the most that a worker can hold at once |
//! | n | messages | | the number of chunks |
//! | σ | [`Pattern::receivers`] | | who gets each message |
//! | z | [`Pattern::fronts`] | | the last chunk that may share memory with each chunk |
//! | δ | [`Pattern::overlaps`] | | how far each chunk moves that front |

mod annealing;
mod bound;
mod branching;
mod builders;
mod capped;
mod check;
mod error;
pub mod generate;
mod list_heuristics;
mod local_search;
mod measures;
mod model;
mod planner;
pub mod published;
mod ready_queue;
mod search;
mod sensitivity;
mod simple_plans;
mod sizing;
mod stalls;
#[cfg(feature = "serde")]
mod stored;
mod time_prices;
mod tolerance;

pub use capped::CappedSolution;
pub use check::check;
pub use dlt_star::{Chunk, Noise, Ranges, Schedule, Spread};
pub use error::{Error, Violation};
pub use loadplan_core::{Budget, Solution};
pub use loadplan_lp::Engine;
pub use measures::Measures;
pub use model::{MAX_MESSAGES, MAX_WORKERS, Pattern, Plan, Worker};
pub use planner::{exact_min_makespan, fewest_messages, makespan_bound, min_makespan};
pub use sensitivity::sensitivity;
pub use sizing::{Sizing, size_chunks, size_chunks_with};
