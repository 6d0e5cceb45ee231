//! What a search proposes, and what it has found.

use std::fmt::{self, Display};

use loadplan_core::solver::Figure;

use crate::Configuration;

/// A trial is worth its cost while it is expected to save this share of the best.
const WORTHWHILE: f64 = 0.01;

/// A run that a [`Search`](crate::Search) proposes.
#[derive(Clone, Debug, PartialEq)]
pub struct Trial {
    pub(super) index: usize,
    pub(super) configuration: Configuration,
    pub(super) stop_after: Option<f64>,
    pub(super) expected_saving: Option<f64>,
}

impl Trial {
    /// Its index among the candidates.
    pub fn index(&self) -> usize {
        self.index
    }

    /// What to run.
    pub fn configuration(&self) -> &Configuration {
        &self.configuration
    }

    /// The seconds after which it has lost to the best or missed the deadline, and may be stopped.
    pub fn stop_after(&self) -> Option<f64> {
        self.stop_after
    }

    /// The share of the best cost that it is expected to save, once there is a best.
    pub fn expected_saving(&self) -> Option<f64> {
        self.expected_saving
    }

    /// False if it is expected to save under 1%. No other trial is expected to save more, so the search may then end.
    pub fn is_worthwhile(&self) -> bool {
        self.expected_saving.is_none_or(|saving| saving >= WORTHWHILE)
    }
}

/// The cheapest candidate that has completed within the deadline.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cheapest {
    /// Its index among the candidates.
    pub index: usize,
    /// The configuration.
    pub configuration: Configuration,
    /// The mean of its completed runs.
    pub seconds: f64,
    /// Its price for that many seconds.
    pub cost: f64,
}

impl Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.configuration)?;
        self.stop_after
            .iter()
            .try_for_each(|&seconds| write!(f, ", for at most {:.4} s", Figure(seconds)))?;
        self.expected_saving
            .iter()
            .try_for_each(|saving| write!(f, "; expected to save {:.1}%", 100.0 * saving))
    }
}

impl Display for Cheapest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (seconds, cost) = (Figure(self.seconds), Figure(self.cost));
        write!(f, "{}: {seconds} s, at a cost of {cost}", self.configuration)
    }
}
