//! The forms in which values are stored. Reading goes through the validating constructors.

mod layers;

pub(crate) use layers::{StoredMappers, StoredReducers};
use loadplan_core::InputError;
use loadplan_core::solver::guard;
use loadplan_core::solver::stored::{Achievement, declare};
use serde::{Deserialize, Serialize};

use crate::model::layer_name;
use crate::shuffle::Pattern;
use crate::stage::Stage;
use crate::{Error, Job, Mappers, Network, Plan, Reducers, Schedule, Split, Storage, Transfer};

const VERSION: u32 = 1;

/// That of a job with a common start-up, unequal reducers or a limiting key. Others keep version 1.
const EXTENDED_JOB_VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
#[serde(rename = "Job")]
pub(crate) struct StoredJob {
    version: u32,
    load: f64,
    mappers: Mappers,
    reducers: Vec<Reducers>,
    network: Network,
    storage: Storage,
}

impl From<Job> for StoredJob {
    fn from(job: Job) -> Self {
        let is_extended =
            job.mappers().common_startup() != 0.0 || job.reducers().iter().any(layers::is_extended);
        Self {
            version: if is_extended { EXTENDED_JOB_VERSION } else { VERSION },
            load: job.load(),
            mappers: job.mappers().clone(),
            reducers: job.reducers().to_vec(),
            network: *job.network(),
            storage: job.storage(),
        }
    }
}

impl TryFrom<StoredJob> for Job {
    type Error = Error;

    fn try_from(stored: StoredJob) -> Result<Self, Error> {
        guard::version(stored.version, EXTENDED_JOB_VERSION)?;
        let job = Job::new(stored.load, stored.mappers, stored.reducers, stored.network)?;
        Ok(job.with_storage(stored.storage))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Schedule")]
pub(crate) struct StoredSchedule {
    version: u32,
    split: Split,
    transfers: Vec<Transfer>,
}

impl From<Schedule> for StoredSchedule {
    fn from(schedule: Schedule) -> Self {
        let (split, transfers) = (schedule.split().clone(), schedule.transfers().to_vec());
        Self { version: VERSION, split, transfers }
    }
}

impl TryFrom<StoredSchedule> for Schedule {
    type Error = InputError;

    fn try_from(stored: StoredSchedule) -> Result<Self, InputError> {
        guard::version(stored.version, VERSION)?;
        Ok(Schedule::new(stored.split, stored.transfers))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Plan")]
pub(crate) struct StoredPlan {
    version: u32,
    job: Job,
    split: Split,
    shuffles: Vec<Pattern>,
}

impl From<Plan> for StoredPlan {
    fn from(plan: Plan) -> Self {
        let (job, split) = (plan.job().clone(), plan.split().clone());
        let shuffles = plan.shuffles.into_iter().map(|shuffle| shuffle.pattern).collect();
        Self { version: VERSION, job, split, shuffles }
    }
}

impl TryFrom<StoredPlan> for Plan {
    type Error = Error;

    fn try_from(stored: StoredPlan) -> Result<Self, Error> {
        guard::version(stored.version, VERSION)?;
        let StoredPlan { job, split, shuffles, .. } = stored;
        let (split, stages) = (split.validated(&job)?, Stage::all(&job));
        if shuffles.len() != stages.len() {
            let remedy = format!("give one for each of the {} layers", stages.len());
            return Err(InputError::new(
                "shuffles",
                format!("a list of {}", shuffles.len()),
                remedy,
            )
            .into());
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
                Pattern::Listed(transfers)
                    if !transfers.is_sorted_by(|a, b| a.start <= b.start) =>
                {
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
}
