//! Fleets as their users meet them.

mod bad_input;
mod budget;
mod checker;
mod cost;
mod items;
mod largest_load;
mod planner;
mod ranges;
mod settings;
mod stored;
mod support;
