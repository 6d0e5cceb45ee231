//! Decides which tasks are queued on shared links.
//!
//! A queued task's inputs are fetched at once, and would slow the transfers of more urgent tasks. So a task is held back
//! from its queue while the channels that it needs are taken by tasks before it in the plan.

use std::collections::{BTreeMap, BTreeSet};

use super::plan::Plan;
use super::topology::Topology;
use crate::error::Error;
use crate::event::Event;
use crate::state::ledger::Stage;
use crate::state::view::State;
use crate::tuning::*;

#[derive(Clone, Debug, Default)]
pub(super) struct Fetching {
    /// The first few far tasks that have an input which exists. A task with many inputs must start to fetch long before
    /// it is near.
    prefetching: Vec<usize>,
    /// The files that were made since the queues were last filled.
    new_files: Vec<usize>,
}

/// A transfer that a task needs.
struct Need {
    file: usize,
    source: usize,
    bytes: f64,
    is_under_way: bool,
}

/// What the transfers of the tasks that were queued so far ask of a channel.
#[derive(Clone, Copy, Default)]
struct Demand {
    /// The time that the channel needs for them, and the share of its speed that they could use.
    seconds: f64,
    share: f64,
}

impl Fetching {
    /// Notes the far readers of the files that have just been made.
    pub fn note_events(&mut self, events: &[Event], state: &State, plan: &Plan) {
        let flat = state.flat();
        for event in events {
            if let &Event::Finished { task, .. } = event {
                self.prefetching.extend(flat.children(task));
                self.new_files.extend(flat.outputs(task).iter().map(|&file| file as usize));
            }
        }
        self.keep_first_far_tasks(state, plan);
    }

    /// By (file, node): the bytes left of each transfer that is under way, or is about to start for a far task.
    pub fn bytes_to_move(&self, state: &mut State, plan: &Plan) -> BTreeMap<(usize, usize), f64> {
        let mut bytes = state.bytes_left();
        for &file in &self.new_files {
            let readers = state.flat().readers(file).iter().map(|&reader| reader as usize);
            let far_readers = readers.filter(|&reader| plan.is_far(state, reader));
            let nodes = far_readers.map(|reader| plan.topology.node_of[plan.processors[reader]]);
            for node in nodes.filter(|&node| !state.holds(file, node)) {
                bytes.entry((file, node)).or_insert(state.flat().bytes(file));
            }
        }
        bytes
    }

    /// Queues or holds back the near tasks and some far ones, and returns the steps taken. `is_replanned` says that the far
    /// tasks have been planned anew.
    pub fn fill_queues(
        &mut self,
        state: &mut State,
        plan: &Plan,
        is_replanned: bool,
    ) -> Result<usize, Error> {
        let flat = state.flat().clone();
        self.new_files.clear();
        for task in (0..flat.tasks()).take_while(|_| is_replanned) {
            match state.queued_on(task) {
                Some(processor)
                    if flat.node_of(processor) == flat.node_of(plan.processors[task]) =>
                {
                    plan.queue(state, task)?;
                }
                Some(_) => {
                    state.take_back(task)?;
                    self.prefetching.push(task);
                }
                None => {}
            }
        }
        self.keep_first_far_tasks(state, plan);
        let tasks = plan.near().iter().chain(&self.prefetching).copied();
        let waiting = tasks.filter(|&task| state.stage(task) == Stage::Waiting);
        let is_crowded = state.transfers_under_way() > MOST_WATCHED_TRANSFERS;
        let (unwatched, watched): (Vec<_>, Vec<_>) = waiting
            .partition(|&task| is_crowded || flat.inputs(task).len() > MOST_WATCHED_TRANSFERS);
        unwatched.into_iter().try_for_each(|task| plan.queue(state, task))?;
        if watched.is_empty() { Ok(0) } else { queue_as_links_allow(state, plan, &watched) }
    }

    fn keep_first_far_tasks(&mut self, state: &State, plan: &Plan) {
        self.prefetching.retain(|&task| plan.is_far(state, task));
        self.prefetching.sort_by(|&a, &b| plan.priority(b).total_cmp(&plan.priority(a)));
        self.prefetching.dedup();
        self.prefetching.truncate(LEAST_TASKS_PER_PROCESSOR * state.flat().processors());
    }
}

/// Queues or holds back each of the tasks, which are in the order of the plan. It asks to be woken when a channel for which
/// a task waits is nearly free.
fn queue_as_links_allow(state: &mut State, plan: &Plan, tasks: &[usize]) -> Result<usize, Error> {
    let (topology, bytes_left) = (&plan.topology, state.bytes_left());
    let times = tasks.iter().map(|&task| state.expected_seconds(task, plan.processors[task]));
    let total_seconds: f64 = times.filter(|seconds| seconds.is_finite()).sum();
    let tolerated_wait = TOLERATED_WAIT * total_seconds / tasks.len() as f64;
    let mut demands = vec![Demand::default(); topology.channels()];
    let mut counted = BTreeSet::new();
    // By processor: whether it is idle and its first task is held back. It is `None` until that task is reached.
    let mut awaits_held_task = vec![None; topology.node_of.len()];
    let mut steps = demands.len() + 20 * bytes_left.len();
    for &task in tasks {
        let (processor, node) = (plan.processors[task], topology.node_of[plan.processors[task]]);
        let mut needs = needs_of(state, task, node, &bytes_left);
        needs.retain(|need| !counted.contains(&(need.file, node)));
        steps += 20 + 3 * state.flat().inputs(task).len();

        // Holding back a task would drop those of its transfers that are under way.
        let may_be_held = !needs.iter().any(|need| need.is_under_way);
        let wait = wait_for_channels(topology, &demands, &needs, node, tolerated_wait)
            .filter(|_| may_be_held);
        let is_idle = state.running_on(processor).is_none();
        let would_overtake = *awaits_held_task[processor].get_or_insert(wait.is_some() && is_idle)
            && state.is_ready(task);
        if let Some(wait) = wait {
            state.wake_at(state.now() + wait - 0.5 * tolerated_wait);
        }
        if wait.is_some() || (would_overtake && may_be_held) {
            state.take_back(task)?;
            continue;
        }
        plan.queue(state, task)?;
        for Need { file, source, bytes, .. } in needs {
            counted.insert((file, node));
            for (channel, seconds_per_byte) in topology.route(source, node) {
                demands[channel].seconds += bytes * seconds_per_byte;
                demands[channel].share +=
                    seconds_per_byte / topology.seconds_per_byte(source, node);
            }
        }
    }
    Ok(steps)
}

/// If most of the needed bytes would meet a full channel, the time until the first of those channels is free.
fn wait_for_channels(
    topology: &Topology,
    demands: &[Demand],
    needs: &[Need],
    node: usize,
    tolerated_wait: f64,
) -> Option<f64> {
    let (mut blocked_bytes, mut other_bytes, mut shortest_wait) = (0.0, 0.0, f64::INFINITY);
    for need in needs {
        let on_route = topology.route(need.source, node).map(|(channel, _)| demands[channel]);
        let full = on_route.filter(|demand| demand.share > 0.99);
        match full.map(|demand| demand.seconds).fold(0.0, f64::max) {
            wait if wait > tolerated_wait => {
                (blocked_bytes, shortest_wait) =
                    (blocked_bytes + need.bytes, shortest_wait.min(wait));
            }
            _ => other_bytes += need.bytes,
        }
    }
    (blocked_bytes > other_bytes).then_some(shortest_wait)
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
