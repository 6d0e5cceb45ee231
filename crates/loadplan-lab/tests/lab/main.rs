//! The lab as a researcher uses it.

mod cheats;
mod open_problems;
mod report;
mod runner;
mod searches;
