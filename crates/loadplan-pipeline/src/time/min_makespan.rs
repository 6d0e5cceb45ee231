use loadplan_core::solver::Meter;

use super::operations::Operations;
use super::search::{Goal, OrderSearch};
use crate::{Budget, Error, Plan, Solution, Step, check, tuning};

/// Finds the order in which a step ends soonest, within the memory of every GPU.
///
/// # Returns
/// A plan at full speed, and its makespan in seconds. The bound holds for every order. On any budget, the plan is at least
/// as short as each [`Baseline`](crate::Baseline) that fits the memory.
///
/// # Errors
/// [`Error::Infeasible`], with the least memory that would do, if a GPU cannot hold one microbatch.
///
/// # Complexity
/// The default budget takes up to a second for 8 GPUs and 32 microbatches, and under ten for the largest steps. Memory
/// is linear in the number of passes.
///
/// # Example
/// ```
/// # use loadplan_pipeline::*;
/// let stage = Stage::of_forward(1.0).with_input_gradient(1.0).with_weight_gradient(1.0);
/// let step = Step::new(vec![stage; 4], &Cluster::one_stage_each(vec![Gpu::default(); 4])?, 8)?;
/// // The last GPU waits for three forward passes, and then never again.
/// let best = min_makespan(&step, &Budget::default())?;
/// assert!(best.is_optimal() && best.objective() == 3.0 + 8.0 * 3.0);
/// # Ok::<(), Error>(())
/// ```
///
/// # References
/// Qi et al. 2024, *Zero Bubble Pipeline Parallelism*, for the split of the backward pass.
pub fn min_makespan(step: &Step, budget: &Budget) -> Result<Solution<Plan>, Error> {
    let mut meter = Meter::in_rounds(budget, tuning::order_effort(step.pass_count()))?;
    let operations = Operations::new(step)?;
    let mut search = OrderSearch::new(step, &operations, Goal::Answer, &mut meter);
    search.improve(meter.remaining(), &mut meter);
    while meter.next_round() {
        search.improve(meter.remaining(), &mut meter);
    }
    let plan = check(step, operations.order_of(search.best.plan()))?;
    let makespan = plan.makespan();
    Ok(search.best.finish(&mut meter, |_| (plan, makespan)))
}
