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
    #[error("{}", explain_lateness(*deadline, *makespan, *bound))]
    #[non_exhaustive]
    Infeasible {
        /// The deadline that was asked for.
        deadline: f64,
        /// The earliest end that was found.
        makespan: f64,
        /// No plan ends before this.
        bound: f64,
    },
}

loadplan_core::debug_as_message!(Error);

impl From<dlt_star::Error> for Error {
    fn from(error: dlt_star::Error) -> Self {
        match error {
            dlt_star::Error::Input(error) => error.into(),
            other => InputError::new("workers", "unusable", other.to_string()).into(),
        }
    }
}

fn explain_lateness(deadline: f64, makespan: f64, bound: f64) -> String {
    let verdict =
        if bound > deadline { "cannot be met" } else { "is met by no plan that was found" };
    let earliest = match [makespan, bound].map(|time| Figure(time).to_string()) {
        [found, floor] if found == floor => format!("the earliest end is {found}"),
        [found, floor] => format!("the earliest end found is {found}, and none is before {floor}"),
    };
    format!("the deadline of {} {verdict}: {earliest}", Figure(deadline))
}
