//! What goes wrong in the code that the lab is given to run.

use std::fmt::{self, Display};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// What your closures return. `?` turns any error into it.
pub type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Why a scheduler has no result on an instance.
#[derive(Clone, PartialEq, Eq)]
pub struct Failure {
    kind: FailureKind,
    message: String,
}

loadplan_core::debug_as_message!(Failure);

/// The sort of a [`Failure`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FailureKind {
    /// The checker refused its plan.
    Invalid,
    /// It returned an error.
    Error,
    /// It panicked.
    Panic,
}

/// Runs the user's code, and turns its error or its panic into a failure.
pub(crate) fn guarded<T>(run: impl FnOnce() -> Outcome<T>) -> Result<T, Failure> {
    match catch_unwind(AssertUnwindSafe(|| run().map_err(|error| error.to_string()))) {
        Ok(result) => result.map_err(|message| Failure { kind: FailureKind::Error, message }),
        Err(panic) => {
            let text = panic
                .downcast_ref::<&str>()
                .copied()
                .or(panic.downcast_ref::<String>().map(String::as_str));
            Err(Failure { kind: FailureKind::Panic, message: text.unwrap_or("no message").into() })
        }
    }
}

impl Failure {
    pub(crate) fn invalid(message: String) -> Self {
        Self { kind: FailureKind::Invalid, message }
    }

    /// Its sort.
    pub fn kind(&self) -> FailureKind {
        self.kind
    }

    /// What the checker, the error or the panic said.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl Display for FailureKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Invalid => "invalid",
            Self::Error => "error",
            Self::Panic => "panic",
        })
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind, self.message)
    }
}

impl std::error::Error for Failure {}
