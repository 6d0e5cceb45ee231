use loadplan_core::InputError;
use loadplan_core::solver::{Figure, list_briefly};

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
    /// The messages that are allowed cannot carry the load.
    #[error(
        "the load is {:.10}, but {messages} {} can hold at most {:.10}; allow more messages",
        Figure(*load), if *messages == 1 { "message" } else { "messages" }, Figure(*capacity)
    )]
    #[non_exhaustive]
    Infeasible {
        /// The load asked for.
        load: f64,
        /// The length of the pattern, or the cap on messages.
        messages: usize,
        /// The most that would fit.
        capacity: f64,
    },
    /// The job, or the algorithm chosen for it, needs more messages than its limit.
    #[error(
        "this needs more than {limit} messages, which is the limit; check that the memories are in \
         the unit of the load, or plan a part of the load and repeat it"
    )]
    #[non_exhaustive]
    TooManyMessages {
        /// The limit that applies.
        limit: usize,
    },
    /// The linear program for the chunk sizes could not be solved.
    #[error("the chunks could not be sized: {0}")]
    Solver(#[from] loadplan_lp::Error),
    /// The one-round planner failed.
    #[error(transparent)]
    OneRound(dlt_star::Error),
}

loadplan_core::debug_as_message!(Error);

/// One way in which a schedule breaks the rules. `chunk` is a position in the sending order.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Violation {
    /// A rule that holds with any memory.
    #[error(transparent)]
    General(dlt_star::Violation),
    /// A message starts when its receiver has no room for it.
    #[error(
        "chunk {chunk} makes worker {worker} hold {:.10} at time {:.10}, but its memory is {:.10}",
        Figure(*held), Figure(*time), Figure(*memory)
    )]
    #[non_exhaustive]
    #[allow(missing_docs, reason = "the message explains each field")]
    Overfull { chunk: usize, worker: usize, time: f64, held: f64, memory: f64 },
}

impl From<dlt_star::Error> for Error {
    fn from(error: dlt_star::Error) -> Self {
        match error {
            dlt_star::Error::Input(input) => Self::Input(input),
            other => Self::OneRound(other),
        }
    }
}
