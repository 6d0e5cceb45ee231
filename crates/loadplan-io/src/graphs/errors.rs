//! The errors that all readers of graphs share.

use crate::{Error, ErrorKind};

/// Restates an error of `TaskGraph::new`. The readers have checked every number and index by then,
/// which leaves a cycle or a size past the limits.
pub(super) fn graph_error(error: &dvfs::Error) -> Error {
    let is_cycle = matches!(error, dvfs::Error::Cycle { .. });
    Error::new(if is_cycle { ErrorKind::Value } else { ErrorKind::TooLarge }, error)
}

pub(super) fn too_many(things: &str, most: usize) -> Error {
    Error::new(ErrorKind::TooLarge, format!("the graph is past the limit of {most} {things}"))
}
