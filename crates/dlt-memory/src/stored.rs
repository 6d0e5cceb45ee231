//! The forms in which values are stored. Reading goes through the validating constructors.

use loadplan_core::solver::stored::{Achievement, declare};
use loadplan_core::solver::{guard, results};
use loadplan_core::store_fields;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{CappedSolution, Pattern, Plan, Schedule, Sizing, Solution, Worker};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename = "Worker", deny_unknown_fields)]
struct StoredWorker {
    machine: dlt_star::Worker,
    memory: Option<f64>,
}

impl Serialize for Worker {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        StoredWorker { machine: self.machine().clone(), memory: self.memory() }
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Worker {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let StoredWorker { machine, memory } = StoredWorker::deserialize(deserializer)?;
        Self::with_limit(machine, memory).map_err(D::Error::custom)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Pattern")]
struct StoredPattern {
    version: u32,
    receivers: Vec<usize>,
    overlaps: Vec<usize>,
}

impl Serialize for Pattern {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (receivers, overlaps) = (self.receivers(), self.overlaps());
        StoredPattern { version: VERSION, receivers, overlaps }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = StoredPattern::deserialize(deserializer)?;
        guard::version(stored.version, VERSION).map_err(D::Error::custom)?;
        Self::new(stored.receivers, stored.overlaps).map_err(D::Error::custom)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Plan")]
struct StoredPlan {
    version: u32,
    workers: Vec<Worker>,
    chunks: Schedule,
}

impl Serialize for Plan {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (workers, chunks) = (self.workers().to_vec(), self.schedule().clone());
        StoredPlan { version: VERSION, workers, chunks }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Plan {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = StoredPlan::deserialize(deserializer)?;
        guard::version(stored.version, VERSION).map_err(D::Error::custom)?;
        let plan = Self::from_schedule(&stored.workers, stored.chunks).map_err(D::Error::custom)?;
        declare::<Self>([Achievement::cost("makespan", plan.makespan())]);
        Ok(plan)
    }
}

store_fields!(CappedSolution { solution: Solution<Plan>, uncapped_bound: f64 }, |capped| {
    if capped.uncapped_bound > capped.solution.bound() {
        let remedy = "it is above the bound under the cap, so plan again";
        return Err(guard::refuse("uncapped_bound", capped.uncapped_bound, remedy));
    }
    results::amounts("uncapped_bound", [capped.uncapped_bound])
});

store_fields!(Sizing { loads: Vec<f64>, makespan: f64, plan: Plan }, |sizing| {
    results::amounts("loads", sizing.loads.iter().copied())?;
    results::amounts("makespan", [sizing.makespan])
});
