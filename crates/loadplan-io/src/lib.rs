//! File readers for loadplan. Each domain has a feature: `star` reads workers from a table or a
//! SimGrid platform, `memory` reads their memory too, `dvfs` reads task graphs, power tables and profiles,
//! and `perfmodel` reads runs, series, Spark logs and reports of sysstat, and stores models.
//!
//! A file is read as people save it, or refused with an [`Error`] that says where and why.

// A shared part has no caller unless its domain is on.
#![cfg_attr(not(all(feature = "star", feature = "perfmodel")), allow(dead_code, unused_imports))]

#[cfg(feature = "perfmodel")]
mod date;
mod error;
mod file;
#[cfg(feature = "dvfs")]
mod graphs;
#[cfg(any(feature = "dvfs", feature = "perfmodel"))]
mod json;
#[cfg(feature = "perfmodel")]
mod measured;
#[cfg(feature = "dvfs")]
mod processor;
#[cfg(feature = "perfmodel")]
mod spark;
#[cfg(feature = "dvfs")]
mod stages;
#[cfg(feature = "perfmodel")]
mod stored;
#[cfg(feature = "perfmodel")]
mod sysstat;
mod table;
#[cfg(feature = "star")]
mod workers;

pub use error::{Error, ErrorKind};
pub use file::MAX_FILE_BYTES;
#[allow(unused_imports)]
pub use table::*;
#[cfg(feature = "star")]
pub use workers::*;
#[cfg(feature = "dvfs")]
pub use {graphs::*, processor::*, stages::*};
#[cfg(feature = "perfmodel")]
pub use {measured::*, spark::*, stored::*, sysstat::*};
