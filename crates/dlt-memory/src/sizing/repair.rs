//! Repairs an engine's sizes, which may be off by its tolerance. Without the repair, two chunks that overfill a memory
//! ever so slightly could not overlap at all, and a nearly empty chunk would still pay a start-up.

use crate::model::{Job, Message, memory_groups};
use crate::tolerance::NEGLIGIBLE_SHARE;

/// A chunk below this share of the mean chunk, or of its memory, is an engine's way of saying 0.
const ZERO_CHUNK_SHARE: f64 = 1e-8;

/// Makes `loads` fit every memory and add up to `load`. `fullest` are sizes that fit and carry at least `load`; if all
/// else fails, `loads` are moved towards them.
pub(super) fn restore(
    job: &Job,
    messages: &[Message],
    loads: &mut [f64],
    load: f64,
    fullest: &[f64],
) {
    let mean = load / loads.len() as f64;
    for (size, message) in loads.iter_mut().zip(messages) {
        if *size < ZERO_CHUNK_SHARE * mean.min(job.nodes[message.worker].memory) {
            *size = 0.0;
        }
    }
    let mut spare: Vec<f64> =
        loads.iter().map(|&size| if size > 0.0 { load } else { 0.0 }).collect();
    memory_groups(messages, |worker, window| {
        let memory = job.nodes[worker].memory;
        if memory >= load {
            return;
        }
        let held: f64 = window.iter().map(|&position| loads[position]).sum();
        for &position in window {
            loads[position] *= (memory / held).min(1.0);
            spare[position] = spare[position].min((memory - held).max(0.0) / window.len() as f64);
        }
    });
    let missing = |loads: &[f64]| load - loads.iter().sum::<f64>();
    let short = missing(loads);
    if short > 0.0 {
        // The missing load is shared in proportion to size, so that the small chunk of a slow
        // worker does not grow much.
        let weight = |position: usize| loads[position].min(spare[position]);
        let weights: Vec<f64> = (0..loads.len()).map(weight).collect();
        let share = (short / weights.iter().sum::<f64>()).min(1.0);
        loads.iter_mut().zip(weights).for_each(|(size, weight)| *size += share * weight);
    }
    let short = missing(loads);
    if short > 0.5 * NEGLIGIBLE_SHARE * load {
        let share = (short / (short - missing(fullest))).min(1.0);
        loads.iter_mut().zip(fullest).for_each(|(size, full)| *size += share * (full - *size));
    } else if short < 0.0 {
        loads.iter_mut().for_each(|size| *size *= load / (load - short));
    }
}
