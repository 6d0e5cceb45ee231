//! The default planners.

mod curve;
mod floors;
mod flow;
mod remap;
mod trade_off;

use loadplan_core::solver::{Incumbent, Meter, Sense};

use crate::model::valid_deadline;
use crate::published::Method;
use crate::task::{cheapest_mix, cheapest_point};
use crate::timing::{Targets, at_fixed_points, follow};
use crate::{Budget, Error, Mapping, Plan, Processor, Solution};
pub use curve::{Curve, energy_curve};
pub use remap::map_and_scale;
use trade_off::{Timing, TradeOff};

/// A minute or two.
const DEFAULT_WORK: u64 = 2_000_000_000;

/// Up to this much work, a first plan is made whatever the clock says.
const QUICK_STEPS: usize = 50_000_000;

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
    let mut clock = clock_for(mapping.sequence.len() * Method::TaskOptimum.steps(points), &meter);
    let first = Method::TaskOptimum.plan_metered(mapping, deadline, &mut clock)?;
    meter.heed(clock.stop_reason());
    let joules = first.energy().joules();
    let mut best = Incumbent::holding(Sense::Minimize, first, joules);
    best.prove(floors::by_processor(mapping, deadline), &mut meter);
    let offer = |plan: Option<Plan>, best: &mut Incumbent<Plan>, meter: &mut Meter| {
        plan.map(|plan| best.offer(plan.energy().joules(), || plan, meter));
    };

    let mut timing = None;
    if meter.running() && meter.has_time_for(plan_steps(mapping)) {
        let horizon = deadline.max(mapping.makespan());
        timing = TradeOff::new(mapping).solve_in_stages(horizon, &mut meter, |so_far, meter| {
            // Otherwise the last stage is sure to come, and to be the best.
            let may_matter = meter.may_be_cut_short() || meter.spent() > DEFAULT_WORK / 16;
            if may_matter || takes_time_to_switch(mapping) {
                offer(follow_timing(mapping, deadline, &so_far(), meter), &mut best, meter);
            }
        });
    }
    if let Some(timing) = &timing {
        best.prove(floors::by_prices(timing, mapping.processors(), deadline), &mut meter);
        offer(plan_for(mapping, deadline, timing, &mut meter), &mut best, &mut meter);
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
    if let Some(timing) = &timing {
        let exact = idle_watts(mapping.processors()) * deadline + timing.floor;
        best.prove(exact.min(best.objective()), &mut meter);
    }
    let joules = best.objective();
    Ok(best.finish(&mut meter, |plan| (plan, joules)))
}

/// The meter for `steps` that go into a first plan: no limit on work stops it, and the clock only if
/// they are many.
fn clock_for(steps: usize, meter: &Meter) -> Meter {
    if steps > QUICK_STEPS { meter.overtime() } else { Meter::limited_to(u64::MAX) }
}

/// About the steps of turning durations into a plan.
fn plan_steps(mapping: &Mapping) -> usize {
    100 * mapping.sequence.len() + 10 * mapping.graph().edges().len()
}

fn idle_watts(processors: &[Processor]) -> f64 {
    processors.iter().map(Processor::idle_watts).sum()
}

fn takes_time_to_switch(mapping: &Mapping) -> bool {
    mapping.processors().iter().any(|processor| processor.switch_seconds() > 0.0)
}

fn cheaper(plan: Plan, other: Plan) -> Plan {
    if other.energy().joules() < plan.energy().joules() { other } else { plan }
}

/// The plan that follows the best timing, or one with fewer switches. `None` if there is no time.
fn plan_for(mapping: &Mapping, deadline: f64, timing: &Timing, meter: &mut Meter) -> Option<Plan> {
    let plan = follow_timing(mapping, deadline, timing, meter)?;
    if !takes_time_to_switch(mapping) {
        return Some(plan);
    }
    meter.has_time_for(4 * plan_steps(mapping)).then_some(())?;
    meter.spend(20 * (2 * mapping.sequence.len() + mapping.graph().edges().len()));
    Some(cheaper(plan, without_switching(mapping, deadline)))
}

/// The plan that takes the timing's durations as targets. `None` if there is no time.
fn follow_timing(
    mapping: &Mapping,
    deadline: f64,
    timing: &Timing,
    meter: &mut Meter,
) -> Option<Plan> {
    meter.has_time_for(plan_steps(mapping)).then_some(())?;
    let horizon = deadline.max(mapping.makespan());
    let ends = mapping.latest_ends(horizon, |task| timing.seconds[task]);
    let mut latest_starts = mapping.latest_ends(horizon, |task| mapping.least_seconds(task));
    (latest_starts.iter_mut().enumerate())
        .for_each(|(task, end)| *end -= mapping.least_seconds(task));
    let targets = Targets { ends: &ends, latest_starts: &latest_starts, are_pinned: false };
    let plan = Plan::new(mapping, deadline, follow(mapping, &targets, cheapest_mix));
    meter.spend(20 * ends.len());
    if !takes_time_to_switch(mapping) {
        return Some(plan);
    }
    meter.has_time_for(plan_steps(mapping)).then_some(())?;
    meter.spend(20 * (2 * ends.len() + mapping.graph().edges().len()));
    // A task that does not switch ends early, and passes that time on.
    Some(cheaper(plan, Plan::new(mapping, deadline, follow(mapping, &targets, cheapest_point))))
}

/// For switches that are long beside the tasks: every processor keeps one frequency, which is at
/// least some share of its highest.
fn without_switching(mapping: &Mapping, deadline: f64) -> Plan {
    let points = |share: f64| -> Vec<_> {
        let thriftiest = |processor: &Processor| {
            let least = share * processor.fastest().hertz;
            let cost = |point| processor.hull.joules_per_cycle(point);
            let fast_enough =
                processor.points().iter().copied().filter(|point| point.hertz >= least);
            fast_enough.min_by(|&a, &b| cost(a).total_cmp(&cost(b))).unwrap_or(processor.fastest())
        };
        mapping.processors().iter().map(thriftiest).collect()
    };
    let (mut too_slow, mut enough) = (0.0, 1.0);
    for _ in 0..10 {
        let share = 0.5 * (too_slow + enough);
        let is_on_time =
            at_fixed_points(mapping, &points(share)).iter().all(|s| s.end() <= deadline);
        *(if is_on_time { &mut enough } else { &mut too_slow }) = share;
    }
    Plan::new(mapping, deadline, at_fixed_points(mapping, &points(enough)))
}
