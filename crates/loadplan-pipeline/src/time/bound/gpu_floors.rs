//! Floors on the makespan that look at one GPU at a time, within the windows of its passes.

use itertools::{Itertools, iproduct};

use super::windows::{PassId, Windows};
use crate::time::operations::{FROM_END, FROM_START};

/// No order that keeps within the windows ends sooner than this.
pub(crate) fn floor(windows: &Windows<'_>) -> f64 {
    let operations = windows.operations;
    let of_gpu = |(gpu, on_gpu): (usize, &Vec<usize>)| {
        let work = operations.microbatches as f64 * operations.seconds_of_one_microbatch(gpu);
        preemptive_end(windows, on_gpu).max(work + forced_idling(windows, gpu))
    };
    operations.on_gpu.iter().enumerate().map(of_gpu).fold(0.0, f64::max)
}

/// The shortest step that a GPU's heads and tails allow if the GPU could interrupt passes. By Jackson's rule, it always runs the
/// pass with the longest tail.
fn preemptive_end(windows: &Windows<'_>, on_gpu: &[usize]) -> f64 {
    let seconds = |&operation: &usize| windows.operations.all[operation].seconds;
    // By slot: the operation's current microbatch, and the time that is left of that pass.
    let mut microbatches = vec![0; on_gpu.len()];
    let mut seconds_left = on_gpu.iter().map(seconds).collect_vec();
    let (mut now, mut end) = (0.0_f64, 0.0_f64);
    loop {
        let (mut running, mut next_arrival) = (None, f64::INFINITY);
        for (slot, pass) in on_gpu.iter().copied().zip(microbatches.iter().copied()).enumerate() {
            if pass.1 == windows.operations.microbatches {
                continue;
            }
            let (head, tail) = (windows.head(pass), windows.tail(pass));
            if head > now {
                next_arrival = next_arrival.min(head);
            } else if running.is_none_or(|(_, longest)| tail > longest) {
                running = Some((slot, tail));
            }
        }
        match running {
            Some((slot, tail)) if now + seconds_left[slot] <= next_arrival => {
                now += seconds_left[slot];
                end = end.max(now + tail);
                microbatches[slot] += 1;
                seconds_left[slot] = seconds(&on_gpu[slot]);
            }
            Some((slot, _)) => {
                seconds_left[slot] -= next_arrival - now;
                now = next_arrival;
            }
            None if next_arrival.is_finite() => now = next_arrival,
            None => return end,
        }
    }
}

/// The least time for which a GPU idles. The idling before one pass and the idling after another add up, if the first pass is
/// known to precede the second or is the same.
fn forced_idling(windows: &Windows<'_>, gpu: usize) -> f64 {
    let (on_gpu, microbatches) = (&windows.operations.on_gpu[gpu], windows.operations.microbatches);
    let [before, after] =
        [FROM_START, FROM_END].map(|direction| idling_before(windows, gpu, direction));
    let around = |((slot, &operation), microbatch): ((usize, &usize), usize)| {
        let before_latest_of = |(&other, idling): (&usize, &Vec<f64>)| {
            let earlier = windows.fewest_before(FROM_START, (operation, microbatch), other);
            let latest = (earlier + usize::from(other == operation)).checked_sub(1);
            latest.map_or(0.0, |latest| idling[latest])
        };
        on_gpu.iter().zip(&before).map(before_latest_of).fold(0.0, f64::max)
            + after[slot][microbatches - 1 - microbatch]
    };
    iproduct!(on_gpu.iter().enumerate(), 0..microbatches).map(around).fold(0.0, f64::max)
}

/// By slot and microbatch, as seen from a direction: how long the GPU must idle before that pass. That is the pass's head, less
/// the most work that can precede it. The work is a fractional knapsack, whose capacity is the GPU's memory.
fn idling_before(windows: &Windows<'_>, gpu: usize, direction: usize) -> Vec<Vec<f64>> {
    let operations = windows.operations;
    let memory = |operation: usize| operations.all[operation].memory_taken(direction);
    let seconds = |operation: usize| operations.all[operation].seconds;
    let work_per_unit = |operation: usize| seconds(operation) / memory(operation) as f64;
    let (mut takers, others): (Vec<usize>, Vec<usize>) =
        operations.on_gpu[gpu].iter().partition(|&&operation| memory(operation) > 0);
    takers.sort_by(|&a, &b| work_per_unit(b).total_cmp(&work_per_unit(a)));
    let most_work_before = |pass: PassId| {
        let fewest = |other: usize| windows.fewest_before(direction, pass, other);
        let most = |other: usize| windows.most_before(direction, pass, other);
        // The passes that take memory and must come first go into the knapsack, and so do all that take none and may.
        let packed = (takers.iter().map(|&other| (other, fewest(other))))
            .chain(others.iter().map(|&other| (other, most(other))));
        let (mut room, mut work) = (i128::from(operations.room[gpu] - memory(pass.0).max(0)), 0.0);
        for (other, count) in packed {
            room -= count as i128 * i128::from(memory(other));
            work += count as f64 * seconds(other);
        }
        let mut room = room.max(0) as f64;
        for &other in &takers {
            let size = memory(other) as f64;
            let more = (most(other).saturating_sub(fewest(other)) as f64).min(room / size);
            (work, room) = (work + more * seconds(other), room - more * size);
        }
        work
    };
    let of_operation = |&operation: &usize| {
        let most_so_far = |idling: &mut f64, microbatch: usize| {
            let head = windows.views[direction].heads[operations.pass(operation, microbatch)];
            *idling = idling.max(head - most_work_before((operation, microbatch)));
            Some(*idling)
        };
        (0..operations.microbatches).scan(0.0, most_so_far).collect_vec()
    };
    operations.on_gpu[gpu].iter().map(of_operation).collect()
}
