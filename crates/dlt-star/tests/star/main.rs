//! dlt-star against brute force, the thesis, and laws that hold at any size.

mod bad_input;
mod budget;
mod checker;
mod curve;
mod measuring;
mod planner;
mod published;
mod ranges;
mod support;
mod thesis;
