//! What the trials so far say about the log of every candidate's time: a Gaussian process that takes one result at a time.

use itertools::{Itertools, izip};
use statrs::distribution::{Continuous, ContinuousCDF, Normal};

use crate::predict::methods::gaussian::Kernel;

/// A stopped run that is this many deviations slower than expected counts as if it had ended when it was stopped.
const FAR_TAIL: f64 = 8.0;

pub(super) struct Belief<'a> {
    inputs: &'a [Vec<f64>],
    kernel: Kernel,
    /// The expected log of each candidate's time. Until the first result, only their differences mean anything.
    pub means: Vec<f64>,
    variances: Vec<f64>,
    /// A vector for each result. The candidates' covariance is the kernel's, less each vector's outer product with itself.
    removed: Vec<Vec<f64>>,
    /// The log of the likelihood that it gave to its results, each before it had learned that result.
    pub score: f64,
}

impl<'a> Belief<'a> {
    pub fn new(inputs: &'a [Vec<f64>], kernel: Kernel, means: Vec<f64>) -> Self {
        let variances =
            inputs.iter().map(|input| kernel.between(input, input) + kernel.nugget).collect();
        Self { inputs, kernel, means, variances, removed: Vec::new(), score: 0.0 }
    }

    pub fn deviation(&self, candidate: usize) -> f64 {
        self.variances[candidate].max(self.kernel.nugget).sqrt()
    }

    pub fn learn_exactly(&mut self, candidate: usize, value: f64) {
        self.set_level(candidate, value);
        let deviation = self.deviation(candidate);
        self.add_to_score(
            Normal::standard().ln_pdf((value - self.means[candidate]) / deviation) - deviation.ln(),
        );
        self.update(candidate, value, 1.0);
    }

    /// Learns that the value is above `floor`, by taking the mean and the variance of the normal cut off there.
    pub fn learn_at_least(&mut self, candidate: usize, floor: f64) {
        self.set_level(candidate, floor);
        let (mean, deviation, normal) =
            (self.means[candidate], self.deviation(candidate), Normal::standard());
        let reach = (floor - mean) / deviation;
        self.add_to_score(normal.sf(reach.min(FAR_TAIL)).ln());
        if reach > FAR_TAIL {
            return self.update(candidate, floor, 1.0);
        }
        // Cutting a standard normal off below `reach` moves its mean to `hazard`, and its variance to 1 − `certainty`.
        let hazard = normal.pdf(reach) / normal.sf(reach);
        let certainty = (hazard * (hazard - reach)).clamp(0.0, 1.0);
        self.update(candidate, mean + deviation * hazard, certainty);
    }

    /// The first result only sets the level, so it says nothing of how well the belief predicts.
    fn add_to_score(&mut self, log_likelihood: f64) {
        if !self.removed.is_empty() {
            self.score += log_likelihood;
        }
    }

    /// At the first result, shifts all means so that this candidate's mean is `value`, so that the unit of time does
    /// not matter.
    fn set_level(&mut self, candidate: usize, value: f64) {
        if self.removed.is_empty() {
            let shift = value - self.means[candidate];
            self.means.iter_mut().for_each(|mean| *mean += shift);
        }
    }

    /// Moves the candidate's mean to `value`, and removes the share `certainty` of its variance.
    fn update(&mut self, candidate: usize, value: f64, certainty: f64) {
        let covariance = |other: &Vec<f64>| self.kernel.between(other, &self.inputs[candidate]);
        let mut covariances = self.inputs.iter().map(covariance).collect_vec();
        covariances[candidate] += self.kernel.nugget;
        for removed in &self.removed {
            izip!(&mut covariances, removed)
                .for_each(|(covariance, part)| *covariance -= part * removed[candidate]);
        }
        let deviation = self.deviation(candidate);
        let surprise = (value - self.means[candidate]) / deviation.powi(2);
        for (mean, variance, covariance) in
            izip!(&mut self.means, &mut self.variances, &mut covariances)
        {
            *mean += *covariance * surprise;
            *covariance *= certainty.sqrt() / deviation;
            *variance -= covariance.powi(2);
        }
        self.removed.push(covariances);
    }
}
