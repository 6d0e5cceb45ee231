//! Keeps a plan in step with a run: after each event it decides how much to think, and about which tasks.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::alarm::next_overdue_time;
use super::backfill::Backfill;
use super::fetching::Fetching;
use super::plan::Plan;
use super::repair::{Scope, repair};
use super::thinking::Thinking;
use super::window::{Assumptions, Window};
use crate::error::Error;
use crate::event::Event;
use crate::state::view::State;
use crate::tuning::*;

#[derive(Clone, Debug)]
pub(crate) struct Planner {
    plan: Plan,
    fetching: Fetching,
    backfill: Backfill,
    rng: Xoshiro256PlusPlus,
    pub expected_end: f64,
    /// The steps of the smallest useful repair, for each task of its window. Each repair updates this.
    least_steps_per_task: f64,
    steps_of_full_plans: f64,
    /// When a task will next be overdue.
    alarm: f64,
}

impl Planner {
    pub fn new(plan: Plan) -> Self {
        Self {
            expected_end: plan.longest_tail(),
            least_steps_per_task: 200.0 + 20.0 * plan.topology.node_of.len() as f64,
            plan,
            fetching: Fetching::default(),
            backfill: Backfill::default(),
            rng: Xoshiro256PlusPlus::seed_from_u64(1),
            steps_of_full_plans: 0.0,
            alarm: f64::INFINITY,
        }
    }

    pub fn decide(
        &mut self,
        events: &[Event],
        state: &mut State,
        thinking: &mut Thinking,
    ) -> Result<(), Error> {
        let is_start_or_loss =
            events.iter().any(|event| matches!(event, Event::Started | Event::Lost { .. }));
        self.plan.note_events(events, state)?;
        if self.plan.topology.is_shared {
            self.fetching.note_events(events, state, &self.plan);
        }
        let weight: f64 = events.iter().map(|event| self.weight_of(event, state.now())).sum();
        thinking.expect_job(self.expected_end.max(state.now()), state.flat().tasks());
        thinking.earn(weight / state.open_tasks() as f64);

        let is_replanned =
            self.plan_all_if_due(state, thinking, is_start_or_loss)? || is_start_or_loss;
        let is_repaired = weight > 0.0 && self.repair_if_affordable(state, thinking)?;
        self.backfill.note_events(events, state, &self.plan, is_replanned);
        if weight > 0.0 {
            self.backfill.fill_idle_processors(state, &mut self.plan, is_repaired)?;
        }
        if self.plan.topology.is_shared {
            self.plan.advance(state, LEAST_TASKS_PER_PROCESSOR * state.flat().processors());
            let steps = self.fetching.fill_queues(state, &self.plan, is_replanned)?;
            thinking.spent += steps as u64;
        } else if is_replanned {
            self.plan.queue_all(state)?;
        } else if is_repaired {
            self.plan.near().iter().try_for_each(|&task| self.plan.queue(state, task))?;
        }
        self.alarm = next_overdue_time(state);
        state.wake_at(self.alarm);
        Ok(())
    }

    /// How much thinking an event earns, where the end of a task earns 1.
    fn weight_of(&self, event: &Event, now: f64) -> f64 {
        match event {
            Event::Started | Event::Lost { .. } => START_OR_LOSS_WEIGHT,
            Event::Finished { .. } | Event::Failed { .. } => 1.0,
            Event::Woken if now >= self.alarm => OVERDUE_WEIGHT,
            Event::Woken => 0.0,
        }
    }

    /// Returns whether it has planned all tasks anew.
    fn plan_all_if_due(
        &mut self,
        state: &mut State,
        thinking: &mut Thinking,
        is_start_or_loss: bool,
    ) -> Result<bool, Error> {
        let open = state.open_tasks() as f64;
        let least_steps = self.least_steps_per_task * open;
        let share = if is_start_or_loss { START_OR_LOSS_PLAN_SHARE } else { FULL_PLAN_SHARE };
        let steps = (share * thinking.total())
            .min(MOST_STEPS_AT_ONCE)
            .min(0.5 * thinking.left())
            .max(2.0 * least_steps);
        // A quarter of the budget for full plans is available at the start, and the rest is released as tasks end.
        let released = 1.0 - 0.75 * open / state.flat().tasks() as f64;
        let is_earned =
            self.steps_of_full_plans + steps <= released * FULL_PLANS_SHARE * thinking.total();
        let is_stale = || {
            self.backfill.tasks_out_of_turn as f64 > TOLERATED_SHARE_OUT_OF_TURN * open
                || self.plan.drift_spread(state) > TOLERATED_DRIFT
        };
        let is_due = is_start_or_loss || (is_earned && is_stale());
        let is_affordable = steps <= thinking.left() || self.plan.is_rough;
        if !is_due || !is_affordable || state.open_tasks() > Window::most_tasks(state, &self.plan) {
            return Ok(false);
        }
        self.plan.advance(state, usize::MAX);
        self.repair_window(state, thinking, steps.min(thinking.left()), Scope::AllTasks)?;
        self.plan.rebuild(state);
        self.steps_of_full_plans += steps;
        Ok(true)
    }

    /// Returns whether it has repaired the near tasks.
    fn repair_if_affordable(
        &mut self,
        state: &mut State,
        thinking: &mut Thinking,
    ) -> Result<bool, Error> {
        let (steps, processors) = (thinking.credit(), state.flat().processors());
        let most_tasks = Window::most_tasks(state, &self.plan);
        let size = ((WINDOW_SIZE * steps.cbrt()) as usize)
            .max(LEAST_TASKS_PER_PROCESSOR * processors)
            .min(most_tasks);
        let tasks = (size + processors).max(self.plan.near().len()).min(state.open_tasks());
        if steps < self.least_steps_per_task * tasks as f64 || tasks > most_tasks + processors {
            return Ok(false);
        }
        self.plan.advance(state, size);
        self.repair_window(state, thinking, steps, Scope::NearTasks)?;
        thinking.clear_credit();
        Ok(true)
    }

    fn repair_window(
        &mut self,
        state: &mut State,
        thinking: &mut Thinking,
        steps: f64,
        scope: Scope,
    ) -> Result<(), Error> {
        let is_shared = self.plan.topology.is_shared;
        let assumptions = Assumptions {
            shared_links: is_shared.then(|| self.fetching.bytes_to_move(state, &self.plan)),
            allows_restarts: state.allows_repeats(),
            lateness: LATENESS_DEVIATIONS * state.noise(),
        };
        let (placements, seconds_left) = thinking.metered(steps, |meter| {
            let window = Window::new(state, &self.plan, &assumptions);
            meter.spend(window.steps);
            // One list schedule and its timing take about one and a half times as long as making the window.
            self.least_steps_per_task = 2.5 * window.steps as f64 / window.len() as f64;
            let steps = (steps as u64).saturating_sub(meter.spent());
            let (draft, seconds_left) = repair(&window, scope, steps, &mut self.rng, meter);
            (window.placements(&draft), seconds_left)
        })?;
        self.expected_end = state.now() + seconds_left;
        self.plan.adopt(state, placements)
    }
}
