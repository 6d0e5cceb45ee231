//! Quick ways to slow passes down, which need no flow solver.

use itertools::Itertools;

use super::problem::Problem;
use super::table::Hurry;
use crate::time::operations::{FROM_END, FROM_START, Operation, Operations};
use crate::{Error, Order, Pass, Plan};

/// The operations with the times that they take if each GPU spreads its work over all the time that it has.
pub(super) fn evenly_slowed(problem: Problem<'_>) -> Operations {
    let (operations, mut slowed) = (problem.operations, problem.operations.clone());
    let [heads, tails] = [FROM_START, FROM_END].map(|direction| operations.heads_alone(direction));
    for (gpu, on_gpu) in operations.on_gpu.iter().enumerate() {
        let passes = on_gpu.iter().map(|&index| (problem.table(index), operations.microbatches));
        let ends = operations.least_on(gpu, &heads) + operations.least_on(gpu, &tails);
        let price = Hurry::to_fit(&passes.collect_vec(), problem.deadline - ends).price;
        for &index in on_gpu {
            slowed.all[index].seconds = problem.table(index).seconds_at_price(price);
        }
    }
    slowed
}

/// A plan whose passes take about these `seconds`, for a sequence that is in time at full speed. If the times would make the step
/// late, all passes give up the same share of their slowing.
///
/// Each pass takes its cheapest choice that keeps up with those times, and that lets the later passes meet the deadline at full speed.
pub(super) fn follow_times(
    problem: Problem<'_>,
    sequence: &[u32],
    seconds: &[f64],
) -> Result<Plan, Error> {
    let (operations, gpus) = (problem.operations, problem.operations.on_gpu.len());
    let least_seconds = operations.seconds_by_pass();
    let ends_from_end = operations.ends(FROM_END, sequence, &least_seconds);
    let latest = |ends: &[f64]| ends.iter().copied().fold(0.0, f64::max);
    let (soonest, slowed) =
        (latest(&ends_from_end), latest(&operations.ends(FROM_START, sequence, seconds)));
    // The makespan is convex in the times, so this share of the slowing meets the deadline.
    let spare = (problem.deadline - soonest).max(0.0);
    let share = if slowed - soonest > spare { spare / (slowed - soonest) } else { 1.0 };
    let targets =
        least_seconds.iter().zip(seconds).map(|(least, slow)| least + share * (slow - least));
    // A pass's entry is its target until the loop has timed the pass.
    let mut ends = operations.ends(FROM_START, sequence, &targets.collect_vec());
    let (mut free_at, mut by_gpu) = (vec![0.0; gpus], vec![Vec::new(); gpus]);
    for &pass in sequence {
        let (operation, microbatch) = operations.operation_and_microbatch(pass);
        let Operation { stage, kind, gpu, .. } = operations.all[operation];
        let start = operations.arrival(FROM_START, pass, &ends).max(free_at[gpu]);
        let pass = pass as usize;
        let tail = ends_from_end[pass] - least_seconds[pass];
        let choice =
            problem.table(operation).within(ends[pass].min(problem.deadline - tail) - start);
        (ends[pass], free_at[gpu]) = (start + choice.seconds, start + choice.seconds);
        by_gpu[gpu].push(Pass { stage, kind, microbatch, hertz: choice.hertz });
    }
    problem.plan(Order { by_gpu })
}
