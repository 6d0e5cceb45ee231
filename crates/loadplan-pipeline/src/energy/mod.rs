//! The order and the frequencies that meet a deadline on the least energy.

mod annealing;
pub(crate) mod curve;
mod floors;
pub(crate) mod min_energy;
mod pacing;
mod problem;
pub(crate) mod scale_frequencies;
mod scaling;
mod search;
mod table;
