//! Plans from the live state of a run. All of it uses only the public calls of `State`.

mod alarm;
mod annealing;
mod backfill;
mod fetching;
mod intervals;
pub(crate) mod list;
pub(crate) mod plan;
pub(crate) mod planner;
mod repair;
pub(crate) mod thinking;
mod timetable;
mod topology;
pub(crate) mod window;
