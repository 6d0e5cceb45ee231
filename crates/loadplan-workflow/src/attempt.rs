use std::fmt::{self, Debug};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use dvfs::{Task, TaskGraph};

/// A task for a closure to run. Every parent of the task has ended, and what its closure wrote is visible.
pub struct Attempt {
    pub(crate) graph: Arc<TaskGraph>,
    pub(crate) index: usize,
    pub(crate) processor: usize,
    pub(crate) failures: usize,
    pub(crate) signal: Arc<StopSignal>,
}

/// Tells an attempt to stop, and records whether the attempt has seen that.
#[derive(Default)]
pub(crate) struct StopSignal {
    is_raised: AtomicBool,
    was_seen: AtomicBool,
}

impl StopSignal {
    pub fn raise(&self) {
        self.is_raised.store(true, Ordering::Relaxed);
    }

    pub fn was_seen(&self) -> bool {
        self.was_seen.load(Ordering::Relaxed)
    }
}

impl Attempt {
    /// The task's index in the graph.
    pub fn index(&self) -> usize {
        self.index
    }

    /// The task, with its name and its type.
    pub fn task(&self) -> &Task {
        &self.graph.tasks()[self.index]
    }

    /// The index of the processor, which is that of the closure.
    pub fn processor(&self) -> usize {
        self.processor
    }

    /// How often the task has failed so far. A task is tried again at once, so pause here if its cause needs time.
    pub fn failures(&self) -> usize {
        self.failures
    }

    /// Whether the run was cancelled, or the task was started anew elsewhere. A long task can ask now and then, and
    /// return early. Once this has said `true`, the task does not count as done, whatever the closure returns.
    pub fn should_stop(&self) -> bool {
        let is_raised = self.signal.is_raised.load(Ordering::Relaxed);
        self.signal.was_seen.fetch_or(is_raised, Ordering::Relaxed);
        is_raised
    }
}

impl Debug for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Attempt")
            .field("index", &self.index)
            .field("processor", &self.processor)
            .finish_non_exhaustive()
    }
}
