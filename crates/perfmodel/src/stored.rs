//! The forms in which values are stored. Reading goes through the validating constructors.

use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::guard;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::methods::gaussian::Kernel;
use crate::methods::{Estimate, Fitted};
use crate::{
    Configuration, Database, Error, Method, Model, Runs, Scaling, Search, Side, Trace, TrialResult,
    UncertainSeries, Value,
};

const VERSION: u32 = 1;

impl Serialize for Configuration {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for Configuration {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BTreeMap::<String, Value>::deserialize(deserializer).map(Self::from_iter)
    }
}

/// Writes the runs one at a time, without a list of all their configurations.
pub(crate) struct RunList(Runs);

impl Serialize for RunList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter())
    }
}

/// Runs as they are read, with one copy of the parameters' names for all.
pub(crate) struct ReadRuns(Vec<(Configuration, f64)>);

impl<'de> Deserialize<'de> for ReadRuns {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for ReadRuns {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a sequence")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(mut run) = list.next_element::<(Configuration, f64)>()? {
            if let Some((previous, _)) = self.0.last() {
                run.0.share_names(previous);
            }
            self.0.push(run);
        }
        Ok(self)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Runs")]
pub(crate) struct StoredRuns<List = ReadRuns> {
    version: u32,
    target: String,
    runs: List,
}

impl From<Runs> for StoredRuns<RunList> {
    fn from(runs: Runs) -> Self {
        Self { version: VERSION, target: runs.target().into(), runs: RunList(runs) }
    }
}

impl TryFrom<StoredRuns> for Runs {
    type Error = Error;

    fn try_from(stored: StoredRuns) -> Result<Self, Error> {
        guard::version(stored.version, VERSION)?;
        // Stored runs may hold spellings that `new` would join, and a stored model was fitted to them apart.
        Self::keyed(stored.target, stored.runs.0.into_iter(), str::to_owned)
    }
}

// What learning found is kept, and the weights follow from it by linear algebra. `held_out` is by configuration, in the
// order of their first runs. Version 2 is written only for a model that scales or may extrapolate.
loadplan_core::with_optional_end!(StoredModel as "Model" {
    version: u32, method: Method, runs: Runs, kernel: Option<Kernel>, held_out: Vec<Option<Estimate>>; extrapolation: Vec<(String, Side)>
} if version >= 2);

impl From<Model> for StoredModel {
    fn from(model: Model) -> Self {
        let kernel = if let Fitted::GaussianProcess(process) = &*model.fitted {
            Some(process.kernel.clone())
        } else {
            None
        };
        let held_out = model.runs().groups_as_given().map(|group| model.held_out[group]).collect();
        let is_extended = matches!(model.method(), Method::Scaling(_)) || !model.trusted.is_empty();
        Self {
            version: if is_extended { 2 } else { 1 },
            extrapolation: is_extended.then(|| model.trusted.clone()),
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
        let StoredModel { version, method, runs, kernel, held_out, extrapolation } = stored;
        guard::version(version, 2)?;
        let is_whole = held_out.len() == runs.groups.len()
            && held_out.iter().flatten().count() > 1
            && held_out.iter().flatten().all(|&estimate| estimate == estimate.bounded());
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
        let model = Self::assemble(method, &runs, fitted, by_group)?;
        extrapolation
            .into_iter()
            .flatten()
            .try_fold(model, |model, (name, side)| model.with_extrapolation(&name, side))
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

#[derive(Serialize, Deserialize)]
#[serde(rename = "Search", deny_unknown_fields)]
pub(crate) struct StoredSearch {
    version: u32,
    candidates: Vec<(Configuration, f64)>,
    scaling: Option<Scaling>,
    deadline: Option<f64>,
    seed: u64,
    results: Vec<(usize, TrialResult)>,
}

impl From<Search> for StoredSearch {
    fn from(search: Search) -> Self {
        let Search { prices, scaling, deadline, seed, results, .. } = search;
        Self {
            version: VERSION,
            candidates: prices.iter().collect(),
            scaling,
            deadline,
            seed,
            results,
        }
    }
}

impl TryFrom<StoredSearch> for Search {
    type Error = Error;

    fn try_from(stored: StoredSearch) -> Result<Self, Error> {
        guard::version(stored.version, VERSION)?;
        let mut search = Self::new(stored.candidates)?.with_seed(stored.seed);
        search.deadline = stored
            .deadline
            .map(|seconds| guard::positive("deadline", seconds, "time"))
            .transpose()?;
        search = search.restarted(stored.scaling)?;
        stored.results.into_iter().try_for_each(|(index, result)| search.tell(index, result))?;
        Ok(search)
    }
}
