use dvfs::Mapping;

use super::rule::{Event, Policy};
use crate::error::Error;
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
        if events.iter().any(|event| matches!(event, Event::Lost { .. })) {
            plan.mend(state);
            return plan.queue_all(state);
        }
        for event in events {
            if let &Event::Failed { task, .. } = event {
                plan.place_again(state, task);
                plan.queue(state, task)?;
            }
        }
        Ok(())
    }
}
