//! A named closure that solves problems.

use std::fmt::{self, Debug};
use std::sync::Arc;
use std::time::Instant;

use crate::answer::amount;
use crate::failure::guarded;
use crate::{Answer, Failure, Outcome};

type Solve<P> = dyn Fn(&P) -> Outcome<Box<dyn Answer<P>>> + Send + Sync;

/// A named way to solve problems of the kind `P`.
#[derive(Clone)]
pub struct Scheduler<P> {
    name: Arc<str>,
    solve: Arc<Solve<P>>,
    applies: Arc<dyn Fn(&P) -> bool + Send + Sync>,
}

impl<P: 'static> Scheduler<P> {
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

    /// The objective or the failure, and the seconds spent solving. `None` where the scheduler does not apply.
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
        let invalid = |failure: Failure| Failure::invalid(failure.message().into());
        (
            answer.and_then(|answer| {
                guarded(|| amount("objective", answer.check(problem)?)).map_err(invalid)
            }),
            seconds,
        )
    }
}

impl<P> Debug for Scheduler<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Scheduler").field(&self.name).finish()
    }
}
