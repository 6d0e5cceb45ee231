//! Plans from the best durations, which assume that switching is free. Where it takes time, plans
//! with fewer switches may be cheaper, so those are tried too.

use loadplan_core::solver::Meter;

use super::trade_off::PricedDurations;
use crate::model::at_fixed_points;
use crate::scaling::single_task::{cheapest_mix, cheapest_point};
use crate::scaling::spells::{Targets, follow};
use crate::{Mapping, Plan, Processor};

/// About the steps of turning durations into a plan.
pub(super) fn plan_steps(mapping: &Mapping) -> usize {
    100 * mapping.sequence.len() + 10 * mapping.graph().edges().len()
}

pub(super) fn takes_time_to_switch(mapping: &Mapping) -> bool {
    mapping.processors().iter().any(|processor| processor.switch_seconds() > 0.0)
}

pub(super) fn cheaper(plan: Plan, other: Plan) -> Plan {
    if other.energy().joules() < plan.energy().joules() { other } else { plan }
}

/// The plan that follows the best durations, or one with fewer switches. `None` if there is no time.
pub(super) fn plan_for(
    mapping: &Mapping,
    deadline: f64,
    durations: &PricedDurations,
    meter: &mut Meter,
) -> Option<Plan> {
    let plan = follow_durations(mapping, deadline, &durations.seconds, meter)?;
    if !takes_time_to_switch(mapping) {
        return Some(plan);
    }
    meter.has_time_for(4 * plan_steps(mapping)).then_some(())?;
    meter.spend(20 * (2 * mapping.sequence.len() + mapping.graph().edges().len()));
    Some(cheaper(plan, without_switching(mapping, deadline)))
}

/// When a plan with these durations should end. Where the platform draws power, they say so themselves.
pub(super) fn horizon(mapping: &Mapping, deadline: f64, seconds: &[f64]) -> f64 {
    let end =
        if mapping.graph().platform_watts() > 0.0 { mapping.end_with(seconds) } else { deadline };
    end.min(deadline).max(mapping.makespan())
}

/// The plan that takes the durations as targets. `None` if there is no time.
pub(super) fn follow_durations(
    mapping: &Mapping,
    deadline: f64,
    seconds: &[f64],
    meter: &mut Meter,
) -> Option<Plan> {
    meter.has_time_for(plan_steps(mapping)).then_some(())?;
    let horizon = horizon(mapping, deadline, seconds);
    let ends = mapping.latest_ends(horizon, |task| seconds[task]);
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
pub(super) fn without_switching(mapping: &Mapping, deadline: f64) -> Plan {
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
