//! The best split if no worker waits for the source: all workers who can start in time end together.
//! If workers do wait, the same formulas bound the makespan and the load.

use crate::model::Line;

/// The least makespan for a load above 0, and each used worker's load.
pub(crate) fn split(lines: &[Line], load: f64) -> (f64, Vec<(usize, f64)>) {
    let mut by_start: Vec<usize> = (0..lines.len()).collect();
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
