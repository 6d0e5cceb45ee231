//! The default planners.

mod curve;
mod floors;
mod flow;
mod remap;
mod trade_off;

use loadplan_core::solver::{Meter, Sense};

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
    let idle = idle_watts(mapping.processors()) * deadline;
    let mut best = Method::TaskOptimum.plan(mapping, deadline)?;
    let mut floor = idle + floors::by_processor(mapping, deadline);
    meter.record(Sense::Minimize, best.energy().joules(), floor.max(0.0));
    if meter.running() {
        let (plan, timing) = scale(mapping, deadline, &mut meter);
        (best, floor) = (cheaper(plan, best), floor.max(idle + timing.floor));
    }
    // A switch saved can matter more than a window filled, so any method may be lucky.
    if takes_time_to_switch(mapping) {
        let points = mapping.processors().iter().map(|p| p.points().len()).max().unwrap_or(0);
        for method in Method::all().filter(|&method| method != Method::TaskOptimum) {
            if meter.spend(mapping.sequence.len() * (200 + points * points)) {
                best = method.plan(mapping, deadline).into_iter().fold(best, cheaper);
            }
        }
    }
    let joules = best.energy().joules();
    Ok(meter.finish(best, Sense::Minimize, joules, floor.max(0.0)))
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

/// The mapping must meet the deadline.
fn scale(mapping: &Mapping, deadline: f64, meter: &mut Meter) -> (Plan, Timing) {
    let horizon = deadline.max(mapping.makespan());
    let timing = TradeOff::new(mapping).solve(horizon, meter);
    let ends = mapping.latest_ends(horizon, |task| timing.seconds[task]);
    let mut latest_starts = mapping.latest_ends(horizon, |task| mapping.least_seconds(task));
    (latest_starts.iter_mut().enumerate())
        .for_each(|(task, end)| *end -= mapping.least_seconds(task));
    let targets = Targets { ends: &ends, latest_starts: &latest_starts, are_pinned: false };
    let spells = follow(mapping, &targets, cheapest_mix);
    let mut plan = Plan::new(mapping, deadline, spells);
    meter.spend(20 * ends.len());
    if takes_time_to_switch(mapping) {
        meter.spend(40 * (2 * ends.len() + mapping.graph().edges().len()));
        // A task that does not switch ends early, and passes that time on.
        let spells = follow(mapping, &targets, cheapest_point);
        plan = cheaper(plan, Plan::new(mapping, deadline, spells));
        plan = cheaper(plan, without_switching(mapping, deadline));
    }
    (plan, timing)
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
