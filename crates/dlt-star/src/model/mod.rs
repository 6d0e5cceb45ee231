//! Workers, schedules and plans. Nothing here searches.

mod plan;
mod ranges;
mod schedule;

#[doc(inline)]
pub use loadplan_cluster::{Machine as Worker, MachineBuilder as WorkerBuilder};
pub use plan::Plan;
pub use schedule::{Chunk, Schedule};
