//! Floors on the energy of one mapping, and what all floors on the energy share.
//!
//! A valid plan may be late by a rounding error. Where a tiny bit of time is worth much energy, such a plan would be
//! below the exact floor, so each floor is worked out for a slightly later deadline.

use loadplan_core::RELATIVE_TOLERANCE;

use super::trade_off::PricedDurations;
use super::workload::Workload;
use crate::Processor;
use crate::graph::limits::PLANNED_LATENESS;

/// The share of the deadline by which a schedule can be late and still pass the checker, which has one tolerance for
/// the deadline and one for the work.
pub(super) const ACCEPTED_LATENESS: f64 = 2.0 * RELATIVE_TOLERANCE;

/// A floor allows for [`ACCEPTED_LATENESS`] only where doing so lowers the floor by more than this share. If every
/// floor allowed for that lateness, no plan could be proven optimal.
const NOTICEABLE_SHARE: f64 = 1e-7;

/// A floor on the whole energy. `if_later_by` gives a floor on the energy above idling, for a deadline that is later by
/// some seconds.
pub(super) fn with_idling_and_lateness(
    processors: &[Processor],
    deadline: f64,
    if_later_by: impl Fn(f64) -> f64,
) -> f64 {
    // The idle energy is lowered a little, since a task that draws less than idling makes the total a small difference
    // of large numbers.
    let idle = idle_watts(processors) * deadline * (1.0 - PLANNED_LATENESS);
    let [planned, accepted] =
        [PLANNED_LATENESS, ACCEPTED_LATENESS].map(|share| idle + if_later_by(share * deadline));
    if planned - accepted > NOTICEABLE_SHARE * planned { accepted } else { planned }
}

/// A floor for one mapping, as if no task had to wait for another processor.
pub(super) fn by_processor(workload: &Workload, deadline: f64) -> f64 {
    let mapping = &workload.mapping;
    let mut loads = vec![0.0; mapping.processors().len()];
    // Tasks with derived tables cannot be pooled with the others, so each counts at its own cheapest.
    let mut unpooled =
        mapping.graph().platform_watts() * mapping.makespan() * (1.0 - ACCEPTED_LATENESS);
    for (task, &cycles) in workload.cycles.iter().enumerate() {
        match loads.get_mut(workload.table_of[task]) {
            Some(load) => *load += cycles,
            None => {
                let hull = &workload.table(task).processor.hull;
                unpooled += hull.least_cost(cycles, deadline * (1.0 + ACCEPTED_LATENESS), 0.0);
            }
        }
    }
    with_idling_and_lateness(mapping.processors(), deadline, |late| {
        let joules = |(host, &cycles): (&Processor, &f64)| {
            fill_cheapest_first(cycles, host.hull.pieces(), deadline + late)
        };
        unpooled + mapping.processors().iter().zip(&loads).map(joules).sum::<f64>()
    })
}

/// The floor that the flow proves, for the tasks and tables that `durations` was found for.
pub(super) fn by_prices(
    durations: &PricedDurations,
    processors: &[Processor],
    deadline: f64,
) -> f64 {
    with_idling_and_lateness(processors, deadline, |late| {
        durations.floor - durations.deadline_price * late
    })
}

pub(super) fn idle_watts(processors: &[Processor]) -> f64 {
    processors.iter().map(Processor::idle_watts).sum()
}

/// The least joules above idling for doing `cycles` by the deadline. `pieces` are the (joules per cycle, hertz) of hull
/// segments, cheapest first, and each can do at most its hertz times the deadline in cycles.
pub(super) fn fill_cheapest_first(
    mut cycles: f64,
    pieces: impl Iterator<Item = (f64, f64)>,
    deadline: f64,
) -> f64 {
    let mut joules = 0.0;
    for (joules_per_cycle, hertz) in pieces {
        if cycles == 0.0 {
            break;
        }
        let taken = cycles.min(hertz * deadline);
        (joules, cycles) = (joules + taken * joules_per_cycle, cycles - taken);
    }
    joules
}
