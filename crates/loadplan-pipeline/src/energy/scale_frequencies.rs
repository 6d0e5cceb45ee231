use loadplan_core::solver::{Incumbent, Meter, Sense, guard};

use super::problem::{Tables, finish, is_in_time, joules_of};
use super::scaling::{Mixing, Scaled, has_time_to_scale, scale};
use crate::tuning::{SCALINGS_IN_A_SHARE, order_effort};
use crate::{Budget, Error, Order, Plan, Shortage, Solution, Step, check};

/// Finds the frequencies that run a given order on the least energy by `deadline`, in seconds. For 1F1B, this is the
/// problem that Perseus solves (Chung et al. 2024).
///
/// # Returns
/// A plan in that order with one frequency for each pass, and its joules from time 0 to the deadline. The bound holds for
/// this order only. Any frequencies that the order has are replaced.
///
/// # Errors
/// As for [`check`](crate::check()) and [`min_energy`](crate::min_energy).
pub fn scale_frequencies(
    step: &Step,
    order: impl AsRef<Order>,
    deadline: f64,
    budget: &Budget,
) -> Result<Solution<Plan>, Error> {
    let deadline = guard::non_negative("deadline", deadline, "time")?;
    let effort = order_effort(step.pass_count()) / SCALINGS_IN_A_SHARE;
    let meter = &mut Meter::in_rounds(budget, effort)?;
    let (tables, mut order) = (Tables::new(step)?, order.as_ref().clone());
    order.by_gpu.iter_mut().flatten().for_each(|pass| pass.hertz = None);
    let full_speed = check(step, &order)?;
    let makespan = full_speed.makespan();
    if !is_in_time(makespan, deadline) {
        return Err(Error::Infeasible(Shortage::Time { deadline, makespan, bound: makespan }));
    }
    tables.require_all(&order)?;
    let full_speed = full_speed.with_deadline(deadline)?;
    let joules = joules_of(&full_speed);
    let mut best = Incumbent::holding(Sense::Minimize, full_speed, joules);
    while has_time_to_scale(step, meter) {
        let Scaled { plan, floor, .. } =
            scale(&tables, &order, deadline, Mixing::Forbidden, meter.remaining(), meter)?;
        best.offer_on_any_budget(joules_of(&plan), || plan, meter);
        best.prove(floor, meter);
        if !meter.next_round() {
            break;
        }
    }
    Ok(finish(best, meter))
}
