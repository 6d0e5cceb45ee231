//! Decides which tasks are queued on shared links.
//!
//! A queued task's inputs are fetched at once, and would slow the transfers of more urgent tasks. So a task stays out of
//! its queue while the channels that it needs are taken by tasks before it in the plan.

use std::collections::{BTreeMap, BTreeSet};

use super::plan::Plan;
use crate::error::Error;
use crate::state::ledger::Stage;
use crate::state::view::State;
use crate::tuning::knob;

/// What more urgent transfers ask of a channel.
#[derive(Clone, Copy, Default)]
struct Demand {
    /// The time that the channel needs for them.
    seconds: f64,
    /// The share of its speed that they could use.
    share: f64,
}

/// A transfer that a task needs.
struct Need {
    file: usize,
    source: usize,
    bytes: f64,
    is_under_way: bool,
}

/// Queues or holds back each of `tasks`, which are in the order of the plan. It asks to be woken when a channel for which
/// a task waits is nearly free. Returns the steps taken.
pub(crate) fn queue_as_links_allow(
    state: &mut State,
    plan: &Plan,
    tasks: &[usize],
) -> Result<usize, Error> {
    let (wiring, bytes_left) = (&plan.wiring, state.bytes_left());
    let waiting =
        Vec::from_iter(tasks.iter().copied().filter(|&task| state.stage(task) == Stage::Waiting));
    let total_seconds: f64 = waiting
        .iter()
        .map(|&task| state.expected_seconds(task, plan.processors[task]))
        .filter(|seconds| seconds.is_finite())
        .sum();
    let tolerated_seconds = knob!("TOLERATED", 0.1) * total_seconds / waiting.len().max(1) as f64;
    let mut demands = vec![Demand::default(); wiring.channels()];
    let mut counted = BTreeSet::new();
    // By processor: whether its first task was held back, once that task has been seen.
    let mut is_first_held = vec![None; wiring.node_of.len()];
    let mut steps = demands.len() + 20 * bytes_left.len();
    for task in waiting {
        let (processor, node) = (plan.processors[task], wiring.node_of[plan.processors[task]]);
        let mut needs = needs_of(state, task, node, &bytes_left);
        needs.retain(|need| !counted.contains(&(need.file, node)));
        steps += 30 + 5 * state.flat().inputs(task).len();

        // A task is held back if most of its bytes would have to wait, and none are on their way yet.
        let (mut balance, mut shortest_wait) = (0.0, f64::INFINITY);
        for need in &needs {
            let channels = wiring.route(need.source, node).map(|(channel, _)| demands[channel]);
            let wait = channels
                .filter(|demand| demand.share > 0.99)
                .map(|demand| demand.seconds)
                .fold(0.0, f64::max);
            if wait > tolerated_seconds {
                (balance, shortest_wait) = (balance + need.bytes, shortest_wait.min(wait));
            } else {
                balance -= need.bytes;
            }
        }
        let is_held = balance > 0.0 && !needs.iter().any(|need| need.is_under_way);
        // A later task must not start in the place of a first task that is held back.
        let is_first_held = *is_first_held[processor]
            .get_or_insert(is_held && state.running_on(processor).is_none());
        if is_held {
            state.wake_at(state.now() + shortest_wait - 0.5 * tolerated_seconds);
        }
        if is_held
            || (is_first_held
                && state.is_ready(task)
                && !needs.iter().any(|need| need.is_under_way))
        {
            state.take_back(task)?;
            continue;
        }
        plan.queue(state, task)?;
        for need in needs {
            counted.insert((need.file, node));
            let lone_per_byte = wiring.seconds_per_byte(need.source, node);
            for (channel, per_byte) in wiring.route(need.source, node) {
                demands[channel].seconds += need.bytes * per_byte;
                demands[channel].share += per_byte / lone_per_byte;
            }
        }
    }
    Ok(steps)
}

/// The task's inputs that exist, and whose transfer to the node takes time.
fn needs_of(
    state: &State,
    task: usize,
    node: usize,
    bytes_left: &BTreeMap<(usize, usize), f64>,
) -> Vec<Need> {
    let need = |file: usize| {
        let source = state.source(file).filter(|_| !state.holds(file, node))?;
        let left = bytes_left.get(&(file, node)).copied();
        let bytes = left.unwrap_or(state.flat().bytes(file));
        let takes_time = bytes / state.flat().bytes_per_second(source, node) > 0.0;
        takes_time.then_some(Need { file, source, bytes, is_under_way: left.is_some() })
    };
    state.flat().inputs(task).iter().filter_map(|input| need(input.file as usize)).collect()
}
