//! The crate's tests, through its public calls.

mod events;
mod histories;
mod quality;
mod simgrid;
mod simulation;
mod stored;
mod stragglers;
mod support;
mod threads;
