//! The forms in which values are stored. Reading goes through the validating constructors.

use loadplan_core::solver::stored::{Achievement, declare};
use loadplan_core::solver::{Sense, guard, results};
use loadplan_core::{StopReason, store_fields};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::envelope::EXACT_LOSS;
use crate::sequence::{Node, chunks_by};
use crate::{Calibration, LineFit, LoadCurve, Plan, Schedule, Spread, Worker};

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

/// The plan's load, and the load that the same workers could reach by the plan's makespan. The deadline was no earlier
/// than the makespan, so no true bound is below that reachable load. Comparing the two exposes a stored rate that was
/// edited, which the plan's load alone would not.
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

store_fields!(
    Calibration { worker: Worker, transfer: Option<LineFit>, computation: LineFit, has_large_fixed_cost: bool },
    |_| Ok(()),
);
store_fields!(LineFit { offset: f64, rate: f64, median_error: f64, worst_error: f64 }, |line| {
    results::amounts("offset", [line.offset])?;
    results::amounts("rate", [line.rate])?;
    results::amounts("median_error", [line.median_error])?;
    results::amounts("worst_error", [line.worst_error])
});

store_fields!(
    LoadCurve {
        points: Vec<(f64, f64)>,
        ceiling: Vec<(f64, f64)>,
        #[serde(with = "results::unbounded")]
        gap: f64,
        stop_reason: StopReason,
    },
    |curve| {
        results::curve("points", &curve.points)?;
        results::curve("ceiling", &curve.ceiling).and(results::gap(curve.gap))
    },
);

store_fields!(Spread { nominal: f64, makespans: Vec<f64> }, |spread| {
    results::amounts("nominal", [spread.nominal])?;
    results::not_empty("makespans", &spread.makespans)?;
    results::rising("makespans", spread.makespans.iter().copied())
});
