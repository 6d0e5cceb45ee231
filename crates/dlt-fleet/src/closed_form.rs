//! The best split if no worker waits for the source: all workers who can start in time end together, but
//! for those who reach their largest load sooner.
//! If workers do wait, the same formulas bound the makespan and the load.

use crate::model::{Line, limits_matter};

/// The least makespan for a load above 0, and each used worker's load. If the workers cannot hold the load,
/// each gets its largest.
pub(crate) fn split(lines: &[Line], load: f64) -> (f64, Vec<(usize, f64)>) {
    let mut workers: Vec<usize> = (0..lines.len()).collect();
    if !limits_matter(lines, load) {
        return end_together(lines, workers, load);
    }
    let full_at = |worker: usize| lines[worker].end_of(lines[worker].largest_load);
    workers.sort_by(|&a, &b| full_at(a).total_cmp(&full_at(b)));
    let total_by = |time: f64| -> f64 {
        let load_of = |(worker, line): (usize, &Line)| {
            if full_at(worker) <= time { line.largest_load } else { line.load_by(time) }
        };
        lines.iter().enumerate().map(load_of).sum()
    };
    let others =
        workers.split_off(workers.partition_point(|&worker| total_by(full_at(worker)) < load));
    let last_full = workers.last().map_or(0.0, |&worker| full_at(worker));
    let mut loads: Vec<_> =
        workers.iter().map(|&worker| (worker, lines[worker].largest_load)).collect();
    let rest = load - loads.iter().map(|share| share.1).sum::<f64>();
    if others.is_empty() || rest <= 0.0 {
        return (last_full, loads);
    }
    let (makespan, shares) = end_together(lines, others, rest);
    loads.extend(
        shares.into_iter().map(|(worker, share)| (worker, share.min(lines[worker].largest_load))),
    );
    loads.sort_by(|a, b| lines[a.0].fixed.total_cmp(&lines[b.0].fixed));
    (makespan.max(last_full), loads)
}

/// Cuts each load down to its worker's largest, and gives what was cut to the others, in proportion to
/// their loads. The total shrinks only if these workers cannot hold it.
pub(crate) fn within_limits(lines: &[Line], mut loads: Vec<(usize, f64)>) -> Vec<(usize, f64)> {
    if loads.iter().all(|&(worker, load)| load <= lines[worker].largest_load) {
        return loads;
    }
    loads.retain(|share| share.1 > 0.0);
    let total = loads.iter().map(|share| share.1).sum();
    let in_proportion =
        |&(worker, load): &(usize, f64)| Line { fixed: 0.0, rate: 1.0 / load, ..lines[worker] };
    let (_, mut shares) = split(&Vec::from_iter(loads.iter().map(in_proportion)), total);
    shares.sort_by_key(|share| share.0);
    shares.into_iter().map(|(position, load)| (loads[position].0, load)).collect()
}

/// As [`split`], among these workers, and without their limits.
fn end_together(lines: &[Line], mut by_start: Vec<usize>, load: f64) -> (f64, Vec<(usize, f64)>) {
    by_start.sort_by(|&a, &b| lines[a].fixed.total_cmp(&lines[b].fixed));
    // Workers join in order of their start. `last` is the latest start so far, and `done` the load by then.
    let (mut last, mut done, mut speed, mut used) = (0.0, 0.0, 0.0, 0);
    for line in by_start.iter().map(|&worker| lines[worker]) {
        let by_then = done + speed * (line.fixed - last);
        if by_then >= load {
            break;
        }
        (last, done, speed, used) = (line.fixed, by_then, speed + 1.0 / line.rate, used + 1);
    }
    // `rest` is the time needed after `last`. The shares do not use `last + rest`, which could round a short job away.
    let rest = (load - done) / speed;
    let share =
        |&worker: &usize| (worker, (last - lines[worker].fixed + rest) / lines[worker].rate);
    (last + rest, by_start[..used].iter().map(share).filter(|share| share.1 > 0.0).collect())
}

/// Each worker's most load by `deadline`, where that is above 0.
pub(crate) fn loads_by(lines: &[Line], deadline: f64) -> Vec<(usize, f64)> {
    let loads = lines.iter().map(|line| line.load_by(deadline)).enumerate();
    loads.filter(|&(_, load)| load > 0.0).collect()
}
