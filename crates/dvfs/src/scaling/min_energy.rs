//! The least energy for a fixed mapping: a first plan by slack reclamation, then the best durations
//! with free switching, which give the bound, and plans that follow them.

use loadplan_core::solver::{Incumbent, Meter, Sense};

use super::bounds::{self, idle_watts};
use super::switching::{follow_durations, plan_for, plan_steps, takes_time_to_switch};
use super::trade_off::TradeOff;
use crate::makespan::first_plan_meter;
use crate::model::valid_deadline;
use crate::scaling::slack_reclamation::Method;
use crate::{Budget, Error, Mapping, Plan, Solution};

/// About half a minute.
pub(super) const DEFAULT_WORK: u64 = 4_000_000_000;

/// Finds the frequencies that run a mapped graph on the least energy by `deadline`, in seconds.
///
/// # Returns
/// A plan with at most two frequencies for each task, and its joules from time 0 to the deadline.
/// The bound holds for every schedule of this mapping. Where switching is free the plan is optimal.
/// Otherwise it leaves room for each switch, the bound is the optimum with free switching, and the
/// switches cost no more than the gap. It is never worse than a [`Method`], unless the budget runs out.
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
    let points = mapping.processors().iter().map(|p| p.points().len()).max().unwrap_or(0);
    let mut first_meter =
        first_plan_meter(mapping.sequence.len() * Method::TaskOptimum.steps(points), &meter);
    let first = Method::TaskOptimum.plan_metered(mapping, deadline, &mut first_meter)?;
    meter.heed(first_meter.stop_reason());
    let joules = first.energy().joules();
    let mut best = Incumbent::holding(Sense::Minimize, first, joules);
    best.prove(bounds::by_processor(mapping, deadline), &mut meter);
    let offer = |plan: Option<Plan>, best: &mut Incumbent<Plan>, meter: &mut Meter| {
        plan.map(|plan| best.offer(plan.energy().joules(), || plan, meter));
    };

    let mut durations = None;
    if meter.running() && meter.has_time_for(plan_steps(mapping)) {
        let horizon = deadline.max(mapping.makespan());
        durations = TradeOff::new(mapping).solve_in_stages(horizon, &mut meter, |so_far, meter| {
            // An unfinished flow matters only if it may be cut short, or if switching takes time.
            let may_matter = meter.may_be_cut_short() || meter.spent() > DEFAULT_WORK / 16;
            if may_matter || takes_time_to_switch(mapping) {
                offer(follow_durations(mapping, deadline, &so_far(), meter), &mut best, meter);
            }
        });
    }
    if let Some(durations) = &durations {
        best.prove(bounds::by_prices(durations, mapping.processors(), deadline), &mut meter);
        offer(plan_for(mapping, deadline, durations, &mut meter), &mut best, &mut meter);
    }
    // A switch saved can matter more than a window filled, so any method may be lucky.
    if takes_time_to_switch(mapping) {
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
        let exact = idle_watts(mapping.processors()) * deadline + durations.floor;
        best.prove(exact.min(best.objective()), &mut meter);
    }
    let joules = best.objective();
    Ok(best.finish(&mut meter, |plan| (plan, joules)))
}
