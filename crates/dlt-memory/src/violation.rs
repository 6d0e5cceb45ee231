use loadplan_core::solver::Figure;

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
