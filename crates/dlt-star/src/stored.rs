//! The forms in which values are stored. Reading goes through the validating constructors.

use loadplan_core::solver::stored::{Achievement, declare};
use loadplan_core::solver::{Sense, guard};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::envelope::EXACT_LOSS;
use crate::sequence::{Node, chunks_by};
use crate::{Plan, Schedule, Worker};

const PLAN_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename = "Plan")]
struct StoredPlan<W, S> {
    version: u32,
    workers: W,
    chunks: S,
}

impl Serialize for Plan {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (workers, chunks) = (self.workers(), self.schedule());
        StoredPlan { version: PLAN_VERSION, workers, chunks }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Plan {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = StoredPlan::<Vec<Worker>, Schedule>::deserialize(deserializer)?;
        guard::version(stored.version, PLAN_VERSION).map_err(D::Error::custom)?;
        let plan = Self::from_schedule(&stored.workers, stored.chunks).map_err(D::Error::custom)?;
        declare::<Self>([Achievement::cost("makespan", plan.makespan()), load_of(&plan)]);
        Ok(plan)
    }
}

/// The plan's load, and the load that the same workers could reach by its makespan. No true bound is below
/// that, since the deadline was no earlier. This exposes an edited rate, which the load alone would not.
fn load_of(plan: &Plan) -> Achievement {
    let load = plan.load();
    let mut in_reach = load;
    if plan.workers_used() == plan.chunks().len() {
        let node = |chunk: &crate::Chunk| Node::new(plan.workers(), chunk.worker());
        let sequence: Vec<_> = plan.chunks().iter().map(node).collect();
        in_reach = load.max(chunks_by(&sequence, plan.makespan() * (1.0 - EXACT_LOSS)).sum());
    }
    Achievement { quantity: "load", sense: Sense::Maximize, value: load, in_reach, magnitude: load }
}
