//! When the planner must wake to see that a task is late.

use crate::state::view::State;
use crate::tuning::*;

/// The first time at which a task will have taken clearly longer than usual.
pub(super) fn next_overdue_time(state: &State) -> f64 {
    let patience = 1.0 + OVERDUE_MARGIN + OVERDUE_DEVIATIONS * state.noise();
    let overdue_time = |processor| {
        let (task, start) = state.running_on(processor).or_else(|| next_start(state, processor))?;
        let usual = state.usual_seconds(task, processor);
        Some(start + (patience * usual).max(OVERDUE_GROWTH * (state.now() - start)))
    };
    (0..state.flat().processors()).filter_map(overdue_time).fold(f64::INFINITY, f64::min)
}

/// The task that an idle processor will start once its inputs have arrived, and about when. A policy is not told of starts,
/// so it must watch such a task in advance.
fn next_start(state: &State, processor: usize) -> Option<(usize, f64)> {
    let task = state.queue_of(processor).next().filter(|&task| state.is_ready(task))?;
    let (flat, now) = (state.flat(), state.now());
    if flat.inputs(task).len() > MOST_WATCHED_TRANSFERS {
        return Some((task, OVERDUE_GROWTH * now));
    }
    let inputs = flat.inputs(task).iter().map(|input| input.file as usize);
    let transits = inputs.filter_map(|file| state.transit(file, flat.node_of(processor)));
    let sent = transits.map(|transit| transit.start).fold(now, f64::min);
    Some((task, state.expected_ready(task, processor).max(sent + OVERDUE_GROWTH * (now - sent))))
}
