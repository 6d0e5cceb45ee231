//! A Kalman filter for the logarithms of the factors by which the estimates are off.
//!
//! A task's *error* is the logarithm of its time over its estimate. The error is the sum of five terms and of noise. The
//! terms belong to the whole job, the processor's kind, the processor, the task's type, and the pair of type and kind.

use std::f64::consts::TAU;

use crate::tuning::{MOST_CORRELATED_TERMS, Prior, SURPRISE_SCALE};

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
    /// The first terms that were observed have a row each in the matrix of covariances. Every other term has only a
    /// variance, which keeps the cost of an observation independent of the number of types and processors.
    pub correlated_terms: Vec<usize>,
    covariances: Vec<[f64; MOST_CORRELATED_TERMS]>,
    /// By term.
    rows: Vec<Option<u8>>,
    variances: Vec<f64>,
}

impl Filter {
    /// `variances` has the prior variance of each term.
    pub fn new(prior: Prior, variances: Vec<f64>) -> Self {
        Self {
            prior,
            log_weight: prior.chance.ln(),
            means: vec![0.0; variances.len()],
            correlated_terms: Vec::new(),
            covariances: Vec::new(),
            rows: vec![None; variances.len()],
            variances,
        }
    }

    pub fn add_term(&mut self, variance: f64) {
        self.means.push(0.0);
        self.rows.push(None);
        self.variances.push(variance);
    }

    /// The mean and the variance of the next error with these terms, if it brings no surprise.
    pub fn forecast(&self, terms: &Terms) -> (f64, f64) {
        let mean = terms.iter().map(|&term| self.means[term]).sum();
        let variance: f64 = terms.iter().map(|&term| self.covariance_with_sum(term, terms)).sum();
        (mean, variance.max(0.0) + self.prior.noise.powi(2))
    }

    /// Takes in one error. `extra_variance` is the variance that the measurement itself adds.
    pub fn observe(
        &mut self,
        terms: &Terms,
        error: f64,
        extra_variance: f64,
        surprises: Surprises,
    ) {
        terms.iter().for_each(|&term| self.give_row(term));
        let (mean, variance) = self.forecast(terms);
        let (residual, variance) = (error - mean, variance + extra_variance);
        let usual = libm::exp(-0.5 * residual * residual / variance) / (TAU * variance).sqrt();
        let surprising = libm::exp(-residual.abs() / SURPRISE_SCALE) / (2.0 * SURPRISE_SCALE);
        let (jump, outlier) = (surprises.jump * surprising, surprises.outlier * surprising);
        let likelihood = (1.0 - surprises.jump - surprises.outlier) * usual + jump + outlier;
        self.log_weight += libm::log(likelihood);

        // Each kind of surprise gets a share of the squared residual, by its chance. A jump's share makes the processor's
        // term uncertain again, and an outlier's share makes the observation count for less.
        let [jump, outlier] = [jump, outlier].map(|part| part / likelihood * residual * residual);
        *self.variance_mut(terms[PROCESSOR]) += jump;
        self.update(terms, residual, variance + jump + outlier);
    }

    /// Makes the term correlated, if it is not and there is room. Until it is observed, it is independent of all others.
    fn give_row(&mut self, term: usize) {
        let row = self.correlated_terms.len();
        if self.rows[term].is_none() && row < MOST_CORRELATED_TERMS {
            self.rows[term] = Some(row as u8);
            self.correlated_terms.push(term);
            self.covariances.push([0.0; MOST_CORRELATED_TERMS]);
            self.covariances[row][row] = self.variances[term];
        }
    }

    /// The usual update of a Kalman filter, for a residual of this variance.
    fn update(&mut self, terms: &Terms, residual: f64, variance: f64) {
        let correlated = self.correlated_terms.iter();
        let with_sum =
            Vec::from_iter(correlated.map(|&term| self.covariance_with_sum(term, terms)));
        for (row, entries) in self.covariances.iter_mut().enumerate() {
            let gain = with_sum[row] / variance;
            self.means[self.correlated_terms[row]] += gain * residual;
            entries.iter_mut().zip(&with_sum).for_each(|(entry, other)| *entry -= gain * other);
        }
        for &term in terms.iter().filter(|&&term| self.rows[term].is_none()) {
            let gain = self.variances[term] / variance;
            self.means[term] += gain * residual;
            self.variances[term] *= 1.0 - gain;
        }
    }

    /// The covariance of one term with the sum of `terms`. A term that is not correlated must be among them.
    fn covariance_with_sum(&self, term: usize, terms: &Terms) -> f64 {
        let Some(row) = self.row(term) else { return self.variances[term] };
        terms.iter().filter_map(|&other| Some(self.covariances[row][self.row(other)?])).sum()
    }

    fn variance_mut(&mut self, term: usize) -> &mut f64 {
        match self.row(term) {
            Some(row) => &mut self.covariances[row][row],
            None => &mut self.variances[term],
        }
    }

    fn row(&self, term: usize) -> Option<usize> {
        self.rows[term].map(usize::from)
    }
}
