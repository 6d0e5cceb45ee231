//! dlt-star against brute force, the thesis, and laws that hold at any size.

mod bad_input;
mod budget;
mod calibration;
mod checker;
mod curve;
mod planner;
mod published;
mod ranges;
mod sensitivity;
mod support;
mod thesis;
