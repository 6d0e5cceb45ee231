//! The memory that each GPU holds. A GPU runs one pass at a time, so the order alone decides it.

use itertools::Itertools;

use super::listing::MOST_VIOLATIONS;
use crate::PassKind::{Backward, Forward, InputGradient, WeightGradient};
use crate::model::limits::MEMORY_TOLERANCE;
use crate::{Order, Pass, Step, Violation};

/// Returns the memory after each pass, by GPU and turn, and the GPUs that go over their limits.
pub(super) fn replay(step: &Step, order: &Order) -> (Vec<Vec<f64>>, Vec<Violation>) {
    let gpus = order.by_gpu.iter().enumerate();
    let memory = gpus.map(|(gpu, passes)| held_after_each(step, gpu, passes)).collect_vec();
    let overflow = |(gpu, held): (usize, &Vec<f64>)| {
        let limit = step.cluster.gpus[gpu].memory_limit?;
        let turn = held.iter().position(|&held| held > limit * (1.0 + MEMORY_TOLERANCE))?;
        let peak = held.iter().copied().fold(0.0, f64::max);
        Some(Violation::OverMemory { gpu, pass: order.by_gpu[gpu][turn], peak, limit })
    };
    let overflows = memory.iter().enumerate().filter_map(overflow).take(MOST_VIOLATIONS).collect();
    (memory, overflows)
}

/// Counts microbatches, since a running sum of sizes would drift by rounding.
fn held_after_each(step: &Step, gpu: usize, passes: &[Pass]) -> Vec<f64> {
    let stages = step.cluster.stages_on(gpu);
    // By stage: the microbatches that wait for their input gradient, and those that wait only for their weight gradient.
    let mut counts = vec![(0.0, 0.0); step.stages.len()];
    let held_after = |pass: &Pass| {
        let (for_input, for_weight) = &mut counts[pass.stage];
        match pass.kind {
            Forward => *for_input += 1.0,
            Backward => *for_input -= 1.0,
            InputGradient => (*for_input, *for_weight) = (*for_input - 1.0, *for_weight + 1.0),
            WeightGradient => *for_weight -= 1.0,
        }
        let held_by = |&index: &usize| {
            let (stage, (for_input, for_weight)) = (&step.stages[index], counts[index]);
            stage.fixed_memory
                + for_input * stage.memory_after_forward()
                + for_weight * stage.memory_after_input_gradient()
        };
        stages.iter().map(held_by).sum()
    };
    passes.iter().map(held_after).collect()
}
