//! dlt-mapreduce against the checker, the thesis, enumeration, and laws that hold at any size.

mod bad_input;
mod budget;
mod checker;
mod keys;
mod planner;
mod published;
mod settings;
mod shuffles;
mod sizing;
mod support;
mod thesis;
mod timeline;
mod whole;
