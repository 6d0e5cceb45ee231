//! The least energy for a fixed mapping: a first plan by slack reclamation, then the best durations
//! with free switching, which give the bound, and plans that follow them.

use loadplan_core::solver::{Incumbent, Meter, Sense};

use super::bounds::{self, idle_watts};
use super::hardware::{self, Planner, can_sleep, is_ideal, shares_a_clock};
use super::slack_reclamation::method::Method;
use super::switching::plan_steps;
use super::trade_off::TradeOff;
use super::workload::Workload;
use crate::graph::mapping::valid_deadline;
use crate::makespan::first_plan::first_plan_meter;
use crate::{Budget, Error, Mapping, Plan, Solution};

/// About half a minute.
pub(super) const DEFAULT_WORK: u64 = 4_000_000_000;

/// Finds the frequencies that run a mapped graph on the least energy by `deadline`, in seconds.
///
/// # Returns
/// A plan, and its joules from time 0 to the deadline. The bound holds for every schedule of this mapping.
///
/// The plan is optimal, with at most two frequencies for each task, unless processors take time to switch, share a clock,
/// sleep, or keep one frequency per task. On such processors the plan obeys their rules, the bound is the optimum
/// without those rules, and the gap covers what the rules cost. The plan is never worse than a [`Method`], unless the
/// budget runs out.
///
/// # Errors
/// [`Error::Infeasible`], with the mapping's makespan, if the deadline is below that. [`Error::Input`] if a task without a profile is on a
/// processor without a table of whole powers.
///
/// # Complexity
/// A minimum-cost flow by shortest paths. On busy processors nearly all paths are short, and time grows little faster
/// than the graph. With as many processors as the graph is wide, it grows as the tasks to a power of 1.5 to 1.7.
/// Memory is linear.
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
    min_energy_metered(mapping, deadline, &mut Meter::start(budget, DEFAULT_WORK)?)
}

/// [`min_energy`] as one part of a larger search.
#[doc(hidden)]
pub fn min_energy_metered(
    mapping: &Mapping,
    deadline: f64,
    meter: &mut Meter,
) -> Result<Solution<Plan>, Error> {
    mapping.instance.require_plain_timing()?;
    let deadline = valid_deadline("deadline", deadline, mapping.makespan())?;
    let mut tables_meter = first_plan_meter(Workload::most_steps(mapping), meter);
    let workload = Workload::new(mapping, &mut tables_meter)?;
    let first = match workload.as_ref().filter(|_| !shares_a_clock(mapping)) {
        Some(workload) => {
            let steps = mapping.sequence.len() * Method::TaskOptimum.steps(workload.most_points());
            let first_meter = &mut first_plan_meter(steps, meter);
            Method::TaskOptimum.plan_metered(workload, deadline, first_meter)?
        }
        None => Plan::at_full_speed(mapping, deadline)?,
    };
    let joules = first.energy().joules();
    let mut best = Incumbent::holding(Sense::Minimize, first, joules);
    if let Some(workload) = &workload {
        if !can_sleep(mapping.processors()) {
            improve(workload, workload, deadline, &mut best, meter);
        } else if let Some(relaxed) = Workload::new(&hardware::relaxed(mapping), &mut tables_meter)?
        {
            improve(workload, &relaxed, deadline, &mut best, meter);
        }
    }
    let joules = best.objective();
    Ok(best.finish(meter, |plan| (plan, joules)))
}

/// Proves the bounds, and looks for better plans than the first. `relaxed` is the workload of [`hardware::relaxed`].
fn improve(
    workload: &Workload,
    relaxed: &Workload,
    deadline: f64,
    best: &mut Incumbent<Plan>,
    meter: &mut Meter,
) {
    let (mapping, relaxed_processors) = (&workload.mapping, relaxed.mapping.processors());
    let planner = Planner { mapping, deadline };
    best.prove(bounds::by_processor(relaxed, deadline), meter);

    let has_limits = meter.budget().work_limit().is_some()
        || meter.remaining() < DEFAULT_WORK
        || meter.clock.time_left().is_some()
        || meter.clock.cancel_flag().is_some();
    let mut durations = None;
    if meter.running() && meter.has_time_for(plan_steps(mapping)) {
        let end = deadline.max(mapping.makespan());
        durations = TradeOff::new(relaxed).solve_in_stages(end, meter, |so_far, meter| {
            // A plan from unfinished durations is worth making only if the flow may never finish, or if the
            // processors cannot run the finished durations as they are.
            let may_not_finish = has_limits || meter.spent() > DEFAULT_WORK / 16;
            if may_not_finish || !is_ideal(mapping) {
                offer(planner.rough_plan(relaxed, &so_far(), meter), best, meter);
            }
        });
    }
    if let Some(durations) = &durations {
        best.prove(bounds::by_prices(durations, relaxed_processors, deadline), meter);
        offer(planner.plan(relaxed, durations, meter), best, meter);
        planner
            .search(relaxed, durations, meter, &mut |plan, meter| offer(Some(plan), best, meter));
    }
    // On hardware that is not ideal, saving a switch can matter more than filling a window, so a simpler plan may win.
    if !shares_a_clock(mapping) && !is_ideal(mapping) {
        if meter.afford(plan_steps(mapping)) {
            offer(Plan::at_full_speed(mapping, deadline).ok(), best, meter);
        }
        for method in Method::all().filter(|&method| method != Method::TaskOptimum) {
            if meter.afford(plan_steps(mapping)) {
                offer(method.plan_metered(workload, deadline, meter).ok(), best, meter);
            }
        }
    }
    // The bound above left room for a plan that is late by a rounding error. Now that the best plan is known, the
    // bound can rise to the exact optimum or to that plan, whichever is less.
    if let Some(durations) = &durations {
        let exact = idle_watts(relaxed_processors) * deadline + durations.floor;
        best.prove(exact.min(best.objective()), meter);
    }
}

fn offer(plan: Option<Plan>, best: &mut Incumbent<Plan>, meter: &mut Meter) {
    if let Some(plan) = plan {
        best.offer(plan.energy().joules(), || plan, meter);
    }
}
