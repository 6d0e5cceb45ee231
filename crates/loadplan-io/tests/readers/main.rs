//! The tests of each reader but Spark's. They share one program, which builds faster than many.

#[cfg(all(feature = "fleet", feature = "memory"))]
mod columns;
#[cfg(any(feature = "dvfs", feature = "star"))]
mod dice;
#[cfg(feature = "dvfs")]
mod dot;
#[cfg(all(feature = "fleet", feature = "memory"))]
mod fleet;
#[cfg(feature = "dvfs")]
mod hardware;
#[cfg(feature = "perfmodel")]
mod measured;
#[cfg(feature = "memory")]
mod memory;
#[cfg(feature = "pipeline")]
mod pipeline;
#[cfg(feature = "star")]
mod platform;
#[cfg(feature = "dvfs")]
mod processor;
#[cfg(feature = "star")]
mod simgrid;
#[cfg(feature = "dvfs")]
mod stg;
#[cfg(feature = "perfmodel")]
mod sysstat;
#[cfg(feature = "dvfs")]
mod task_times;
#[cfg(feature = "star")]
mod workers;
#[cfg(feature = "dvfs")]
mod workflow;
