//! Measured runs.

pub(crate) mod parameter;
mod table;

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::sync::Arc;

use itertools::Itertools;
use loadplan_core::solver::guard;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::{Configuration, Error};
pub(crate) use parameter::Parameter;
pub use table::{MAX_CATEGORIES, MAX_PARAMETERS, MAX_RUNS};

/// Configurations, each with what was measured. Equal ones are repeats. Clones share their data.
#[derive(Clone, Debug, PartialEq)]
pub struct Runs {
    target: Arc<str>,
    pub(crate) parameters: Arc<[Parameter]>,
    /// The distinct configurations in a shuffled order, so that the first few are a fair sample. That order does not depend on the
    /// order of the runs.
    pub(crate) groups: Arc<[Group]>,
    /// Each run's (index into `groups`, measured value), in the order in which the runs were given.
    pub(crate) rows: Arc<[(usize, f64)]>,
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

    /// Joins the categories for which `key` gives the same text.
    pub(crate) fn keyed(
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
            rows: rows.into(),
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

    /// Every run, as it was given.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Configuration, f64)> + '_ {
        let configuration = self.configuration_of();
        self.rows.iter().map(move |&(group, measured)| (configuration(group), measured))
    }

    /// The distinct configurations, in the order of their first runs.
    pub fn configurations(&self) -> Vec<Configuration> {
        self.groups_as_given().map(self.configuration_of()).collect()
    }

    /// The runs whose configuration passes a test.
    ///
    /// # Errors
    /// If none does.
    pub fn filter(&self, mut keep: impl FnMut(&Configuration) -> bool) -> Result<Self, Error> {
        Self::new(self.target(), self.iter().filter(|run| keep(&run.0)))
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
        let part = self.part_of(positions.try_collect()?);
        Self::new(self.target(), self.rows.iter().map(|&(group, measured)| (part(group), measured)))
    }

    /// Splits the runs for cross-validation, as (training, held out). Repeats stay together.
    ///
    /// # Errors
    /// Unless `count` is from 2 to the number of distinct configurations.
    pub fn folds(&self, count: usize) -> Result<impl Iterator<Item = (Self, Self)> + '_, Error> {
        guard::count("count", count, 2..=self.groups.len())?;
        let side = move |fold: usize, is_held: bool| {
            let rows = self.rows.iter().filter(|row| (row.0 % count == fold) == is_held);
            let configuration = self.configuration_of();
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
        let (runs, groups, names) =
            (self.rows.len(), self.groups.len(), self.parameters().join(", "));
        write!(f, "{runs} runs of {groups} configurations: {} by {names}", self.target)
    }
}
