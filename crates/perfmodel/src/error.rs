use loadplan_core::InputError;
use loadplan_core::solver::Figure;

use crate::Configuration;

/// Why a call gave no answer.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument cannot be used.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The runs have too few distinct configurations to fit the model and judge its error.
    #[error(
        "{model} needs runs of at least {needed} distinct configurations, and there are {found}"
    )]
    #[non_exhaustive]
    TooFewRuns {
        /// What was to be fitted.
        model: String,
        /// The distinct configurations in the runs.
        found: usize,
        /// The fewest distinct configurations that the model needs.
        needed: usize,
    },
    /// No candidate meets the deadline.
    #[error(
        "the deadline is {}, but with a confidence of {confidence} the soonest candidate ({configuration}) needs {}",
        Figure(*deadline), Figure(*soonest)
    )]
    #[non_exhaustive]
    Infeasible {
        /// The deadline asked for.
        deadline: f64,
        /// The confidence asked for.
        confidence: f64,
        /// A deadline that can be met.
        soonest: f64,
        /// The candidate that meets it.
        configuration: Configuration,
    },
}

loadplan_core::debug_as_message!(Error);
