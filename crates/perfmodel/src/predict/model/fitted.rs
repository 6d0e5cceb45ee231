use std::fmt::{self, Display};
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use loadplan_core::InputError;

use super::dependence::Dependence;
use super::intervals::Intervals;
use crate::predict::methods::{Estimate, Fitted};
use crate::predict::runs::parameter;
use crate::{Accuracy, Configuration, Error, Method, Prediction, Runs};

/// Up to this many configurations, each is a fold of its own. More are dealt into `FOLDS` folds.
const MOST_LEFT_OUT_SINGLY: usize = 25;
const FOLDS: usize = 5;

/// Cross-validation tests at most this many configurations.
const MOST_HELD_OUT: usize = 3_000;

/// One end of a parameter's trained range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[allow(clippy::exhaustive_enums, reason = "a range has two ends")]
pub enum Side {
    /// Less than in any run.
    Below,
    /// More than in any run.
    Above,
}

/// A model that was fitted to runs and cross-validated on them.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    method: Method,
    pub(super) runs: Runs,
    pub(crate) fitted: Arc<Fitted>,
    /// For each group, the estimate of a fit that left the group out. `None` for groups beyond the sample.
    pub(crate) held_out: Vec<Option<Estimate>>,
    pub(super) intervals: Arc<Intervals>,
    /// Found on first use, since `fit` discards most models before they predict.
    dependence: LazyDependence,
    /// Where [`cheapest`](Self::cheapest) may extrapolate, by parameter.
    pub(crate) trusted: Vec<(String, Side)>,
}

#[derive(Clone, Debug, Default)]
struct LazyDependence(Arc<OnceLock<Dependence>>);

/// The cache is derived from the runs, so it is ignored when models are compared.
impl PartialEq for LazyDependence {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Method {
    /// Fits the model, and cross-validates it for its error and its intervals.
    ///
    /// # Errors
    /// [`Error::TooFewRuns`], or [`Error::Input`] if the settings do not suit the runs.
    pub fn fit(&self, runs: &Runs) -> Result<Model, Error> {
        self.fit_as_counted(&count_stopped(runs, |completed| self.fit_as_counted(completed))?)
    }

    /// Leaves the choice of stopped runs as it is.
    pub(super) fn fit_as_counted(&self, runs: &Runs) -> Result<Model, Error> {
        let count = runs.groups.len();
        let fitted = self.solve(runs, &runs.groups.iter().collect_vec(), None)?;
        require_enough_runs(self, &fitted, runs)?;
        let folds = if count <= MOST_LEFT_OUT_SINGLY { count } else { FOLDS };
        let mut held_out = vec![None; count];
        for fold in 0..folds {
            let others =
                (0..count).filter(|group| group % folds != fold).map(|group| &runs.groups[group]);
            let trained = self.solve(runs, &others.collect_vec(), None)?;
            for group in (fold..count.min(MOST_HELD_OUT)).step_by(folds) {
                held_out[group] = Some(trained.estimate(&runs.groups[group].point)?.bounded());
            }
        }
        Model::assemble(self.clone(), runs, fitted, held_out)
    }
}

/// Counts each stopped run that outlasted what its configuration should take, by a model that `fit` makes of the
/// completed runs. Such a run shows the model to be wrong, and one that was stopped sooner shows next to nothing.
pub(super) fn count_stopped(
    runs: &Runs,
    fit: impl FnOnce(&Runs) -> Result<Model, Error>,
) -> Result<Runs, Error> {
    let completed = runs.counting(|_| false)?;
    if runs.unfinished.iter().all(|run| run.result.time().is_none()) {
        return Ok(completed);
    }
    let model = fit(&completed).ok();
    let longest = completed.rows.iter().map(|row| row.1).fold(f64::MIN, f64::max);
    runs.counting(|run| {
        let expected = model.as_ref().and_then(|model| model.predict(&run.configuration).ok());
        run.result
            .time()
            .is_some_and(|time| time >= expected.map_or(longest, |expected| expected.value()))
    })
}

impl Model {
    pub(crate) fn assemble(
        method: Method,
        runs: &Runs,
        fitted: Fitted,
        held_out: Vec<Option<Estimate>>,
    ) -> Result<Self, Error> {
        require_enough_runs(&method, &fitted, runs)?;
        let (is_on_logs, has_prior) = fitted
            .process()
            .map_or((false, false), |process| (process.is_on_logs, process.has_prior()));
        let intervals = Intervals::new(runs, &held_out, is_on_logs, has_prior).into();
        Ok(Self {
            method,
            runs: runs.clone(),
            fitted: fitted.into(),
            held_out,
            intervals,
            dependence: LazyDependence::default(),
            trusted: Vec::new(),
        })
    }

    /// Predicts one more run of a configuration. It may leave out parameters that were constant in the runs.
    ///
    /// # Errors
    /// If a parameter is unknown, missing or not finite; if a category was not in the runs; if the
    /// model takes the log of a parameter that is not above 0; or if the result would overflow.
    pub fn predict(&self, configuration: &Configuration) -> Result<Prediction, Error> {
        let point = parameter::query_point(&self.runs.parameters, configuration)?;
        let estimate = self.fitted.estimate(&point)?;
        self.refuse_overflow(estimate, configuration)?;
        let at_odds =
            self.dependence.0.get_or_init(|| Dependence::of(&self.runs)).broken_by(&point);
        let at_odds =
            at_odds.into_iter().map(|index| self.runs.parameters[index].name.clone()).collect();
        let parameters = self.runs.parameters.iter().zip(point);
        let outside = parameters
            .filter(|(parameter, value)| !(parameter.lowest..=parameter.highest).contains(value));
        let outside = outside.map(|(parameter, _)| parameter.name.clone()).collect();
        Ok(Prediction { estimate, intervals: self.intervals.clone(), outside, at_odds })
    }

    /// Compares each run with the prediction of a fit that saw no run of its configuration.
    ///
    /// That is the error to expect inside the trained range. Of over 3,000 configurations, a fixed
    /// sample is tested.
    pub fn cross_validation(&self) -> Accuracy {
        let pair = |&(group, measured): &(usize, f64)| {
            Some((measured, self.intervals.restored(self.held_out[group]?.centre)))
        };
        Accuracy { pairs: self.runs.completed_rows().iter().filter_map(pair).collect() }
    }

    /// Compares `runs` with the model's predictions. They may be new runs, or the ones that the model was fitted to.
    ///
    /// # Errors
    /// As [`predict`](Self::predict).
    pub fn accuracy_on(&self, runs: &Runs) -> Result<Accuracy, Error> {
        let (mut values, configuration_of) =
            (vec![0.0; runs.groups.len()], runs.configuration_of());
        for group in runs.groups_as_given() {
            let configuration = configuration_of(group);
            let point = parameter::query_point(&self.runs.parameters, &configuration)?;
            let estimate = Estimate { centre: self.fitted.centre(&point)?, spread: 0.0 };
            self.refuse_overflow(estimate, &configuration)?;
            values[group] = self.intervals.shifted(estimate, 0.0);
        }
        let pairs =
            runs.completed_rows().iter().map(|&(group, measured)| (measured, values[group]));
        Ok(Accuracy { pairs: pairs.collect() })
    }

    /// The kind of model.
    pub fn method(&self) -> &Method {
        &self.method
    }

    /// The runs that it was fitted to.
    pub fn runs(&self) -> &Runs {
        &self.runs
    }

    /// Each term with its weight, such as `1`, `x`, `x^2` or `type = m4`. A Gaussian process has none.
    pub fn coefficients(&self) -> Vec<(String, f64)> {
        self.fitted.coefficients()
    }

    fn refuse_overflow(&self, estimate: Estimate, at: &Configuration) -> Result<(), InputError> {
        if self.intervals.overflows(estimate) {
            let remedy = "the prediction overflows, so give values nearer to those of the runs";
            return Err(InputError::new("configuration", at, remedy));
        }
        Ok(())
    }
}

fn require_enough_runs(method: &Method, fitted: &Fitted, runs: &Runs) -> Result<(), Error> {
    let (found, needed) = (runs.groups.len(), fitted.needed());
    let too_few = || Error::TooFewRuns { model: method.to_string(), found, needed };
    (found >= needed).then_some(()).ok_or_else(too_few)
}

impl Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (target, method) = (self.runs.target(), &self.method);
        write!(f, "{target} by {method}; cross-validated {}", self.cross_validation())
    }
}
