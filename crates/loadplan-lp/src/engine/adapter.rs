//! What the adapters of all engines share.

use crate::limits::Halt;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// An engine's unchecked answer.
pub(crate) struct Answer {
    pub values: Vec<f64>,
    /// For each row, the objective's change per unit of its limit.
    pub prices: Vec<f64>,
}

/// Whether an engine may skip the safeguards that a well-scaled program seldom needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pace {
    Quick,
    Careful,
}

pub(super) fn contain_panic<T>(run: impl FnOnce() -> Result<T, Halt>) -> Result<T, Halt> {
    // An engine's state is dropped as it unwinds, and the program is only read.
    catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|payload| {
        let owned = payload.downcast_ref::<String>().map(String::as_str);
        let message = owned.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Err(Halt::Failed(format!("it panicked ({message})")))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_failure_with_its_message() {
        let halt = contain_panic::<()>(|| panic!("singular matrix"));
        assert!(
            matches!(halt, Err(Halt::Failed(cause)) if cause == "it panicked (singular matrix)")
        );
    }
}
