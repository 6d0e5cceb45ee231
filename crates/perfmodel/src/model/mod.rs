//! A fitted model, whatever its kind.

mod choice;
mod dependence;
mod intervals;
mod prediction;
mod select;

use std::fmt::{self, Display};
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use loadplan_core::InputError;

use crate::methods::{Estimate, Fitted};
use crate::runs::parameter;
use crate::{Accuracy, Configuration, Error, Method, Runs};
pub use choice::{Choice, Deadline, Side};
use dependence::Dependence;
use intervals::Intervals;
pub use prediction::Prediction;
pub use select::{fit, fit_among};

/// Up to this many configurations, each is left out alone. More make `FOLDS` folds.
const MOST_LEFT_OUT_SINGLY: usize = 25;
const FOLDS: usize = 5;

/// Of more configurations than this, a sample is held out.
const MOST_HELD_OUT: usize = 3_000;

/// A model that was fitted to runs and cross-validated on them.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(into = "crate::stored::StoredModel"))]
#[cfg_attr(feature = "serde", serde(try_from = "crate::stored::StoredModel"))]
pub struct Model {
    method: Method,
    runs: Runs,
    pub(crate) fitted: Arc<Fitted>,
    /// By group: the estimate of a fit that left it out, if it was in the sample.
    pub(crate) held_out: Vec<Option<Estimate>>,
    intervals: Arc<Intervals>,
    /// Found on first use, since most candidates of `fit` never predict.
    dependence: Lazy,
    /// Where [`cheapest`](Self::cheapest) may extrapolate, by parameter.
    pub(crate) trusted: Vec<(String, Side)>,
}

#[derive(Clone, Debug, Default)]
struct Lazy(Arc<OnceLock<Dependence>>);

/// It follows from the runs.
impl PartialEq for Lazy {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Model {
    pub(crate) fn new(method: Method, runs: &Runs) -> Result<Self, Error> {
        let count = runs.groups.len();
        let fitted = method.solve(runs, &runs.groups.iter().collect_vec(), None)?;
        enough(&method, &fitted, runs)?;
        let folds = if count <= MOST_LEFT_OUT_SINGLY { count } else { FOLDS };
        let mut held_out = vec![None; count];
        for fold in 0..folds {
            let others =
                (0..count).filter(|group| group % folds != fold).map(|group| &runs.groups[group]);
            let trained = method.solve(runs, &others.collect_vec(), None)?;
            for group in (fold..count.min(MOST_HELD_OUT)).step_by(folds) {
                held_out[group] = Some(trained.estimate(&runs.groups[group].point)?.bounded());
            }
        }
        Self::assemble(method, runs, fitted, held_out)
    }

    pub(crate) fn assemble(
        method: Method,
        runs: &Runs,
        fitted: Fitted,
        held_out: Vec<Option<Estimate>>,
    ) -> Result<Self, Error> {
        enough(&method, &fitted, runs)?;
        let intervals =
            Intervals::new(runs, &held_out, fitted.is_on_logs(), fitted.has_prior()).into();
        Ok(Self {
            method,
            runs: runs.clone(),
            fitted: fitted.into(),
            held_out,
            intervals,
            dependence: Lazy::default(),
            trusted: Vec::new(),
        })
    }

    /// Predicts one more run of a configuration.
    ///
    /// # Errors
    /// If a parameter is unknown, missing or not finite; if a category was not in the runs; if the
    /// model takes the log of a parameter that is not above 0; or if the result would overflow.
    pub fn predict(&self, configuration: &Configuration) -> Result<Prediction, Error> {
        let point = parameter::point(&self.runs.parameters, configuration)?;
        let estimate = self.fitted.estimate(&point)?;
        let at_odds =
            self.dependence.0.get_or_init(|| Dependence::of(&self.runs)).broken_by(&point);
        let at_odds =
            at_odds.into_iter().map(|place| self.runs.parameters[place].name.clone()).collect();
        let parameters = self.runs.parameters.iter().zip(point);
        let outside = parameters
            .filter(|(parameter, value)| !(parameter.lowest..=parameter.highest).contains(value));
        let outside = outside.map(|(parameter, _)| parameter.name.clone()).collect();
        Prediction::new(estimate, self.intervals.clone(), outside, at_odds)
            .ok_or_else(|| overflow(configuration).into())
    }

    /// Each run against the prediction of a fit that saw no run of its configuration.
    ///
    /// That is the error to expect inside the trained range. Of over 3,000 configurations, a fixed
    /// sample is tested.
    pub fn cross_validation(&self) -> Accuracy {
        let pair = |&(group, measured): &(usize, f64)| {
            Some((measured, self.intervals.restored(self.held_out[group]?.centre)))
        };
        Accuracy { pairs: self.runs.rows.iter().filter_map(pair).collect() }
    }

    /// Other runs, or the model's own, against its predictions.
    ///
    /// # Errors
    /// As [`predict`](Self::predict).
    pub fn accuracy_on(&self, runs: &Runs) -> Result<Accuracy, Error> {
        let (mut values, configuration_of) =
            (vec![0.0; runs.groups.len()], runs.configuration_of());
        for group in runs.groups_as_given() {
            let configuration = configuration_of(group);
            let point = parameter::point(&self.runs.parameters, &configuration)?;
            let estimate = Estimate { centre: self.fitted.centre(&point)?, spread: 0.0 };
            if self.intervals.overflows(estimate) {
                return Err(overflow(&configuration).into());
            }
            values[group] = self.intervals.shifted(estimate, 0.0);
        }
        let pairs = runs.rows.iter().map(|&(group, measured)| (measured, values[group]));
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
}

fn overflow(configuration: &Configuration) -> InputError {
    let remedy = "the prediction overflows, so give values nearer to those of the runs";
    InputError::new("configuration", configuration, remedy)
}

fn enough(method: &Method, fitted: &Fitted, runs: &Runs) -> Result<(), Error> {
    let (found, needed) = (runs.groups.len(), fitted.needed());
    if found < needed {
        Err(Error::TooFewRuns { model: method.to_string(), found, needed })
    } else {
        Ok(())
    }
}

impl Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} by {}; cross-validated {}",
            self.runs.target(),
            self.method,
            self.cross_validation()
        )
    }
}
