//! The lab as a researcher uses it.

mod cheats;
mod report;
mod runner;
mod searches;
