//! The order and the frequencies that meet a deadline on the least energy.

mod annealing;
pub(crate) mod calls;
pub(crate) mod curve;
mod floors;
mod scaling;
mod search;
mod tables;
