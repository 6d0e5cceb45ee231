use std::ops::RangeInclusive;

use itertools::Itertools;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::record::Record;
use crate::repeats::median_time;

/// With more degrees of freedom, Student's quantile no longer changes in its first five digits, and `statrs` loses accuracy.
const MOST_FREEDOM: f64 = 1e5;

/// One scheduler over all instances. Distances leave out the instances on which it failed.
#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    pub(super) scheduler: String,
    pub(super) runs: usize,
    pub(super) wins: usize,
    pub(super) failures: usize,
    pub(super) mean_seconds: f64,
    pub(super) median_seconds: f64,
    pub(super) from_bound: Option<Statistics>,
    pub(super) from_best: Option<Statistics>,
}

impl Summary {
    /// Takes at least one record of the scheduler, each with its distance from the best.
    pub(super) fn new(results: &[(&Record, Option<f64>)]) -> Self {
        let records = || results.iter().map(|&(record, _)| record);
        let from_best = results.iter().filter_map(|&(record, gap)| Some((record.draw, gap?)));
        Self {
            scheduler: results[0].0.scheduler.clone(),
            runs: results.len(),
            wins: from_best.clone().filter(|&(_, gap)| gap == 0.0).count(),
            failures: records().filter_map(Record::failure).count(),
            mean_seconds: records().map(Record::seconds).sum::<f64>() / results.len() as f64,
            median_seconds: median_time(records().map(Record::seconds).collect()),
            from_bound: Statistics::new(records().filter_map(|run| Some((run.draw, run.gap()?)))),
            from_best: Statistics::new(from_best),
        }
    }

    pub(super) fn solved(&self) -> usize {
        self.runs - self.failures
    }

    /// The scheduler's name.
    pub fn scheduler(&self) -> &str {
        &self.scheduler
    }

    /// The instances to which it applied.
    pub fn runs(&self) -> usize {
        self.runs
    }

    /// The instances on which no scheduler did better. A tie is a win for each.
    pub fn wins(&self) -> usize {
        self.wins
    }

    /// The instances on which it failed.
    pub fn failures(&self) -> usize {
        self.failures
    }

    /// Its mean time for an instance.
    pub fn mean_seconds(&self) -> f64 {
        self.mean_seconds
    }

    /// Its median time for an instance, which a few disturbed runs cannot move. Tables and charts
    /// show this time.
    pub fn median_seconds(&self) -> f64 {
        self.median_seconds
    }

    /// Its distances from the proven bound, as shares; `None` if it has none.
    pub fn from_bound(&self) -> Option<&Statistics> {
        self.from_bound.as_ref()
    }

    /// Its distances from the best scheduler on each instance.
    pub fn from_best(&self) -> Option<&Statistics> {
        self.from_best.as_ref()
    }
}

/// The mean, median and worst of some distances.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Statistics {
    mean: f64,
    pub(super) half_width: Option<f64>,
    median: f64,
    worst: f64,
}

impl Statistics {
    /// Takes (draw, distance), sorted by draw.
    pub(super) fn new(distances: impl Iterator<Item = (usize, f64)>) -> Option<Self> {
        let distances = distances.collect_vec();
        let values = distances.iter().map(|pair| pair.1).sorted_by(f64::total_cmp).collect_vec();
        let (worst, count) = (*values.last()?, values.len());
        let mean = distances.iter().map(|pair| pair.1).sum::<f64>() / count as f64;
        // The values of a sweep share their seeds, so only whole draws are independent. Failures can make
        // the draws differ in size, and a draw then weighs as much in the variance as it does in the mean.
        let draws = distances.chunk_by(|a, b| a.0 == b.0);
        let residuals = draws.map(|draw| draw.iter().map(|pair| pair.1 - mean).sum::<f64>());
        let squares = residuals.map(|sum| (sum / count as f64).powi(2)).collect_vec();
        let freedom = squares.len() as f64 - 1.0;
        let variance_of_mean = squares.iter().sum::<f64>() * (freedom + 1.0) / freedom;
        let half_width = student_quantile(freedom).map(|t| t * variance_of_mean.sqrt());
        let median = values[(count - 1) / 2].midpoint(values[count / 2]);
        Some(Self { mean, half_width: half_width.filter(|half| half.is_finite()), median, worst })
    }

    /// The mean.
    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// Student's 95% confidence interval of the mean; `None` for one draw, or an infinite distance.
    pub fn interval(&self) -> Option<RangeInclusive<f64>> {
        self.half_width.map(|half| self.mean - half..=self.mean + half)
    }

    /// The median.
    pub fn median(&self) -> f64 {
        self.median
    }

    /// The largest.
    pub fn worst(&self) -> f64 {
        self.worst
    }
}

/// The standard errors that a 95% interval reaches to each side. `None` without a degree of freedom.
fn student_quantile(freedom: f64) -> Option<f64> {
    Some(StudentsT::new(0.0, 1.0, freedom.min(MOST_FREEDOM)).ok()?.inverse_cdf(0.975))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn millions_of_instances_get_the_normal_quantile() {
        for freedom in [1e5, 3e6, 1e7] {
            assert!((student_quantile(freedom).unwrap() - 1.96).abs() < 1e-4, "{freedom}");
        }
    }

    #[test]
    fn a_draw_weighs_in_the_interval_as_it_does_in_the_mean() {
        let distances = [(0, 0.0), (0, 0.0), (1, 0.0), (1, 0.0), (2, 3.0)];
        let statistics = Statistics::new(distances.into_iter()).unwrap();
        // The draws' residuals are -1.2, -1.2 and 2.4, so the standard error is √(3/2 · 8.64) / 5.
        assert!((statistics.half_width.unwrap() - 4.302_653 * 0.72).abs() < 1e-5);
    }
}
