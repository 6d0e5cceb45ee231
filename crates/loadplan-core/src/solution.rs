use std::fmt::{self, Display};

use crate::InputError;
use crate::solver::{Figure, Sense, gap_between, guard};

/// A plan with its evidence: what it achieves, and a proven limit on what any plan can achieve.
///
/// When a stored one is read, its plan is replayed. An objective that the plan does not have, or a
/// bound that the plan passes, is an error. The bound itself is not proven again.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Solution<Plan> {
    pub(crate) plan: Plan,
    pub(crate) objective: f64,
    pub(crate) bound: f64,
    pub(crate) stop_reason: StopReason,
}

impl<Plan> Solution<Plan> {
    /// The result of your own scheduler, where less is better. With no bound, give 0.
    ///
    /// # Errors
    /// If a number is negative or not finite, or the bound is above the objective.
    ///
    /// # Example
    /// ```
    /// # use loadplan_core::{Solution, StopReason};
    /// let (makespan, floor) = (12.0, 10.0);
    /// let best = Solution::minimizing("my plan", makespan, floor, StopReason::Exhausted)?;
    /// assert_eq!(best.to_string(), "my plan; gap 20% (bound 10, nothing more to try)");
    ///
    /// let error = Solution::minimizing("my plan", floor, makespan, StopReason::Exhausted).unwrap_err();
    /// assert_eq!(error.to_string(), "`bound` is 12; the plan does better, with 10, so it is no bound");
    /// # Ok::<(), loadplan_core::InputError>(())
    /// ```
    pub fn minimizing(
        plan: Plan,
        objective: f64,
        bound: f64,
        stop_reason: StopReason,
    ) -> Result<Self, InputError> {
        Self { plan, objective, bound, stop_reason }.validated(Sense::Minimize)
    }

    /// As [`minimizing`](Self::minimizing), where more is better.
    ///
    /// # Errors
    /// If a number is negative or not finite, or the bound is below the objective.
    pub fn maximizing(
        plan: Plan,
        objective: f64,
        bound: f64,
        stop_reason: StopReason,
    ) -> Result<Self, InputError> {
        Self { plan, objective, bound, stop_reason }.validated(Sense::Maximize)
    }

    fn validated(self, sense: Sense) -> Result<Self, InputError> {
        for (field, value) in [("objective", self.objective), ("bound", self.bound)] {
            if !(value.is_finite() && value >= 0.0) {
                return Err(guard::refuse(field, value, "give a finite number of 0 or more"));
            }
        }
        if sense.refutes(self.objective, self.bound) {
            let objective = Figure(self.objective);
            let remedy = format!("the plan does better, with {objective:.10}, so it is no bound");
            return Err(guard::refuse("bound", self.bound, remedy));
        }
        Ok(self)
    }

    /// The best plan found.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The plan without its evidence.
    pub fn into_plan(self) -> Plan {
        self.plan
    }

    /// What the plan achieves, in the quantity that the call optimises.
    pub fn objective(&self) -> f64 {
        self.objective
    }

    /// No plan does better than this: a floor when minimising, a ceiling when maximising.
    pub fn bound(&self) -> f64 {
        self.bound
    }

    /// The larger of objective and bound over the smaller, less 1. At 0.01 the plan is proven
    /// within 1% of the best.
    pub fn gap(&self) -> f64 {
        gap_between(self.objective, self.bound)
    }

    /// Whether the plan is proven the best, up to [`RELATIVE_TOLERANCE`](crate::RELATIVE_TOLERANCE).
    ///
    /// A bound from a linear program is what its prices prove, so the best plan can be left with a
    /// gap of up to about 1e-6, and then does not count as optimal.
    pub fn is_optimal(&self) -> bool {
        self.gap() == 0.0
    }

    /// Why the search ended. The plan's quality is in [`gap`](Self::gap), whatever the reason.
    pub fn stop_reason(&self) -> StopReason {
        self.stop_reason
    }
}

impl<Plan: Display> Display for Solution<Plan> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_optimal() {
            return write!(f, "{}; gap 0% (optimal)", self.plan);
        }
        let (percent, bound) = (Figure(100.0 * self.gap()), Figure(self.bound));
        write!(f, "{}; gap {percent:.2}% (bound {bound}, {})", self.plan, self.stop_reason)
    }
}

/// Why a search ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum StopReason {
    /// The target gap was reached.
    TargetReached,
    /// The method had nothing more to try, so a larger budget would not help.
    Exhausted,
    /// The limit on work was reached.
    WorkLimit,
    /// The time limit was reached, or the next step could not have ended within it.
    TimeLimit,
    /// The cancel flag was raised.
    Cancelled,
}

impl Display for StopReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TargetReached => "target gap reached",
            Self::Exhausted => "nothing more to try",
            Self::WorkLimit => "work limit reached",
            Self::TimeLimit => "time limit reached",
            Self::Cancelled => "cancelled",
        })
    }
}
