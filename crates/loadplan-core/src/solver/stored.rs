//! Checks a stored [`Solution`] against its plan.
//!
//! `Solution<Plan>` can be read for any `Plan` that can, so no trait can ask a plan what it
//! achieves. Instead, while a plan of ours is being read, it leaves its achievements in a thread-local
//! list, and the solution around it picks them up. A user's own type of plan is taken at its word,
//! since its objective may be anything.

use std::any::type_name;
use std::cell::RefCell;

use serde::de::{Deserialize, Deserializer, Error, Unexpected};

use super::{Figure, Sense, guard};
use crate::{InputError, RELATIVE_TOLERANCE, Solution, StopReason};

/// A reader of decimal numbers may round every figure of the plan once more.
const TOLERANCE: f64 = 10.0 * RELATIVE_TOLERANCE;

/// The name of a plan's type, and what the plan achieves.
type PlanRead = (&'static str, Vec<Achievement>);

thread_local! {
    /// While a solution is being read: each plan of ours in it.
    static PLANS_READ: RefCell<Option<Vec<PlanRead>>> = const { RefCell::new(None) };
}

/// One quantity of a plan that a planner optimises.
#[derive(Clone, Copy, Debug)]
pub struct Achievement {
    /// Its name, such as "makespan".
    pub quantity: &'static str,
    /// Which way it improves.
    pub sense: Sense,
    /// Its value for the plan.
    pub value: f64,
    /// The best value that is known to be in reach, which no bound may pass.
    pub in_reach: f64,
    /// The size of the terms that the value is summed from, which sets its rounding.
    pub magnitude: f64,
}

impl Achievement {
    /// A quantity to minimise.
    pub fn cost(quantity: &'static str, value: f64) -> Self {
        Self { quantity, sense: Sense::Minimize, value, in_reach: value, magnitude: value }
    }

    fn admits_bound(&self, objective: f64, bound: f64) -> bool {
        let is_passed = self.sense.prefers(self.in_reach, bound)
            && (self.in_reach - bound).abs() > TOLERANCE * self.magnitude;
        !(is_passed || self.sense.refutes(objective, bound))
    }
}

/// Tells the solution that is being read, if any, what the `Plan` in it achieves.
pub fn declare<Plan>(achievements: impl Into<Vec<Achievement>>) {
    PLANS_READ.with_borrow_mut(|plans| {
        if let Some(plans) = plans {
            plans.push((type_name::<Plan>(), achievements.into()));
        }
    });
}

#[derive(serde::Deserialize)]
#[serde(rename = "Solution")]
struct StoredSolution<Plan> {
    plan: Plan,
    #[serde(deserialize_with = "amount")]
    objective: f64,
    #[serde(deserialize_with = "amount")]
    bound: f64,
    stop_reason: StopReason,
}

impl<'de, Plan: Deserialize<'de>> Deserialize<'de> for Solution<Plan> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let of_outer_solution = PLANS_READ.replace(Some(Vec::new()));
        let stored = StoredSolution::deserialize(deserializer);
        let mut plans = PLANS_READ.replace(of_outer_solution).unwrap_or_default();
        let StoredSolution { plan, objective, bound, stop_reason } = stored?;
        // `Plan` may be one of ours inside wrappers, as in `Option<Arc<star::Plan>>`.
        let innermost = type_name::<Plan>().trim_end_matches('>').rsplit(['<', ' ']).next();
        plans.retain(|&(plan_type, _)| Some(plan_type) == innermost);
        if let [(_, achievements)] = plans.as_slice() {
            compare(achievements, objective, bound).map_err(Error::custom)?;
        }
        Ok(Self { plan, objective, bound, stop_reason })
    }
}

fn compare(achievements: &[Achievement], objective: f64, bound: f64) -> Result<(), InputError> {
    let is_objective = |achieved: &&Achievement| {
        (achieved.value - objective).abs() <= TOLERANCE * achieved.magnitude
    };
    let mut matching = achievements.iter().filter(is_objective).peekable();
    let Some(&&Achievement { quantity, in_reach, .. }) = matching.peek() else {
        let describe = |achieved: &Achievement| {
            format!("its {} is {:.10}", achieved.quantity, Figure(achieved.value))
        };
        let facts: Vec<_> = achievements.iter().map(describe).collect();
        let remedy = format!("it does not fit the plan: {}, so plan again", facts.join(" and "));
        return Err(guard::refuse("objective", objective, remedy));
    };
    if matching.any(|achieved| achieved.admits_bound(objective, bound)) {
        return Ok(());
    }
    let in_reach = Figure(in_reach);
    let remedy =
        format!("the plan shows that a {quantity} of {in_reach:.10} is in reach, so plan again");
    Err(guard::refuse("bound", bound, remedy))
}

fn amount<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    match f64::deserialize(deserializer)? {
        value if value.is_finite() && value >= 0.0 => Ok(value),
        value => Err(Error::invalid_value(Unexpected::Float(value), &"a finite number, 0 or more")),
    }
}
