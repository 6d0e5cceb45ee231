use loadplan_core::InputError;

use crate::Violation;

/// Why a call gave no answer.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument cannot be used.
    #[error(transparent)]
    Input(#[from] InputError),
    /// A schedule breaks the rules of the model, in each of these ways.
    #[error("the schedule is invalid: {}", loadplan_core::solver::list_briefly(.0))]
    InvalidSchedule(Vec<Violation>),
    /// A caller's order cannot be kept with every listed worker taking part.
    #[error(
        "worker {worker}, at position {position} of the order, would get no load because those \
         before it leave too little time; shorten the order, or let `in_order` choose a subset"
    )]
    #[non_exhaustive]
    NothingLeftFor {
        /// The index of the first worker that would get nothing.
        worker: usize,
        /// Its place in the order.
        position: usize,
    },
}

loadplan_core::debug_as_message!(Error);
