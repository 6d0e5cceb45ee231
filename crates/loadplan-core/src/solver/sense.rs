//! Compares objectives and bounds.

use crate::RELATIVE_TOLERANCE;

/// Which way the objective improves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sense {
    /// Lower is better, and the bound is a floor.
    Minimize,
    /// Higher is better, and the bound is a ceiling.
    Maximize,
}

impl Sense {
    /// Whether `value` is better than `other`.
    pub fn prefers(self, value: f64, other: f64) -> bool {
        match self {
            Self::Minimize => value < other,
            Self::Maximize => value > other,
        }
    }

    /// Whether a plan with this objective shows that `bound` is false, beyond rounding.
    pub fn refutes(self, objective: f64, bound: f64) -> bool {
        self.prefers(objective, bound) && gap_between(objective, bound) > 0.0
    }

    /// The objective before there is a plan, and the bound that needs no proof.
    pub(super) fn extremes(self) -> (f64, f64) {
        match self {
            Self::Minimize => (f64::INFINITY, 0.0),
            Self::Maximize => (f64::NEG_INFINITY, f64::MAX),
        }
    }
}

/// The larger over the smaller, less 1; or 0 where only rounding tells them apart.
pub(crate) fn gap_between(objective: f64, bound: f64) -> f64 {
    let (low, high) = (objective.min(bound), objective.max(bound));
    if high - low <= low * RELATIVE_TOLERANCE { 0.0 } else { (high - low) / low }
}
