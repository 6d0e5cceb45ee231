//! List schedulers, which map a graph for a short makespan at full speed. `docs/design.md` says how to add one.

mod arrivals;
pub(crate) mod costs;
mod frontier;
pub(crate) mod gaps;
mod greedy;
pub(crate) mod in_order;
pub(crate) mod partial_schedule;
pub(crate) mod ranks;
pub(crate) mod scheduler;
