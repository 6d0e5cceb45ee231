mod plan;
mod ranges;
mod schedule;

pub use plan::Plan;
pub use schedule::{Chunk, Schedule};
