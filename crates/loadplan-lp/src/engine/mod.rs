//! The adapters. Each takes a scaled program that minimizes, and reports what its engine claims.

mod clarabel;
mod microlp;
mod minilp;

use crate::{Options, Program};
use std::fmt::{self, Display};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// The solver behind a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Engine {
    /// microlp for small and for integer programs, and Clarabel for the rest. If the arithmetic of
    /// one fails on a program without integers, the other takes over, up to 4,000 rows.
    #[default]
    Automatic,
    /// The simplex method of minilp, for small programs with numbers of like size.
    ///
    /// It gives no prices to check optimality with, and has no guard against cycling and no way to
    /// be stopped. Its panics come back as errors, after the process's panic hook has run.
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

/// An engine's unchecked answer.
pub(crate) struct Answer {
    pub values: Vec<f64>,
    /// For each row, the objective's change per unit of its limit.
    pub prices: Option<Vec<f64>>,
    /// Set when a limit stopped the search.
    pub open_bound: Option<f64>,
}

/// Why an engine has no answer, by its own unchecked account.
pub(crate) enum Halt {
    Infeasible,
    Unbounded,
    TimeLimit,
    Cancelled,
    NodeLimit,
    Failed(String),
}

/// What every run within one call shares.
#[derive(Clone)]
pub(crate) struct Limits {
    deadline: Option<Instant>,
    nodes: u64,
    cancel_flag: Option<Arc<AtomicBool>>,
}

impl Limits {
    pub fn starting_now(options: &Options) -> Self {
        let deadline = options.time_limit.and_then(|limit| Instant::now().checked_add(limit));
        Self { deadline, nodes: options.node_limit, cancel_flag: options.cancel_flag.clone() }
    }

    /// Why the call must end now, if it must.
    fn reached(&self) -> Option<Halt> {
        if self.cancel_flag.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            return Some(Halt::Cancelled);
        }
        (self.time_left() == Some(Duration::ZERO)).then_some(Halt::TimeLimit)
    }

    fn time_left(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }
}

/// Clarabel draws level near 20 rows; up to here, an exact vertex is worth the little it costs.
const LARGE_ROWS: usize = 30;

/// Beyond this, falling back on the simplex method would take minutes.
const HUGE_ROWS: usize = 4_000;

impl Engine {
    /// The engines that this choice stands for, in the order to try them.
    pub(crate) fn candidates(self, program: &Program) -> &'static [Self] {
        match self {
            Self::Automatic if program.has_integers() => &[Self::Microlp],
            Self::Automatic if program.rows.len() < LARGE_ROWS => &[Self::Microlp, Self::Clarabel],
            Self::Automatic if program.rows.len() > HUGE_ROWS => &[Self::Clarabel],
            Self::Automatic => &[Self::Clarabel, Self::Microlp],
            Self::Minilp => &[Self::Minilp],
            Self::Microlp => &[Self::Microlp],
            Self::Clarabel => &[Self::Clarabel],
        }
    }

    /// Runs one of the [`candidates`](Self::candidates).
    pub(crate) fn run(
        self,
        program: &Program,
        pace: Pace,
        limits: &Limits,
    ) -> Result<Answer, Halt> {
        if let Some(halt) = limits.reached() {
            return Err(halt);
        }
        contain_panic(|| match self {
            Self::Minilp => minilp::run(program),
            Self::Microlp | Self::Automatic => microlp::run(program, pace, limits),
            Self::Clarabel => clarabel::run(program, pace, limits),
        })
    }
}

/// Whether an engine may skip the safeguards that a well-scaled program seldom needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pace {
    Quick,
    Careful,
}

fn contain_panic(run: impl FnOnce() -> Result<Answer, Halt>) -> Result<Answer, Halt> {
    // An engine's state is dropped as it unwinds, and the program is only read.
    catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|payload| {
        let owned = payload.downcast_ref::<String>().map(String::as_str);
        let message = owned.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Err(Halt::Failed(format!("it panicked ({message})")))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_failure_with_its_message() {
        let halt = contain_panic(|| panic!("singular matrix"));
        assert!(
            matches!(halt, Err(Halt::Failed(cause)) if cause == "it panicked (singular matrix)")
        );
    }
}
