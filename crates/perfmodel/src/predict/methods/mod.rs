//! The kinds of model, behind one interface.

mod ernest;
mod estimate;
pub(crate) mod gaussian;
pub(crate) mod guess;
pub(crate) mod least_squares;
pub(crate) mod names;
pub(crate) mod polynomial;
pub(crate) mod reduction;
pub(crate) mod scaling;

use std::fmt::{self, Display};

use loadplan_core::InputError;

use crate::Runs;
use crate::predict::runs::Group;
pub use ernest::Ernest;
pub(crate) use estimate::Estimate;
pub use gaussian::GaussianProcess;
use gaussian::Kernel;
use polynomial::Polynomial;
pub use scaling::Scaling;

/// A kind of model, with its settings.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Method {
    /// See [`Polynomial`].
    Polynomial(Polynomial),
    /// See [`Ernest`].
    Ernest(Ernest),
    /// See [`GaussianProcess`].
    GaussianProcess(GaussianProcess),
    /// See [`Scaling`].
    Scaling(Scaling),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Fitted {
    Polynomial(polynomial::Fitted),
    Ernest(ernest::Fitted),
    GaussianProcess(gaussian::Fitted),
}

impl Method {
    /// Fits `groups`, which are some of the groups of `runs`. If a `kernel` is given, it is used instead of learning
    /// one.
    pub(crate) fn solve(
        &self,
        runs: &Runs,
        groups: &[&Group],
        kernel: Option<Kernel>,
    ) -> Result<Fitted, InputError> {
        Ok(match self {
            Self::Polynomial(polynomial) => Fitted::Polynomial(polynomial.solve(runs, groups)?),
            Self::Ernest(ernest) => Fitted::Ernest(ernest.solve(runs, groups)?),
            Self::GaussianProcess(_) => {
                Fitted::GaussianProcess(gaussian::Fitted::new(runs, groups, None, kernel)?)
            }
            Self::Scaling(scaling) => {
                Fitted::GaussianProcess(gaussian::Fitted::new(runs, groups, Some(scaling), kernel)?)
            }
        })
    }
}

impl Fitted {
    pub fn estimate(&self, point: &[f64]) -> Result<Estimate, InputError> {
        match self {
            Self::Polynomial(fitted) => Ok(fitted.estimate(point)),
            Self::Ernest(fitted) => fitted.estimate(point),
            Self::GaussianProcess(fitted) => fitted.estimate(point),
        }
    }

    /// The centre of the estimate, without the spread, which takes far longer.
    pub fn centre(&self, point: &[f64]) -> Result<f64, InputError> {
        match self {
            Self::Polynomial(fitted) => Ok(fitted.centre(point)),
            Self::Ernest(fitted) => fitted.estimate(point).map(|estimate| estimate.centre),
            Self::GaussianProcess(fitted) => fitted.centre(point),
        }
    }

    pub fn process(&self) -> Option<&gaussian::Fitted> {
        if let Self::GaussianProcess(process) = self { Some(process) } else { None }
    }

    /// The fewest configurations that allow a fit with one of them held out.
    pub fn needed(&self) -> usize {
        match self {
            Self::Polynomial(fitted) => fitted.squares.kept.len().max(1) + 1,
            Self::Ernest(_) => 5,
            Self::GaussianProcess(_) => 3,
        }
    }

    pub fn coefficients(&self) -> Vec<(String, f64)> {
        match self {
            Self::Polynomial(fitted) => fitted.coefficients(),
            Self::Ernest(fitted) => fitted.coefficients(),
            Self::GaussianProcess(_) => Vec::new(),
        }
    }
}

impl Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self {
            Self::Polynomial(Polynomial { degree, .. }) => {
                format!("a polynomial of degree {degree}")
            }
            Self::Ernest(Ernest { machines, size: None }) => {
                format!("Ernest's model in {machines}")
            }
            Self::Ernest(Ernest { machines, size: Some(size) }) => {
                format!("Ernest's model in {machines} and {size}")
            }
            Self::GaussianProcess(_) => "a Gaussian process".into(),
            Self::Scaling(scaling) => scaling.to_string(),
        })
    }
}
