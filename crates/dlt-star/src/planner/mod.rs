//! The default planner. `docs/methods.md` explains the method.

pub(crate) mod branch_and_bound;
mod curve;
mod fluid_bound;
pub mod in_order;
mod ordering;
mod potential;
mod price_bound;
pub(crate) mod search;
pub(crate) mod subset;
pub(crate) mod time_and_load;

pub use curve::{LoadCurve, load_curve};
pub use time_and_load::{max_load, min_makespan};
