//! The calls that plan.

mod cost;
mod frontier;
mod items;
mod limited;
mod time_and_load;

pub use cost::min_cost;
pub use frontier::{Frontier, cost_frontier};
pub use items::{assign_items, split_items};
pub use time_and_load::{max_load, min_makespan};
