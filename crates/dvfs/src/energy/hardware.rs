//! Plans for processors that cannot run the best durations as they are, because they sleep, share a clock, or keep one
//! frequency per task. The durations come from a *relaxed* mapping, in which waiting always draws the least power.

use loadplan_core::solver::Meter;

use super::rounding;
use super::shared_clocks::search as shared_clocks;
use super::switching::{
    self, follow_durations, plan_steps, takes_time_to_switch, without_switching,
};
use super::trade_off::{PricedDurations, TradeOff};
use super::workload::Workload;
use crate::graph::clock_domains::first_on_shared_clock;
use crate::{Mapping, Plan, Processor};

pub(super) fn can_sleep(processors: &[Processor]) -> bool {
    processors.iter().any(|processor| processor.least_waiting_watts() < processor.idle_watts())
}

pub(super) fn shares_a_clock(mapping: &Mapping) -> bool {
    first_on_shared_clock(mapping.processors()).is_some()
}

fn keeps_one_frequency(mapping: &Mapping) -> bool {
    mapping.processors().iter().any(Processor::has_one_frequency_per_task)
}

/// Whether the processors can run the best durations as they are.
pub(super) fn is_ideal(mapping: &Mapping) -> bool {
    !(takes_time_to_switch(mapping)
        || keeps_one_frequency(mapping)
        || can_sleep(mapping.processors())
        || shares_a_clock(mapping))
}

/// The processors as if they always waited at their least power. An idle gap never costs less on the real processors
/// than on the relaxed ones.
pub(super) fn relaxed_processors(processors: &[Processor]) -> Vec<Processor> {
    if !can_sleep(processors) {
        return processors.to_vec();
    }
    processors.iter().map(|host| host.always_waiting_at(host.least_waiting_watts())).collect()
}

/// The mapping on its [`relaxed_processors`].
pub(super) fn relaxed(mapping: &Mapping) -> Mapping {
    if !can_sleep(mapping.processors()) {
        return mapping.clone();
    }
    mapping.with_powers(mapping.graph().clone(), relaxed_processors(mapping.processors()))
}

/// Turns durations into plans for one mapping and deadline. Each method takes the workload that the durations were
/// found for, which differs from the mapping only in the power of waiting.
pub(super) struct Planner<'a> {
    pub mapping: &'a Mapping,
    pub deadline: f64,
}

impl Planner<'_> {
    /// A plan from durations that are not yet the best. `None` with shared clocks, where a plan takes a search.
    pub fn rough_plan(
        &self,
        workload: &Workload,
        durations: &PricedDurations,
        meter: &mut Meter,
    ) -> Option<Plan> {
        (!shares_a_clock(self.mapping)).then_some(())?;
        let plan = follow_durations(workload, self.deadline, &durations.seconds, meter)?;
        Some(self.at_true_powers(plan))
    }

    /// One plan, for about the work of finding the durations. `None` if there is no time.
    pub fn plan(
        &self,
        workload: &Workload,
        durations: &PricedDurations,
        meter: &mut Meter,
    ) -> Option<Plan> {
        let plan = if shares_a_clock(self.mapping) {
            // Cores that may not switch within a task seldom get a moment at which all can, so they never switch.
            shared_clocks::first_plan(&workload.mapping, self.deadline, &durations.seconds, meter)
                .or_else(|| {
                    meter
                        .afford(2 * plan_steps(self.mapping))
                        .then(|| without_switching(workload, self.deadline))
                })
        } else {
            switching::plan_for(workload, self.deadline, durations, meter)
        };
        Some(self.at_true_powers(plan?))
    }

    /// Looks for better plans than [`plan`](Self::plan) gives, and hands each to `offer`.
    pub fn search(
        &self,
        relaxed: &Workload,
        durations: &PricedDurations,
        meter: &mut Meter,
        offer: &mut dyn FnMut(Plan, &mut Meter),
    ) {
        self.search_near(relaxed, durations, meter, offer);
        let (graph, processors) = (self.mapping.graph(), self.mapping.processors());
        if !can_sleep(processors) {
            return;
        }
        // The relaxed mapping assumes that every gap is slept through. Also try assuming that none is, and that only the
        // gap after the last task is. In the second case, the extra power of staying awake is paid until the end, so it
        // is added to the platform's power.
        let awake = Vec::from_iter(
            processors.iter().map(|processor| processor.always_waiting_at(processor.idle_watts())),
        );
        let saved_by_sleep = processors
            .iter()
            .map(|processor| processor.idle_watts() - processor.least_waiting_watts());
        for extra_watts in [0.0, saved_by_sleep.sum()] {
            if meter.running()
                && let Ok(graph) =
                    graph.clone().with_platform_watts(graph.platform_watts() + extra_watts)
                && let mapping = self.mapping.with_powers(graph, awake.clone())
                && let Ok(Some(workload)) = Workload::new(&mapping, &mut meter.clock_only())
                && let Some(durations) =
                    TradeOff::new(&workload).solve(self.deadline.max(mapping.makespan()), meter)
            {
                if let Some(plan) = self.plan(&workload, &durations, meter) {
                    offer(plan, meter);
                }
                self.search_near(&workload, &durations, meter, offer);
            }
        }
    }

    fn search_near(
        &self,
        workload: &Workload,
        durations: &PricedDurations,
        meter: &mut Meter,
        offer: &mut dyn FnMut(Plan, &mut Meter),
    ) {
        let offer = &mut |plan, meter: &mut Meter| offer(self.at_true_powers(plan), meter);
        if shares_a_clock(self.mapping) {
            let (mapping, seconds) = (&workload.mapping, &durations.seconds);
            shared_clocks::search(mapping, self.deadline, seconds, meter, offer);
        } else if keeps_one_frequency(self.mapping) {
            rounding::search(workload, self.deadline, durations, meter, offer);
        }
    }

    fn at_true_powers(&self, plan: Plan) -> Plan {
        if can_sleep(self.mapping.processors()) { plan.priced_by(self.mapping) } else { plan }
    }
}
