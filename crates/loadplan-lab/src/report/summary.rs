use std::ops::RangeInclusive;

use statrs::distribution::{ContinuousCDF, StudentsT};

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
        let distances: Vec<_> = distances.collect();
        let mean_of =
            |part: &[(usize, f64)]| part.iter().map(|pair| pair.1).sum::<f64>() / part.len() as f64;
        let mut values: Vec<_> = distances.iter().map(|pair| pair.1).collect();
        values.sort_by(f64::total_cmp);
        let (worst, mean) = (*values.last()?, mean_of(&distances));
        // The values of a sweep share their seeds, so only whole draws are independent.
        let draws: Vec<_> = distances.chunk_by(|a, b| a.0 == b.0).map(mean_of).collect();
        let count = draws.len() as f64;
        let variance =
            draws.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0);
        let student = StudentsT::new(0.0, 1.0, count - 1.0).ok().filter(|_| variance.is_finite());
        let half_width =
            student.map(|student| student.inverse_cdf(0.975) * (variance / count).sqrt());
        Some(Self {
            mean,
            half_width,
            median: values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]),
            worst,
        })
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
