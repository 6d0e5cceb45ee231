use loadplan_core::InputError;
use loadplan_core::solver::{Figure, list_briefly};

use crate::Violation;

/// Why a call gave no answer.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument cannot be used.
    #[error(transparent)]
    Input(#[from] InputError),
    /// Tasks wait for each other, by the graph's edges or by a mapping's orders.
    #[error("these tasks form a cycle, so none of them can start: {}", list_briefly(names))]
    #[non_exhaustive]
    Cycle {
        /// Each waits for the one before it, and the first for the last.
        tasks: Vec<usize>,
        /// Their names, or "task" and the index.
        names: Vec<String>,
    },
    /// A schedule breaks the rules of the model, in each of these ways.
    #[error("the schedule is invalid: {}", list_briefly(.0))]
    InvalidSchedule(Vec<Violation>),
    /// The deadline is too short.
    #[error(
        "the deadline is {:.12} s, but at full speed the work takes {:.12} s{}",
        Figure(*deadline), Figure(*makespan),
        if bound < makespan { format!(" on the best mapping found, and no mapping ends before {} s", Figure(*bound)) } else { String::new() }
    )]
    #[non_exhaustive]
    Infeasible {
        /// The deadline or window asked for, in seconds.
        deadline: f64,
        /// A deadline that can be met.
        makespan: f64,
        /// No shorter deadline can be met. It is below `makespan` only if the mapping was free.
        bound: f64,
    },
}

loadplan_core::debug_as_message!(Error);
