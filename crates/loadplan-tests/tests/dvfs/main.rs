//! The planners against brute force, an independent program, the thesis, and laws that always hold.

mod bad_input;
mod baseline;
mod checker;
mod generators;
mod hardware;
mod hardware_rules;
mod makespan;
mod networks;
mod own_schedulers;
mod planner;
mod published_schedulers;
mod remapping;
mod schedulers;
mod settings;
mod stored;
mod support;
mod thesis;
