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
    /// A caller's order cannot be kept with every listed worker taking part.
    #[error(
        "worker {worker}, at position {position} of the order, would get no load because those \
         before it leave too little time; shorten the order, or let `in_order` choose a subset"
    )]
    #[non_exhaustive]
    NothingLeftFor {
        /// The index of the first worker that would get nothing.
        worker: usize,
        /// Its position in the order.
        position: usize,
    },
}

loadplan_core::debug_as_message!(Error);

/// One way in which a schedule breaks the rules. `chunk` is a position in the sending order.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is explained by its variant's message")]
pub enum Violation {
    /// A chunk names a worker that is not in the list.
    #[error("chunk {chunk} goes to worker {worker}, who does not exist")]
    #[non_exhaustive]
    UnknownWorker { chunk: usize, worker: usize },
    /// A chunk's load is negative, not a number, or absurdly large.
    #[error("chunk {chunk} has load {}, which is not between 0 and 1e200", Figure(*load).exact())]
    #[non_exhaustive]
    BadLoad { chunk: usize, load: f64 },
    /// A chunk's send time is negative, not a number, or absurdly large.
    #[error("chunk {chunk} has send time {}, which is not between 0 and 1e200", Figure(*time).exact())]
    #[non_exhaustive]
    BadSendTime { chunk: usize, time: f64 },
    /// A message starts before the one before it has ended.
    #[error("chunk {chunk} is sent at {:.10}, but the sender is busy until {:.10}", Figure(*time), Figure(*free))]
    #[non_exhaustive]
    SenderBusy { chunk: usize, time: f64, free: f64 },
    /// The chunks do not add up to the load.
    #[error("the chunks add up to {:.10}, but the load is {:.10}", Figure(*sent), Figure(*load))]
    #[non_exhaustive]
    WrongTotal { sent: f64, load: f64 },
    /// A chunk is finished after the deadline.
    #[error("chunk {chunk} ends at {:.10}, after the deadline of {:.10}", Figure(*end), Figure(*deadline))]
    #[non_exhaustive]
    Late { chunk: usize, end: f64, deadline: f64 },
    /// A worker gets load twice. Only [`check_one_round`](crate::check_one_round) reports it.
    #[error("worker {worker} gets a second chunk, but there is one round")]
    #[non_exhaustive]
    SecondChunk { chunk: usize, worker: usize },
}

loadplan_core::debug_as_message!(Violation);
