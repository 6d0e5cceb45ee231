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
    /// No plan was found that meets the deadline, or that keeps to the workers' largest loads.
    #[error("{reason}")]
    #[non_exhaustive]
    Infeasible {
        /// The deadline that was asked for, or infinity.
        deadline: f64,
        /// The earliest end that was found, or infinity if the load does not fit.
        makespan: f64,
        /// No plan ends before this.
        bound: f64,
        /// What stands in the way, in words.
        reason: String,
    },
}

loadplan_core::debug_as_message!(Error);

/// One way in which a schedule breaks the rules.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain each field")]
pub enum Violation {
    /// A chunk names a worker that cannot take it, or has an unusable number or transfer.
    #[error("the chunk of worker {worker} {cause}")]
    #[non_exhaustive]
    Malformed { worker: usize, cause: &'static str },
    /// A message, with its start-up, begins before the worker has booted or has computed.
    #[error(
        "worker {worker} starts a message at {:.10}, but is not ready until {:.10}",
        Figure(*time), Figure(*ready)
    )]
    #[non_exhaustive]
    TooEarly { worker: usize, time: f64, ready: f64 },
    /// Data flows faster than the worker's link.
    #[error(
        "a transfer of worker {worker} ends at {:.10}, but its link needs until {:.10}",
        Figure(*end), Figure(*needed)
    )]
    #[non_exhaustive]
    TooFast { worker: usize, end: f64, needed: f64 },
    /// A chunk is larger than its worker's largest load.
    #[error("worker {worker} gets {:.10}, but its largest load is {:.10}", Figure(*load), Figure(*largest))]
    #[non_exhaustive]
    TooLarge { worker: usize, load: f64, largest: f64 },
    /// A message does not carry the chunk's load, or its results.
    #[error("a message of worker {worker} carries {:.10}, but must carry {:.10}", Figure(*sent), Figure(*owed))]
    #[non_exhaustive]
    WrongAmount { worker: usize, sent: f64, owed: f64 },
    /// The source has two messages at once, or more data than its bandwidth.
    #[error("the source is overloaded at {:.10}", Figure(*time))]
    #[non_exhaustive]
    SourceBusy { time: f64 },
    /// A source that takes one message at a time gets results before its last download has ended.
    #[error("worker {worker} returns results at {:.10}, before the last download", Figure(*time))]
    #[non_exhaustive]
    ResultsTooEarly { worker: usize, time: f64 },
    /// The chunks do not add up to the load.
    #[error("the chunks add up to {:.10}, but the load is {:.10}", Figure(*sent), Figure(*load))]
    #[non_exhaustive]
    WrongTotal { sent: f64, load: f64 },
}

loadplan_core::debug_as_message!(Violation);

impl From<dlt_star::Error> for Error {
    fn from(error: dlt_star::Error) -> Self {
        match error {
            dlt_star::Error::Input(error) => error.into(),
            other => InputError::new("workers", "unusable", other.to_string()).into(),
        }
    }
}

impl Error {
    pub(crate) fn too_late(deadline: f64, makespan: f64, bound: f64) -> Self {
        let verdict =
            if bound > deadline { "cannot be met" } else { "is met by no plan that was found" };
        let earliest = match [makespan, bound].map(|time| Figure(time).to_string()) {
            [found, floor] if found == floor => format!("the earliest end is {found}"),
            [found, floor] => {
                format!("the earliest end found is {found}, and none is before {floor}")
            }
        };
        let reason = format!("the deadline of {} {verdict}: {earliest}", Figure(deadline));
        Self::Infeasible { deadline, makespan, bound, reason }
    }

    /// `is_proven` says whether no plan exists, or none was found.
    pub(crate) fn no_room(cause: &str, is_proven: bool) -> Self {
        let reason = format!(
            "{cause}; add workers, or send the load in several rounds with `memory::min_makespan`"
        );
        let bound = if is_proven { f64::INFINITY } else { 0.0 };
        Self::Infeasible { deadline: f64::INFINITY, makespan: f64::INFINITY, bound, reason }
    }
}
