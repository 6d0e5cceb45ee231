//! Floors on the makespan that look at one GPU at a time, within the windows of its passes.

use itertools::{Itertools, iproduct};

use super::windows::Windows;
use crate::time::operations::{FROM_END, FROM_START};

/// No order that keeps within the windows ends sooner.
pub(crate) fn floor(windows: &Windows<'_>) -> f64 {
    let operations = windows.operations;
    let of_gpu = |(gpu, on_gpu): (usize, &Vec<usize>)| {
        let work = operations.microbatches as f64 * operations.load(gpu);
        preemptive_end(windows, on_gpu).max(work + forced_idling(windows, gpu))
    };
    operations.on_gpu.iter().enumerate().map(of_gpu).fold(0.0, f64::max)
}

/// The best that one GPU could do within the heads and tails if it could interrupt passes. By Jackson's rule, it always
/// runs the pass with the longest tail.
fn preemptive_end(windows: &Windows<'_>, on_gpu: &[usize]) -> f64 {
    let operations = windows.operations;
    // By slot: the microbatch that the operation is at, and the seconds that are left of that pass.
    let mut at = Vec::from_iter(on_gpu.iter().map(|&index| (0, operations.all[index].seconds)));
    let (mut now, mut end) = (0.0_f64, 0.0_f64);
    loop {
        let (mut running, mut next_arrival) = (None, f64::INFINITY);
        for (slot, (&index, &(microbatch, _))) in on_gpu.iter().zip(&at).enumerate() {
            if microbatch == operations.microbatches {
                continue;
            }
            let (head, tail) = (windows.head(index, microbatch), windows.tail(index, microbatch));
            if head > now {
                next_arrival = next_arrival.min(head);
            } else if running.is_none_or(|(_, longest)| tail > longest) {
                running = Some((slot, tail));
            }
        }
        match running {
            Some((slot, tail)) if now + at[slot].1 <= next_arrival => {
                now += at[slot].1;
                end = end.max(now + tail);
                at[slot] = (at[slot].0 + 1, operations.all[on_gpu[slot]].seconds);
            }
            Some((slot, _)) => {
                (at[slot].1, now) = (at[slot].1 - (next_arrival - now), next_arrival);
            }
            None if next_arrival.is_finite() => now = next_arrival,
            None => return end,
        }
    }
}

/// A GPU idles before a pass if the head of that pass is longer than all the work that can precede it, and likewise after a
/// pass. The two add up where the first pass precedes the second.
fn forced_idling(windows: &Windows<'_>, gpu: usize) -> f64 {
    let (on_gpu, microbatches) = (&windows.operations.on_gpu[gpu], windows.operations.microbatches);
    let [before, after] =
        [FROM_START, FROM_END].map(|direction| idling_before(windows, gpu, direction));
    let around = |((slot, &index), microbatch): ((usize, &usize), usize)| {
        let of_operation = |(&other, idling): (&usize, &Vec<f64>)| {
            let up_to_here = windows.preceding(FROM_START, (index, microbatch), other).0
                + usize::from(other == index);
            up_to_here.checked_sub(1).map_or(0.0, |last| idling[last])
        };
        on_gpu.iter().zip(&before).map(of_operation).fold(0.0, f64::max)
            + after[slot][microbatches - 1 - microbatch]
    };
    iproduct!(on_gpu.iter().enumerate(), 0..microbatches).map(around).fold(0.0, f64::max)
}

/// By slot and microbatch, as seen from a direction: how long the GPU must idle before that pass. The most work that can
/// precede a pass is a fractional knapsack, whose size is the GPU's memory.
fn idling_before(windows: &Windows<'_>, gpu: usize, direction: usize) -> Vec<Vec<f64>> {
    let operations = windows.operations;
    let taken = |index: usize| operations.all[index].memory_taken(direction) as f64;
    let seconds = |index: usize| operations.all[index].seconds;
    let (mut taking, others): (Vec<usize>, Vec<usize>) =
        operations.on_gpu[gpu].iter().partition(|&&index| taken(index) > 0.0);
    taking.sort_by(|&a, &b| (seconds(b) / taken(b)).total_cmp(&(seconds(a) / taken(a))));
    let most_work_before = |pass: (usize, usize)| {
        let range = |other: usize| windows.preceding(direction, pass, other);
        let certain = taking.iter().map(|&other| (other, range(other).0));
        let free_of_memory = others.iter().map(|&other| (other, range(other).1));
        let mut room = i128::from(
            operations.room[gpu] - operations.all[pass.0].memory_taken(direction).max(0),
        );
        let mut work = 0.0;
        for (other, count) in certain.chain(free_of_memory) {
            room -= count as i128 * i128::from(operations.all[other].memory_taken(direction));
            work += count as f64 * seconds(other);
        }
        let mut room = room.max(0) as f64;
        for &other in &taking {
            let (fewest, most) = range(other);
            let more = (most.saturating_sub(fewest) as f64).min(room / taken(other));
            (work, room) = (work + more * seconds(other), room - more * taken(other));
        }
        work
    };
    let of_operation = |&index: &usize| {
        let so_far = |idling: &mut f64, microbatch: usize| {
            let head = windows.views[direction].heads[operations.number(index, microbatch)];
            *idling = idling.max(head - most_work_before((index, microbatch)));
            Some(*idling)
        };
        (0..operations.microbatches).scan(0.0, so_far).collect_vec()
    };
    operations.on_gpu[gpu].iter().map(of_operation).collect()
}
