//! How unlike two traces are.

use std::borrow::Cow;
use std::fmt::{self, Display};

use itertools::izip;
use loadplan_core::InputError;
use loadplan_core::solver::guard;
use statrs::distribution::{ContinuousCDF, Normal};

use crate::{Dtw, Error, UncertainSeries};

/// The length to which `Distance::Shape` stretches a series, and the radius of its band.
const SHAPE_POINTS: usize = 100;
const SHAPE_BAND: usize = 10;

/// A measure of how unlike two series are.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Distance {
    /// Both series are stretched to 100 points and normalised, and then warped by at most a tenth of their length. This
    /// distance ignores how long a job ran and how busy it kept the machine, and so carries over best from one
    /// configuration to another.
    #[default]
    Shape,
    /// The given DTW, applied to the means without stretching or normalising them.
    Dtw(Dtw),
    /// Rizvandi 2013, section 7.3.2: both are normalised and lined up, and the distance is
    /// [`SquaredDistance::bound`] at this confidence. The thesis takes 0.95.
    Uncertain(f64),
}

impl Distance {
    /// The distance between two series of any lengths.
    ///
    /// # Errors
    /// If they are too long for [`Dtw`], or a confidence is not above 0 and below 1.
    pub fn between(&self, left: &UncertainSeries, right: &UncertainSeries) -> Result<f64, Error> {
        self.between_prepared(&self.prepared(left), &self.prepared(right))
    }

    /// The series as this distance compares it. Preparing can take longer than comparing, so it is done once for each series.
    pub(super) fn prepared<'a>(&self, series: &'a UncertainSeries) -> Cow<'a, UncertainSeries> {
        match self {
            Self::Shape => Cow::Owned(series.stretched(SHAPE_POINTS).normalised()),
            Self::Dtw(_) | Self::Uncertain(_) => Cow::Borrowed(series),
        }
    }

    /// As [`prepared`](Self::prepared), for the trace of a job, around which there may be idle samples.
    pub(super) fn prepared_job<'a>(&self, series: &'a UncertainSeries) -> Cow<'a, UncertainSeries> {
        match self {
            Self::Shape | Self::Dtw(_) => Cow::Owned(self.prepared(&series.framed()).into_owned()),
            Self::Uncertain(_) => Cow::Borrowed(series),
        }
    }

    pub(super) fn between_prepared(
        &self,
        left: &UncertainSeries,
        right: &UncertainSeries,
    ) -> Result<f64, Error> {
        match *self {
            Self::Shape => {
                Dtw::default().with_band(SHAPE_BAND).distance(left.means(), right.means())
            }
            Self::Dtw(dtw) => dtw.distance(left.means(), right.means()),
            Self::Uncertain(confidence) => {
                let (left, right) = left.normalised().aligned_with(&right.normalised())?;
                left.squared_distance(&right)?.bound(confidence)
            }
        }
    }
}

/// The sum of the squared differences of two uncertain series, taken as a normal variable.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SquaredDistance {
    mean: f64,
    variance: f64,
}

impl UncertainSeries {
    /// Compares two series of one length point by point (Rizvandi 2013, section 7.2.2).
    ///
    /// # Errors
    /// If their lengths differ; see [`aligned_with`](Self::aligned_with).
    pub fn squared_distance(&self, other: &Self) -> Result<SquaredDistance, Error> {
        let (length, others) = (self.means().len(), other.means().len());
        if length != others {
            let remedy = format!("give {length}, or call `aligned_with` first");
            return Err(InputError::new("other", format!("{others} points long"), remedy).into());
        }
        let (mut mean, mut variance) = (0.0, 0.0);
        for (a, b, a_deviation, b_deviation) in
            izip!(self.means(), other.means(), self.deviations(), other.deviations())
        {
            let (gap, noise) = ((a - b).powi(2), a_deviation.powi(2) + b_deviation.powi(2));
            mean += gap + noise;
            variance += 4.0 * gap * noise + 2.0 * noise * noise;
        }
        Ok(SquaredDistance { mean, variance })
    }
}

impl SquaredDistance {
    /// Its mean (7-5).
    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// Its variance: (7-6) with the missing term, twice the squared sum of the points' variances.
    pub fn variance(&self) -> f64 {
        self.variance
    }

    /// The value that it stays below with this probability. The formula is the inverse of (7-7). The thesis's own
    /// (7-10) is not that inverse.
    ///
    /// # Errors
    /// Unless `confidence` is above 0 and below 1.
    pub fn bound(&self, confidence: f64) -> Result<f64, Error> {
        let confidence = guard::proper_fraction("confidence", confidence)?;
        Ok(self.mean + Normal::standard().inverse_cdf(confidence) * self.variance.sqrt())
    }
}

impl Display for Distance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Shape => "shape",
            Self::Dtw(_) => "DTW",
            Self::Uncertain(_) => "uncertain distance",
        })
    }
}
