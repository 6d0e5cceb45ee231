//! Workers, fleets, schedules and plans. Nothing here searches.

mod fleet;
mod node;
mod plan;
mod schedule;
mod worker;

pub use fleet::{Fleet, MAX_WORKERS, Source};
pub(crate) use node::{Line, Node, Problem};
pub use plan::Plan;
pub use schedule::{Chunk, Schedule, Transfer};
pub use worker::Worker;
