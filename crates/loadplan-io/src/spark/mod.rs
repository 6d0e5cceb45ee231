//! Spark's event logs, and forecasts from them.
//!
//! `parts`, `codecs` and `lines` turn files into lines, which `collector` reads as `events`. From
//! those, `executors`, `jobs`, `stages` and `input` work out what happened, and `breakdown` shows it.
//! `replay` runs it again on other cores and input, with each stage's `work` cut as `splitting` says.
//! `forecast` joins the replays of several logs, and `cheapest` chooses among `machines` by it.

mod blend;
mod breakdown;
mod calibration;
#[cfg(feature = "plot")]
mod chart;
mod cheapest;
mod codecs;
mod collector;
mod events;
mod executors;
mod forecast;
mod identity;
mod input;
mod jobs;
mod lines;
mod log;
mod machine_table;
mod machines;
mod parts;
mod replay;
mod runs;
mod settings;
mod splitting;
mod stages;
mod traffic;
mod tuning;
mod work;

pub use breakdown::{SparkBreakdown, SparkStage, StageLimit};
pub use cheapest::SparkCluster;
pub use collector::read_spark_log;
pub use forecast::{SparkForecast, SparkTime};
pub use log::SparkLog;
pub use machine_table::{MachineTable, read_machine_types};
pub use machines::MachineType;
pub use runs::{spark_runs, spark_shuffle_runs};
