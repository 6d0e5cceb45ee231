use loadplan_core::InputError;
use loadplan_core::solver::guard;

use super::Rates;
use crate::Error;

/// The most mappers in a job.
pub const MAX_MAPPERS: usize = 1_000_000;

/// The first layer of a job. [`Job::new`](crate::Job::new) checks its numbers.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(into = "crate::stored::StoredMappers"))]
#[cfg_attr(feature = "serde", serde(from = "crate::stored::StoredMappers"))]
#[must_use]
pub struct Mappers {
    pub(crate) rates: Rates,
    startup: f64,
    common_startup: f64,
    output_ratio: f64,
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

    pub(crate) fn of(rates: Rates) -> Self {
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

/// The cost of one block of input, from which a mapper's rate follows.
///
/// ```
/// # use dlt_mapreduce::LoadUnit;
/// let unit = LoadUnit::new(1000.0).with_startup(500.0).with_read_rate(1.0).with_map_rate(2.0);
/// assert_eq!(unit.mapper_rate()?, 3.5);
/// # Ok::<(), dlt_mapreduce::Error>(())
/// ```
///
/// # References
/// Berlińska 2011, section 4.2.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct LoadUnit {
    bytes: f64,
    startup: f64,
    read_rate: f64,
    map_rate: f64,
}

impl LoadUnit {
    /// A block of this size, whose costs are all 0 until set.
    pub fn new(bytes: f64) -> Self {
        Self { bytes, startup: 0.0, read_rate: 0.0, map_rate: 0.0 }
    }

    /// Sets the fixed time that each block takes.
    pub fn with_startup(mut self, time: f64) -> Self {
        self.startup = time;
        self
    }

    /// Sets the time to read a byte.
    pub fn with_read_rate(mut self, rate: f64) -> Self {
        self.read_rate = rate;
        self
    }

    /// Sets the time to map a byte and write its results.
    pub fn with_map_rate(mut self, rate: f64) -> Self {
        self.map_rate = rate;
        self
    }

    /// The time per byte over many blocks.
    ///
    /// # Errors
    /// If the size is not above 0, or a cost is negative or not finite.
    pub fn mapper_rate(&self) -> Result<f64, Error> {
        Ok(guard::non_negative("startup", self.startup, "time")?
            / guard::positive("bytes", self.bytes, "size")?
            + guard::non_negative("read_rate", self.read_rate, "time per byte")?
            + guard::non_negative("map_rate", self.map_rate, "time per byte")?)
    }
}
