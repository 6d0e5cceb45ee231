//! The forms in which values are stored. Reading goes through the validating constructors.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use itertools::Itertools;
use loadplan_core::solver::versions::{self, Versioned};
use loadplan_core::solver::{guard, results};
use loadplan_core::{InputError, store_fields};
use serde::de::{Error as _, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::predict::methods::Estimate;
use crate::predict::methods::gaussian::Kernel;
use crate::predict::model::intervals::Intervals;
use crate::predict::runs::Unfinished;
use crate::{
    Accuracy, Candidate, Cheapest, Choice, Configuration, Database, Error, Match, Method, Model,
    Prediction, Runs, Scaling, Search, Side, Trace, TrialResult, UncertainSeries, Value,
};

/// The version of the forms that have only one.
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

macro_rules! read_any_version {
    ($($type:ty),*) => {$(
        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                versions::deserialize(deserializer)
            }
        }
    )*};
}
read_any_version!(Runs, Model, Search);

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
struct RunList(Runs);

impl Serialize for RunList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter())
    }
}

/// Runs as they are read, with one copy of the parameters' names for all.
struct ReadRuns(Vec<(Configuration, f64)>);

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
struct StoredRuns<List> {
    #[serde(skip_deserializing)]
    version: u32,
    target: String,
    runs: List,
    unfinished: Arc<[Unfinished]>,
}

#[derive(Deserialize)]
struct RunsV1 {
    target: String,
    runs: ReadRuns,
}

impl Versioned for Runs {
    const NAME: &'static str = "Runs";
    const NEWEST: u32 = 2;
    const FIELDS: &'static [&'static str] = &["version", "target", "runs", "unfinished"];

    fn read<'de, D: Deserializer<'de>>(version: u32, fields: D) -> Result<Self, D::Error> {
        let stored = if version == 1 {
            let RunsV1 { target, runs } = RunsV1::deserialize(fields)?;
            StoredRuns { version, target, runs, unfinished: Arc::default() }
        } else {
            StoredRuns::deserialize(fields)?
        };
        open_runs(stored).map_err(D::Error::custom)
    }
}

impl Serialize for Runs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (target, unfinished) = (self.target().into(), self.unfinished.clone());
        StoredRuns { version: Self::NEWEST, target, runs: RunList(self.clone()), unfinished }
            .serialize(serializer)
    }
}

fn open_runs(
    StoredRuns { target, runs, unfinished, .. }: StoredRuns<ReadRuns>,
) -> Result<Runs, Error> {
    // A stored model was fitted to the categories as they are stored, so none may be joined.
    let runs = Runs::joined(target, runs.0.into_iter(), unfinished, str::to_owned)?;
    if runs.unfinished.iter().any(|run| matches!(run.result, TrialResult::Completed(_))) {
        return Err(
            InputError::new("unfinished", "with a completed run", "list it under `runs`").into()
        );
    }
    if !runs.unfinished.is_empty() {
        Runs::from_results(runs.target(), runs.results())?;
    }
    Ok(runs)
}

/// The learned kernel is kept, and the weights follow from it by linear algebra.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Model")]
struct StoredModel {
    #[serde(skip_deserializing)]
    version: u32,
    method: Method,
    runs: Runs,
    kernel: Option<Kernel>,
    /// By configuration, in the order of their first runs.
    held_out: Vec<Option<Estimate>>,
    extrapolation: Option<Vec<(String, Side)>>,
}

#[derive(Deserialize)]
struct ModelV1 {
    method: Method,
    runs: Runs,
    kernel: Option<Kernel>,
    held_out: Vec<Option<Estimate>>,
}

impl Versioned for Model {
    const NAME: &'static str = "Model";
    const NEWEST: u32 = 2;
    const FIELDS: &'static [&'static str] =
        &["version", "method", "runs", "kernel", "held_out", "extrapolation"];

    fn read<'de, D: Deserializer<'de>>(version: u32, fields: D) -> Result<Self, D::Error> {
        let stored = if version == 1 {
            let ModelV1 { method, runs, kernel, held_out } = ModelV1::deserialize(fields)?;
            StoredModel { version, method, runs, kernel, held_out, extrapolation: None }
        } else {
            StoredModel::deserialize(fields)?
        };
        open_model(stored).map_err(D::Error::custom)
    }
}

impl Serialize for Model {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = StoredModel {
            version: Self::NEWEST,
            method: self.method().clone(),
            runs: self.runs().clone(),
            kernel: self.fitted.process().map(|process| process.kernel.clone()),
            held_out: self.runs().groups_as_given().map(|group| self.held_out[group]).collect(),
            extrapolation: Some(self.trusted.clone()),
        };
        stored.serialize(serializer)
    }
}

fn open_model(stored: StoredModel) -> Result<Model, Error> {
    let StoredModel { method, runs, kernel, held_out, extrapolation, .. } = stored;
    let is_whole = held_out.len() == runs.groups.len()
        && held_out.iter().flatten().count() > 1
        && held_out.iter().flatten().all(|&estimate| estimate == estimate.bounded());
    if !is_whole {
        return Err(InputError::new("held_out", "at odds with the runs", "fit again").into());
    }
    let by_group = runs.groups_as_given().zip(held_out).sorted_by_key(|pair| pair.0);
    let fitted = method.solve(&runs, &runs.groups.iter().collect_vec(), kernel)?;
    let model = Model::assemble(method, &runs, fitted, by_group.map(|pair| pair.1).collect())?;
    let mut sides = extrapolation.into_iter().flatten();
    sides.try_fold(model, |model, (name, side)| model.with_extrapolation(&name, side))
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "UncertainSeries")]
struct StoredSeries {
    version: u32,
    means_and_deviations: Vec<(f64, f64)>,
}

store_as!(
    UncertainSeries,
    StoredSeries,
    |series: &UncertainSeries| {
        let points = series.means().iter().copied().zip(series.deviations().iter().copied());
        StoredSeries { version: VERSION, means_and_deviations: points.collect() }
    },
    |stored| {
        guard::version(stored.version, VERSION)?;
        UncertainSeries::from_means_and_deviations(stored.means_and_deviations)
    },
);

#[derive(Serialize, Deserialize)]
#[serde(rename = "Database")]
struct StoredDatabase {
    version: u32,
    traces: Vec<(String, Trace)>,
}

store_as!(
    Database,
    StoredDatabase,
    |database: &Database| {
        let traces = database.iter().map(|(name, trace)| (name.into(), trace.clone()));
        StoredDatabase { version: VERSION, traces: traces.collect() }
    },
    |stored| {
        guard::version(stored.version, VERSION)?;
        let mut database = Database::new();
        stored.traces.into_iter().try_for_each(|(name, trace)| database.insert(name, trace))?;
        Ok(database)
    },
);

#[derive(Serialize, Deserialize)]
#[serde(rename = "Search", deny_unknown_fields)]
struct StoredSearch {
    #[serde(skip_deserializing)]
    version: u32,
    candidates: Vec<(Configuration, f64)>,
    scaling: Option<Scaling>,
    deadline: Option<f64>,
    seed: u64,
    results: Vec<(usize, TrialResult)>,
    borrowed: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SearchV1 {
    candidates: Vec<(Configuration, f64)>,
    scaling: Option<Scaling>,
    deadline: Option<f64>,
    seed: u64,
    results: Vec<(usize, TrialResult)>,
}

impl Versioned for Search {
    const NAME: &'static str = "Search";
    const NEWEST: u32 = 2;
    const FIELDS: &'static [&'static str] =
        &["version", "candidates", "scaling", "deadline", "seed", "results", "borrowed"];

    fn read<'de, D: Deserializer<'de>>(version: u32, fields: D) -> Result<Self, D::Error> {
        let stored = if version == 1 {
            let SearchV1 { candidates, scaling, deadline, seed, results } =
                SearchV1::deserialize(fields)?;
            StoredSearch { version, candidates, scaling, deadline, seed, results, borrowed: None }
        } else {
            StoredSearch::deserialize(fields)?
        };
        open_search(stored).map_err(D::Error::custom)
    }
}

impl Serialize for Search {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = StoredSearch {
            version: Self::NEWEST,
            candidates: self.prices.iter().collect(),
            scaling: self.scaling.clone(),
            deadline: self.deadline,
            seed: self.seed,
            results: self.results.clone(),
            borrowed: self.borrowed,
        };
        stored.serialize(serializer)
    }
}

fn open_search(stored: StoredSearch) -> Result<Search, Error> {
    let search = Search::start(stored.scaling, Search::new(stored.candidates)?.prices)?;
    let mut search = stored.deadline.into_iter().try_fold(search, Search::with_deadline)?;
    stored.results.into_iter().try_for_each(|(index, result)| search.tell(index, result))?;
    guard::count("borrowed", stored.borrowed.unwrap_or(0), 0..=search.prices.rows.len() - 1)?;
    search.borrowed = stored.borrowed;
    Ok(search.with_seed(stored.seed))
}

store_fields!(Accuracy { pairs: Vec<(f64, f64)> }, |accuracy| {
    results::not_empty("pairs", &accuracy.pairs)?;
    accuracy.pairs.iter().try_for_each(|&(observed, predicted)| {
        guard::finite("observed", observed).and(guard::bounded("predicted", predicted)).map(drop)
    })
});
store_fields!(
    Intervals { scores: Vec<f64>, typical: f64, configurations: usize, is_on_logs: bool, has_prior: bool, least: f64 },
    |intervals| {
        results::rising("scores", intervals.scores.iter().copied())?;
        results::amounts("typical", [intervals.typical])?;
        guard::bounded("least", intervals.least).map(drop)
    },
);
store_fields!(
    Prediction { estimate: Estimate, intervals: Arc<Intervals>, outside: Vec<String>, at_odds: Vec<String> },
    |Prediction { estimate, intervals, .. }| {
        results::amounts("spread", [estimate.spread])?;
        match intervals.overflows(*estimate) {
            true => Err(guard::refuse("centre", estimate.centre, "it overflows, so predict again")),
            false => Ok(()),
        }
    },
);
store_fields!(
    Choice { index: usize, configuration: Configuration, prediction: Prediction, cost: f64 },
    |choice| guard::bounded("cost", choice.cost).map(drop),
);
store_fields!(
    Cheapest { index: usize, configuration: Configuration, seconds: f64, cost: f64 },
    |best| results::amounts("seconds", [best.seconds]).and(results::amounts("cost", [best.cost])),
);
store_fields!(Match { ranking: Vec<Candidate>, is_unknown: bool }, |found| {
    results::not_empty("ranking", &found.ranking)
});
store_fields!(
    Candidate { application: String, votes: usize, distance: f64, nearest: Trace },
    |candidate| {
        guard::count("votes", candidate.votes, 0..=u32::MAX as usize)?;
        guard::bounded("distance", candidate.distance).map(drop)
    },
);
