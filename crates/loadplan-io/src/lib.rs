//! File readers for loadplan. Each domain has a feature: `star` reads workers from a table,
//! `memory` reads their memory too, and `dvfs` reads task graphs and power tables.
//!
//! A file is read as people save it, or refused with an [`Error`] that says where and why.

// The shared parts that only workers need have no caller without them.
#![cfg_attr(not(feature = "star"), allow(dead_code, unused_imports))]

mod error;
mod file;
#[cfg(feature = "dvfs")]
mod graphs;
#[cfg(feature = "dvfs")]
mod processor;
mod table;
#[cfg(feature = "star")]
mod workers;

pub use error::{Error, ErrorKind};
pub use file::MAX_FILE_BYTES;
#[cfg(feature = "dvfs")]
pub use graphs::{WORKFLOW_HERTZ, parse_stg, parse_workflow, read_stg, read_workflow};
#[cfg(feature = "dvfs")]
pub use processor::{parse_processor, read_processor};
#[cfg(feature = "memory")]
pub use workers::read_workers_with_memory;
#[cfg(feature = "star")]
pub use workers::{WorkerTable, read_workers};
