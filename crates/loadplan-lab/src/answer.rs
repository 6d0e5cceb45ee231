//! The checker of a problem.

use std::any::Any;

use loadplan_core::Solution;

use crate::Outcome;

/// What a scheduler for `P` may return. For our problems that is the domain's `Schedule` or `Plan`.
/// A [`Solution`] that holds an answer is one too.
pub trait Answer<P>: Any {
    /// The objective, finite and 0 or more, worked out without trusting the scheduler.
    ///
    /// # Errors
    /// If the answer breaks a rule of the problem.
    fn check(&self, problem: &P) -> Outcome<f64>;
}

impl<P, A: Answer<P>> Answer<P> for Solution<A> {
    fn check(&self, problem: &P) -> Outcome<f64> {
        self.plan().check(problem)
    }
}

/// Accepts an objective or a bound. The lab takes their ratios, so they must be finite and not negative.
pub(crate) fn amount(name: &str, value: f64) -> Outcome<f64> {
    if value.is_finite() && value >= 0.0 {
        Ok(value)
    } else {
        Err(format!("the {name} is {value}; give a finite number of 0 or more").into())
    }
}
