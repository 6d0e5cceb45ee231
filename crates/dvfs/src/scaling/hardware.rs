//! Plans for processors that cannot run the best durations as they are: they sleep, share a clock, or keep one frequency
//! per task. The durations come from a `relaxed` mapping, in which sleeping is free.

use std::borrow::Cow;

use loadplan_core::solver::Meter;

use super::switching::{
    self, follow_durations, plan_steps, takes_time_to_switch, without_switching,
};
use super::trade_off::{PricedDurations, TradeOff};
use super::{rounding, shared_clocks as overlaps};
use crate::model::shared_clocks;
use crate::{Mapping, Plan, Processor};

/// Takes each plan that a search finds.
pub(super) type Offer<'a> = dyn FnMut(Plan, &mut Meter) + 'a;

fn sleeps(processors: &[Processor]) -> bool {
    processors.iter().any(|processor| processor.least_waiting_watts() < processor.idle_watts())
}

fn holds_frequencies(mapping: &Mapping) -> bool {
    mapping.processors().iter().any(Processor::has_one_frequency_per_task)
}

/// Whether the best durations are the best plan.
pub(super) fn is_ideal(mapping: &Mapping) -> bool {
    !(takes_time_to_switch(mapping)
        || holds_frequencies(mapping)
        || sleeps(mapping.processors())
        || shared_clocks(mapping.processors()).is_some())
}

/// No gap can cost less than it does on these.
pub(super) fn waiting_on_least(processors: &[Processor]) -> Cow<'_, [Processor]> {
    if !sleeps(processors) {
        return Cow::Borrowed(processors);
    }
    processors
        .iter()
        .map(|processor| processor.waiting_at(processor.least_waiting_watts()))
        .collect()
}

pub(super) fn sleeping_freely(mapping: &Mapping) -> Cow<'_, Mapping> {
    match waiting_on_least(mapping.processors()) {
        Cow::Borrowed(_) => Cow::Borrowed(mapping),
        Cow::Owned(processors) => {
            Cow::Owned(mapping.with_powers(mapping.graph().clone(), processors))
        }
    }
}

fn priced(plan: Plan, mapping: &Mapping) -> Plan {
    if sleeps(mapping.processors()) { plan.priced_by(mapping) } else { plan }
}

/// A plan from durations that are not yet the best, unless that takes a search of its own.
pub(super) fn rough_plan(
    mapping: &Mapping,
    relaxed: &Mapping,
    deadline: f64,
    durations: &PricedDurations,
    meter: &mut Meter,
) -> Option<Plan> {
    shared_clocks(mapping.processors()).is_none().then_some(())?;
    Some(priced(follow_durations(relaxed, deadline, &durations.seconds, meter)?, mapping))
}

/// One plan, for about the work of finding the durations. `None` if there is no time.
pub(super) fn plan_for(
    mapping: &Mapping,
    relaxed: &Mapping,
    deadline: f64,
    durations: &PricedDurations,
    meter: &mut Meter,
) -> Option<Plan> {
    if shared_clocks(mapping.processors()).is_none() {
        return Some(priced(switching::plan_for(relaxed, deadline, durations, meter)?, mapping));
    }
    let by_overlaps = overlaps::first_plan(relaxed, deadline, &durations.seconds, meter);
    // Cores that may not switch within a task seldom get a moment at which all can.
    let plan = by_overlaps.or_else(|| {
        meter.afford(2 * plan_steps(mapping)).then(|| without_switching(relaxed, deadline))
    })?;
    Some(priced(plan, mapping))
}

/// Looks for better plans than [`plan_for`] gives.
pub(super) fn search(
    mapping: &Mapping,
    relaxed: &Mapping,
    deadline: f64,
    durations: &PricedDurations,
    meter: &mut Meter,
    offer: &mut Offer<'_>,
) {
    let mut refine =
        |seen: &Mapping, durations: &PricedDurations, is_new: bool, meter: &mut Meter| {
            if is_new && let Some(plan) = plan_for(mapping, seen, deadline, durations, meter) {
                offer(plan, meter);
            }
            let offer = &mut |plan, meter: &mut Meter| offer(priced(plan, mapping), meter);
            if shared_clocks(mapping.processors()).is_some() {
                overlaps::search(seen, deadline, &durations.seconds, meter, offer);
            } else if holds_frequencies(mapping) {
                rounding::search(seen, deadline, durations, meter, offer);
            }
        };
    refine(relaxed, durations, false, meter);
    if !sleeps(mapping.processors()) {
        return;
    }
    // Gaps may be too short to sleep in. If only the last is long enough, staying awake is like power for the platform.
    let awake = Vec::from_iter(
        mapping.processors().iter().map(|processor| processor.waiting_at(processor.idle_watts())),
    );
    let saving: f64 = mapping
        .processors()
        .iter()
        .map(|processor| processor.idle_watts() - processor.least_waiting_watts())
        .sum();
    let graph = mapping.graph();
    for graph in [0.0, saving]
        .into_iter()
        .flat_map(|watts| graph.clone().with_platform_watts(graph.platform_watts() + watts))
    {
        let seen = mapping.with_powers(graph, awake.clone());
        if meter.running()
            && let Some(durations) =
                TradeOff::new(&seen).solve(deadline.max(mapping.makespan()), meter)
        {
            refine(&seen, &durations, true, meter);
        }
    }
}
