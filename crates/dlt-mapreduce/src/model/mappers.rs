use loadplan_core::InputError;
use loadplan_core::solver::guard;

use super::Rates;
use crate::Error;
use crate::limits::MAX_MAPPERS;

/// The first layer of a job. [`Job::new`](crate::Job::new) checks its numbers.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Mappers {
    pub(crate) rates: Rates,
    pub(crate) startup: f64,
    pub(crate) common_startup: f64,
    pub(crate) output_ratio: f64,
}

impl Mappers {
    /// `count` mappers that each take `rate` time per byte.
    pub fn equal(count: usize, rate: f64) -> Self {
        Self::of(Rates::Equal { count, rate })
    }

    /// One mapper for each rate, in time per byte. They keep their indices in a plan.
    pub fn unequal(rates: impl IntoIterator<Item = f64>) -> Self {
        Self::of(Rates::Unequal(rates.into_iter().take(MAX_MAPPERS + 1).collect()))
    }

    /// One mapper for each speed. Times are then in seconds.
    ///
    /// # Errors
    /// If a speed is not finite and above 0.
    pub fn from_bytes_per_second(speeds: impl IntoIterator<Item = f64>) -> Result<Self, Error> {
        let speeds = speeds.into_iter().take(MAX_MAPPERS + 1);
        let rates =
            speeds.map(|speed| guard::positive("bytes_per_second", speed, "speed").map(f64::recip));
        Ok(Self::of(Rates::Unequal(rates.collect::<Result<_, _>>()?)))
    }

    fn of(rates: Rates) -> Self {
        Self { rates, startup: 0.0, common_startup: 0.0, output_ratio: 1.0 }
    }

    /// Sets the time to start one mapper; they start one after another. The default is 0.
    pub fn with_startup(mut self, time: f64) -> Self {
        self.startup = time;
        self
    }

    /// Sets a time that all mappers need at once, before any start-up in turn, such as an executor's
    /// launch. The default is 0.
    pub fn with_common_startup(mut self, time: f64) -> Self {
        self.common_startup = time;
        self
    }

    /// Sets the bytes written per byte read. The default is 1.
    pub fn with_output_ratio(mut self, ratio: f64) -> Self {
        self.output_ratio = ratio;
        self
    }

    /// The number of mappers.
    pub fn count(&self) -> usize {
        self.rates.count()
    }

    /// Each mapper's time per byte.
    pub fn rates(&self) -> impl ExactSizeIterator<Item = f64> + '_ {
        self.rates.iter()
    }

    /// The time that all mappers need at once.
    pub fn common_startup(&self) -> f64 {
        self.common_startup
    }

    /// The time to start one mapper.
    pub fn startup(&self) -> f64 {
        self.startup
    }

    /// The bytes written per byte read.
    pub fn output_ratio(&self) -> f64 {
        self.output_ratio
    }

    /// At most `count` of the fastest, in their present order.
    pub(crate) fn fastest(&self, count: usize) -> Self {
        Self { rates: self.rates.fastest(count), ..*self }
    }

    pub(crate) fn validate(&self) -> Result<(), InputError> {
        self.rates.validate(MAX_MAPPERS, "mappers", |rate| {
            guard::positive("rate", rate, "time per byte")
        })?;
        guard::non_negative("common_startup", self.common_startup, "time")?;
        guard::non_negative("startup", self.startup, "time")?;
        guard::non_negative("output_ratio", self.output_ratio, "ratio").map(drop)
    }
}
