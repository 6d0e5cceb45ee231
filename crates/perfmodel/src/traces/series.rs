use std::fmt::{self, Display};
use std::ops::RangeInclusive;

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};

use super::dtw::validate;
use crate::mean::{ROUNDING, mean};
use crate::{Cost, Dtw, Error};

/// Up to this share of a peak, a sample is idle.
pub(super) const IDLE_SHARE: f64 = 0.1;

/// A series whose every point has a mean and a standard deviation.
#[derive(Clone, Debug, PartialEq)]
pub struct UncertainSeries {
    means: Vec<f64>,
    deviations: Vec<f64>,
}

impl UncertainSeries {
    /// From one or more runs of the same job.
    ///
    /// Runs differ in length, and the thesis does not say how to line them up. Here each is
    /// stretched to their mean length. One run has deviations of 0.
    ///
    /// # Errors
    /// If there is no run, or one is empty or has a value that is not finite.
    ///
    /// # Example
    /// ```
    /// let series = perfmodel::UncertainSeries::from_runs(&[vec![10.0], vec![20.0, 50.0, 80.0]])?;
    /// assert_eq!(series.means(), [20.0, 40.0]);
    /// # Ok::<(), perfmodel::Error>(())
    /// ```
    pub fn from_runs(runs: &[impl AsRef<[f64]>]) -> Result<Self, Error> {
        validate_all("runs", runs)?;
        let length = mean(runs.iter().map(|run| run.as_ref().len() as f64)).round() as usize;
        let runs = runs.iter().map(|run| stretched(run.as_ref(), length)).collect_vec();
        let point = |index: usize| {
            let centre = mean(runs.iter().map(|run| run[index]));
            let squares: f64 = runs.iter().map(|run| (run[index] - centre).powi(2)).sum();
            (centre, (squares / (runs.len() - 1).max(1) as f64).sqrt())
        };
        Self::from_means_and_deviations((0..length).map(point))
    }

    /// Takes a pair for each point.
    ///
    /// # Errors
    /// If there is none, a number is not finite, or a deviation is negative.
    pub fn from_means_and_deviations(
        points: impl IntoIterator<Item = (f64, f64)>,
    ) -> Result<Self, Error> {
        let (means, deviations): (Vec<_>, Vec<_>) = points.into_iter().unzip();
        validate("means", &means).and(validate("deviations", &deviations))?;
        if let Some(index) = deviations.iter().position(|&deviation| deviation < 0.0) {
            let field = format!("deviations[{index}]");
            return Err(guard::refuse(&field, deviations[index], "give 0 or more").into());
        }
        Ok(Self { means, deviations })
    }

    /// The mean at each point.
    pub fn means(&self) -> &[f64] {
        &self.means
    }

    /// The standard deviation at each point.
    pub fn deviations(&self) -> &[f64] {
        &self.deviations
    }

    /// Shifted and scaled, so that the means have a mean of 0 and a standard deviation of 1. A
    /// flat series is only shifted.
    #[must_use]
    pub fn normalised(&self) -> Self {
        let centre = mean(self.means.iter().copied());
        let spread = mean(self.means.iter().map(|value| (value - centre).powi(2))).sqrt();
        let largest = self.deviations.iter().copied().fold(centre.abs(), f64::max);
        // Scaling up a spread that is only rounding would give a flat series a shape.
        let scale = if spread > ROUNDING * largest { spread } else { 1.0 };
        Self {
            means: self.means.iter().map(|value| (value - centre) / scale).collect(),
            deviations: self.deviations.iter().map(|deviation| deviation / scale).collect(),
        }
    }

    /// Both series at one length, with points repeated as the DTW of their means pairs them (7-2).
    ///
    /// # Errors
    /// As [`Dtw::path`].
    pub fn aligned_with(&self, other: &Self) -> Result<(Self, Self), Error> {
        let path = Dtw::default().with_cost(Cost::Absolute).path(&self.means, &other.means)?;
        let along = |series: &Self, side: fn(&(usize, usize)) -> usize| {
            let indices = path.pairs().iter().map(side);
            let (means, deviations) =
                indices.map(|i| (series.means[i], series.deviations[i])).unzip();
            Self { means, deviations }
        };
        Ok((along(self, |pair| pair.0), along(other, |pair| pair.1)))
    }

    pub(super) fn peak(&self) -> f64 {
        self.means.iter().copied().fold(f64::MIN, f64::max)
    }

    /// The samples from the first busy one to the last. `None` if a value is below 0: only a series that measures use,
    /// as of a CPU, can be idle.
    fn busy_range(&self) -> Option<RangeInclusive<usize>> {
        let idle = IDLE_SHARE * self.peak();
        let is_busy = |&mean: &f64| mean > idle;
        let range = self.means.iter().position(is_busy)?..=self.means.iter().rposition(is_busy)?;
        self.means.iter().all(|&mean| mean >= 0.0).then_some(range)
    }

    /// The series with the idle samples at each end replaced by one 0, so that it does not matter when recording began.
    pub(super) fn framed(&self) -> Self {
        let Some(busy) = self.busy_range() else { return self.clone() };
        let framed = |values: &[f64]| [&[0.0], &values[busy.clone()], &[0.0]].concat();
        Self { means: framed(&self.means), deviations: framed(&self.deviations) }
    }

    /// The root mean square distance of the busy samples from their best straight line, as a share of the largest
    /// sample.
    pub(super) fn roughness(&self) -> f64 {
        let values = self.busy_range().map_or(&self.means[..], |busy| &self.means[busy]);
        let largest =
            values.iter().fold(f64::MIN_POSITIVE, |largest, value| value.abs().max(largest));
        let (level, middle) = (mean(values.iter().copied()), (values.len() - 1) as f64 / 2.0);
        let points = || {
            values
                .iter()
                .enumerate()
                .map(|(index, value)| (index as f64 - middle, (value - level) / largest))
        };
        let slope = mean(points().map(|(x, y)| x * y))
            / mean(points().map(|(x, _)| x * x)).max(f64::MIN_POSITIVE);
        mean(points().map(|(x, y)| (y - slope * x).powi(2))).sqrt()
    }

    /// The same shape in `length` points.
    pub(super) fn stretched(&self, length: usize) -> Self {
        Self {
            means: stretched(&self.means, length),
            deviations: stretched(&self.deviations, length),
        }
    }
}

impl Display for UncertainSeries {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = Figure(mean(self.means.iter().copied()));
        write!(f, "{} points with a mean of {level:.4}", self.means.len())
    }
}

/// One run's series from those of its nodes, which start together. Each point is the mean over the
/// nodes that were still recording.
///
/// # Errors
/// If there is no node, or one is empty or has a value that is not finite.
pub fn average_nodes(nodes: &[impl AsRef<[f64]>]) -> Result<Vec<f64>, Error> {
    validate_all("nodes", nodes)?;
    let mut totals = Vec::new();
    for node in nodes.iter().map(AsRef::as_ref) {
        totals.resize(totals.len().max(node.len()), (0.0, 0.0));
        for (total, value) in totals.iter_mut().zip(node) {
            *total = (total.0 + value, total.1 + 1.0);
        }
    }
    Ok(totals.into_iter().map(|(sum, count)| sum / count).collect())
}

fn validate_all(field: &str, all: &[impl AsRef<[f64]>]) -> Result<(), InputError> {
    guard::count(&format!("{field}.len()"), all.len(), 1..=usize::MAX)?;
    all.iter()
        .enumerate()
        .try_for_each(|(index, series)| validate(&format!("{field}[{index}]"), series.as_ref()))
}

/// Resamples to `length` points, each the mean of the series over its stretch of time.
fn stretched(series: &[f64], length: usize) -> Vec<f64> {
    let (old, new) = (series.len() as u64, length as u64);
    let point = |index: u64| {
        // Time counts in ticks: an old sample lasts `new` ticks, and a new point lasts `old` ticks.
        let (start, end) = (index * old, (index + 1) * old);
        let first = series[(start / new) as usize];
        let part = |sample: u64| {
            let overlap = end.min((sample + 1) * new) - start.max(sample * new);
            overlap as f64 * (series[sample as usize] - first)
        };
        first + (start / new..end.div_ceil(new)).map(part).sum::<f64>() / old as f64
    };
    (0..new).map(point).collect()
}
