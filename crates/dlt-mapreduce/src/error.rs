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
    /// A schedule breaks the rules of the model, in each of these ways.
    #[error("the schedule is invalid: {}", list_briefly(.0))]
    InvalidSchedule(Vec<Violation>),
    /// No plan was found that meets the deadline.
    #[error(
        "the deadline is {}, but the best plan on all machines takes {}, and none can end before {}",
        Figure(*deadline), Figure(*makespan), Figure(*bound)
    )]
    #[non_exhaustive]
    Infeasible {
        /// The deadline asked for.
        deadline: f64,
        /// The best makespan found.
        makespan: f64,
        /// A proven floor on the makespan.
        bound: f64,
    },
    /// A linear program could not be solved.
    #[error("the load could not be split: {0}")]
    Solver(#[from] loadplan_lp::Error),
}

loadplan_core::debug_as_message!(Error);
