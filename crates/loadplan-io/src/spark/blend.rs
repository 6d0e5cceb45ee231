//! Weighs the forecasts that several logs make, by ordinary kriging.
//!
//! The error of a replay is taken to drift as the cores and the input move away from those of its log.
//! Logs that lie close together then make much the same error, so they share one weight. Between two
//! logs their errors partly cancel, and beyond them a part of their trend goes on.

use itertools::Itertools;

use super::tuning::{GROWTH_OF_VARIANCE, PER_DOUBLING, RUN_TO_RUN, WEIGHT_OF_INPUT};

/// Only this many logs, the nearest, get a weight. Further ones would add little but time.
const MOST_NEIGHBOURS: usize = 8;

/// The cores and the input of a run.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub cores: usize,
    /// As a multiple of the first log's input.
    pub input: f64,
}

impl Point {
    /// The variance of the logarithm of a forecast from a run here to another run at `other`.
    fn variance_to(self, other: Self) -> f64 {
        let ratios = [self.cores as f64 / other.cores as f64, self.input / other.input];
        let doublings = ratios[0].log2().hypot(WEIGHT_OF_INPUT * ratios[1].log2());
        RUN_TO_RUN.powi(2) + PER_DOUBLING.powi(2) * doublings.powf(GROWTH_OF_VARIANCE)
    }
}

pub(super) struct Blend {
    /// The index of each log that counts, with its weight. The weights add up to 1.
    pub weights: Vec<(usize, f64)>,
    /// The variance of the logarithm of the weighted forecast.
    pub variance: f64,
}

impl Blend {
    /// The weights with the least variance at `target`, for at least one log with its index.
    pub fn at(target: Point, logs: impl Iterator<Item = (usize, Point)>) -> Self {
        let by_distance = |a: &(usize, Point), b: &(usize, Point)| {
            target.variance_to(a.1).total_cmp(&target.variance_to(b.1)).then(a.0.cmp(&b.0))
        };
        let (indices, points): (Vec<_>, Vec<_>) =
            logs.k_smallest_by(MOST_NEIGHBOURS, by_distance).unzip();
        // The covariance of two logs' errors follows from the variance of their difference.
        let covariance = |a: usize, b: usize| {
            let between = if a == b { 0.0 } else { points[a].variance_to(points[b]) };
            0.5 * (target.variance_to(points[a]) + target.variance_to(points[b]) - between)
        };
        let row = |a: usize| (0..points.len()).map(|b| covariance(a, b)).collect();
        let precisions = solve_for_ones((0..points.len()).map(row).collect());
        let variance = precisions.iter().sum::<f64>().recip();
        let weights = precisions.iter().map(|precision| precision * variance);
        Self { weights: indices.into_iter().zip(weights).collect(), variance }
    }
}

/// Solves `matrix` × x = (1, …, 1) by Gauss-Jordan elimination. A positive definite matrix needs no pivoting.
fn solve_for_ones(mut matrix: Vec<Vec<f64>>) -> Vec<f64> {
    let size = matrix.len();
    matrix.iter_mut().for_each(|row| row.push(1.0));
    for pivot in 0..size {
        let scaled = matrix[pivot].iter().map(|entry| entry / matrix[pivot][pivot]).collect_vec();
        for row in &mut matrix {
            let factor = row[pivot];
            row.iter_mut().zip(&scaled).for_each(|(entry, scaled)| *entry -= factor * scaled);
        }
        matrix[pivot] = scaled;
    }
    matrix.into_iter().map(|row| row[size]).collect()
}
