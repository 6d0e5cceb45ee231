//! Chooses the variable to branch on by pseudocosts: how much the bound has risen, for each unit
//! that a branch moved the variable.

use crate::program::Column;
use crate::tolerance::ENGINE_ERROR;

/// A variable's score is the product of its two branches' gains. This least rate keeps a gain of 0 in one branch from
/// hiding the gain in the other.
const LEAST_RATE: f64 = 1e-6;

#[derive(Clone, Copy, Default)]
struct Mean {
    sum: f64,
    count: f64,
}

pub(super) struct Pseudocosts {
    /// For each variable, the mean gain per unit of branching down, and of branching up.
    by_column: Vec<[Mean; 2]>,
    overall: Mean,
}

impl Pseudocosts {
    pub fn new(columns: usize) -> Self {
        Self { by_column: vec![Default::default(); columns], overall: Mean::default() }
    }

    /// Notes that moving a variable by `distance`, which has a sign, raised the bound by `gain`.
    pub fn record(&mut self, column: usize, distance: f64, gain: f64) {
        if gain.is_finite() && distance.abs() > ENGINE_ERROR {
            for mean in
                [&mut self.by_column[column][usize::from(distance > 0.0)], &mut self.overall]
            {
                mean.sum += gain.max(0.0) / distance.abs();
                mean.count += 1.0;
            }
        }
    }

    /// The fractional variable whose two branches promise the most, if there is one.
    pub fn choose(&self, columns: &[Column], values: &[f64]) -> Option<usize> {
        let usual =
            if self.overall.sum > 0.0 { self.overall.sum / self.overall.count } else { 1.0 };
        let score = |index: usize| {
            let below = values[index] - values[index].floor();
            let gains =
                self.by_column[index].iter().zip([below, 1.0 - below]).map(|(mean, distance)| {
                    let rate = if mean.count > 0.0 { mean.sum / mean.count / usual } else { 1.0 };
                    rate.max(LEAST_RATE) * distance
                });
            gains.product::<f64>()
        };
        let fractional = (0..columns.len()).filter(|&index| {
            columns[index].integer && (values[index] - values[index].round()).abs() > ENGINE_ERROR
        });
        fractional
            .map(|index| (index, score(index)))
            .min_by(|a, b| b.1.total_cmp(&a.1))
            .map(|best| best.0)
    }
}
