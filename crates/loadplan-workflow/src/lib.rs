//! Runs or simulates a task graph, and repairs its plan as the run drifts.
//!
//! A [`Coordinator`] says which task to run where, and which file to fetch. It learns how the estimates are off, moves
//! work away from slow processors, and redoes what a loss has destroyed. It has no clock, thread or socket, so it serves
//! any transport. [`Threads`] runs it on closures, and a [`Scenario`] runs it in simulated time.
//!
//! ```
//! use dvfs::{Edge, Processor, Task, TaskGraph};
//! use loadplan_workflow::{Attempt, Job, Threads};
//!
//! let tasks = ["fetch", "clean", "index"].map(|name| Task::untimed().with_name(name));
//! let graph = TaskGraph::new(tasks, [Edge::new(0, 1), Edge::new(0, 2)])?;
//! let processors = vec![Processor::of_speed(1.0)?; 2];
//! let work = |attempt: Attempt| {
//!     println!("{:?} on processor {}", attempt.task().name(), attempt.processor());
//!     Ok(())
//! };
//! let report = Threads::of([work, work]).run(Job::new(&graph, &processors))?;
//! assert_eq!(report.tasks_done(), 3);
//! # Ok::<(), loadplan_workflow::Error>(())
//! ```
//!
//! | To | Use |
//! | --- | --- |
//! | Run closures on threads | [`Threads`] |
//! | Drive your own machines | [`Coordinator`] |
//! | Set the number of tries, allow repeats, or choose the policy | [`Job`] |
//! | Go on after a failure | [`Checkpoint`] |
//! | Plan the next run with the measured times | [`Report::measured`] |
//! | Simulate noise, slowdowns and losses | [`Scenario`] |
//! | Write a run-time scheduler, or compare with dmdas and HEFT | [`policy`] |

mod attempt;
mod checkpoint;
mod coordinator;
mod error;
mod estimates;
mod event;
mod job;
mod learning;
mod measured;
mod planning;
pub mod policy;
mod progress;
mod report;
mod scenario;
mod simulation;
mod state;
#[cfg(feature = "serde")]
mod stored;
mod threads;
mod troubles;
mod tuning;

pub use attempt::Attempt;
pub use checkpoint::Checkpoint;
pub use coordinator::{Action, Coordinator};
pub use error::Error;
pub use estimates::MAX_PROCESSORS;
pub use job::Job;
pub use progress::Progress;
pub use report::Report;
pub use scenario::Scenario;
pub use state::ledger::Timing;
pub use threads::{Outcome, ProcessorGone, Threads};
