use crate::Engine;
use loadplan_core::InputError;

/// Why a [`Program`](crate::Program) has no [`Optimum`](crate::Optimum).
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The first number, bound or variable of the program that cannot be used.
    #[error(transparent)]
    Input(#[from] InputError),
    /// No values meet all rows and bounds.
    #[error("the program is infeasible: no values meet all rows and bounds")]
    Infeasible,
    /// The program is feasible, and its objective improves without end.
    #[error("the program is unbounded: its objective improves without end")]
    Unbounded,
    /// The time ran out before there was an answer.
    #[error("the time limit passed before the program was solved")]
    TimeLimit,
    /// The cancel flag was raised before there was an answer.
    #[error("the program was cancelled before it was solved")]
    Cancelled,
    /// The search used up its nodes before it found whole numbers that meet the rows.
    #[error("the node limit was reached before any integer solution was found")]
    NodeLimit,
    /// Solving the program would pass a limit on memory or work, so it was not started.
    #[error("the program is too large: it needs about {needed} {unit}, and the limit is {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// The estimate, which may stop counting once it passes the limit.
        needed: u64,
        /// The most that is allowed.
        limit: u64,
        /// What both numbers count, for people to read.
        unit: &'static str,
    },
    /// The engine broke down, or its answer failed a check. The program may well have an optimum.
    #[error("the arithmetic failed in {engine}: {cause}")]
    #[non_exhaustive]
    Numerical {
        /// The first engine that failed.
        engine: Engine,
        /// What went wrong, for people to read.
        cause: String,
    },
    /// The program has integer variables, and the chosen engine has none.
    #[error("{engine} has no integer variables; choose microlp or the automatic engine")]
    #[non_exhaustive]
    IntegersUnsupported {
        /// The chosen engine.
        engine: Engine,
    },
}

loadplan_core::debug_as_message!(Error);
