//! The public calls for energy.

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::{Incumbent, Meter, Sense, guard};

use super::curve::Curve;
use super::scaling::{Mixing, Scaled, is_in_time, scale};
use super::search::{EnergySearch, joules_of};
use super::tables::Tables;
use crate::time::operations::{Operations, Sequence};
use crate::time::search::{Goal, OrderSearch};
use crate::tuning::{SCALINGS_IN_A_SHARE, SHARES_IN_A_ROUND};
use crate::{Budget, Error, Order, Plan, Shortage, Solution, Step, check, tuning};

/// Finds the order and the frequencies that run a step on the least energy by `deadline`, in seconds.
///
/// # Returns
/// A plan with one frequency for each pass, and its joules from time 0 to the deadline. Changing the frequency between two
/// passes is taken to be free. The bound holds for every order within the memory, at any frequencies.
///
/// On the default budget, the plan is at least as cheap as [`scale_frequencies`] makes any [`Baseline`](crate::Baseline), and
/// every deadline that [`min_makespan`](crate::min_makespan) reaches is met.
///
/// # Errors
/// [`Error::Input`] if a pass takes time but has no profile, or a GPU has no idle power. [`Error::Infeasible`] if a GPU
/// cannot hold one microbatch, or no order was found that meets the deadline.
///
/// # Complexity
/// The default budget takes about a second for 8 GPUs and 32 microbatches, and under ten for 32 GPUs and 256.
///
/// # Example
/// ```
/// # use loadplan_pipeline::*;
/// let pass = Profile::from_hertz_seconds_and_joules([(2e9, 1.0, 300.0), (1e9, 2.0, 200.0)])?;
/// let stage = Stage::of_forward(pass.clone()).with_backward(pass);
/// let step = Step::new([stage], &Cluster::one_stage_each([Gpu::default().with_idle_watts(50.0)])?, 2)?;
/// // Two of the four passes have time to run slowly.
/// let best = min_energy(&step, 6.0, &Budget::default())?;
/// assert!(best.is_optimal() && best.objective() == 2.0 * 300.0 + 2.0 * 200.0);
/// # Ok::<(), Error>(())
/// ```
///
/// # References
/// Chung et al. 2024, *Reducing Energy Bloat in Large Model Training*, for the frequencies of a fixed order.
pub fn min_energy(step: &Step, deadline: f64, budget: &Budget) -> Result<Solution<Plan>, Error> {
    let deadline = guard::non_negative("deadline", deadline, "time")?;
    let mut meter = start_meter(step, budget)?;
    let (tables, operations) = prepare(step)?;
    let mut share = meter.remaining() / SHARES_IN_A_ROUND;
    let mut orders = first_orders(step, &operations, deadline, share, &mut meter);
    while !orders.is_finished() && is_in_time(orders.best.bound(), deadline) && meter.next_round() {
        share = meter.remaining() / SHARES_IN_A_ROUND;
        orders.improve(share, &mut meter);
    }
    let (makespan, bound) = (orders.best.objective(), orders.best.bound());
    if !is_in_time(makespan, deadline) {
        return Err(Error::Infeasible(Shortage::Time { deadline, makespan, bound }));
    }
    let mut search = EnergySearch::new(&tables, &operations, deadline, orders.best.plan())?;
    search.improve(share, &mut meter)?;
    search.offer_baselines(share / SCALINGS_IN_A_SHARE, &mut meter)?;
    while meter.next_round() {
        search.improve(meter.remaining() / SHARES_IN_A_ROUND, &mut meter)?;
    }
    Ok(finish(search.best, &mut meter))
}

/// Finds the frequencies that run a given order on the least energy by `deadline`, in seconds. For 1F1B, this is the
/// problem that Perseus solves (Chung et al. 2024).
///
/// # Returns
/// A plan in that order with one frequency for each pass, and its joules from time 0 to the deadline. The bound holds for
/// this order only. Any frequencies that the order has are replaced.
///
/// # Errors
/// As for [`check`](crate::check()) and [`min_energy`].
pub fn scale_frequencies(
    step: &Step,
    order: impl AsRef<Order>,
    deadline: f64,
    budget: &Budget,
) -> Result<Solution<Plan>, Error> {
    let mut meter =
        Meter::in_rounds(budget, tuning::order_steps(step.pass_count()) / SCALINGS_IN_A_SHARE)?;
    let (tables, mut order) = (Tables::new(step)?, order.as_ref().clone());
    order.by_gpu.iter_mut().flatten().for_each(|pass| pass.hertz = None);
    let full_speed = check(step, &order)?;
    let (deadline, makespan) =
        (guard::non_negative("deadline", deadline, "time")?, full_speed.makespan());
    if !is_in_time(makespan, deadline) {
        return Err(Error::Infeasible(Shortage::Time { deadline, makespan, bound: makespan }));
    }
    tables.require_all(&order)?;
    let full_speed = full_speed.with_deadline(deadline)?;
    let mut best = Incumbent::holding(Sense::Minimize, full_speed.clone(), joules_of(&full_speed));
    loop {
        let Scaled { plan, floor, .. } =
            scale(&tables, &order, deadline, Mixing::Forbidden, meter.remaining(), &mut meter)?;
        best.offer_on_any_budget(joules_of(&plan), || plan, &mut meter);
        best.prove(floor, &mut meter);
        if !meter.next_round() {
            return Ok(finish(best, &mut meter));
        }
    }
}

/// Finds the least energy at several deadlines, with the order and the frequencies both free.
///
/// # Returns
/// Up to nine plans with their bounds. The first is for the shortest step, and the last for one in which no pass has to hurry.
/// Deadlines are closest near the first, where the curve is steep. Each plan gets less work than [`min_energy`] would give it.
///
/// The budget is for the whole curve. If it runs out, the later deadlines are missing.
///
/// # Errors
/// As for [`min_energy`].
pub fn energy_curve(step: &Step, budget: &Budget) -> Result<Curve, Error> {
    let mut meter = start_meter(step, budget)?;
    let (tables, operations) = prepare(step)?;
    let mut share = meter.remaining() / SHARES_IN_A_ROUND;
    let shortest = first_orders(step, &operations, 0.0, share, &mut meter).best;
    let deadlines = curve_deadlines(&tables, &operations, shortest.plan());
    let (mut searches, mut solutions) =
        (Vec::<EnergySearch<'_>>::new(), Vec::<Solution<Plan>>::new());
    loop {
        let mut is_open = false;
        for (point, &deadline) in deadlines.iter().enumerate() {
            if !(solutions.is_empty() || meter.running()) {
                break;
            }
            if point == searches.len() {
                let start = searches.last().map_or(shortest.plan(), EnergySearch::leading_sequence);
                searches.push(EnergySearch::new(&tables, &operations, deadline, start)?);
            }
            // Each point has a meter of its own, since reaching the target gap ends only that point.
            let (search, mut part) = (&mut searches[point], meter.part(u64::MAX));
            if let Some(earlier) = solutions[..point].last() {
                search.offer(earlier.plan().clone().with_deadline(deadline)?, &mut part);
            }
            search.improve(share / tuning::CURVE_POINTS_IN_A_SHARE, &mut part)?;
            let solution = finish(search.best.clone(), &mut part);
            is_open |= solution.gap() > budget.target_gap();
            solutions.splice(point..solutions.len().min(point + 1), [solution]);
            meter.spend_part(&part);
        }
        if !(is_open && meter.next_round()) {
            return Ok(Curve { solutions });
        }
        share = meter.remaining() / SHARES_IN_A_ROUND;
    }
}

/// From the makespan of the `shortest` order to its makespan with every pass at its cheapest.
fn curve_deadlines(tables: &Tables<'_>, operations: &Operations, shortest: &Sequence) -> Vec<f64> {
    let mut unhurried = operations.clone();
    for operation in &mut unhurried.all {
        operation.seconds = tables.of(operation.stage, operation.kind).at_price(0.0).seconds;
    }
    let [soonest, latest] =
        [operations, &unhurried].map(|timed| timed.makespan(shortest, &timed.seconds_by_pass()));
    tuning::CURVE_DEADLINES
        .iter()
        .map(|share| soonest + share * (latest - soonest).max(0.0))
        .dedup()
        .collect()
}

fn start_meter(step: &Step, budget: &Budget) -> Result<Meter, InputError> {
    Meter::in_rounds(budget, SHARES_IN_A_ROUND * tuning::order_steps(step.pass_count()))
}

fn prepare(step: &Step) -> Result<(Tables<'_>, Operations), Error> {
    let tables = Tables::new(step)?;
    step.require_room()?;
    Ok((tables, Operations::new(step)))
}

/// Searches as `min_makespan` does in its first round, but stops at the first order that meets the deadline.
fn first_orders<'a>(
    step: &Step,
    operations: &'a Operations,
    deadline: f64,
    steps: u64,
    meter: &mut Meter,
) -> OrderSearch<'a> {
    let mut search = OrderSearch::new(operations, Goal::Reach(deadline), meter);
    search.offer_baselines(step, meter);
    search.improve(steps.saturating_sub(meter.spent()), meter);
    search
}

fn finish(best: Incumbent<Plan>, meter: &mut Meter) -> Solution<Plan> {
    let joules = best.objective();
    best.finish(meter, |plan| (plan, joules))
}
