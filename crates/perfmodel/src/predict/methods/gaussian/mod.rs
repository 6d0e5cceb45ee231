//! A Gaussian process on the means of the repeats.

mod kernel;
mod learn;
mod symmetric;
mod view;

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::guard;
use nalgebra::{DMatrix, DVector};

use super::{Estimate, Scaling};
use crate::Runs;
use crate::mean::{ROUNDING, mean};
use crate::predict::runs::Group;
pub(crate) use kernel::Kernel;
use kernel::Sample;
use view::{Seen, View};

/// The most configurations that predictions rest on, and the most that the kernel is learnt from.
const MOST_USED: usize = 1_000;
const MOST_LEARNT_FROM: usize = 200;

/// A Gaussian process that learns its own parameters.
///
/// It takes logs of the target and of each numeric parameter, if all their values are above 0. Its
/// kernel is a linear trend, which on logs is a power law, plus a Matérn 5/2 term with a length for
/// each parameter. It learns the kernel from a fixed sample of 200 configurations, and predicts from up to 1,000.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct GaussianProcess {}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fitted {
    view: View,
    pub is_on_logs: bool,
    /// The target is centred and scaled by these.
    centre: f64,
    scale: f64,
    /// The variance among repeats.
    noise: f64,
    pub kernel: Kernel,
    posterior: Posterior,
}

impl Fitted {
    pub fn new(
        runs: &Runs,
        groups: &[&Group],
        scaling: Option<&Scaling>,
        kernel: Option<Kernel>,
    ) -> Result<Self, InputError> {
        let view = View::new(runs, groups, scaling)?;
        let (groups, is_on_logs) = (&groups[..groups.len().min(MOST_USED)], runs.is_positive());
        let values = |group: &Group| {
            group.measured.iter().map(|&y| if is_on_logs { y.ln() } else { y }).collect_vec()
        };
        let seen: Vec<_> = groups.iter().map(|group| view.of(&group.point)).try_collect()?;
        let means = groups.iter().map(|group| mean(values(group).into_iter())).collect_vec();
        let centre = mean(means.iter().zip(&seen).map(|(mean, seen)| mean - seen.expected));
        let squares_around =
            |group: &Group, at: f64| values(group).iter().map(|y| (y - at).powi(2)).sum::<f64>();
        let variance =
            mean(groups.iter().map(|group| squares_around(group, centre) / group.count()));
        let least_scale =
            ROUNDING * if is_on_logs { 1.0 } else { centre.abs().max(guard::SMALLEST) };
        let scale = if view.has_prior { 1.0 } else { variance.sqrt().max(least_scale) };
        let within: f64 =
            groups.iter().zip(&means).map(|(group, &mean)| squares_around(group, mean)).sum();
        let repeats: f64 = groups.iter().map(|group| group.count() - 1.0).sum();
        let noise = within / repeats.max(1.0) / (scale * scale);

        let sample = |(group, mean, Seen { inputs, expected, .. }): (&&Group, f64, Seen)| Sample {
            inputs,
            value: (mean - expected - centre) / scale,
            noise: noise / group.count(),
        };
        let samples = itertools::izip!(groups, means, seen).map(sample).collect_vec();
        let (expected, prior_variance) = view.prior(samples.len());
        let learnt_from = &samples[..samples.len().min(MOST_LEARNT_FROM)];
        let kernel = match kernel {
            Some(kernel) => kernel.validated(&expected.numeric)?,
            None => learn::kernel(learnt_from, &expected, prior_variance),
        };
        let posterior = Posterior::new(&kernel, samples).ok_or_else(|| {
            InputError::new("kernel", "singular on these runs", "use another method")
        })?;
        Ok(Self { view, is_on_logs, centre, scale, noise, kernel, posterior })
    }

    pub fn estimate(&self, point: &[f64]) -> Result<Estimate, InputError> {
        let Seen { inputs, expected, doubt } = self.view.of(point)?;
        let (mean, variance) = self.posterior.at(&self.kernel, &inputs);
        let spread =
            (self.scale * (variance + self.kernel.nugget + self.noise).sqrt()).hypot(doubt);
        Ok(Estimate { centre: self.centre + expected + self.scale * mean, spread })
    }

    pub fn has_prior(&self) -> bool {
        self.view.has_prior
    }

    pub fn centre(&self, point: &[f64]) -> Result<f64, InputError> {
        let Seen { inputs, expected, .. } = self.view.of(point)?;
        let mean = self.posterior.between(&self.kernel, &inputs).dot(&self.posterior.weights);
        Ok(self.centre + expected + self.scale * mean)
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Posterior {
    samples: Vec<Sample>,
    weights: DVector<f64>,
    /// Cholesky's factor of the samples' covariance.
    triangle: DMatrix<f64>,
}

impl Posterior {
    fn new(kernel: &Kernel, samples: Vec<Sample>) -> Option<Self> {
        let factored = kernel.covariance(&samples).cholesky()?;
        let values = DVector::from_fn(samples.len(), |row, _| samples[row].value);
        let weights = factored.solve(&values);
        Some(Self { samples, weights, triangle: factored.unpack() })
    }

    /// The covariance between `inputs` and each sample.
    fn between(&self, kernel: &Kernel, inputs: &[f64]) -> DVector<f64> {
        let between = self.samples.iter().map(|sample| kernel.between(&sample.inputs, inputs));
        DVector::from_iterator(self.samples.len(), between)
    }

    /// The posterior mean and variance at `inputs`, without noise.
    fn at(&self, kernel: &Kernel, inputs: &[f64]) -> (f64, f64) {
        let between = self.between(kernel, inputs);
        let explained = self.triangle.solve_lower_triangular_unchecked(&between).norm_squared();
        (between.dot(&self.weights), (kernel.between(inputs, inputs) - explained).max(0.0))
    }
}

#[cfg(test)]
mod tests {
    use super::{Kernel, Posterior, Sample};

    #[test]
    fn repeats_count_through_their_mean() {
        // The values 2 and 4 at one point, with a prior variance of 1 and this noise on each.
        for (noise, mean, variance) in [(0.5, 2.4, 0.2), (0.0, 3.0, 0.0)] {
            let kernel =
                Kernel { numeric: vec![], relevance: vec![], smooth: 0.0, trend: 0.0, nugget: 0.0 };
            let samples = vec![Sample { inputs: vec![], value: 3.0, noise: noise / 2.0 }];
            let found = Posterior::new(&kernel, samples).unwrap().at(&kernel, &[]);
            assert!((found.0 - mean).abs() < 1e-12 && (found.1 - variance).abs() < 1e-12);
        }
    }
}
