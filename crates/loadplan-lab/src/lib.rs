//! Compares your scheduler with the published ones and with a proven bound.
//!
//! ```
//! # #[cfg(feature = "star")] {
//! use dlt_star::Schedule;
//! use loadplan_lab::{Experiment, OneRound, Scheduler};
//!
//! let mine = Scheduler::new("all to the first", |job: &OneRound| Ok(Schedule::new([(0, job.load())])));
//! let report = Experiment::new(OneRound::slow_links(8, 50.0)).with_scheduler(mine).with_built_in().run()?;
//! println!("{report}");
//! assert_eq!(report.summaries()[0].scheduler(), "min_makespan");
//! # }
//! # Ok::<(), loadplan_lab::Error>(())
//! ```
//!
//! | To | Use |
//! | --- | --- |
//! | Name a kind of problem | One of ours, where each domain is a feature; or implement [`Problem`] and [`Answer`] |
//! | Get instances | That type's families, or [`Family::new`], [`Family::sweep`], [`Family::of`] and [`Family::named`] |
//! | Wrap a scheduler, or get one of ours | [`Scheduler::new`], [`Scheduler::built_in`] |
//! | Compare | [`Experiment::run`], then the [`Report`] |
//! | Say whether one is better | [`Report::compare`], [`Report::against_rest`], [`Report::pairwise`] |
//! | Get a table for a paper | [`Report::table`], then [`Table::to_latex`] or [`Table::to_markdown`] |
//! | Guard a scheduler in a unit test | [`Experiment::assert_within`] |
//! | Find where one loses most to another | [`WeakSpotSearch`] |

// The shared parts have no caller until a domain is switched on.
#![cfg_attr(
    not(all(feature = "memory", feature = "mapreduce", feature = "dvfs")),
    allow(dead_code, unused_imports, unused_macros)
)]

mod answer;
mod assertion;
mod bound;
mod error;
mod experiment;
mod failure;
mod family;
mod problem;
mod problems;
mod repeats;
mod report;
mod runner;
mod scheduler;
mod table;
mod weak_spot;

pub use answer::Answer;
pub use assertion::Counterexample;
pub use error::Error;
pub use experiment::Experiment;
pub use failure::{Failure, FailureKind, Outcome};
pub use family::Family;
pub use problem::Problem;
#[cfg(feature = "fleet")]
pub use problems::Fleet;
#[cfg(feature = "memory")]
pub use problems::ManyRounds;
#[cfg(feature = "mapreduce")]
pub use problems::MapReduce;
#[cfg(feature = "dvfs")]
pub use problems::{Energy, GraphShape, Makespan, Scaling};
#[cfg(feature = "star")]
pub use problems::{OneRound, OneRoundByDeadline};
pub use report::{Comparison, Pairwise, Record, Report, Statistics, Summary};
pub use scheduler::Scheduler;
pub use table::Table;
pub use weak_spot::{WeakSpot, WeakSpotSearch};
