//! Plans cluster jobs. One call gives a plan and a proven bound on its distance from the best.
//!
//! ```
//! # #[cfg(feature = "star")] {
//! use loadplan::Budget;
//! use loadplan::star::{Worker, min_makespan};
//!
//! let fast = Worker::builder().latency(0.1).bytes_per_second(1e8).throughput(4e6).build()?;
//! let slow = Worker::builder().latency(0.1).bytes_per_second(1e8).throughput(1e6).build()?;
//! let best = min_makespan(&[fast, slow], 1e9, &Budget::default())?;
//! assert!(best.is_optimal());
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Each module is a feature of the same name, and all are on by default. Four more are off by
//! default: `tokio` runs jobs on async workers, `serde` stores and loads problems and plans,
//! `petgraph` converts your own graphs, and `parallel` lets the lab use threads.

mod error;

#[cfg(feature = "fleet")]
#[doc(inline)]
pub use dlt_fleet as fleet;
#[cfg(feature = "mapreduce")]
#[doc(inline)]
pub use dlt_mapreduce as mapreduce;
#[cfg(feature = "memory")]
#[doc(inline)]
pub use dlt_memory as memory;
#[cfg(feature = "star")]
#[doc(inline)]
pub use dlt_star as star;
#[cfg(feature = "dvfs")]
#[doc(inline)]
pub use dvfs;
pub use error::Error;
pub use loadplan_core::{
    Budget, InputError, Level, Progress, RELATIVE_TOLERANCE, Row, Solution, Span, StopReason,
    Timeline,
};
#[cfg(feature = "dispatch")]
#[doc(inline)]
pub use loadplan_dispatch as dispatch;
#[cfg(feature = "io")]
#[doc(inline)]
pub use loadplan_io as io;
#[cfg(feature = "lab")]
#[doc(inline)]
pub use loadplan_lab as lab;
#[cfg(any(feature = "lp", feature = "mapreduce", feature = "dvfs"))]
#[doc(inline)]
pub use loadplan_lp as lp;
#[cfg(feature = "pipeline")]
#[doc(inline)]
pub use loadplan_pipeline as pipeline;
#[cfg(feature = "plot")]
#[doc(inline)]
pub use loadplan_plot as plot;
#[cfg(feature = "workflow")]
#[doc(inline)]
pub use loadplan_workflow as workflow;
#[cfg(feature = "perfmodel")]
#[doc(inline)]
pub use perfmodel;

/// The description of a machine, for the dispatcher's hints. The feature `star` adds the planners.
#[cfg(all(feature = "dispatch", not(feature = "star")))]
pub mod star {
    pub use loadplan_cluster::{Machine as Worker, MachineBuilder as WorkerBuilder};
}

/// The description of a fleet, for the dispatcher's hints and reports. The feature `fleet` adds the planners.
#[cfg(all(feature = "dispatch", not(feature = "fleet")))]
pub mod fleet {
    pub use loadplan_cluster::{Fleet, Source, Worker};
}
