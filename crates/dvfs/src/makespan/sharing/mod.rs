//! The search for a short makespan when transfers share the links. Every plan is judged by following it in the fluid model.

mod booking;
mod homes;
mod judge;
mod moves;
mod nodes;
pub(super) mod search;
