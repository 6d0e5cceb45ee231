//! dlt-memory against enumeration, the thesis, and laws that hold at any size.

mod bad_input;
mod budget;
mod checker;
mod exact;
mod few_messages;
mod planner;
mod published;
mod ranges;
mod sizing;
mod support;
mod thesis;
