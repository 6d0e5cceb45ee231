//! The order that ends a step soonest.

mod annealing;
pub(crate) mod bound;
mod list_scheduling;
pub(crate) mod min_makespan;
pub(crate) mod operations;
pub(crate) mod search;
pub(crate) mod sequence;
pub(crate) mod sweeps;
