//! The kernel that makes the samples likeliest, under a weak prior.

use itertools::izip;
use nalgebra::DMatrix;

use super::kernel::{ALLOWED, Kernel, Sample, values};

const STEPS: usize = 40;

/// The prior is normal on the log of each number, around its start, with this variance.
const PRIOR_VARIANCE: f64 = 9.0;

/// Climbs by Rprop, which needs only the gradient's signs and so cannot be thrown off by its size.
pub(super) fn kernel(samples: &[Sample], numeric: Vec<bool>) -> Kernel {
    let mut start = vec![(0.5 / numeric.len() as f64).ln(); numeric.len()];
    start.extend([1.0, 0.3, 1e-3].map(f64::ln));
    let kernel = |logs: &[f64]| {
        let mut numbers: Vec<_> =
            logs.iter().map(|log| log.exp().clamp(*ALLOWED.start(), *ALLOWED.end())).collect();
        let last = numbers.split_off(numeric.len());
        Kernel {
            numeric: numeric.clone(),
            relevance: numbers,
            smooth: last[0],
            trend: last[1],
            nugget: last[2],
        }
    };
    let (mut logs, mut best) = (start.clone(), (f64::NEG_INFINITY, kernel(&start)));
    let (mut strides, mut signs) = (vec![0.5_f64; logs.len()], vec![0.0; logs.len()]);
    for _ in 0..STEPS {
        let tried = kernel(&logs);
        let Some((mut score, gradient)) = likelihood(&tried, samples) else { break };
        for (log, start, slope, stride, sign) in
            izip!(&mut logs, &start, gradient, &mut strides, &mut signs)
        {
            score -= 0.5 * (*log - start).powi(2) / PRIOR_VARIANCE;
            let direction = (slope - (*log - start) / PRIOR_VARIANCE).signum();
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
    }
    best.1
}

/// The log of the likelihood less a constant, and its gradient by the log of each number.
fn likelihood(kernel: &Kernel, samples: &[Sample]) -> Option<(f64, Vec<f64>)> {
    let (factored, values) = (kernel.covariance(samples).cholesky()?, values(samples));
    let (weights, count) = (factored.solve(&values), samples.len());
    // The factor's inverse is a triangle too. Using that is three times as fast as `inverse`.
    let mut halves = DMatrix::identity(count, count);
    for first in 0..count {
        let corner = factored.l_dirty().view_range(first.., first..);
        corner.solve_lower_triangular_unchecked_mut(&mut halves.view_range_mut(first.., first));
    }
    let inverse = |row: usize, column: usize| {
        halves.view_range(row.., row).dot(&halves.view_range(row.., column))
    };
    let inputs = kernel.relevance.len();
    let mut gradient = vec![0.0; inputs + 3];
    for (column, second) in samples.iter().enumerate() {
        let pull = |row: usize| weights[row] * weights[column] - inverse(row, column);
        gradient[inputs + 2] += 0.5 * pull(column) * kernel.nugget;
        for (row, first) in samples.iter().enumerate().skip(column) {
            let pull = if row == column { 0.5 * pull(row) } else { pull(row) };
            let parts = kernel.parts(&first.inputs, &second.inputs);
            for (slope, gap) in gradient.iter_mut().zip(kernel.gaps(&first.inputs, &second.inputs))
            {
                *slope += pull * kernel.smooth * parts.matern_slope * gap;
            }
            gradient[inputs] += pull * kernel.smooth * parts.matern;
            gradient[inputs + 1] += pull * kernel.trend * parts.product;
        }
    }
    Some((-0.5 * (values.dot(&weights) + factored.ln_determinant()), gradient))
}

#[cfg(test)]
mod tests {
    use super::{Kernel, Sample, likelihood};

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
            likelihood(&kernel, &samples).unwrap()
        };
        let (score, gradient) = at(5);
        for (number, slope) in gradient.into_iter().enumerate() {
            assert!(((at(number).0 - score) / 1e-6 - slope).abs() < 1e-4, "{number}");
        }
    }
}
