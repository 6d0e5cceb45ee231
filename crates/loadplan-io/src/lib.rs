//! File readers for loadplan. Each domain has a feature: `star` reads workers from a table, and
//! `memory` reads their memory too.
//!
//! A file is read as people save it, or refused with an [`Error`] that says where and why.

// The shared parts have no caller until a domain is switched on.
#![cfg_attr(not(feature = "star"), allow(dead_code, unused_imports))]

mod error;
mod file;
mod table;
#[cfg(feature = "star")]
mod workers;

pub use error::{Error, ErrorKind};
pub use file::MAX_FILE_BYTES;
#[cfg(feature = "memory")]
pub use workers::read_workers_with_memory;
#[cfg(feature = "star")]
pub use workers::{WorkerTable, read_workers};
