use std::fmt::{self, Display};

use itertools::Itertools;
use loadplan_core::solver::{Figure, Meter};
use ordered_float::OrderedFloat;

use super::problem::{Problem, Tables, finish, joules_of};
use super::search::EnergySearch;
use crate::time::operations::Operations;
use crate::time::search::{Goal, OrderSearch};
use crate::tuning::{CURVE_DEADLINES, CURVE_POINTS_IN_A_SHARE, SHARES_IN_A_ROUND, order_effort};
use crate::{Budget, Error, Plan, Solution, Step};

/// Finds the least energy at several deadlines, with the order and the frequencies both free.
///
/// # Returns
/// Up to nine plans with their bounds. The first is for the shortest step, and the last for one in which no pass has to hurry.
/// Deadlines are closest near the first, where the curve is steep. Each plan gets less work than [`min_energy`](crate::min_energy) would give it.
///
/// The budget is for the whole curve. Every deadline first gets a rough plan, and the plans are then improved from the earliest
/// deadline on. Deadlines are missing only if the time limit or the cancel flag stops even the rough plans.
///
/// # Errors
/// As for [`min_energy`](crate::min_energy).
pub fn energy_curve(step: &Step, budget: &Budget) -> Result<Curve, Error> {
    let meter = &mut Meter::in_rounds(budget, SHARES_IN_A_ROUND * order_effort(step.pass_count()))?;
    let tables = &Tables::new(step)?;
    let operations = &Operations::new(step)?;
    let mut share = meter.remaining() / SHARES_IN_A_ROUND;
    let mut orders = OrderSearch::new(step, operations, Goal::Reach(0.0), meter);
    orders.improve(share.saturating_sub(meter.spent()), meter);
    let shortest = orders.best.plan();

    let mut searches = Vec::new();
    for deadline in deadlines(tables, operations, shortest) {
        if searches.is_empty() || meter.clock_only().running() {
            let problem = Problem { tables, operations, deadline };
            searches.push(EnergySearch::new(problem, shortest.clone(), meter)?);
        }
    }
    searches.sort_by_key(|search| OrderedFloat(search.best.plan().deadline()));
    loop {
        for point in 0..searches.len() {
            // Each point has a meter of its own, since reaching the target gap ends only that point.
            let part = &mut meter.part(u64::MAX);
            if let [.., earlier, search] = &mut searches[..=point] {
                search.learn_from(earlier, part)?;
            }
            if meter.running() {
                searches[point].improve(share / CURVE_POINTS_IN_A_SHARE, part)?;
                meter.spend_part(part);
            }
        }
        meter.skip_stage();
        let is_open = |search: &EnergySearch| {
            finish(search.best.clone(), &mut meter.clock_only()).gap() > budget.target_gap()
        };
        if !(searches.iter().any(is_open) && meter.next_round()) {
            let solutions = searches.into_iter().map(|search| finish(search.best, meter));
            return Ok(Curve { solutions: solutions.collect() });
        }
        share = meter.remaining() / SHARES_IN_A_ROUND;
    }
}

/// From the makespan of the `shortest` order at full speed to its makespan with every pass at its cheapest.
fn deadlines(tables: &Tables<'_>, operations: &Operations, shortest: &[u32]) -> Vec<f64> {
    let mut unhurried = operations.clone();
    for operation in &mut unhurried.all {
        operation.seconds = tables.of(operation.stage, operation.kind).cheapest().seconds;
    }
    let (soonest, latest) = (operations.makespan(shortest), unhurried.makespan(shortest));
    let deadline = |share: f64| soonest + share * (latest - soonest).max(0.0);
    CURVE_DEADLINES
        .into_iter()
        .map(deadline)
        .unique_by(|&deadline| OrderedFloat(deadline))
        .collect()
}

/// The energy of a step against its deadline, from [`energy_curve`].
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
        let point = |solution: &Solution<Plan>| (solution.plan().deadline(), solution.objective());
        self.solutions.iter().map(point).collect()
    }

    /// The plan with the least energy. Idling draws power, so this is often not the slowest.
    pub fn cheapest(&self) -> &Plan {
        let plans = self.solutions.iter().map(Solution::plan);
        let cheapest = plans.min_by(|a, b| joules_of(a).total_cmp(&joules_of(b)));
        cheapest.unwrap_or(self.solutions[0].plan())
    }
}

impl Display for Curve {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [(most, soonest), (least, later)] = [self.solutions[0].plan(), self.cheapest()]
            .map(|plan| (Figure(joules_of(plan)), Figure(plan.deadline())));
        write!(f, "{most} J within {soonest} s, down to {least} J within {later} s")?;
        let worst = self.solutions.iter().max_by_key(|solution| OrderedFloat(solution.gap()));
        worst.map_or(Ok(()), |worst| {
            write!(f, "; gap up to {:.2}% ({})", Figure(100.0 * worst.gap()), worst.stop_reason())
        })
    }
}
