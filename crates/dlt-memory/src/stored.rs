//! The forms in which values are stored. Reading goes through the validating constructors.

use loadplan_core::InputError;
use loadplan_core::solver::guard;
use loadplan_core::solver::stored::{Achievement, declare};
use serde::{Deserialize, Serialize};

use crate::{Error, Pattern, Plan, Schedule, Worker};

const VERSION: u32 = 1;

#[derive(Deserialize)]
#[serde(rename = "Worker", deny_unknown_fields)]
pub(crate) struct StoredWorker {
    machine: dlt_star::Worker,
    memory: Option<f64>,
}

impl TryFrom<StoredWorker> for Worker {
    type Error = InputError;

    fn try_from(stored: StoredWorker) -> Result<Self, InputError> {
        match stored.memory {
            Some(memory) => Worker::new(stored.machine, memory),
            None => Ok(Worker::unlimited(stored.machine)),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Pattern")]
pub(crate) struct StoredPattern {
    version: u32,
    receivers: Vec<usize>,
    overlaps: Vec<usize>,
}

impl From<Pattern> for StoredPattern {
    fn from(pattern: Pattern) -> Self {
        Self { version: VERSION, receivers: pattern.receivers(), overlaps: pattern.overlaps() }
    }
}

impl TryFrom<StoredPattern> for Pattern {
    type Error = InputError;

    fn try_from(stored: StoredPattern) -> Result<Self, InputError> {
        guard::version(stored.version, VERSION)?;
        Pattern::new(stored.receivers, stored.overlaps)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Plan")]
pub(crate) struct StoredPlan {
    version: u32,
    workers: Vec<Worker>,
    chunks: Schedule,
}

impl From<Plan> for StoredPlan {
    fn from(plan: Plan) -> Self {
        Self { version: VERSION, workers: plan.workers().to_vec(), chunks: plan.schedule().clone() }
    }
}

impl TryFrom<StoredPlan> for Plan {
    type Error = Error;

    fn try_from(stored: StoredPlan) -> Result<Self, Error> {
        guard::version(stored.version, VERSION)?;
        let plan = Plan::from_schedule(&stored.workers, stored.chunks)?;
        declare::<Plan>([Achievement::cost("makespan", plan.makespan())]);
        Ok(plan)
    }
}
