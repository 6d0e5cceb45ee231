//! Which processor runs which task, and in what order, so that the graph ends soonest.

mod annealing;
pub(crate) mod bound;
pub(crate) mod first_plan;
pub(crate) mod min_makespan;
pub(crate) mod neighbours;
pub(crate) mod platform;
pub(crate) mod schedulers;
pub(crate) mod search;
mod sharing;
