//! The forms in which values are stored. Reading goes through the validating constructors.

mod job;
mod older;

use itertools::Itertools;
use loadplan_core::solver::stored::{Achievement, declare};
use loadplan_core::solver::{guard, results};
use loadplan_core::{InputError, StopReason, store_fields};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::keys::partitioner::{Rule, valid_speeds};
use crate::keys::{Partitioner, quoted};
use crate::model::{layer_name, scaled_shares};
use crate::shuffle::Pattern;
use crate::stage::Stage;
use crate::{Error, Job, Phases, Plan, Schedule, Size, Sizes, Split, Transfer};

/// The version of every form but the job's.
const VERSION: u32 = 1;

/// Stores `$type` as `$form`. `$write` makes the form, and `$read` validates it and makes the value.
macro_rules! store_as {
    ($type:ty, $form:ty, $write:expr, $read:expr $(,)?) => {
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                ($write)(self).serialize(serializer)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let read: fn($form) -> Result<Self, Error> = $read;
                read(<$form>::deserialize(deserializer)?).map_err(D::Error::custom)
            }
        }
    };
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Schedule")]
struct StoredSchedule {
    version: u32,
    split: Split,
    transfers: Vec<Transfer>,
}

store_as!(
    Schedule,
    StoredSchedule,
    |schedule: &Schedule| {
        let (split, transfers) = (schedule.split().clone(), schedule.transfers().to_vec());
        StoredSchedule { version: VERSION, split, transfers }
    },
    |stored| {
        guard::version(stored.version, VERSION)?;
        Ok(Schedule::new(stored.split, stored.transfers))
    },
);

#[derive(Serialize, Deserialize)]
#[serde(rename = "Plan")]
struct StoredPlan {
    version: u32,
    job: Job,
    split: Split,
    shuffles: Vec<Pattern>,
}

store_as!(Plan, StoredPlan, store_plan, open_plan);

fn store_plan(plan: &Plan) -> StoredPlan {
    let (job, split) = (plan.job().clone(), plan.split().clone());
    let shuffles = plan.shuffles.iter().map(|shuffle| shuffle.pattern.clone()).collect();
    StoredPlan { version: VERSION, job, split, shuffles }
}

fn open_plan(stored: StoredPlan) -> Result<Plan, Error> {
    guard::version(stored.version, VERSION)?;
    let StoredPlan { job, split, shuffles, .. } = stored;
    let (split, stages) = (split.validated(&job)?, Stage::all(&job));
    if shuffles.len() != stages.len() {
        let remedy = format!("give one for each of the {} layers", stages.len());
        let value = format!("a list of {}", shuffles.len());
        return Err(InputError::new("shuffles", value, remedy).into());
    }
    let has_equal_receivers = crate::stage::has_equal_shares(&split.reducer_shares()[0]);
    for (layer, pattern) in shuffles.iter().enumerate() {
        let (value, remedy) = match pattern {
            Pattern::Pipelined | Pattern::Slotted if layer > 0 || !has_equal_receivers => {
                ("a fixed pattern", "it fits only mappers that send equal shares")
            }
            Pattern::Listed(transfers) if transfers.iter().any(|t| t.layer != layer) => {
                ("a list with another layer's transfer", "list only this layer's")
            }
            Pattern::Listed(transfers) if !transfers.is_sorted_by(|a, b| a.start <= b.start) => {
                ("a list out of order", "sort it by start")
            }
            _ => continue,
        };
        return Err(InputError::new("shuffle", value, remedy).about(layer_name(layer)).into());
    }
    let plan = Plan::timed(&job, split, shuffles);
    // The other patterns are valid for any split, and can be too long to go through.
    for (shuffle, &start) in plan.shuffles.iter().zip(&plan.starts) {
        if let Pattern::Listed(transfers) = &shuffle.pattern {
            crate::check::check_layer(&plan, shuffle.layer, start, transfers)?;
        }
    }
    declare::<Plan>([Achievement::cost("makespan", plan.makespan())]);
    Ok(plan)
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Partitioner")]
struct StoredPartitioner {
    version: u32,
    rule: StoredRule,
    speeds: Vec<f64>,
    weights: Vec<f64>,
    limiting_key: Option<Vec<u8>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Rule", rename_all = "snake_case")]
enum StoredRule {
    Xxh64 { named: Vec<(Vec<u8>, usize)>, cuts: Vec<u64> },
    Boundaries(Vec<Vec<u8>>),
}

store_as!(Partitioner, StoredPartitioner, store_partitioner, open_partitioner);

fn store_partitioner(partitioner: &Partitioner) -> StoredPartitioner {
    let Partitioner { rule, speeds, weights, limiting_key } = partitioner.clone();
    let rule = match rule {
        Rule::Hashed { named, cuts } => {
            StoredRule::Xxh64 { named: named.into_iter().sorted().collect(), cuts }
        }
        Rule::Ranged { boundaries } => StoredRule::Boundaries(boundaries),
    };
    StoredPartitioner { version: VERSION, rule, speeds, weights, limiting_key }
}

fn open_partitioner(stored: StoredPartitioner) -> Result<Partitioner, Error> {
    let StoredPartitioner { version, rule, speeds, weights, limiting_key } = stored;
    guard::version(version, VERSION)?;
    valid_speeds(&speeds)?;
    scaled_shares("weights", &weights, speeds.len())?;
    let rule = match rule {
        StoredRule::Xxh64 { named, cuts } => {
            if let Some(key) = named.iter().map(|(key, _)| key).duplicates().next() {
                let value = format!("a list with {} twice", quoted(key));
                return Err(InputError::new("named", value, "name each key once").into());
            }
            Rule::Hashed { named: named.into_iter().collect(), cuts }
        }
        StoredRule::Boundaries(boundaries) => Rule::Ranged { boundaries },
    };
    rule.validate(speeds.len())?;
    let partitioner = Partitioner { rule, speeds, weights, limiting_key };
    declare::<Partitioner>([Achievement::cost("makespan", partitioner.makespan())]);
    Ok(partitioner)
}

store_fields!(Phases { startup: f64, mapping: f64, transfer: f64, reducing: f64 }, |phases| {
    results::amounts("startup", [phases.startup])?;
    results::amounts("mapping", [phases.mapping])?;
    results::amounts("transfer", [phases.transfer])?;
    results::amounts("reducing", [phases.reducing])
});
store_fields!(Sizes { sizes: Vec<Size>, stop_reason: StopReason }, |_| Ok(()));
store_fields!(
    Size { mappers: usize, reducers: usize, fixed_reducers: usize, makespan: f64, bound: f64 },
    |size| {
        let count = |field, machines| guard::count(field, machines, 0..=u32::MAX as usize / 4);
        count("mappers", size.mappers)?;
        count("reducers", size.reducers)?;
        count("fixed_reducers", size.fixed_reducers)?;
        results::amounts("makespan", [size.makespan]).and(results::amounts("bound", [size.bound]))
    },
);
