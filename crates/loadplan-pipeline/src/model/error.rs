use std::fmt::{self, Display};

use loadplan_core::InputError;
use loadplan_core::solver::{Figure, list_briefly};

use super::violation::Violation;

/// Why a call gave no answer.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument cannot be used.
    #[error(transparent)]
    Input(#[from] InputError),
    /// An order breaks the rules of the model, in each of these ways. At most 100 are listed.
    #[error("the order cannot run: {}", list_briefly(.0))]
    InvalidOrder(Vec<Violation>),
    /// The order of a [`Baseline`](crate::Baseline) needs more memory than these GPUs have, though another order would fit.
    #[error("{baseline} does not fit the memory: {}", list_briefly(.violations))]
    #[non_exhaustive]
    BaselineOverMemory {
        /// The baseline's name.
        baseline: String,
        /// Where each GPU goes over its limit.
        violations: Vec<Violation>,
    },
    /// The memory or the deadline is too small.
    #[error("{0}")]
    Infeasible(Shortage),
    /// A profile is invalid, or a number that is worked out from one is out of range.
    #[error(transparent)]
    Profile(#[from] dvfs::Error),
}

loadplan_core::debug_as_message!(Error);

/// What is too small, and the least that would do.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Shortage {
    /// A GPU's memory. If several GPUs are short, this one is short by the largest factor.
    #[non_exhaustive]
    Memory {
        /// The GPU's index.
        gpu: usize,
        /// Its limit.
        limit: f64,
        /// The least limit that would do.
        least: f64,
        /// It is false if a search for a cut stopped early. An untried cut may then need less.
        is_proven: bool,
    },
    /// The deadline.
    #[non_exhaustive]
    Time {
        /// The deadline asked for, in seconds.
        deadline: f64,
        /// A deadline that can be met.
        makespan: f64,
        /// No order ends sooner than this. It is below `makespan` only if the order was free.
        bound: f64,
    },
}

impl Display for Shortage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Memory { gpu, limit, least, is_proven } => {
                let [limit, least] = [limit, least].map(Figure);
                write!(f, "GPU {gpu} has a memory limit of {limit:.13}, but needs ")?;
                match is_proven {
                    true => write!(f, "at least {least:.13}"),
                    false => {
                        write!(f, "{least:.13} in the best cut found; not all cuts were tried")
                    }
                }
            }
            Self::Time { deadline, makespan, bound } => {
                let [wanted, needed, floor] = [deadline, makespan, bound].map(Figure);
                write!(f, "the deadline is {wanted:.12} s, ")?;
                write!(f, "but at full speed the step takes {needed:.12} s")?;
                if bound < makespan {
                    write!(f, " in the best order found, and no order ends before {floor} s")?;
                }
                Ok(())
            }
        }
    }
}
