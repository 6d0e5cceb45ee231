//! The forms in which values are stored. Reading goes through the validating constructors.

use loadplan_core::InputError;
use loadplan_core::solver::stored::{Achievement, declare};
use loadplan_core::solver::{Sense, guard};
use serde::{Deserialize, Serialize};

use crate::{Assignment, Error, Fleet, Plan, Schedule, Source, Worker};

const VERSION: u32 = 1;

#[derive(Deserialize)]
#[serde(rename = "Worker", deny_unknown_fields)]
pub(crate) struct StoredWorker {
    machine: dlt_star::Worker,
    #[serde(default)]
    available_at: f64,
    #[serde(default)]
    compute_startup: f64,
    #[serde(default)]
    price: f64,
    #[serde(default)]
    billing_step: f64,
}

impl TryFrom<StoredWorker> for Worker {
    type Error = InputError;

    fn try_from(stored: StoredWorker) -> Result<Self, InputError> {
        Self::new(stored.machine)
            .with_available_at(stored.available_at)?
            .with_compute_startup(stored.compute_startup)?
            .with_price(stored.price)?
            .with_billing_step(stored.billing_step)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Fleet")]
pub(crate) struct StoredFleet {
    version: u32,
    workers: Vec<Worker>,
    source: Source,
    result_ratio: f64,
}

impl From<Fleet> for StoredFleet {
    fn from(fleet: Fleet) -> Self {
        let (source, result_ratio) = (fleet.source(), fleet.result_ratio());
        Self { version: VERSION, workers: fleet.workers().to_vec(), source, result_ratio }
    }
}

impl TryFrom<StoredFleet> for Fleet {
    type Error = InputError;

    fn try_from(stored: StoredFleet) -> Result<Self, InputError> {
        guard::version(stored.version, VERSION)?;
        Self::new(stored.workers)?
            .with_source(stored.source)?
            .with_result_ratio(stored.result_ratio)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Plan")]
pub(crate) struct StoredPlan {
    version: u32,
    fleet: Fleet,
    chunks: Schedule,
}

impl From<Plan> for StoredPlan {
    fn from(plan: Plan) -> Self {
        Self { version: VERSION, fleet: plan.fleet().clone(), chunks: plan.as_ref().clone() }
    }
}

impl TryFrom<StoredPlan> for Plan {
    type Error = Error;

    fn try_from(stored: StoredPlan) -> Result<Self, Error> {
        guard::version(stored.version, VERSION)?;
        let plan = Self::from_schedule(&stored.fleet, stored.chunks)?;
        declare::<Self>([
            Achievement::cost("makespan", plan.makespan()),
            Achievement::cost("cost", plan.cost()),
            Achievement { sense: Sense::Maximize, ..Achievement::cost("load", plan.load()) },
        ]);
        Ok(plan)
    }
}

/// Its version is that of its plan.
#[derive(Deserialize)]
#[serde(rename = "Assignment")]
pub(crate) struct StoredAssignment {
    plan: Plan,
    owners: Vec<u32>,
}

impl TryFrom<StoredAssignment> for Assignment {
    type Error = InputError;

    fn try_from(StoredAssignment { plan, owners }: StoredAssignment) -> Result<Self, InputError> {
        let mut used: Vec<_> = plan.chunks().iter().map(|chunk| chunk.worker() as u32).collect();
        let mut named = owners.clone();
        [&mut used, &mut named].into_iter().for_each(|workers| workers.sort_unstable());
        named.dedup();
        if named != used {
            let value = format_args!("a list of {} workers", named.len());
            return Err(InputError::new(
                "owners",
                value,
                "they are not those of the plan, so plan again",
            ));
        }
        declare::<Self>([Achievement::cost("makespan", plan.makespan())]);
        Ok(Self { plan, owners })
    }
}
