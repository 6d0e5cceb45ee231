//! Narrows the windows until the rules show nothing more.

use loadplan_core::solver::Meter;

use super::gpu_floors::floor;
use super::rules::apply_rules;
use super::windows::Windows;
use crate::time::operations::{FROM_END, FROM_START, Operations};

/// How [`narrow`] ended.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Narrowing {
    /// The rules show nothing more.
    Settled,
    /// No order meets the deadline. The windows mean nothing now.
    RuledOut,
    /// The effort ran out. The windows hold, but might be narrowed further.
    Stopped,
}

/// About the effort of applying the rules once in each direction.
fn effort(operations: &Operations) -> usize {
    let slots = operations.most_per_gpu();
    operations.pass_count() * (30 + slots * (18 + slots / 2))
}

/// Whether the windows fit in memory, and the rules can be applied once before the meter counts to `until`.
pub(crate) fn is_affordable(operations: &Operations, until: u64, meter: &Meter) -> bool {
    meter.spent() + effort(operations) as u64 <= until && Windows::can_hold(1, operations)
}

/// Applies the rules until they show nothing more, or the meter has counted to `until`.
pub(crate) fn narrow(
    windows: &mut Windows<'_>,
    deadline: f64,
    until: u64,
    meter: &mut Meter,
) -> Narrowing {
    for round in 0.. {
        if meter.spent() >= until || !meter.afford(effort(windows.operations)) {
            return Narrowing::Stopped;
        }
        let mut has_changed = false;
        for direction in [FROM_START, FROM_END] {
            let Some(changed) = apply_rules(windows, direction, deadline) else {
                return Narrowing::RuledOut;
            };
            has_changed |= changed;
        }
        if (round == 0 || has_changed) && floor(windows) > deadline {
            return Narrowing::RuledOut;
        }
        if !has_changed {
            break;
        }
    }
    Narrowing::Settled
}
