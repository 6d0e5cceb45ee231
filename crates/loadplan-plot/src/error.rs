//! The error of drawing and saving charts.

use std::io;
use std::path::PathBuf;

use loadplan_core::InputError;

/// Why a chart could not be drawn or saved.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A value has no place on the chart. The error's subject names the series and the point.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The file could not be written.
    #[error("cannot write the chart to {}: {cause}", path.display())]
    #[non_exhaustive]
    Write {
        /// Where the chart was to go.
        path: PathBuf,
        /// What the system reported.
        cause: io::Error,
    },
}

loadplan_core::debug_as_message!(Error);
