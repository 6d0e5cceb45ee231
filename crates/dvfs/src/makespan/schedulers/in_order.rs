//! The loop of every scheduler whose order of tasks is fixed beforehand.

use loadplan_core::solver::Meter;

use super::partial_schedule::PartialSchedule;
use crate::Error;

/// Once the meter is cut short, each remaining task is tried on only this many hosts.
const HOSTS_WHEN_CUT_SHORT: usize = 16;

/// Places each task of `order` in turn, on the processor where its end plus `penalty(task, processor)` is least.
pub(crate) fn place_in_order(
    schedule: &mut PartialSchedule,
    order: &[usize],
    penalty: impl Fn(usize, usize) -> f64,
    meter: &mut Meter,
) -> Result<(), Error> {
    let (platform, hosts) = (schedule.platform, schedule.platform.hosts());
    for (turn, &task) in order.iter().enumerate() {
        meter.spend(20 + 2 * hosts);
        let penalty = |processor| penalty(task, processor);
        let slot = if meter.is_cut_short() && platform.pinned_hosts(task).is_none() {
            let first = turn % hosts.div_ceil(HOSTS_WHEN_CUT_SHORT) * HOSTS_WHEN_CUT_SHORT;
            let few = first..hosts.min(first + HOSTS_WHEN_CUT_SHORT);
            let one_of_each_class = platform.classes.iter().map(|class| class.first_host);
            (schedule.best_slot_among(task, few, penalty))
                .or_else(|_| schedule.best_slot_among(task, one_of_each_class, penalty))?
        } else {
            schedule.best_slot_with(task, penalty)?
        };
        schedule.place(task, slot.processor())?;
    }
    Ok(())
}
