//! Every planner must return a plan, however small its budget.

use loadplan_core::solver::Meter;

/// A first plan of up to this many steps is made whatever the clock says, so that small problems give the same answer
/// on every run.
const QUICK_STEPS: usize = 50_000_000;

/// The meter for `steps` that go into a first plan. No limit on work stops it. The time limit and the cancel flag stop
/// it only if the steps are many.
pub(crate) fn first_plan_meter(steps: usize, meter: &Meter) -> Meter {
    if steps > QUICK_STEPS { meter.clock_only() } else { Meter::limited_to(u64::MAX) }
}
