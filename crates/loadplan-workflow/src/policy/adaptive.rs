use dvfs::{Mapping, Scheduler, min_makespan};
use loadplan_core::Budget;

use super::interface::Policy;
use crate::error::Error;
use crate::event::Event;
use crate::planning::plan::Plan;
use crate::planning::planner::Planner;
use crate::planning::thinking::Thinking;
use crate::planning::window::Window;
use crate::state::view::State;
use crate::tuning::*;

/// The default policy. It starts from a plan by [`min_makespan`], and repairs that plan after each event by local search
/// from the live state, with the learned times. On shared links it holds back transfers that would slow more urgent ones.
/// Where the job [allows repeats](crate::Job::with_repeats), it starts a task anew if that ends the run sooner.
#[derive(Clone, Debug, Default)]
pub struct Adaptive {
    thinking: Thinking,
    first_mapping: Option<Mapping>,
    planner: Option<Planner>,
}

impl Adaptive {
    /// Limits the thinking of the whole job.
    ///
    /// By default the policy thinks for about 2% of the job's expected time. That is at least 2,000 steps for each task,
    /// and at most 250 million steps or 50,000 for each task, whichever is more. A step takes about 4 ns. On threads, the
    /// clock cuts that default short where steps take over twice as long.
    ///
    /// On any budget the policy makes a first plan, keeps that plan valid after failures and losses, and finds work for processors that a
    /// late task leaves idle.
    #[must_use]
    pub fn with_budget(mut self, budget: Budget) -> Self {
        self.thinking.budget = budget;
        self
    }

    /// Starts from this mapping, whose orders must fit the job's graph and processors.
    #[must_use]
    pub fn starting_from(self, mapping: &Mapping) -> Self {
        Self { first_mapping: Some(mapping.clone()), ..self }
    }

    fn first_plan(&mut self, state: &State) -> Result<Plan, Error> {
        if let Some(mapping) = &self.first_mapping {
            return Plan::of_mapping(state, mapping);
        }
        let (flat, rough) = (state.flat(), Plan::rough(state));
        self.thinking.expect_job(rough.longest_tail(), flat.tasks());
        let steps = FIRST_PLAN_SHARE * self.thinking.left().min(MOST_STEPS);
        // Before it searches, `min_makespan` tries schedulers that take up to this many steps on any budget.
        let scheduler_steps = (flat.tasks() as f64).powi(2) * flat.processors() as f64;
        let mapping = if state.open_tasks() == flat.tasks() && scheduler_steps <= steps {
            let search = |budget: &Budget| min_makespan(flat.graph(), state.processors(), budget);
            self.thinking.delegated(steps, search)?.into_plan()
        } else if state.open_tasks() > Window::most_tasks(state, &rough) {
            Scheduler::Heft.map(flat.graph(), state.processors())?
        } else {
            // The planner replaces a rough plan at once.
            return Ok(rough);
        };
        Plan::of_mapping(state, &mapping)
    }
}

impl Policy for Adaptive {
    fn decide(&mut self, events: &[Event], state: &mut State) -> Result<(), Error> {
        self.thinking.is_real_time = state.is_real_time();
        let planner = match self.planner.take() {
            Some(planner) => planner,
            None => Planner::new(self.first_plan(state)?),
        };
        self.planner.insert(planner).decide(events, state, &mut self.thinking)
    }

    fn expected_end(&self) -> Option<f64> {
        self.planner.as_ref().map(|planner| planner.expected_end)
    }

    fn steps(&self) -> u64 {
        self.thinking.spent
    }
}
