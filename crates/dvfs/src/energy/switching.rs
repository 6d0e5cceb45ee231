//! Plans from the best durations, which assume that switching is free. Where it takes time, plans
//! with fewer switches may be cheaper, so those are tried too.

use loadplan_core::solver::Meter;

use super::single_task::{Mix, Window, cheapest_mix, cheapest_point};
use super::spells::{Targets, follow};
use super::trade_off::PricedDurations;
use super::workload::Workload;
use crate::{Mapping, Plan, Processor, Spell};

/// About the steps of turning durations into a plan.
pub(super) fn plan_steps(mapping: &Mapping) -> usize {
    100 * mapping.sequence.len() + 10 * mapping.graph().edges().len()
}

pub(super) fn takes_time_to_switch(mapping: &Mapping) -> bool {
    mapping.processors().iter().any(|processor| processor.switch_seconds() > 0.0)
}

fn cheaper(plan: Plan, other: Plan) -> Plan {
    if other.energy().joules() < plan.energy().joules() { other } else { plan }
}

/// The plan that follows the best durations, or one that never switches. `None` if there is no time.
pub(super) fn plan_for(
    workload: &Workload,
    deadline: f64,
    durations: &PricedDurations,
    meter: &mut Meter,
) -> Option<Plan> {
    let (mapping, plan) =
        (&workload.mapping, follow_durations(workload, deadline, &durations.seconds, meter)?);
    if !takes_time_to_switch(mapping) {
        return Some(plan);
    }
    meter.has_time_for(4 * plan_steps(mapping)).then_some(())?;
    meter.spend(20 * (2 * mapping.sequence.len() + mapping.graph().edges().len()));
    Some(cheaper(plan, without_switching(workload, deadline)))
}

/// When a plan with these durations should end: at the deadline or, if the platform draws power until the last task
/// ends, as soon as the durations allow.
pub(super) fn target_end(mapping: &Mapping, deadline: f64, seconds: &[f64]) -> f64 {
    let end =
        if mapping.graph().platform_watts() > 0.0 { mapping.end_with(seconds) } else { deadline };
    end.min(deadline).max(mapping.makespan())
}

/// The plan that takes the durations as targets. `None` if there is no time.
pub(super) fn follow_durations(
    workload: &Workload,
    deadline: f64,
    seconds: &[f64],
    meter: &mut Meter,
) -> Option<Plan> {
    let mapping = &workload.mapping;
    meter.has_time_for(plan_steps(mapping)).then_some(())?;
    let end = target_end(mapping, deadline, seconds);
    let ends = mapping.latest_ends(end, |task| seconds[task]);
    let mut latest_starts = mapping.latest_ends(end, |task| mapping.least_seconds(task));
    latest_starts
        .iter_mut()
        .enumerate()
        .for_each(|(task, end)| *end -= mapping.least_seconds(task));
    let targets = Targets { ends: &ends, latest_starts: &latest_starts, keeps_starts: false };
    let mut clock = meter.clock_only();
    let mut plan_by = |choose: fn(&Processor, Window) -> Mix| {
        let spells = follow(workload, &targets, &mut clock, |points| points, choose);
        (!clock.is_cut_short()).then(|| workload.plan(deadline, spells))
    };
    let plan = plan_by(cheapest_mix)?;
    meter.spend(20 * ends.len());
    if !takes_time_to_switch(mapping) {
        return Some(plan);
    }
    meter.has_time_for(plan_steps(mapping)).then_some(())?;
    meter.spend(20 * (2 * ends.len() + mapping.graph().edges().len()));
    // A task that keeps one frequency ends early, and passes the time that is left on to later tasks.
    Some(cheaper(plan, plan_by(cheapest_point)?))
}

/// For switches that are long beside the tasks: every processor keeps one frequency for the whole job. Each takes its
/// cheapest frequency that is at least a common share of its highest, and bisection finds the least share that meets
/// the deadline. No task may have a profile.
pub(super) fn without_switching(workload: &Workload, deadline: f64) -> Plan {
    let mapping = &workload.mapping;
    let spells_at = |share: f64| -> Vec<Spell> {
        let cheapest_hertz = |processor: &Processor| {
            let (least, cost) =
                (share * processor.fastest().hertz, |point| processor.hull.joules_per_cycle(point));
            let fast_enough =
                processor.points().iter().copied().filter(|point| point.hertz >= least);
            fast_enough
                .min_by(|&a, &b| cost(a).total_cmp(&cost(b)))
                .unwrap_or(processor.fastest())
                .hertz
        };
        let frequencies = Vec::from_iter(mapping.processors().iter().map(cheapest_hertz));
        let seconds =
            |task: usize| mapping.seconds_at(task, frequencies[mapping.assignment()[task]]);
        let spell = |(task, start): (usize, f64)| {
            let processor = mapping.assignment()[task];
            Spell { task, processor, start, seconds: seconds(task), hertz: frequencies[processor] }
        };
        mapping.earliest_starts(seconds).into_iter().enumerate().map(spell).collect()
    };
    let (mut too_slow, mut fast_enough) = (0.0, 1.0);
    for _ in 0..10 {
        let share = 0.5 * (too_slow + fast_enough);
        if spells_at(share).iter().all(|spell| spell.end() <= deadline) {
            fast_enough = share;
        } else {
            too_slow = share;
        }
    }
    workload.plan(deadline, spells_at(fast_enough))
}
