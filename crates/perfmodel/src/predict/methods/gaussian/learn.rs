//! The kernel that makes the samples likeliest, under a weak prior.

use itertools::{Itertools, izip};

use super::kernel::{ALLOWED, Kernel, Sample, gap, matern, product};
use super::symmetric::{Symmetric, dot};

const STEPS: usize = 40;

/// The climb ends once this many steps in a row have added less than `NEGLIGIBLE` to the log of the likelihood.
const PATIENCE: usize = 4;
const NEGLIGIBLE: f64 = 0.05;

/// Climbs by Rprop, which needs only the gradient's signs and so cannot be thrown off by its size.
///
/// The prior on the log of each hyperparameter is normal. Its mean is the log of the value in `expected`, and its
/// variance is `prior_variance`.
pub(super) fn kernel(samples: &[Sample], expected: &Kernel, prior_variance: f64) -> Kernel {
    let (numeric, pairs) = (&expected.numeric, Pairs::new(samples, &expected.numeric));
    let start = expected.numbers().map(f64::ln).collect_vec();
    let kernel = |logs: &[f64]| {
        let mut numbers: Vec<_> =
            logs.iter().map(|log| log.exp().clamp(*ALLOWED.start(), *ALLOWED.end())).collect();
        let [smooth, trend, nugget] = [0, 1, 2].map(|last| numbers[numeric.len() + last]);
        numbers.truncate(numeric.len());
        Kernel { numeric: numeric.clone(), relevance: numbers, smooth, trend, nugget }
    };
    let (mut logs, mut best) = (start.clone(), (f64::NEG_INFINITY, kernel(&start)));
    let (mut strides, mut signs) = (vec![0.5_f64; logs.len()], vec![0.0; logs.len()]);
    let mut last_gain = (0, f64::NEG_INFINITY);
    for step in 0..STEPS {
        let tried = kernel(&logs);
        let Some((mut score, gradient)) = pairs.likelihood(&tried) else { break };
        for (log, start, slope, stride, sign) in
            izip!(&mut logs, &start, gradient, &mut strides, &mut signs)
        {
            score -= 0.5 * (*log - start).powi(2) / prior_variance;
            let direction = (slope - (*log - start) / prior_variance).signum();
            (*stride, *sign) = match direction * *sign {
                ..0.0 => (0.5 * *stride, 0.0),
                0.0 => (*stride, direction),
                _ => ((1.3 * *stride).min(1.5), direction),
            };
            *log = (*log + *sign * *stride).clamp(ALLOWED.start().ln(), ALLOWED.end().ln());
        }
        if score > best.0 {
            best = (score, tried);
        }
        if score > last_gain.1 + NEGLIGIBLE {
            last_gain = (step, score);
        } else if step >= last_gain.0 + PATIENCE {
            break;
        }
    }
    best.1
}

/// The distances and products of all pairs of samples, in the order of a [`Symmetric`]. They are the same for every kernel.
struct Pairs<'a> {
    samples: &'a [Sample],
    /// The squared distances along each input.
    gaps: Vec<Vec<f64>>,
    products: Vec<f64>,
}

impl<'a> Pairs<'a> {
    fn new(samples: &'a [Sample], numeric: &[bool]) -> Self {
        let pairs = || {
            Symmetric::cells(samples.len())
                .map(|(row, column)| (&samples[row].inputs, &samples[column].inputs))
        };
        let gaps = |(input, &is_numeric): (usize, &bool)| {
            pairs().map(|(a, b)| gap(is_numeric, a[input], b[input])).collect()
        };
        Self {
            samples,
            gaps: numeric.iter().enumerate().map(gaps).collect(),
            products: pairs().map(|(a, b)| product(numeric, a, b)).collect(),
        }
    }

    /// The log marginal likelihood, up to a constant, and its gradient with respect to the log of each hyperparameter.
    /// `None` if the covariance is not positive definite.
    fn likelihood(&self, kernel: &Kernel) -> Option<(f64, Vec<f64>)> {
        let mut squares = vec![0.0; self.products.len()];
        for (gaps, relevance) in self.gaps.iter().zip(&kernel.relevance) {
            izip!(&mut squares, gaps).for_each(|(square, gap)| *square += relevance * gap);
        }
        let (materns, mut slopes): (Vec<_>, Vec<_>) = squares.into_iter().map(matern).unzip();
        let entries = izip!(&materns, &self.products)
            .map(|(matern, product)| 1.0 + kernel.smooth * matern + kernel.trend * product);
        let mut matrix = Symmetric { size: self.samples.len(), entries: entries.collect() };
        let diagonal =
            (0..matrix.size).map(|position| matrix.index(position, position)).collect_vec();
        izip!(&diagonal, self.samples)
            .for_each(|(&index, sample)| matrix.entries[index] += kernel.nugget + sample.noise);
        let log_determinant = matrix.invert()?;
        let values = self.samples.iter().map(|sample| sample.value).collect_vec();
        let weights = matrix.times(&values);

        // The derivative by each entry of the covariance K is (w·wᵀ − K⁻¹)/2, where w is `weights`. An entry off the
        // diagonal counts for its mirror image too.
        let (mut derivatives, mut on_diagonal) = (matrix.entries, 0.0);
        for (column, &first) in diagonal.iter().enumerate() {
            izip!(&mut derivatives[first..], &weights[column..]).for_each(
                |(derivative, weight)| *derivative = weight * weights[column] - *derivative,
            );
            derivatives[first] *= 0.5;
            on_diagonal += derivatives[first];
        }
        izip!(&mut slopes, &derivatives)
            .for_each(|(slope, derivative)| *slope *= derivative * kernel.smooth);
        let mut gradient = izip!(&self.gaps, &kernel.relevance)
            .map(|(gaps, relevance)| relevance * dot(gaps, &slopes))
            .collect_vec();
        gradient.extend([
            kernel.smooth * dot(&derivatives, &materns),
            kernel.trend * dot(&derivatives, &self.products),
            kernel.nugget * on_diagonal,
        ]);
        Some((-0.5 * (dot(&values, &weights) + log_determinant), gradient))
    }
}

#[cfg(test)]
mod tests {
    use super::{Kernel, Pairs, Sample};

    #[test]
    fn the_gradient_matches_differences() {
        let sample = |i: u8| Sample {
            inputs: vec![f64::from(i) / 4.0, f64::from(i % 3)],
            value: f64::from(i).sin(),
            noise: 0.01,
        };
        let samples: Vec<_> = (0..8).map(sample).collect();
        let at = |raised: usize| {
            let mut n = [0.7, 0.2, 1.5, 0.3, 0.05, 0.0];
            n[raised] *= 1e-6_f64.exp();
            let kernel = Kernel {
                numeric: vec![true, false],
                relevance: n[..2].into(),
                smooth: n[2],
                trend: n[3],
                nugget: n[4],
            };
            Pairs::new(&samples, &kernel.numeric).likelihood(&kernel).unwrap()
        };
        let (score, gradient) = at(5);
        for (number, slope) in gradient.into_iter().enumerate() {
            assert!(((at(number).0 - score) / 1e-6 - slope).abs() < 1e-4, "{number}");
        }
    }
}
