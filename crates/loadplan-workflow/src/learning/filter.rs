//! A Kalman filter for the logarithms of the factors by which the estimates are off.
//!
//! A task's *error* is the logarithm of its time over its estimate. The error is the sum of five terms and of noise. The
//! terms belong to the whole job, the processor's kind, the processor, the task's type, and the pair of type and kind.

use std::f64::consts::TAU;

use crate::tuning::{Prior, SURPRISE_SCALE};

/// The indices of the five terms of one task on one processor.
pub(super) type Terms = [usize; 5];

/// The position of the processor's term in [`Terms`].
pub(super) const PROCESSOR: usize = 2;

/// The chances, before a task has ended, of the two kinds of surprise.
#[derive(Clone, Copy)]
pub(super) struct Surprises {
    /// The processor has changed its speed for good.
    pub jump: f64,
    /// This one task is far off.
    pub outlier: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Filter {
    pub prior: Prior,
    /// The logarithm of the chance that this filter's prior is the right one, up to a constant.
    pub log_weight: f64,
    pub means: Vec<f64>,
    /// The first `correlated` terms have a full matrix of covariances. Each later term has only a variance, which keeps
    /// the cost of an observation independent of the number of types and processors.
    correlated: usize,
    covariances: Vec<f64>,
    variances: Vec<f64>,
}

impl Filter {
    /// `variances` has the prior variance of each term.
    pub fn new(prior: Prior, variances: Vec<f64>, correlated: usize) -> Self {
        let mut covariances = vec![0.0; correlated * correlated];
        for term in 0..correlated {
            covariances[term * correlated + term] = variances[term];
        }
        let means = vec![0.0; variances.len()];
        Self { prior, log_weight: prior.chance.ln(), means, correlated, covariances, variances }
    }

    pub fn add_term(&mut self, variance: f64) {
        self.means.push(0.0);
        self.variances.push(variance);
    }

    /// The mean and the variance of the next error with these terms, if it brings no surprise.
    pub fn forecast(&self, terms: &Terms) -> (f64, f64) {
        let mean = terms.iter().map(|&term| self.means[term]).sum();
        let variance: f64 = terms.iter().map(|&term| self.covariance_with_sum(term, terms)).sum();
        (mean, variance.max(0.0) + self.prior.noise.powi(2))
    }

    /// Takes in one error. `blur` is the variance that the measurement itself adds.
    pub fn observe(&mut self, terms: &Terms, error: f64, blur: f64, surprises: Surprises) {
        let (mean, variance) = self.forecast(terms);
        let (residual, variance) = (error - mean, variance + blur);
        let usual = libm::exp(-0.5 * residual * residual / variance) / (TAU * variance).sqrt();
        let surprising = libm::exp(-residual.abs() / SURPRISE_SCALE) / (2.0 * SURPRISE_SCALE);
        let (jump, outlier) = (surprises.jump * surprising, surprises.outlier * surprising);
        let likelihood = (1.0 - surprises.jump - surprises.outlier) * usual + jump + outlier;
        self.log_weight += libm::log(likelihood);

        // Each kind of surprise explains the squared residual as far as that surprise is likely. A jump makes the
        // processor's term uncertain again, and an outlier makes the observation count for less.
        let [jump, outlier] = [jump, outlier].map(|part| part / likelihood * residual * residual);
        *self.variance_mut(terms[PROCESSOR]) += jump;
        self.update(terms, residual, variance + jump + outlier);
    }

    /// The usual update of a Kalman filter, for a residual of this variance.
    fn update(&mut self, terms: &Terms, residual: f64, variance: f64) {
        let size = self.correlated;
        let with_sum = Vec::from_iter((0..size).map(|term| self.covariance_with_sum(term, terms)));
        for (term, row) in self.covariances.chunks_exact_mut(size).enumerate() {
            let gain = with_sum[term] / variance;
            self.means[term] += gain * residual;
            row.iter_mut().zip(&with_sum).for_each(|(entry, other)| *entry -= gain * other);
        }
        for &term in terms.iter().filter(|&&term| term >= size) {
            let gain = self.variances[term] / variance;
            self.means[term] += gain * residual;
            self.variances[term] *= 1.0 - gain;
        }
    }

    /// The covariance of one term with the sum of `terms`. A term that is not correlated must be among them.
    fn covariance_with_sum(&self, term: usize, terms: &Terms) -> f64 {
        if term >= self.correlated {
            return self.variances[term];
        }
        let row = &self.covariances[term * self.correlated..][..self.correlated];
        terms.iter().filter_map(|&other| row.get(other)).sum()
    }

    fn variance_mut(&mut self, term: usize) -> &mut f64 {
        match term < self.correlated {
            true => &mut self.covariances[term * self.correlated + term],
            false => &mut self.variances[term],
        }
    }
}
