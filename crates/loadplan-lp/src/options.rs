use std::fmt::{self, Display};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

/// The solver behind a program.
///
/// Clarabel and minilp come with the default features `clarabel` and `minilp`. If a feature is off, microlp answers in
/// place of that engine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Engine {
    /// microlp for small and for integer programs, and Clarabel for the rest. If the arithmetic of
    /// one fails on a program without integers, the other takes over, up to 4,000 rows.
    #[default]
    Automatic,
    /// The simplex method of minilp, for small programs with numbers of like size.
    ///
    /// It gives no prices, so another engine supplies those that prove its values. It cannot be
    /// stopped, so under a time limit or a cancel flag it is replaced above 200 rows. It has no
    /// guard against cycling. Its panics count as failures, after the process's panic hook has run.
    Minilp,
    /// The simplex method and branch and bound of microlp. It returns a vertex.
    Microlp,
    /// The interior-point method of Clarabel. Among equally good solutions it returns one from
    /// the middle, and a value that belongs on a bound comes back only near it.
    Clarabel,
}

impl Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Automatic => "automatic",
            Self::Minilp => "minilp",
            Self::Microlp => "microlp",
            Self::Clarabel => "Clarabel",
        })
    }
}

/// The engine and the limits for [`Program::solve_with`](crate::Program::solve_with).
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) engine: Engine,
    pub(crate) time_limit: Option<Duration>,
    pub(crate) node_limit: u64,
    pub(crate) factor_limit: u64,
    pub(crate) cancel_flag: Option<Arc<AtomicBool>>,
}

impl Default for Options {
    fn default() -> Self {
        // Branching on integers without bounds need not end, so there is always a node limit.
        Self {
            engine: Engine::Automatic,
            time_limit: None,
            node_limit: 100_000,
            factor_limit: u64::MAX,
            cancel_flag: None,
        }
    }
}

impl Options {
    /// Chooses the engine. The default is [`Engine::Automatic`].
    ///
    /// If it fails or cannot keep the limits, another one answers, and
    /// [`Optimum::replaced_engine`](crate::Optimum::replaced_engine) says so.
    pub fn with_engine(mut self, engine: Engine) -> Self {
        self.engine = engine;
        self
    }

    /// Asks for a vertex, whose values lie exactly on the bounds that bind. Slow on thousands of rows.
    #[doc(hidden)]
    pub fn for_exact_vertex(self) -> Self {
        self.with_engine(Engine::Microlp)
    }

    /// Asks for a vertex of a program with two or three rows. Goes with the feature `tiny-programs`.
    #[doc(hidden)]
    pub fn for_tiny_program(self) -> Self {
        self.with_engine(Engine::Minilp)
    }

    /// Limits the time of the whole call, retries included. The default is no limit.
    ///
    /// A step that could not end in time is not started, so [`Error::TimeLimit`](crate::Error::TimeLimit)
    /// may come at once. A simplex engine that could not stop in time is replaced by one that can.
    pub fn with_time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = Some(limit);
        self
    }

    /// Stops soon after `flag` becomes `true`, wherever a time limit would.
    ///
    /// A program that needs a step of more than about a second, which the flag could not stop, is
    /// refused with [`Error::TooLarge`](crate::Error::TooLarge).
    pub fn with_cancel_flag(mut self, flag: Arc<AtomicBool>) -> Self {
        self.cancel_flag = Some(flag);
        self
    }

    /// Refuses, with [`Error::TooLarge`](crate::Error::TooLarge), a program whose one factorization
    /// would take more multiply-adds than this. Unlike a time limit, it decides alike on every run.
    #[doc(hidden)]
    pub fn with_factor_limit(mut self, operations: u64) -> Self {
        self.factor_limit = operations;
        self
    }

    /// Limits the branch and bound of an integer program. The default is 100,000 nodes.
    ///
    /// Proving the result may take up to twice as many nodes on top. Unlike a time limit, a node limit stops the search
    /// at the same place on every run.
    pub fn with_node_limit(mut self, nodes: u64) -> Self {
        self.node_limit = nodes;
        self
    }
}
