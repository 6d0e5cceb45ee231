use dvfs::Mapping;

use super::interface::Policy;
use crate::error::Error;
use crate::event::Event;
use crate::planning::plan::Plan;
use crate::state::view::State;

/// Follows a mapping: each processor runs its tasks in their order, however long they take.
///
/// It departs from the mapping only where it must. A failed task is tried on another processor, and each task of a lost
/// processor goes to the one with the least load.
#[derive(Clone, Debug)]
pub struct Fixed {
    mapping: Mapping,
    plan: Option<Plan>,
}

impl Fixed {
    /// The mapping's orders must fit the job's graph and processors. Its times do not matter.
    pub fn new(mapping: &Mapping) -> Self {
        Self { mapping: mapping.clone(), plan: None }
    }
}

impl Policy for Fixed {
    fn decide(&mut self, events: &[Event], state: &mut State) -> Result<(), Error> {
        let Some(plan) = &mut self.plan else {
            return self.plan.insert(Plan::of_mapping(state, &self.mapping)?).queue_all(state);
        };
        if plan.note_events(events, state)? { plan.queue_all(state) } else { Ok(()) }
    }
}
