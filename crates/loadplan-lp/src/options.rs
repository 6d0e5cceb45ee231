use crate::Engine;
use loadplan_core::solver::Meter;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

/// The engine and the limits for [`Program::solve_with`](crate::Program::solve_with).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    pub(crate) engine: Engine,
    pub(crate) time_limit: Option<Duration>,
    pub(crate) node_limit: u64,
    pub(crate) cancel_flag: Option<Arc<AtomicBool>>,
}

impl Default for Options {
    fn default() -> Self {
        // Branching on integers without bounds need not end, so there is always a node limit.
        Self { engine: Engine::Automatic, time_limit: None, node_limit: 100_000, cancel_flag: None }
    }
}

impl Options {
    /// Chooses the engine. The default is [`Engine::Automatic`].
    #[must_use]
    pub fn with_engine(mut self, engine: Engine) -> Self {
        self.engine = engine;
        self
    }

    /// Limits the time of the whole call, retries included. The default is no limit.
    ///
    /// microlp and Clarabel look at the clock between iterations. minilp cannot be stopped once it
    /// has started.
    #[must_use]
    pub fn with_time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = Some(limit);
        self
    }

    /// Stops soon after `flag` becomes `true`, wherever a time limit would.
    #[must_use]
    pub fn with_cancel_flag(mut self, flag: Arc<AtomicBool>) -> Self {
        self.cancel_flag = Some(flag);
        self
    }

    /// The time that is left to `meter`, and its cancel flag.
    #[doc(hidden)]
    pub fn within(meter: &Meter) -> Self {
        Self { time_limit: meter.time_left(), cancel_flag: meter.cancel_flag(), ..Self::default() }
    }

    /// Limits the branch and bound of an integer program. The default is 100,000 nodes.
    ///
    /// Unlike a time limit, it stops at the same place on every run.
    #[must_use]
    pub fn with_node_limit(mut self, nodes: u64) -> Self {
        self.node_limit = nodes;
        self
    }
}
