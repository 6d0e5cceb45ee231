//! Finds work for the processors that a late task leaves idle.
//!
//! A repair sees only the near tasks, which may all wait for the late task, and the budget may allow no repair at all. So
//! an idle processor takes a ready task out of turn, if that task needs less time than has been lost already. It takes
//! one of its own tasks, or one that is held up on a late processor.

use std::collections::BinaryHeap;

use itertools::Itertools;
use ordered_float::OrderedFloat;

use super::plan::Plan;
use crate::error::Error;
use crate::event::Event;
use crate::state::ledger::Stage;
use crate::state::view::State;
use crate::tuning::*;

#[derive(Clone, Debug, Default)]
pub(super) struct Backfill {
    /// By processor: each (priority, task) of its far tasks that are ready. A task that is no longer far is dropped
    /// when it reaches the top.
    ready_far_tasks: Vec<BinaryHeap<(OrderedFloat<f64>, usize)>>,
    /// The tasks that were taken out of turn since the far tasks were planned. The plan's tails still count them.
    pub tasks_out_of_turn: usize,
}

impl Backfill {
    /// `is_replanned` says that the far tasks have been planned anew.
    pub fn note_events(
        &mut self,
        events: &[Event],
        state: &State,
        plan: &Plan,
        is_replanned: bool,
    ) {
        if is_replanned {
            self.ready_far_tasks = vec![BinaryHeap::new(); state.flat().processors()];
            self.tasks_out_of_turn = 0;
        }
        let mut note = |task: usize| {
            if plan.is_far(state, task) && state.is_ready(task) {
                self.ready_far_tasks[plan.processors[task]]
                    .push((plan.priority(task).into(), task));
            }
        };
        if is_replanned {
            return (0..state.flat().tasks()).for_each(note);
        }
        for event in events {
            if let &Event::Finished { task, .. } = event {
                state.flat().children(task).for_each(&mut note);
            }
        }
    }

    /// If the near tasks have just been repaired, they stay as the repair has left them, and only far tasks move.
    pub fn fill_idle_processors(
        &mut self,
        state: &mut State,
        plan: &mut Plan,
        is_repaired: bool,
    ) -> Result<(), Error> {
        let processors = 0..state.flat().processors();
        let delays = processors.clone().map(|processor| (processor, state.seconds_late(processor)));
        let mut late = delays.filter(|&(_, delay)| delay > 0.0).collect_vec();
        late.sort_by(|a, b| b.1.total_cmp(&a.1));
        let Some(&(_, longest_delay)) = late.first() else { return Ok(()) };

        // By processor: its near tasks that wait, in order.
        plan.advance(state, 0);
        let mut near = vec![Vec::new(); processors.len()];
        for &task in plan.near().iter().filter(|&&task| state.stage(task) == Stage::Waiting) {
            near[plan.processors[task]].push(task);
        }
        let is_idle = |&processor: &usize| {
            let next = near[processor].first().copied().or(plan.first_far_task(processor));
            state.running_on(processor).is_none()
                && state.flat().free_from(processor) <= state.now()
                && !next.is_some_and(|task| state.is_ready(task))
        };
        let mut idle = processors.filter(is_idle).collect_vec();
        near.iter_mut()
            .for_each(|tasks| tasks.retain(|&task| !is_repaired && state.is_ready(task)));

        if !is_repaired && state.allows_repeats() {
            restart_overdue_tasks(state, plan, &late, &mut idle)?;
        }
        // `owner` is the processor that a task was planned for.
        late.retain(|&(owner, _)| self.first_ready(state, plan, &near, owner).is_some());
        for processor in idle {
            let held_up = late.iter().copied().take(MOST_LATE_PROCESSORS);
            for (owner, delay) in [(processor, longest_delay)].into_iter().chain(held_up) {
                if let Some(task) = self.first_ready(state, plan, &near, owner)
                    && seconds_out_of_turn(state, plan, task, processor) <= delay
                {
                    near[owner].retain(|&other| other != task);
                    plan.put_first(state, task, processor)?;
                    self.tasks_out_of_turn += 1;
                    break;
                }
            }
        }
        Ok(())
    }

    /// The processor's first task in `near`, or else its first far task that is ready.
    fn first_ready(
        &mut self,
        state: &State,
        plan: &Plan,
        near: &[Vec<usize>],
        processor: usize,
    ) -> Option<usize> {
        let far = &mut self.ready_far_tasks[processor];
        while far.peek().is_some_and(|&(_, task)| !plan.is_far(state, task)) {
            far.pop();
        }
        near[processor].first().copied().or(far.peek().map(|&(_, task)| task))
    }
}

/// Starts the tasks of the `late` processors anew on `idle` ones, where they should end sooner.
fn restart_overdue_tasks(
    state: &mut State,
    plan: &mut Plan,
    late: &[(usize, f64)],
    idle: &mut Vec<usize>,
) -> Result<(), Error> {
    let attempts = late.iter().filter_map(|&(host, _)| Some((state.running_on(host)?.0, host)));
    let not_stopped = attempts.filter(|&(task, host)| state.stage(task) == Stage::Running(host));
    for (task, host) in not_stopped.take(MOST_LATE_PROCESSORS).collect_vec() {
        let seconds_on =
            |&other: &usize| (OrderedFloat(state.expected_seconds(task, other)), other);
        if let Some((OrderedFloat(seconds), target)) = idle.iter().map(seconds_on).min()
            && let Some(outlook) = state.outlook(host).filter(|outlook| outlook.is_overdue)
            && let wait = state.expected_ready(task, target) - state.now()
            && seconds > 0.0
            && wait + seconds * outlook.task_factor < outlook.seconds_left
        {
            plan.put_first(state, task, target)?;
            idle.retain(|&other| other != target);
        }
    }
    Ok(())
}

/// The time until a ready task would end on the processor, and its outputs would be on the node that was planned for it.
/// On shared links a task may not leave its node, since its transfers would slow others.
fn seconds_out_of_turn(state: &State, plan: &Plan, task: usize, processor: usize) -> f64 {
    let flat = state.flat();
    let [node, planned_node] = [processor, plan.processors[task]].map(|host| flat.node_of(host));
    let files = flat.inputs(task).len() + flat.outputs(task).len();
    if files > MOST_WATCHED_TRANSFERS || (plan.topology.is_shared && node != planned_node) {
        return f64::INFINITY;
    }
    let sending =
        flat.outputs(task).iter().map(|&file| flat.lone_seconds(file as usize, node, planned_node));
    let end = state.expected_ready(task, processor) + state.expected_seconds(task, processor);
    end - state.now() + sending.fold(0.0, f64::max)
}
