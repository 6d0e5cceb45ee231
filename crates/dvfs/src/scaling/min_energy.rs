//! The least energy for a fixed mapping: a first plan by slack reclamation, then the best durations
//! with free switching, which give the bound, and plans that follow them.

use loadplan_core::solver::{Incumbent, Meter, Sense};

use super::bounds::{self, idle_watts};
use super::hardware::{self, is_ideal};
use super::switching::plan_steps;
use super::trade_off::TradeOff;
use crate::makespan::first_plan_meter;
use crate::model::{shared_clocks, valid_deadline};
use crate::scaling::slack_reclamation::Method;
use crate::{Budget, Error, Mapping, Plan, Solution};

/// About half a minute.
pub(super) const DEFAULT_WORK: u64 = 4_000_000_000;

/// Finds the frequencies that run a mapped graph on the least energy by `deadline`, in seconds.
///
/// # Returns
/// A plan, and its joules from time 0 to the deadline. The bound holds for every schedule of this mapping.
///
/// The plan is optimal, with at most two frequencies for each task, unless processors take time to switch, share a clock,
/// sleep, or keep one frequency per task. Then it obeys those rules, the bound is the optimum without them, and they cost
/// no more than the gap. It is never worse than a [`Method`], unless the budget runs out.
///
/// # Errors
/// [`Error::Infeasible`], with the mapping's makespan, if the deadline is below that.
///
/// # Complexity
/// A minimum-cost flow by shortest paths. On busy processors nearly all are short, and time grows
/// little faster than the graph. With as many processors as the graph is wide, it grows about as
/// the tasks to the power 1.8. Memory is linear.
///
/// # Example
/// ```
/// # use dvfs::*;
/// let graph = TaskGraph::new([Task::new(4e8), Task::new(4e8)], [Edge::new(0, 1)])?;
/// let mapping = Mapping::new(&graph, &[Processor::xscale()], [[0, 1]])?;
/// // Both tasks run at 400 MHz and 0.17 W.
/// let best = min_energy(&mapping, 2.0, &Budget::default())?;
/// assert!(best.is_optimal() && (best.objective() - 0.34).abs() < 1e-9);
/// # Ok::<(), Error>(())
/// ```
pub fn min_energy(
    mapping: &Mapping,
    deadline: f64,
    budget: &Budget,
) -> Result<Solution<Plan>, Error> {
    let deadline = valid_deadline("deadline", deadline, mapping.makespan())?;
    let mut meter = Meter::start(budget, DEFAULT_WORK)?;
    let points = mapping.pace_tables().map(|table| table.points().len()).max().unwrap_or(0);
    let mut first_meter =
        first_plan_meter(mapping.sequence.len() * Method::TaskOptimum.steps(points), &meter);
    let has_own_clocks = shared_clocks(mapping.processors()).is_none();
    let first = match has_own_clocks {
        true => Method::TaskOptimum.plan_metered(mapping, deadline, &mut first_meter)?,
        false => Plan::at_full_speed(mapping, deadline)?,
    };
    meter.heed(first_meter.stop_reason());
    let joules = first.energy().joules();
    let mut best = Incumbent::holding(Sense::Minimize, first, joules);
    let relaxed = hardware::sleeping_freely(mapping);
    best.prove(bounds::by_processor(&relaxed, deadline), &mut meter);
    let offer = |plan: Option<Plan>, best: &mut Incumbent<Plan>, meter: &mut Meter| {
        plan.map(|plan| best.offer(plan.energy().joules(), || plan, meter));
    };

    let mut durations = None;
    if meter.running() && meter.has_time_for(plan_steps(mapping)) {
        let horizon = deadline.max(mapping.makespan());
        durations =
            TradeOff::new(&relaxed).solve_in_stages(horizon, &mut meter, |so_far, meter| {
                // An unfinished flow matters only if it may be cut short, or if its optimum cannot be run as it is.
                let may_matter = meter.may_be_cut_short() || meter.spent() > DEFAULT_WORK / 16;
                if may_matter || !is_ideal(mapping) {
                    offer(
                        hardware::rough_plan(mapping, &relaxed, deadline, &so_far(), meter),
                        &mut best,
                        meter,
                    );
                }
            });
    }
    if let Some(durations) = &durations {
        best.prove(bounds::by_prices(durations, relaxed.processors(), deadline), &mut meter);
        offer(
            hardware::plan_for(mapping, &relaxed, deadline, durations, &mut meter),
            &mut best,
            &mut meter,
        );
        hardware::search(mapping, &relaxed, deadline, durations, &mut meter, &mut |plan, meter| {
            offer(Some(plan), &mut best, meter);
        });
    }
    // A switch saved can matter more than a window filled, so any method may be lucky.
    if has_own_clocks && !is_ideal(mapping) {
        if meter.afford(plan_steps(mapping)) {
            offer(Plan::at_full_speed(mapping, deadline).ok(), &mut best, &mut meter);
        }
        for method in Method::all().filter(|&method| method != Method::TaskOptimum) {
            if meter.afford(plan_steps(mapping)) {
                offer(
                    method.plan_metered(mapping, deadline, &mut meter).ok(),
                    &mut best,
                    &mut meter,
                );
            }
        }
    }
    // What was granted for rounding is taken back as far as no plan has used it.
    if let Some(durations) = &durations {
        let exact = idle_watts(relaxed.processors()) * deadline + durations.floor;
        best.prove(exact.min(best.objective()), &mut meter);
    }
    let joules = best.objective();
    Ok(best.finish(&mut meter, |plan| (plan, joules)))
}
