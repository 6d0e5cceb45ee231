//! The forms in which values are stored. Reading goes through the validating constructors.

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::guard;
use serde::{Deserialize, Serialize};

use crate::methods::gaussian::Kernel;
use crate::methods::{Estimate, Fitted};
use crate::{Configuration, Database, Error, Method, Model, Runs, Trace, UncertainSeries};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename = "Runs")]
pub(crate) struct StoredRuns {
    version: u32,
    target: String,
    runs: Vec<(Configuration, f64)>,
}

impl From<Runs> for StoredRuns {
    fn from(runs: Runs) -> Self {
        Self { version: VERSION, target: runs.target().into(), runs: runs.iter().collect() }
    }
}

impl TryFrom<StoredRuns> for Runs {
    type Error = Error;

    fn try_from(stored: StoredRuns) -> Result<Self, Error> {
        guard::version(stored.version, VERSION)?;
        Self::new(stored.target, stored.runs)
    }
}

/// What a search found is kept. The weights follow from it by linear algebra.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Model")]
pub(crate) struct StoredModel {
    version: u32,
    method: Method,
    runs: Runs,
    kernel: Option<Kernel>,
    /// By configuration, in the order of their first runs.
    held_out: Vec<Option<Estimate>>,
}

impl From<Model> for StoredModel {
    fn from(model: Model) -> Self {
        let kernel = if let Fitted::GaussianProcess(own) = &*model.fitted {
            Some(own.kernel.clone())
        } else {
            None
        };
        let held_out = model.runs().groups_as_given().map(|group| model.held_out[group]).collect();
        Self {
            version: VERSION,
            method: model.method().clone(),
            runs: model.runs().clone(),
            kernel,
            held_out,
        }
    }
}

impl TryFrom<StoredModel> for Model {
    type Error = Error;

    fn try_from(stored: StoredModel) -> Result<Self, Error> {
        let StoredModel { version, method, runs, kernel, held_out } = stored;
        guard::version(version, VERSION)?;
        let is_whole = held_out.len() == runs.groups.len()
            && held_out.iter().flatten().count() > 1
            && held_out.iter().flatten().all(|&own| own == own.bounded());
        if !is_whole {
            return Err(InputError::new("held_out", "at odds with the runs", "fit again").into());
        }
        let by_group = runs
            .groups_as_given()
            .zip(held_out)
            .sorted_by_key(|pair| pair.0)
            .map(|pair| pair.1)
            .collect();
        let fitted = method.solve(&runs, &runs.groups.iter().collect_vec(), kernel)?;
        Self::assemble(method, &runs, fitted, by_group)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "UncertainSeries")]
pub(crate) struct StoredSeries {
    version: u32,
    means_and_deviations: Vec<(f64, f64)>,
}

impl From<UncertainSeries> for StoredSeries {
    fn from(series: UncertainSeries) -> Self {
        let points = series.means().iter().copied().zip(series.deviations().iter().copied());
        Self { version: VERSION, means_and_deviations: points.collect() }
    }
}

impl TryFrom<StoredSeries> for UncertainSeries {
    type Error = Error;

    fn try_from(stored: StoredSeries) -> Result<Self, Error> {
        guard::version(stored.version, VERSION)?;
        Self::from_means_and_deviations(stored.means_and_deviations)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Database")]
pub(crate) struct StoredDatabase {
    version: u32,
    traces: Vec<(String, Trace)>,
}

impl From<Database> for StoredDatabase {
    fn from(database: Database) -> Self {
        let traces = database.iter().map(|(name, trace)| (name.into(), trace.clone()));
        Self { version: VERSION, traces: traces.collect() }
    }
}

impl TryFrom<StoredDatabase> for Database {
    type Error = Error;

    fn try_from(stored: StoredDatabase) -> Result<Self, Error> {
        guard::version(stored.version, VERSION)?;
        let mut database = Self::new();
        stored.traces.into_iter().try_for_each(|(name, trace)| database.insert(name, trace))?;
        Ok(database)
    }
}
