use std::path::PathBuf;

use loadplan_core::InputError;

/// Why a call gave no answer. What goes wrong in a scheduler is a [`Failure`](crate::Failure).
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument cannot be used.
    #[error(transparent)]
    Input(#[from] InputError),
    /// A family could not make an instance.
    #[error("the family {family:?} has no instance {index}: {cause}")]
    #[non_exhaustive]
    Instance {
        /// The family's name.
        family: String,
        /// Which instance.
        index: usize,
        /// What the family said.
        cause: String,
    },
    /// A file could not be written.
    #[error("cannot write {}: {source}", path.display())]
    #[non_exhaustive]
    Write {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: std::io::Error,
    },
}

loadplan_core::debug_as_message!(Error);
