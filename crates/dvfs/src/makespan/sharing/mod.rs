//! The search for a short makespan when transfers share the links. Every plan is judged by following it in the fluid model.

mod annealing;
mod booking;
mod cluster;
mod homes;
mod judge;
mod moves;
mod rules;
pub(super) mod search;
