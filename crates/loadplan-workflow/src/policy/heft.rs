use super::interface::Policy;
use crate::error::Error;
use crate::event::Event;
use crate::planning::list::{Prices, by_upward_rank, list_schedule};
use crate::planning::plan::Plan;
use crate::planning::window::{Assumptions, Window};
use crate::state::view::State;

/// A new plan is made when a task ends further from its planned end than this share of the planned makespan.
const DRIFT_SHARE: f64 = 0.02;

/// HEFT (Topcuoglu, Hariri and Wu 2002), planned anew with the learned times whenever the run has drifted by 2% of its
/// makespan, and after each failure or loss. As published, it takes no account of transfers that share a link.
#[derive(Clone, Debug, Default)]
pub struct ReplannedHeft {
    plan: Option<Plan>,
    /// By task.
    planned_ends: Vec<f64>,
    makespan: f64,
}

impl Policy for ReplannedHeft {
    fn decide(&mut self, events: &[Event], state: &mut State) -> Result<(), Error> {
        let is_as_planned = |event: &Event| match *event {
            Event::Finished { task, .. } => {
                (state.now() - self.planned_ends[task]).abs() <= DRIFT_SHARE * self.makespan
            }
            event => event == Event::Woken,
        };
        if events.iter().all(is_as_planned) {
            return Ok(());
        }
        let plan = self.plan.get_or_insert_with(|| Plan::rough(state));
        plan.rebuild(state);
        plan.advance(state, Window::most_tasks(state, plan));
        let window = Window::new(state, plan, &Assumptions::default());
        let listed = list_schedule(&window, &by_upward_rank(&window, 0.0), Prices::default(), &[]);
        self.planned_ends = vec![0.0; state.flat().tasks()];
        for (&task, end) in plan.near().iter().zip(&listed.ends) {
            self.planned_ends[task] = state.now() + end;
        }
        self.makespan = self.planned_ends.iter().copied().fold(0.0, f64::max);
        // A graph that is too large for one window is planned again when the first task beyond the window ends.
        let placements = window.placements(&listed.draft);
        plan.adopt(state, placements)?;
        plan.queue_all(state)
    }

    fn expected_end(&self) -> Option<f64> {
        self.plan.as_ref().map(|_| self.makespan)
    }
}
