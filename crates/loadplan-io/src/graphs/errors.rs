//! The error that readers of graphs share.

use crate::error::{Error, invalid, too_large};

/// Restates an error of `TaskGraph::new`. The readers have checked every number and index by then,
/// which leaves a cycle or a size past the limits.
pub(super) fn graph_error(error: &dvfs::Error) -> Error {
    if matches!(error, dvfs::Error::Cycle { .. }) { invalid(error) } else { too_large(error) }
}
