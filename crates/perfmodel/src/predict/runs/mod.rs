//! Measured runs.

pub(crate) mod parameter;
mod result;
mod table;

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::sync::Arc;

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::guard;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::{Configuration, Error};
pub(crate) use parameter::Parameter;
pub use result::TrialResult;
pub use table::{MAX_CATEGORIES, MAX_PARAMETERS, MAX_RUNS};

/// Configurations, each with what was measured. Equal ones are repeats. Clones share their data.
///
/// They may include runs that [were stopped or failed](Self::from_results).
#[derive(Clone, Debug, PartialEq)]
pub struct Runs {
    target: Arc<str>,
    pub(crate) parameters: Arc<[Parameter]>,
    /// The distinct configurations in a shuffled order, so that the first few are a fair sample. That order does not depend on the
    /// order of the runs.
    pub(crate) groups: Arc<[Group]>,
    /// Each run's (index into `groups`, measured value), in the order in which the runs were given.
    /// The completed runs come first. They are followed by the stopped runs that a model [counts](Unfinished::is_counted).
    pub(crate) rows: Arc<[(usize, f64)]>,
    completed: usize,
    pub(crate) unfinished: Arc<[Unfinished]>,
}

/// A run that was stopped or failed.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Unfinished {
    pub configuration: Configuration,
    pub result: TrialResult,
    /// Whether a model was fitted as if the run had ended when it was stopped.
    pub is_counted: bool,
}

/// The repeats of one configuration.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Group {
    pub point: Vec<f64>,
    /// Sorted.
    pub measured: Vec<f64>,
}

impl Runs {
    /// `target` names what was measured, such as "seconds" or "bytes shuffled". Letter case counts in a category, so `100Mb/s`
    /// is not `100MB/s`. Two encodings of one text, such as `ü` as one character or as two, are one category.
    ///
    /// # Errors
    /// If there is no run, a number is not finite, the runs differ in their parameters, a parameter
    /// is both a number and a category, or a limit is passed. Runs count from 0.
    pub fn new(
        target: impl Into<String>,
        runs: impl IntoIterator<Item = (Configuration, f64)>,
    ) -> Result<Self, Error> {
        Self::keyed(target.into(), runs.into_iter(), parameter::composed)
    }

    /// As [`new`](Self::new), with runs that may have been stopped or have failed. [`fit`](crate::fit),
    /// [`Model::cheapest`](crate::Model::cheapest) and a [`Search`](crate::Search) learn from those too.
    ///
    /// # Errors
    /// As [`new`](Self::new), or if no run has completed.
    pub fn from_results(
        target: impl Into<String>,
        runs: impl IntoIterator<Item = (Configuration, TrialResult)>,
    ) -> Result<Self, Error> {
        let (target, mut runs) = (target.into(), runs.into_iter());
        // Reading all runs as one table finds any fault under its true index, and keeps them small meanwhile.
        let mut results = Vec::new();
        let numbered = runs.by_ref().map(|(configuration, result)| {
            results.push(result);
            (configuration, result.time().unwrap_or(0.0))
        });
        let all = Self::new(&target, numbered)?;
        let is_completed = |result: &TrialResult| matches!(result, TrialResult::Completed(_));
        if results.iter().all(is_completed) {
            return Ok(all);
        }
        if !results.iter().any(is_completed) {
            let value = format!("{} that were stopped or failed", results.len());
            return Err(InputError::new("runs", value, "give at least one that completed").into());
        }
        let runs = || all.iter().zip(&results);
        let unfinished =
            runs().filter(|run| !is_completed(run.1)).map(|((configuration, _), &result)| {
                Unfinished { configuration, result, is_counted: false }
            });
        let completed = runs().filter(|run| is_completed(run.1)).map(|run| run.0);
        Self::joined(target, completed, unfinished.collect(), parameter::composed)
    }

    pub(crate) fn joined(
        target: String,
        completed: impl Iterator<Item = (Configuration, f64)>,
        unfinished: Arc<[Unfinished]>,
        key: fn(&str) -> String,
    ) -> Result<Self, Error> {
        let counted = unfinished.iter().filter(|run| run.is_counted);
        let counted = counted
            .filter_map(|run| Some((run.configuration.clone(), run.result.time()?)))
            .collect_vec();
        let added = counted.len();
        let runs = Self::keyed(target, completed.chain(counted), key)?;
        Ok(Self { completed: runs.rows.len() - added, unfinished, ..runs })
    }

    /// The same runs, in which just the unfinished ones that pass a test are counted.
    pub(crate) fn counting(
        &self,
        mut is_counted: impl FnMut(&Unfinished) -> bool,
    ) -> Result<Self, Error> {
        if self.unfinished.is_empty() {
            return Ok(self.clone());
        }
        let judged = self
            .unfinished
            .iter()
            .map(|run| Unfinished { is_counted: is_counted(run), ..run.clone() });
        Self::joined(self.target().into(), self.iter(), judged.collect(), str::to_owned)
    }

    /// Joins the categories for which `key` gives the same text.
    fn keyed(
        target: String,
        runs: impl Iterator<Item = (Configuration, f64)>,
        key: fn(&str) -> String,
    ) -> Result<Self, Error> {
        let (parameters, mut sorted) = table::read(&target, runs, key)?;
        // Every number is finite by now.
        sorted.sort_unstable_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
        let mut rows = vec![(0, 0.0); sorted.len()];
        let mut repeats = sorted.chunk_by_mut(|a, b| a.0 == b.0).collect_vec();
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        for last in 1..repeats.len() {
            repeats.swap(last, (rng.random::<u64>() % (last as u64 + 1)) as usize);
        }
        for (group, runs) in repeats.iter().enumerate() {
            runs.iter().for_each(|&(_, measured, index)| rows[index] = (group, measured));
        }
        let groups = repeats.into_iter().map(|runs| Group {
            point: std::mem::take(&mut runs[0].0),
            measured: runs.iter().map(|run| run.1).collect(),
        });
        Ok(Self {
            target: target.into(),
            parameters: parameters.into(),
            groups: groups.collect(),
            completed: rows.len(),
            rows: rows.into(),
            unfinished: Arc::default(),
        })
    }

    /// The name of what was measured.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// The parameters' names, sorted.
    pub fn parameters(&self) -> impl ExactSizeIterator<Item = &str> {
        self.parameters.iter().map(|parameter| parameter.name.as_str())
    }

    /// Every completed run, as it was given.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Configuration, f64)> + '_ {
        let configuration = self.configuration_of();
        self.completed_rows().iter().map(move |&(group, measured)| (configuration(group), measured))
    }

    /// Every run with its result: the completed ones, and then the others.
    pub fn results(&self) -> impl Iterator<Item = (Configuration, TrialResult)> + '_ {
        let completed =
            self.iter().map(|(configuration, time)| (configuration, TrialResult::Completed(time)));
        completed.chain(self.unfinished.iter().map(|run| (run.configuration.clone(), run.result)))
    }

    pub(crate) fn completed_rows(&self) -> &[(usize, f64)] {
        &self.rows[..self.completed]
    }

    /// The distinct configurations of the completed runs, in the order of their first runs.
    pub fn configurations(&self) -> Vec<Configuration> {
        self.completed_rows()
            .iter()
            .map(|row| row.0)
            .unique()
            .map(self.configuration_of())
            .collect()
    }

    /// The runs whose configuration passes a test.
    ///
    /// # Errors
    /// If no completed run does.
    pub fn filter(&self, mut keep: impl FnMut(&Configuration) -> bool) -> Result<Self, Error> {
        Self::from_results(self.target(), self.results().filter(|run| keep(&run.0)))
    }

    /// The same runs with only these parameters.
    ///
    /// # Errors
    /// If a name is not a parameter.
    pub fn with_parameters(
        &self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, Error> {
        let positions =
            names.into_iter().map(|name| parameter::index_of(&self.parameters, name.as_ref()));
        let positions: BTreeSet<usize> = positions.try_collect()?;
        let is_kept =
            |name: &str| positions.iter().any(|&position| self.parameters[position].name == name);
        let unfinished = self.unfinished.iter().map(|run| {
            let kept = run.configuration.iter().filter(|(name, _)| is_kept(name));
            (kept.map(|(name, value)| (name, value.clone())).collect(), run.result)
        });
        let part = self.part_of(positions.clone());
        let completed = self
            .completed_rows()
            .iter()
            .map(|&(group, time)| (part(group), TrialResult::Completed(time)));
        Self::from_results(self.target(), completed.chain(unfinished))
    }

    /// Splits the completed runs for cross-validation, as (training, held out). Repeats stay together.
    ///
    /// # Errors
    /// Unless `count` is from 2 to the number of distinct configurations.
    pub fn folds(&self, count: usize) -> Result<impl Iterator<Item = (Self, Self)> + '_, Error> {
        let runs = self.counting(|_| false)?;
        guard::count("count", count, 2..=runs.groups.len())?;
        let side = move |fold: usize, is_held: bool| {
            let rows = runs.rows.iter().filter(|row| (row.0 % count == fold) == is_held);
            let configuration = runs.configuration_of();
            Self::new(self.target(), rows.map(|&(group, value)| (configuration(group), value))).ok()
        };
        // Neither side is empty, and a part of valid runs is valid.
        Ok((0..count).filter_map(move |fold| side(fold, false).zip(side(fold, true))))
    }

    /// The indices of the groups, in the order of their first runs.
    pub(crate) fn groups_as_given(&self) -> impl Iterator<Item = usize> + '_ {
        let mut is_new = vec![true; self.groups.len()];
        self.rows.iter().map(|row| row.0).filter(move |&group| std::mem::take(&mut is_new[group]))
    }

    pub(crate) fn is_positive(&self) -> bool {
        self.groups.iter().all(|group| group.measured[0] > 0.0)
    }

    /// A function from a group's index to its configuration.
    pub(crate) fn configuration_of(&self) -> impl Fn(usize) -> Configuration {
        self.part_of((0..self.parameters.len()).collect())
    }

    /// As [`configuration_of`](Self::configuration_of), with only the parameters at these indices.
    fn part_of(&self, positions: BTreeSet<usize>) -> impl Fn(usize) -> Configuration {
        let names = Arc::new(
            positions.iter().map(|&position| self.parameters[position].name.clone()).collect(),
        );
        move |group| {
            let slot = |&position: &usize| {
                self.parameters[position].slot(self.groups[group].point[position])
            };
            Configuration {
                names: Arc::clone(&names),
                values: positions.iter().map(slot).collect(),
            }
        }
    }
}

impl Group {
    pub fn count(&self) -> f64 {
        self.measured.len() as f64
    }

    pub fn mean(&self) -> f64 {
        crate::mean::mean(self.measured.iter().copied())
    }
}

impl Display for Runs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (runs, groups, names) = (
            self.completed,
            self.completed_rows().iter().map(|row| row.0).unique().count(),
            self.parameters().join(", "),
        );
        write!(f, "{runs} runs of {groups} configurations: {} by {names}", self.target)?;
        match self.unfinished.len() {
            0 => Ok(()),
            count => write!(f, "; and {count} that did not complete"),
        }
    }
}
