//! The lab as a researcher uses it.

mod bounds;
mod cheats;
mod comparisons;
mod given;
mod noise;
mod open_problems;
mod repeats;
mod report;
mod runner;
mod searches;
mod tables;
mod weak_spots;
