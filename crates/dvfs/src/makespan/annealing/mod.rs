//! Local search by simulated annealing, at any size.

pub(super) mod sweep;
pub(super) mod window;
