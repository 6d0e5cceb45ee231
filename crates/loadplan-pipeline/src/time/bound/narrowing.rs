//! Narrows the windows until the rules show nothing more.

use loadplan_core::solver::Meter;

use super::gpu_floors::floor;
use super::rules::Sweep;
use super::windows::Windows;
use crate::time::operations::{FROM_END, FROM_START, Operations};

/// How [`narrow`] ended.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Narrowing {
    /// The rules show nothing more.
    Settled,
    /// No order meets the deadline. The windows mean nothing now.
    RuledOut,
    /// The steps ran out. The windows hold, but might be narrowed further.
    Stopped,
}

/// About the steps of applying the rules once in each direction.
pub(crate) fn steps(operations: &Operations) -> usize {
    let width = operations.width();
    operations.pass_count() * (30 + width * (18 + width / 2))
}

/// Applies the rules until they show nothing more, or the meter has counted to `until`. The deadline may be infinite.
pub(crate) fn narrow(
    windows: &mut Windows<'_>,
    deadline: f64,
    until: u64,
    meter: &mut Meter,
) -> Narrowing {
    for round in 0.. {
        if meter.spent() >= until || !meter.afford(steps(windows.operations)) {
            return Narrowing::Stopped;
        }
        let mut has_changed = false;
        for direction in [FROM_START, FROM_END] {
            let Some(changed) = Sweep::new(windows, direction, deadline).run() else {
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
