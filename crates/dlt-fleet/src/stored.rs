//! The forms in which values are stored. Reading goes through the validating constructors.

use std::collections::BTreeSet;

use loadplan_core::solver::stored::{Achievement, declare};
use loadplan_core::solver::versions::{self, Versioned};
use loadplan_core::solver::{Sense, guard, results};
use loadplan_core::{InputError, StopReason, store_fields};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Assignment, Fleet, Frontier, Plan, Schedule, Totals};

const PLAN_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename = "Plan")]
struct StoredPlan<F, S> {
    version: u32,
    fleet: F,
    chunks: S,
}

impl Serialize for Plan {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (fleet, chunks) = (self.fleet(), self.schedule());
        StoredPlan { version: PLAN_VERSION, fleet, chunks }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Plan {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = StoredPlan::<Fleet, Schedule>::deserialize(deserializer)?;
        guard::version(stored.version, PLAN_VERSION).map_err(D::Error::custom)?;
        let plan = Self::from_schedule(&stored.fleet, stored.chunks).map_err(D::Error::custom)?;
        let mut achievements = vec![
            Achievement::cost("makespan", plan.makespan()),
            Achievement::cost("cost", plan.cost()),
            Achievement { sense: Sense::Maximize, ..Achievement::cost("load", plan.load()) },
        ];
        // The cost is infinite if a price is missing, and would then match any objective.
        achievements.retain(|achieved| achieved.value.is_finite());
        declare::<Self>(achievements);
        Ok(plan)
    }
}

/// An assignment has no version of its own: its plan has one.
#[derive(Deserialize)]
#[serde(rename = "Assignment")]
struct StoredAssignment {
    plan: Plan,
    owners: Vec<u32>,
}

impl<'de> Deserialize<'de> for Assignment {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let StoredAssignment { plan, owners } = StoredAssignment::deserialize(deserializer)?;
        let named = BTreeSet::from_iter(owners.iter().map(|&worker| worker as usize));
        if named != plan.chunks().iter().map(|chunk| chunk.worker).collect() {
            let value = format!("a list of {} workers", named.len());
            let remedy = "they are not those of the plan, so plan again";
            return Err(D::Error::custom(InputError::new("owners", value, remedy)));
        }
        declare::<Self>([Achievement::cost("makespan", plan.makespan())]);
        Ok(Self { plan, owners })
    }
}

/// Since version 2 the cost is an option, which is `None` if a price is missing.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Totals")]
struct StoredTotals<Cost> {
    #[serde(skip_deserializing)]
    version: u32,
    load: f64,
    makespan: f64,
    cost: Cost,
}

impl Serialize for Totals {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { load, makespan, cost } = *self;
        let cost = cost.is_finite().then_some(cost);
        StoredTotals { version: Self::NEWEST, load, makespan, cost }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Totals {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        versions::deserialize(deserializer)
    }
}

impl Versioned for Totals {
    const NAME: &'static str = "Totals";
    const NEWEST: u32 = 2;
    const FIELDS: &'static [&'static str] = &["version", "load", "makespan", "cost"];

    fn read<'de, D: Deserializer<'de>>(version: u32, fields: D) -> Result<Self, D::Error> {
        let (load, makespan, cost) = match version {
            1 => StoredTotals::deserialize(fields)
                .map(|old| (old.load, old.makespan, Some(old.cost))),
            _ => StoredTotals::deserialize(fields).map(|new| (new.load, new.makespan, new.cost)),
        }?;
        results::amounts("load", [load])
            .and(results::amounts("makespan", [makespan]))
            .and(results::amounts("cost", cost))
            .map_err(D::Error::custom)?;
        Ok(Self { load, makespan, cost: cost.unwrap_or(f64::INFINITY) })
    }
}

store_fields!(
    Frontier {
        points: Vec<(f64, f64)>,
        floors: Vec<(f64, f64)>,
        #[serde(with = "results::unbounded")]
        gap: f64,
        stop_reason: StopReason,
    },
    |frontier| {
        results::curve("points", &frontier.points)?;
        results::amounts("floors", frontier.floors.iter().flat_map(|floor| [floor.0, floor.1]))?;
        results::gap(frontier.gap)
    },
);
