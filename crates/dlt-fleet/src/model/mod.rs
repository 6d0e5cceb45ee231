//! Schedules, plans, and a fleet as the solvers see it. Nothing here searches.

mod node;
mod plan;
mod schedule;

pub(crate) use node::{Line, Node, Problem, late_enough, limits_matter};
pub use plan::Plan;
pub(crate) use schedule::load_of;
pub use schedule::{Chunk, Schedule, Transfer};
