//! Floors on the makespan: some for any size, and a search that rules deadlines out.

pub(crate) mod branching;
pub(crate) mod links;
mod load;
mod narrowing;
pub(crate) mod paths;
