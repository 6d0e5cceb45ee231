//! List schedulers, which map a graph for a short makespan at full speed. `docs/design.md` says how to add one.

pub(crate) mod board;
mod gaps;
mod greedy;
pub(crate) mod ranks;
pub(crate) mod scheduler;
