use std::fmt::{self, Debug, Display};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use itertools::Itertools;
use loadplan_core::InputError;

use crate::problem::amount;
use crate::{Answer, Error, Problem};

/// What your closures return. `?` turns any error into it.
pub type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

type Solve<P> = dyn Fn(&P) -> Outcome<Box<dyn Answer<P>>> + Send + Sync;

/// A named way to solve problems of the kind `P`.
#[derive(Clone)]
pub struct Scheduler<P> {
    name: Arc<str>,
    solve: Arc<Solve<P>>,
    applies: Arc<dyn Fn(&P) -> bool + Send + Sync>,
}

/// Why a scheduler has no result on an instance.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    kind: FailureKind,
    message: String,
}

/// The sort of a [`Failure`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FailureKind {
    /// The checker refused its plan.
    Invalid,
    /// It returned an error.
    Error,
    /// It panicked.
    Panic,
}

impl<P: Problem> Scheduler<P> {
    /// Wraps a closure that returns an [`Answer`], such as the domain's `Schedule`, `Plan` or
    /// `Solution`.
    pub fn new<A: Answer<P>>(
        name: impl AsRef<str>,
        solve: impl Fn(&P) -> Outcome<A> + Send + Sync + 'static,
    ) -> Self {
        let solve =
            Arc::new(move |problem: &P| Ok(Box::new(solve(problem)?) as Box<dyn Answer<P>>));
        Self { name: name.as_ref().into(), solve, applies: Arc::new(|_| true) }
    }

    /// Leaves it out, without a failure, on the instances that do not pass this test.
    #[must_use]
    pub fn only_where(self, applies: impl Fn(&P) -> bool + Send + Sync + 'static) -> Self {
        let before = self.applies;
        Self { applies: Arc::new(move |problem| before(problem) && applies(problem)), ..self }
    }

    /// Every algorithm of the library for this kind of problem, the default planner first.
    pub fn all_built_in() -> Vec<Self> {
        P::built_in()
    }

    /// One of those, by its name in any letter case.
    ///
    /// # Errors
    /// If there is none; the error lists the names.
    pub fn built_in(name: &str) -> Result<Self, Error> {
        P::built_in()
            .into_iter()
            .find(|scheduler| scheduler.name.eq_ignore_ascii_case(name))
            .ok_or_else(|| {
                let remedy =
                    format!("give one of {}", P::built_in().iter().map(Self::name).format(", "));
                InputError::new("name", format!("{name:?}"), remedy).into()
            })
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Solves one instance, and returns the objective by the checker.
    ///
    /// # Errors
    /// If the plan is invalid, or the scheduler returns an error or panics.
    pub fn evaluate(&self, problem: &P) -> Result<f64, Failure> {
        self.timed(problem).0
    }

    /// With the scheduler's own seconds. `None` where it does not apply.
    pub(crate) fn attempt(&self, problem: &P) -> Option<(Result<f64, Failure>, f64)> {
        match guarded(|| Ok((self.applies)(problem))) {
            Ok(applies) => applies.then(|| self.timed(problem)),
            Err(failure) => Some((Err(failure), 0.0)),
        }
    }

    fn timed(&self, problem: &P) -> (Result<f64, Failure>, f64) {
        let start = Instant::now();
        let answer = guarded(|| (self.solve)(problem));
        let seconds = start.elapsed().as_secs_f64();
        let invalid = |failure| Failure { kind: FailureKind::Invalid, ..failure };
        (
            answer.and_then(|answer| {
                guarded(|| amount("objective", answer.check(problem)?)).map_err(invalid)
            }),
            seconds,
        )
    }
}

/// Runs the caller's code.
pub(crate) fn guarded<T>(run: impl FnOnce() -> Outcome<T>) -> Result<T, Failure> {
    match catch_unwind(AssertUnwindSafe(|| run().map_err(|error| error.to_string()))) {
        Ok(result) => result.map_err(|message| Failure { kind: FailureKind::Error, message }),
        Err(panic) => {
            let text = panic
                .downcast_ref::<&str>()
                .copied()
                .or(panic.downcast_ref::<String>().map(String::as_str));
            Err(Failure { kind: FailureKind::Panic, message: text.unwrap_or("no message").into() })
        }
    }
}

impl<P> Debug for Scheduler<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Scheduler").field(&self.name).finish()
    }
}

impl Failure {
    /// Its sort.
    pub fn kind(&self) -> FailureKind {
        self.kind
    }

    /// What the checker, the error or the panic said.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl Display for FailureKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Invalid => "invalid",
            Self::Error => "error",
            Self::Panic => "panic",
        })
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind, self.message)
    }
}

impl std::error::Error for Failure {}
