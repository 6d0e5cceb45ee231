use std::fmt::{self, Debug};

use dvfs::{Processor, TaskGraph};

use crate::checkpoint::Checkpoint;
use crate::policy::{Adaptive, Policy};

/// A graph to run on some processors, and the rules of the run. It is checked when the run starts.
///
/// The tasks' times are estimates. They may be wrong by any factor, or [missing](dvfs::Task::untimed).
#[must_use]
pub struct Job {
    pub(crate) graph: TaskGraph,
    pub(crate) processors: Vec<Processor>,
    pub(crate) policy: Box<dyn Policy>,
    pub(crate) most_failures: usize,
    pub(crate) allows_repeats: bool,
    pub(crate) has_shared_storage: bool,
    /// Whether processors wait while the policy thinks, as on threads.
    pub(crate) is_real_time: bool,
    pub(crate) resumed: Option<Checkpoint>,
}

impl Job {
    /// A job under the policy [`Adaptive`], in which a task may fail three times and never runs twice at once.
    pub fn new(graph: &TaskGraph, processors: &[Processor]) -> Self {
        Self {
            graph: graph.clone(),
            processors: processors.to_vec(),
            policy: Box::new(Adaptive::default()),
            most_failures: 3,
            allows_repeats: false,
            has_shared_storage: false,
            is_real_time: false,
            resumed: None,
        }
    }

    /// Gives a task up once it has failed this often. With 1, no task is tried again.
    pub fn with_most_failures(self, failures: usize) -> Self {
        Self { most_failures: failures, ..self }
    }

    /// Lets a task that is far overdue start anew elsewhere. The first attempt is told
    /// to stop, but the two may run at once, and both may end. So allow this only if running a task twice does no harm.
    pub fn with_repeats(self) -> Self {
        Self { allows_repeats: true, ..self }
    }

    /// Says that every processor sees every file as soon as it is made. Nothing is then fetched, the graph's links and
    /// delays do not count, and no file is lost with a processor. [`Threads`](crate::Threads) always runs like this.
    pub fn with_shared_storage(self) -> Self {
        Self { has_shared_storage: true, ..self }
    }

    /// Leaves out the tasks that are done, and starts with what their times have shown. Every other task gets all its
    /// tries again. Without shared storage, the processors and nodes must be those of the earlier run.
    pub fn resuming(self, checkpoint: &Checkpoint) -> Self {
        Self { resumed: Some(checkpoint.clone()), ..self }
    }

    /// Sets the scheduler.
    pub fn with_policy(self, policy: impl Policy + 'static) -> Self {
        Self { policy: Box::new(policy), ..self }
    }
}

impl Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job")
            .field("tasks", &self.graph.tasks().len())
            .field("processors", &self.processors.len())
            .finish_non_exhaustive()
    }
}
