use loadplan_core::solver::{Meter, guard};

use super::problem::{Problem, Tables, finish, is_in_time, latest_end};
use super::search::EnergySearch;
use crate::time::operations::Operations;
use crate::time::search::{Goal, OrderSearch};
use crate::tuning::{SCALINGS_IN_A_SHARE, SHARES_IN_A_ROUND, order_effort};
use crate::{Budget, Error, Plan, Shortage, Solution, Step};

/// Finds the order and the frequencies that run a step on the least energy by `deadline`, in seconds.
///
/// # Returns
/// A plan with one frequency for each pass, and its joules from time 0 to the deadline. Changing the frequency between two
/// passes is taken to be free. The bound holds for every order within the memory, at any frequencies.
///
/// On the default budget, the plan is at least as cheap as any [scaled](crate::scale_frequencies) [`Baseline`](crate::Baseline), and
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
    let meter = &mut Meter::in_rounds(budget, SHARES_IN_A_ROUND * order_effort(step.pass_count()))?;
    let tables = &Tables::new(step)?;
    let operations = &Operations::new(step)?;

    // This is the search of `min_makespan`, but it stops at the first order that meets the deadline.
    let mut share = meter.remaining() / SHARES_IN_A_ROUND;
    let mut orders = OrderSearch::new(step, operations, Goal::Reach(latest_end(deadline)), meter);
    orders.improve(share.saturating_sub(meter.spent()), meter);
    while !orders.is_finished() && is_in_time(orders.best.bound(), deadline) && meter.next_round() {
        share = meter.remaining() / SHARES_IN_A_ROUND;
        orders.improve(share, meter);
    }
    let (makespan, bound) = (orders.best.objective(), orders.best.bound());
    if !is_in_time(makespan, deadline) {
        return Err(Error::Infeasible(Shortage::Time { deadline, makespan, bound }));
    }

    let problem = Problem { tables, operations, deadline };
    let mut search = EnergySearch::new(problem, orders.best.plan().clone(), meter)?;
    search.improve(share, meter)?;
    search.offer_baselines(share / SCALINGS_IN_A_SHARE, meter)?;
    while meter.next_round() {
        search.improve(meter.remaining() / SHARES_IN_A_ROUND, meter)?;
    }
    Ok(finish(search.best, meter))
}
