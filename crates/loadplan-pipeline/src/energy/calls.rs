//! The public calls for energy.

use loadplan_core::solver::{Incumbent, Meter, Sense, guard};

use super::curve::Curve;
use super::scaling::{Mixing, is_in_time, scale};
use super::search::{EnergySearch, joules_of};
use super::tables::Tables;
use crate::time::operations::{Operations, Sequence};
use crate::time::search::{Goal, OrderSearch};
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
    // The stages of this search count their own steps, so its one round has no end of its own.
    let mut meter = Meter::start(budget, u64::MAX)?;
    let (tables, operations) = prepare(step)?;
    let start = shortest_order(step, &operations, deadline, &mut meter);
    let (makespan, bound) = (start.objective(), start.bound());
    if !is_in_time(makespan, deadline) {
        return Err(Error::Infeasible(Shortage::Time { deadline, makespan, bound }));
    }
    let mut search = EnergySearch::new(&tables, &operations, deadline, start.plan())?;
    let mut rounds = tuning::rounds(tuning::energy_steps(step.pass_count()), budget);
    search.improve(rounds.next().unwrap_or(0), &mut meter)?;
    search.offer_baselines(&mut meter)?;
    for steps in rounds {
        if !meter.running() {
            break;
        }
        search.improve(steps, &mut meter)?;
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
    let mut meter = Meter::start(budget, u64::MAX)?;
    let (tables, mut order) = (Tables::new(step)?, order.as_ref().clone());
    order.by_gpu.iter_mut().flatten().for_each(|pass| pass.hertz = None);
    let full_speed = check(step, &order)?;
    let (deadline, makespan) =
        (guard::non_negative("deadline", deadline, "time")?, full_speed.makespan());
    if !is_in_time(makespan, deadline) {
        return Err(Error::Infeasible(Shortage::Time { deadline, makespan, bound: makespan }));
    }
    tables.require_all(&order)?;
    let steps = budget.work_limit().unwrap_or(tuning::scaling_steps(step.pass_count()));
    let scaled = scale(&tables, &order, deadline, Mixing::Forbidden, steps, &mut meter)?;
    if meter.spent() >= steps {
        meter.skip_stage();
    }
    let joules = joules_of(&scaled.plan);
    let mut best = Incumbent::holding(Sense::Minimize, scaled.plan, joules);
    best.prove(scaled.floor, &mut meter);
    Ok(finish(best, &mut meter))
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
    let mut meter = Meter::start(budget, u64::MAX)?;
    let (tables, operations) = prepare(step)?;
    let shortest = shortest_order(step, &operations, 0.0, &mut meter);
    let mut unhurried = operations.clone();
    for operation in &mut unhurried.all {
        operation.seconds = tables.of(operation.stage, operation.kind).at_price(0.0).seconds;
    }
    let soonest = operations.makespan(shortest.plan(), &operations.seconds_by_pass());
    let latest = operations.makespan(shortest.plan(), &unhurried.seconds_by_pass());
    let steps = tuning::energy_steps(step.pass_count()) / tuning::CURVE_POINTS_PER_PLAN;
    let (mut solutions, mut start) = (Vec::<Solution<Plan>>::new(), shortest.plan().clone());
    for share in tuning::CURVE_DEADLINES {
        let deadline = soonest + share * (latest - soonest);
        let previous = solutions.last().map(Solution::plan);
        if previous.is_some_and(|plan| deadline <= plan.deadline() || !meter.running()) {
            continue;
        }
        // Each point has a meter of its own, since reaching the target gap ends only that point.
        let mut part = meter.part(u64::MAX);
        let mut search = EnergySearch::new(&tables, &operations, deadline, &start)?;
        if let Some(plan) = previous {
            search.offer(plan.clone().with_deadline(deadline)?, &mut part);
        }
        search.improve(steps, &mut part)?;
        start = search.leading_sequence().clone();
        solutions.push(finish(search.best, &mut part));
        meter.spend_part(&part);
    }
    Ok(Curve { solutions })
}

fn prepare(step: &Step) -> Result<(Tables<'_>, Operations), Error> {
    let tables = Tables::new(step)?;
    step.require_room()?;
    Ok((tables, Operations::new(step)))
}

/// Searches as `min_makespan` does, but stops at the first order that meets the deadline. With a deadline of 0 it takes one
/// round, so that a large budget is left for the energy.
fn shortest_order(
    step: &Step,
    operations: &Operations,
    deadline: f64,
    meter: &mut Meter,
) -> Incumbent<Sequence> {
    let mut search = OrderSearch::new(operations, Goal::Reach(deadline), meter);
    search.offer_baselines(step, meter);
    for steps in tuning::rounds(tuning::order_steps(step.pass_count()), &meter.budget().clone()) {
        search.improve(steps, meter);
        if search.is_finished() || !is_in_time(search.best.bound(), deadline) || !meter.running() {
            break;
        }
    }
    search.best
}

fn finish(best: Incumbent<Plan>, meter: &mut Meter) -> Solution<Plan> {
    let joules = best.objective();
    best.finish(meter, |plan| (plan, joules))
}
