//! Which frequency runs when, so that a graph meets its deadline on the least energy.
//!
//! The planners all rest on `trade_off`, which finds the best durations for a fixed mapping.

mod bounds;
pub(crate) mod cubic;
pub(crate) mod curve;
mod flow;
mod hardware;
pub(crate) mod min_energy;
pub(crate) mod plan;
pub(crate) mod remapping;
mod residual_graph;
mod rounding;
pub(crate) mod settings;
mod shared_clocks;
pub(crate) mod single_task;
pub(crate) mod slack_reclamation;
mod spells;
mod switching;
mod trade_off;
pub(crate) mod workload;
