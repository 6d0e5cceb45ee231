use loadplan_core::InputError;
use loadplan_core::solver::guard;

use crate::Error;

/// What carries the shuffles. [`Job::new`](crate::Job::new) checks its numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
#[must_use]
pub struct Network {
    transfer_rate: f64,
    channels: Option<usize>,
}

impl Network {
    /// A network in which each transfer takes `transfer_rate` time per byte.
    pub fn new(transfer_rate: f64) -> Self {
        Self { transfer_rate, channels: None }
    }

    /// A network in which each transfer runs at this speed. Times are then in seconds.
    ///
    /// # Errors
    /// If the speed is not finite and above 0.
    pub fn from_bytes_per_second(speed: f64) -> Result<Self, Error> {
        Ok(Self::new(guard::positive("bytes_per_second", speed, "speed")?.recip()))
    }

    /// Limits the transfers that run at once: the bisection width. The default is no limit.
    pub fn with_channels(mut self, channels: usize) -> Self {
        self.channels = Some(channels);
        self
    }

    /// The time per byte of one transfer.
    pub fn transfer_rate(&self) -> f64 {
        self.transfer_rate
    }

    /// The most transfers that run at once, if there is a limit.
    pub fn channels(&self) -> Option<usize> {
        self.channels
    }

    pub(crate) fn validate(&self) -> Result<(), InputError> {
        guard::non_negative("transfer_rate", self.transfer_rate, "time per byte")?;
        guard::count("channels", self.channels.unwrap_or(1), 1..=usize::MAX)
    }
}

/// Where the last layer puts its results (Berlińska 2011, section 5.2.1).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Storage {
    /// On the reducers, at no extra time.
    #[default]
    Local,
    /// In a network file system, on as many channels as there are.
    Parallel,
    /// In one file, written by one reducer at a time.
    SingleFile,
}
