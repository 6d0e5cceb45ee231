use std::ops::RangeInclusive;

use itertools::izip;
use loadplan_core::InputError;
use nalgebra::DMatrix;

/// The range of each of a kernel's *numbers* (its hyperparameters), within which the covariance neither overflows nor
/// turns singular.
pub(super) const ALLOWED: RangeInclusive<f64> = 1e-7..=1e3;

/// The mean of a configuration's repeats, and the variance of that mean.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Sample {
    pub inputs: Vec<f64>,
    pub value: f64,
    pub noise: f64,
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Kernel {
    /// Whether each input is a number. Two categories are 1 apart if they differ.
    pub numeric: Vec<bool>,
    /// One over each input's squared length scale.
    pub relevance: Vec<f64>,
    /// Three variances: `smooth` is that of the Matérn term, `trend` that of the linear term's slopes, and `nugget`
    /// that of an independent effect of each configuration.
    pub smooth: f64,
    pub trend: f64,
    pub nugget: f64,
}

/// The squared distance between two values of one input.
pub(super) fn gap(is_numeric: bool, a: f64, b: f64) -> f64 {
    if is_numeric { (a - b) * (a - b) } else { f64::from(a != b) }
}

/// The dot product of two points, in which a category adds 1 if it matches.
pub(super) fn product(numeric: &[bool], a: &[f64], b: &[f64]) -> f64 {
    izip!(numeric, a, b)
        .map(|(&is_numeric, a, b)| if is_numeric { a * b } else { f64::from(a == b) })
        .sum()
}

/// The Matérn 5/2 term at a squared distance, and the term's derivative with respect to the squared distance.
pub(super) fn matern(square: f64) -> (f64, f64) {
    // Beyond the cap the term is 0 anyway, and its factors could overflow.
    let reach = (5.0 * square).sqrt().min(500.0);
    let decay = (-reach).exp();
    ((1.0 + reach + reach * reach / 3.0) * decay, -5.0 / 6.0 * (1.0 + reach) * decay)
}

impl Kernel {
    pub(super) fn numbers(&self) -> impl Iterator<Item = f64> {
        self.relevance.iter().copied().chain([self.smooth, self.trend, self.nugget])
    }

    pub(super) fn validated(self, numeric: &[bool]) -> Result<Self, InputError> {
        let is_allowed = self.numbers().all(|number| ALLOWED.contains(&number));
        let is_valid =
            is_allowed && self.numeric == numeric && self.relevance.len() == numeric.len();
        is_valid
            .then_some(self)
            .ok_or_else(|| InputError::new("kernel", "at odds with the runs", "fit again"))
    }

    /// The covariance of two points, without noise: a constant, the Matérn term and the linear term.
    pub fn between(&self, a: &[f64], b: &[f64]) -> f64 {
        let gaps = izip!(&self.numeric, &self.relevance, a, b)
            .map(|(&is_numeric, relevance, &a, &b)| relevance * gap(is_numeric, a, b));
        1.0 + self.smooth * matern(gaps.sum()).0 + self.trend * product(&self.numeric, a, b)
    }

    /// The samples' covariance matrix. Only the lower triangle is filled, which is all that Cholesky's method reads.
    pub(super) fn covariance(&self, samples: &[Sample]) -> DMatrix<f64> {
        DMatrix::from_fn(samples.len(), samples.len(), |row, column| {
            let noise = if row == column { self.nugget + samples[row].noise } else { 0.0 };
            if row < column {
                0.0
            } else {
                noise + self.between(&samples[row].inputs, &samples[column].inputs)
            }
        })
    }
}
