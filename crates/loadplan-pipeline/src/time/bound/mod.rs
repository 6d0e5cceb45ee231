//! Floors on the makespan that hold for every order.

pub(crate) mod branching;
mod busy_stretches;
pub(crate) mod gpu_floors;
pub(crate) mod narrowing;
pub(crate) mod quick_floor;
mod rules;
pub(crate) mod windows;
