use std::fmt::{self, Display};

use loadplan_core::solver::Figure;

use super::search::joules_of;
use crate::{Plan, Solution};

/// The energy of a step against its deadline, from [`energy_curve`](crate::energy_curve).
#[derive(Clone, Debug, PartialEq)]
pub struct Curve {
    /// By deadline, and never empty.
    pub(crate) solutions: Vec<Solution<Plan>>,
}

impl Curve {
    /// A plan and a bound for each of several deadlines, from the shortest step to one in which no pass has to hurry.
    pub fn solutions(&self) -> &[Solution<Plan>] {
        &self.solutions
    }

    /// The (deadline, joules) of each plan.
    pub fn points(&self) -> Vec<(f64, f64)> {
        self.solutions
            .iter()
            .map(|solution| (solution.plan().deadline(), solution.objective()))
            .collect()
    }

    /// The plan with the least energy. Idling draws power, so this is often not the slowest.
    pub fn cheapest(&self) -> &Plan {
        let plans = self.solutions.iter().map(Solution::plan);
        plans
            .min_by(|a, b| joules_of(a).total_cmp(&joules_of(b)))
            .unwrap_or(self.solutions[0].plan())
    }
}

impl Display for Curve {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [(most, soonest), (least, later)] = [self.solutions[0].plan(), self.cheapest()]
            .map(|plan| (Figure(joules_of(plan)), Figure(plan.deadline())));
        let gap = Figure(100.0 * self.solutions.iter().map(Solution::gap).fold(0.0, f64::max));
        write!(
            f,
            "{most} J within {soonest} s, down to {least} J within {later} s; gap up to {gap:.2}%"
        )
    }
}
