use loadplan_core::InputError;
use loadplan_core::solver::guard;

use super::{equal_shares, valid_shares};

/// The most reducers in one layer.
pub const MAX_REDUCERS: usize = 100_000;

/// A layer of identical reducers. [`Job::new`](crate::Job::new) checks its numbers.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
#[must_use]
pub struct Reducers {
    count: usize,
    rate: f64,
    startup: f64,
    output_ratio: f64,
    shares: Shares,
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
enum Shares {
    Free,
    Equal,
    Fixed(Vec<f64>),
}

impl Reducers {
    /// `count` reducers that each take `rate`·x·log₂x for x bytes, and no time below one byte.
    pub fn new(count: usize, rate: f64) -> Self {
        Self { count, rate, startup: 0.0, output_ratio: 1.0, shares: Shares::Free }
    }

    /// Sets the time that the reducers need to start, all at once. The default is 0.
    pub fn with_startup(mut self, time: f64) -> Self {
        self.startup = time;
        self
    }

    /// Sets the bytes written per byte read. The default is 1.
    pub fn with_output_ratio(mut self, ratio: f64) -> Self {
        self.output_ratio = ratio;
        self
    }

    /// Gives each reducer the same share, as a plain hash does. By default the planner chooses.
    pub fn with_equal_shares(mut self) -> Self {
        self.shares = Shares::Equal;
        self
    }

    /// Fixes each reducer's share of the layer's input. They must sum to 1.
    pub fn with_shares(mut self, shares: impl IntoIterator<Item = f64>) -> Self {
        self.shares = Shares::Fixed(shares.into_iter().take(MAX_REDUCERS + 1).collect());
        self
    }

    /// The number of reducers.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The factor of x·log₂x in a reducer's time.
    pub fn rate(&self) -> f64 {
        self.rate
    }

    /// The time that the reducers need to start.
    pub fn startup(&self) -> f64 {
        self.startup
    }

    /// The bytes written per byte read.
    pub fn output_ratio(&self) -> f64 {
        self.output_ratio
    }

    /// The shares, unless the planner chooses them.
    pub fn shares(&self) -> Option<Vec<f64>> {
        match &self.shares {
            Shares::Free => None,
            Shares::Equal => Some(equal_shares(self.count)),
            Shares::Fixed(shares) => Some(shares.clone()),
        }
    }

    pub(crate) fn has_listed_shares(&self) -> bool {
        matches!(self.shares, Shares::Fixed(_))
    }

    /// At most `count` reducers, unless their shares are listed.
    pub(crate) fn limited_to(&self, count: usize) -> Self {
        let count = if self.has_listed_shares() { self.count } else { count };
        Self { count: count.min(self.count), ..self.clone() }
    }

    pub(crate) fn validate(&mut self) -> Result<(), InputError> {
        guard::count("count", self.count, 1..=MAX_REDUCERS)?;
        guard::non_negative("rate", self.rate, "rate")?;
        guard::non_negative("startup", self.startup, "time")?;
        guard::non_negative("output_ratio", self.output_ratio, "ratio")?;
        if let Shares::Fixed(shares) = &mut self.shares {
            *shares = valid_shares("shares", shares, self.count)?;
        }
        Ok(())
    }
}
