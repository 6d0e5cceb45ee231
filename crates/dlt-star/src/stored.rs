//! The forms in which values are stored. Reading goes through the validating constructors.

use loadplan_core::solver::stored::{Achievement, declare};
use loadplan_core::solver::{Sense, guard};
use serde::{Deserialize, Serialize};

use crate::sequence::{Node, chunks_by};
use crate::{Error, Plan, Schedule, Worker};

const PLAN_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename = "Plan")]
pub(crate) struct StoredPlan {
    version: u32,
    workers: Vec<Worker>,
    chunks: Schedule,
}

impl From<Plan> for StoredPlan {
    fn from(plan: Plan) -> Self {
        let (workers, chunks) = (plan.workers().to_vec(), plan.schedule().clone());
        Self { version: PLAN_VERSION, workers, chunks }
    }
}

impl TryFrom<StoredPlan> for Plan {
    type Error = Error;

    fn try_from(stored: StoredPlan) -> Result<Self, Error> {
        guard::version(stored.version, PLAN_VERSION)?;
        let plan = Plan::from_schedule(&stored.workers, stored.chunks)?;
        declare::<Plan>([Achievement::cost("makespan", plan.makespan()), load_of(&plan)]);
        Ok(plan)
    }
}

/// The deadline is not stored, but it is no earlier than the makespan. So what the same workers
/// could do by then is in reach, and shows up a changed rate, which leaves the load as it was.
fn load_of(plan: &Plan) -> Achievement {
    let load = plan.load();
    let mut in_reach = load;
    if plan.workers_used() == plan.chunks().len() {
        let node = |chunk: &crate::Chunk| Node::new(plan.workers(), chunk.worker());
        let sequence: Vec<_> = plan.chunks().iter().map(node).collect();
        in_reach = load.max(chunks_by(&sequence, plan.makespan() * (1.0 - 1e-10)).sum());
    }
    Achievement { quantity: "load", sense: Sense::Maximize, value: load, in_reach, magnitude: load }
}
