//! A named closure that solves problems.

use std::fmt::{self, Debug};
use std::sync::Arc;
use std::time::Instant;

use loadplan_core::Solution;

use crate::answer::amount;
use crate::failure::guarded;
use crate::{Answer, Failure, Outcome};

/// Gives an answer, and the bound that was proven with it.
type Solve<P> = dyn Fn(&P) -> Outcome<(Box<dyn Answer<P>>, Option<f64>)> + Send + Sync;

/// A named way to solve problems of the kind `P`.
#[derive(Clone)]
pub struct Scheduler<P> {
    name: Arc<str>,
    solve: Arc<Solve<P>>,
    applies: Arc<dyn Fn(&P) -> bool + Send + Sync>,
    pub(crate) proves_bounds: bool,
}

/// One checked run of a scheduler.
pub(crate) struct Run {
    /// The objective by the checker.
    pub result: Result<f64, Failure>,
    /// The time spent solving, without the checker's.
    pub seconds: f64,
    /// The bound that came with a valid answer.
    pub bound: Option<f64>,
}

impl<P: 'static> Scheduler<P> {
    /// Wraps a closure that returns an [`Answer`], such as the domain's `Schedule`, `Plan` or
    /// `Solution`.
    pub fn new<A: Answer<P>>(
        name: impl AsRef<str>,
        solve: impl Fn(&P) -> Outcome<A> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.as_ref().into(),
            solve: Arc::new(move |problem| Ok((Box::new(solve(problem)?), None))),
            applies: Arc::new(|_| true),
            proves_bounds: false,
        }
    }

    /// As [`new`](Self::new), for a search whose bound holds for every answer to the problem. An
    /// experiment measures all schedulers from that bound where it is the tightest.
    pub fn proving<A: Answer<P>>(
        name: impl AsRef<str>,
        solve: impl Fn(&P) -> Outcome<Solution<A>> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.as_ref().into(),
            solve: Arc::new(move |problem| {
                let solution = solve(problem)?;
                let bound = amount("bound", solution.bound()).ok();
                Ok((Box::new(solution), bound))
            }),
            applies: Arc::new(|_| true),
            proves_bounds: true,
        }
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
        self.solve_and_check(problem).result
    }

    /// The scheduler for another kind of problem, of which `view` gives the part that it sees. `wrap`
    /// turns that part and the answer into an answer to the whole. Bounds do not carry over.
    #[cfg(feature = "workflow")]
    pub(crate) fn converted<Q: 'static, A: Answer<Q>>(
        self,
        view: fn(&Q) -> Outcome<P>,
        wrap: fn(P, Box<dyn Answer<P>>) -> A,
    ) -> Scheduler<Q> {
        let Self { name, solve, applies, .. } = self;
        let solve = move |whole: &Q| {
            let part = view(whole)?;
            let (answer, _) = solve(&part)?;
            Ok(wrap(part, answer))
        };
        // If there is no view, the scheduler is run so that the error is recorded.
        Scheduler::new(name, solve)
            .only_where(move |whole| view(whole).ok().is_none_or(|part| applies(&part)))
    }

    /// `None` where the scheduler does not apply.
    pub(crate) fn run(&self, problem: &P) -> Option<Run> {
        match guarded(|| Ok((self.applies)(problem))) {
            Ok(applies) => applies.then(|| self.solve_and_check(problem)),
            Err(failure) => Some(Run { result: Err(failure), seconds: 0.0, bound: None }),
        }
    }

    /// The seconds of one more run, whose answer is thrown away. `None` if the run fails.
    pub(crate) fn time(&self, problem: &P) -> Option<f64> {
        let start = Instant::now();
        let answer = guarded(|| (self.solve)(problem));
        answer.is_ok().then(|| start.elapsed().as_secs_f64())
    }

    fn solve_and_check(&self, problem: &P) -> Run {
        let start = Instant::now();
        let solved = guarded(|| (self.solve)(problem));
        let seconds = start.elapsed().as_secs_f64();
        let checked = solved.and_then(|(answer, bound)| {
            guarded(|| Ok((amount("objective", answer.check(problem)?)?, bound)))
                .map_err(|failure| Failure::invalid(failure.message().into()))
        });
        match checked {
            Ok((objective, bound)) => Run { result: Ok(objective), seconds, bound },
            Err(failure) => Run { result: Err(failure), seconds, bound: None },
        }
    }
}

impl<P> Debug for Scheduler<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Scheduler").field(&self.name).finish()
    }
}
