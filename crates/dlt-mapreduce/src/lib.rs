//! Plans a MapReduce job, or a chain of them: the split over mappers and reducers, and a shuffle
//! that respects the network's limit.
//!
//! Mappers start together, or in turn from the fastest. A machine sends once it has finished computing,
//! to one receiver at a time, and a receiver reads one sender at a time. A layer of reducers starts
//! when the whole shuffle into it has ended, and sorts x bytes in a time that grows as x·log₂x.
//! Loads are always bytes, since that time depends on the unit.
//!
//! ```
//! use dlt_mapreduce::{Budget, Job, Mappers, Network, Reducers, check, min_makespan};
//!
//! let mappers = Mappers::equal(200, 1e-7).with_startup(1.0).with_output_ratio(0.1);
//! let job = Job::new(1e13, mappers, [Reducers::new(20, 1e-9)], Network::new(1e-8).with_channels(8))?;
//! let best = min_makespan(&job, &Budget::default())?;
//! assert!(best.is_optimal());
//! assert!((check(&job, best.plan())? / best.objective() - 1.0).abs() < 1e-9);
//! # Ok::<(), dlt_mapreduce::Error>(())
//! ```
//!
//! | Question | Call |
//! | --- | --- |
//! | The least time for a job | [`min_makespan`] |
//! | The same with one unbroken transfer for each pair | [`whole_transfers`] |
//! | Which key goes to which reducer | [`keys`] |
//! | Which records each mapper reads | [`Plan::aligned_ranges`] |
//! | How long my own split takes | [`Plan::new`] |
//! | Who sends what, and when | [`Plan::transfers`] |
//! | The fewest machines that meet a deadline | [`undominated_sizes`] |
//! | What more machines would buy | [`time_curve`] |
//! | Is this schedule valid, and how long does it take | [`check()`] |
//! | What a published algorithm gives | [`published`] |
//!
//! # Symbols
//!
//! A rate is time per byte, so a smaller one is faster. Layer 0 is the mappers, and the layers of
//! reducers count from 1.
//!
//! | Berlińska 2011 | Name | Unit | Meaning |
//! | --- | --- | --- | --- |
//! | V | [`Job::load`] | bytes | the input |
//! | A | [`Mappers::rates`] | time / byte | reading and mapping |
//! | S | [`Mappers::startup`] | time | starting one mapper |
//! | a, s | [`Reducers::rate`], [`Reducers::startup`] | | x bytes take s + a·x·log₂x |
//! | γ | `output_ratio` | | bytes written per byte read |
//! | C | [`Network::transfer_rate`] | time / byte | one transfer |
//! | l | [`Network::channels`] | | the most transfers at once |
//! | α | [`Split::mapper_loads`] | bytes | each mapper's input |
//! | δ | [`Split::reducer_shares`] | | each reducer's part of its layer's input |

mod check;
mod error;
mod fill;
mod from_schedule;
pub mod generate;
pub mod keys;
mod layer_program;
mod layer_split;
mod limits;
mod model;
mod planner;
pub mod published;
mod shuffle;
mod sizing;
mod slot_program;
mod stage;
#[cfg(feature = "serde")]
mod stored;
pub mod whole_transfers;

pub use check::{Timetable, Violation, check};
pub use error::Error;
#[doc(inline)]
pub use loadplan_core::solver::Ranges;
pub use loadplan_core::{Budget, Solution};
pub use model::{
    Job, Mappers, Network, Phases, Plan, Reducers, Schedule, Split, Storage, Transfer,
};
pub use planner::min_makespan;
pub use sizing::{Size, Sizes, time_curve, undominated_sizes};
