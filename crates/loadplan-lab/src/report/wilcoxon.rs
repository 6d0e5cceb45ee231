//! Wilcoxon's signed-rank test, and Holm's correction for many tests.

use itertools::Itertools;
use loadplan_core::RELATIVE_TOLERANCE;
use statrs::function::erf::erfc;

/// With more differences than this, the normal approximation takes over, as it does in SciPy.
const MOST_FOR_EXACT: usize = 50;

/// The two-sided test of whether some differences are symmetric about 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct SignedRankTest {
    /// The number of differences that are not 0. The test leaves the others out.
    pub differences: usize,
    /// Whether the negative differences have the larger sum of ranks.
    pub leans_negative: bool,
    pub p_value: f64,
}

impl SignedRankTest {
    /// The differences are logarithms of ratios, so an absolute tolerance on them is a relative one
    /// on the ratios.
    pub fn new(differences: impl Iterator<Item = f64>) -> Self {
        let by_size = differences
            .filter(|&difference| difference != 0.0)
            .sorted_by(|a, b| a.abs().total_cmp(&b.abs()))
            .collect_vec();
        // Differences of equal size share their mean rank. Twice that mean is a whole number.
        let mut doubled_ranks = Vec::new();
        for equal in by_size.chunk_by(|a, b| b.abs() - a.abs() <= RELATIVE_TOLERANCE) {
            let doubled_rank = 2 * doubled_ranks.len() + equal.len() + 1;
            doubled_ranks.extend(std::iter::repeat_n(doubled_rank, equal.len()));
        }
        let sum_of = |is_negative: bool| -> u64 {
            let ranked = by_size.iter().zip(&doubled_ranks);
            let chosen = ranked.filter(|(difference, _)| (**difference < 0.0) == is_negative);
            chosen.map(|(_, &rank)| rank as u64).sum()
        };
        let (negative, positive) = (sum_of(true), sum_of(false));
        let p_value = if by_size.len() <= MOST_FOR_EXACT {
            2.0 * chance_of_sum_up_to(negative.min(positive) as usize, &doubled_ranks)
        } else {
            // If every sign is a coin's toss, this is the variance of `negative` less `positive`.
            let variance: f64 = doubled_ranks.iter().map(|&rank| (rank as f64).powi(2)).sum();
            erfc(negative.abs_diff(positive) as f64 / (2.0 * variance).sqrt())
        };
        Self {
            differences: by_size.len(),
            leans_negative: negative > positive,
            p_value: p_value.min(1.0),
        }
    }
}

/// The chance that the ranks sum to `most` or less, if each is counted on a coin's toss.
fn chance_of_sum_up_to(most: usize, ranks: &[usize]) -> f64 {
    let mut chances = vec![0.0; most + 1];
    chances[0] = 1.0;
    for &rank in ranks {
        for sum in (0..=most).rev() {
            let with_rank = sum.checked_sub(rank).map_or(0.0, |rest| chances[rest]);
            chances[sum] = 0.5 * (chances[sum] + with_rank);
        }
    }
    chances.iter().sum()
}

/// Raises p-values by Holm's step-down rule. At any level of significance, the chance that some
/// test is significant by luck is then no more than that level.
pub(super) fn correct_by_holm(mut p_values: Vec<&mut f64>) {
    p_values.sort_by(|a, b| a.total_cmp(b));
    let (tests, mut highest) = (p_values.len(), 0.0_f64);
    for (rank, p_value) in p_values.into_iter().enumerate() {
        highest = highest.max(*p_value * (tests - rank) as f64).min(1.0);
        *p_value = highest;
    }
}
