use loadplan_core::InputError;
use loadplan_core::solver::Figure;

use crate::checkpoint::Checkpoint;

/// Why a job or an event was refused, or why a run has ended early. A refused event changes nothing.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain each field")]
pub enum Error {
    /// An argument cannot be used, such as a time that runs backwards or a processor that is in two nodes.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The graph or a mapping has a fault of another kind, such as a cycle.
    #[error(transparent)]
    Graph(dvfs::Error),
    /// An event or a policy names a task that the graph does not have.
    #[error("there is no task {task}: the graph has {tasks} tasks, which count from 0")]
    #[non_exhaustive]
    UnknownTask { task: usize, tasks: usize },
    /// An event names a task that is not running on that processor, as when a task is reported twice.
    #[error(
        "{name} is not running on processor {processor}: it was never started there, or its end has been reported"
    )]
    #[non_exhaustive]
    NotRunning { task: usize, name: String, processor: usize },
    /// A task has failed as often as the job allows. Every task that does not depend on a failed one is done.
    /// `failed` has all tasks that were given up, and `skipped` has the tasks that depend on them.
    #[error("{name} has failed {}, last with: {cause}{}", times(*.failures), others(.failed, .skipped))]
    #[non_exhaustive]
    Failed {
        task: usize,
        name: String,
        failures: usize,
        cause: String,
        failed: Vec<usize>,
        skipped: Vec<usize>,
        checkpoint: Box<Checkpoint>,
    },
    /// Every processor that could run a task is lost. Every task that could still run is done.
    #[error("no processor is left that can run {name}; {cause}")]
    #[non_exhaustive]
    NoProcessorLeft { task: usize, name: String, cause: String, checkpoint: Box<Checkpoint> },
    /// The policy leaves tasks waiting, although nothing is under way.
    #[error(
        "the policy has stalled at {} s: {name} waits, and nothing is under way; queue every task, and none ahead of a task that it needs",
        Figure(*.time)
    )]
    #[non_exhaustive]
    Stalled { task: usize, name: String, time: f64, checkpoint: Box<Checkpoint> },
    /// The cancel flag was raised.
    #[error("the run was cancelled with {checkpoint}")]
    #[non_exhaustive]
    Cancelled { checkpoint: Box<Checkpoint> },
}

loadplan_core::debug_as_message!(Error);

impl Error {
    /// The tasks that were done, if this error has ended a run. Pass them to [`Job::resuming`](crate::Job::resuming).
    pub fn checkpoint(&self) -> Option<&Checkpoint> {
        match self {
            Self::Failed { checkpoint, .. }
            | Self::NoProcessorLeft { checkpoint, .. }
            | Self::Stalled { checkpoint, .. }
            | Self::Cancelled { checkpoint } => Some(checkpoint),
            _ => None,
        }
    }
}

impl From<dvfs::Error> for Error {
    fn from(error: dvfs::Error) -> Self {
        match error {
            dvfs::Error::Input(error) => Self::Input(error),
            other => Self::Graph(other),
        }
    }
}

fn times(count: usize) -> String {
    if count == 1 { "once".into() } else { format!("{count} times") }
}

fn others(failed: &[usize], skipped: &[usize]) -> String {
    let counts = [(failed.len().saturating_sub(1), "more failed"), (skipped.len(), "skipped")];
    let parts = counts.iter().filter(|(count, _)| *count > 0);
    parts.map(|(count, fate)| format!("; {count} {fate}")).collect()
}
