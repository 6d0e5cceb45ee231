use loadplan_core::solver::{Figure, guard};
use loadplan_core::{InputError, RELATIVE_TOLERANCE};

use super::Rates;
use super::shares::{equal_shares, scaled_shares};
use crate::Error;
use crate::keys::Partitioner;
use crate::limits::MAX_REDUCERS;

/// A layer of reducers. [`Job::new`](crate::Job::new) checks its numbers.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Reducers {
    pub(crate) rates: Rates,
    pub(crate) startup: f64,
    pub(crate) output_ratio: f64,
    pub(crate) shares: Shares,
    /// The partitioner's limiting key, with the index of its reducer.
    pub(crate) limiting_key: Option<(usize, Vec<u8>)>,
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
pub(crate) enum Shares {
    Free,
    Equal,
    Fixed(Vec<f64>),
}

impl Reducers {
    /// `count` reducers that each take `rate`·x·log₂x for x bytes, and no time below one byte.
    pub fn new(count: usize, rate: f64) -> Self {
        Self::of(Rates::Equal { count, rate })
    }

    /// One reducer for each rate, which must be above 0. They keep their indices in a plan.
    pub fn unequal(rates: impl IntoIterator<Item = f64>) -> Self {
        Self::of(Rates::Unequal(rates.into_iter().take(MAX_REDUCERS + 1).collect()))
    }

    /// `count` reducers that each sort 1e9 bytes in these seconds. Other sizes follow from x·log₂x.
    ///
    /// # Errors
    /// If the time is negative or not finite.
    pub fn from_seconds_per_gigabyte(count: usize, seconds: f64) -> Result<Self, Error> {
        let seconds = guard::non_negative("seconds_per_gigabyte", seconds, "time")?;
        Ok(Self::new(count, seconds / (1e9 * 1e9_f64.log2())))
    }

    fn of(rates: Rates) -> Self {
        Self { rates, startup: 0.0, output_ratio: 1.0, shares: Shares::Free, limiting_key: None }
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
    pub fn with_equal_shares(self) -> Self {
        Self { shares: Shares::Equal, limiting_key: None, ..self }
    }

    /// Fixes each reducer's share of the layer's input, in any scale, such as 5, 3 and 2.
    pub fn with_shares(self, shares: impl IntoIterator<Item = f64>) -> Self {
        let shares = Shares::Fixed(shares.into_iter().take(MAX_REDUCERS + 1).collect());
        Self { shares, limiting_key: None, ..self }
    }

    /// Fixes the shares as those of a partitioner, and lets the plan name its
    /// [limiting key](crate::Plan::limiting_key).
    pub fn with_partitioner(self, partitioner: &Partitioner) -> Self {
        let limiting_key =
            partitioner.limiting_key().map(|key| (partitioner.reducer(key), key.to_vec()));
        let total: f64 = partitioner.weights().iter().sum();
        Self {
            limiting_key,
            ..self.with_shares(partitioner.weights().iter().map(|weight| weight / total))
        }
    }

    /// The number of reducers.
    pub fn count(&self) -> usize {
        self.rates.count()
    }

    /// The factor of x·log₂x in a reducer's time; the least, if they differ.
    pub fn rate(&self) -> f64 {
        match &self.rates {
            Rates::Equal { rate, .. } => *rate,
            Rates::Unequal(rates) => rates.iter().copied().reduce(f64::min).unwrap_or(0.0),
        }
    }

    /// Each reducer's factor of x·log₂x in its time for x bytes.
    pub fn rates(&self) -> impl ExactSizeIterator<Item = f64> + '_ {
        self.rates.iter()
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
            Shares::Equal => Some(equal_shares(self.count())),
            Shares::Fixed(shares) => Some(shares.clone()),
        }
    }

    /// Accepts a share for each reducer, unless the layer fixes other shares.
    pub(crate) fn admit(&self, field: &str, shares: Vec<f64>) -> Result<Vec<f64>, InputError> {
        for (reducer, fixed) in self.shares().into_iter().flatten().enumerate() {
            if (shares[reducer] - fixed).abs() > RELATIVE_TOLERANCE * fixed {
                let remedy = format!("the job fixes it at {}", Figure(fixed).exact());
                return Err(guard::refuse(&format!("{field}[{reducer}]"), shares[reducer], remedy));
            }
        }
        Ok(shares)
    }

    pub(crate) fn has_listed_shares(&self) -> bool {
        matches!(self.shares, Shares::Fixed(_))
    }

    /// At most `count` of the fastest, unless their shares are listed.
    pub(crate) fn limited_to(&self, count: usize) -> Self {
        let count = if self.has_listed_shares() { self.count() } else { count };
        Self { rates: self.rates.fastest(count), ..self.clone() }
    }

    pub(crate) fn validate(&mut self) -> Result<(), InputError> {
        self.rates
            .validate(MAX_REDUCERS, "reducers", |rate| guard::non_negative("rate", rate, "rate"))?;
        guard::non_negative("startup", self.startup, "time")?;
        guard::non_negative("output_ratio", self.output_ratio, "ratio")?;
        if let Shares::Fixed(shares) = &mut self.shares {
            *shares = scaled_shares("shares", shares, self.rates.count())?;
        }
        Ok(())
    }
}
