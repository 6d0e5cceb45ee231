//! Fleets as their users meet them.

mod bad_input;
mod checker;
mod cost;
mod items;
mod planner;
mod support;
