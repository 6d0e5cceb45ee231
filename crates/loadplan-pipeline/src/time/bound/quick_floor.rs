//! Floors on the makespan whose cost does not grow with the number of microbatches.

use crate::time::operations::{FROM_END, FROM_START, Operations};

/// No order ends sooner than this.
pub(crate) fn quick_floor(operations: &Operations) -> f64 {
    let [heads, tails] = [FROM_START, FROM_END].map(|direction| operations.heads_alone(direction));
    let of_gpu = |gpu: usize| {
        let by_memory = operations.least_on(gpu, &heads)
            + operations.microbatches as f64 * operations.memory_period(gpu, &heads)
            + operations.least_on(gpu, &tails);
        let by_work = |heads, tails| by_work(operations, gpu, heads, tails);
        by_work(&heads, &tails).max(by_work(&tails, &heads)).max(by_memory)
    };
    (0..operations.on_gpu.len()).map(of_gpu).fold(0.0, f64::max)
}

/// For any set of a GPU's operations, the step lasts for their least head, all their work, and their least tail. The sets tried
/// are each operation alone, and each operation together with all that have longer tails.
fn by_work(operations: &Operations, gpu: usize, heads: &[f64], tails: &[f64]) -> f64 {
    let mut by_tail = operations.on_gpu[gpu].clone();
    by_tail.sort_by(|&a, &b| tails[b].total_cmp(&tails[a]));
    let (mut floor, mut head, mut work) = (0.0_f64, f64::INFINITY, 0.0);
    for index in by_tail {
        let all_passes = operations.microbatches as f64 * operations.all[index].seconds;
        (head, work) = (head.min(heads[index]), work + all_passes);
        floor = floor.max(head + work + tails[index]).max(heads[index] + all_passes + tails[index]);
    }
    floor
}
