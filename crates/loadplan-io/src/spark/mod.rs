//! Spark's event logs.
//!
//! `parts`, `codecs` and `lines` turn files into lines, which `collector` reads as `events`. From
//! those, `executors`, `jobs`, `stages` and `input` work out what happened, and `replay` runs it
//! again on other cores.

mod codecs;
mod collector;
mod events;
mod executors;
mod input;
mod jobs;
mod lines;
mod log;
mod parts;
mod replay;
mod stages;

pub use collector::read_spark_log;
pub use log::{SparkLog, spark_runs};
