use loadplan_core::InputError;
use loadplan_core::solver::guard;

use crate::{Configuration, UncertainSeries};

/// A job's series, such as its CPU use, and how the job was run. The call that takes the trace checks its numbers.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
#[must_use]
pub struct Trace {
    series: UncertainSeries,
    configuration: Configuration,
    input_size: Option<f64>,
    seconds: Option<f64>,
}

impl Trace {
    /// A trace of which nothing else is known yet.
    pub fn new(series: UncertainSeries) -> Self {
        Self { series, configuration: Configuration::new(), input_size: None, seconds: None }
    }

    /// Sets the configuration on which the job ran.
    pub fn with_configuration(self, configuration: Configuration) -> Self {
        Self { configuration, ..self }
    }

    /// Sets the size of its input, in any one unit.
    pub fn with_input_size(self, size: f64) -> Self {
        Self { input_size: Some(size), ..self }
    }

    /// Sets how long it ran, which [`Database::fastest`](crate::Database::fastest) goes by.
    pub fn with_seconds(self, seconds: f64) -> Self {
        Self { seconds: Some(seconds), ..self }
    }

    /// The series.
    pub fn series(&self) -> &UncertainSeries {
        &self.series
    }

    /// The configuration, which is empty unless it was set.
    pub fn configuration(&self) -> &Configuration {
        &self.configuration
    }

    /// The size of the input, if it was set.
    pub fn input_size(&self) -> Option<f64> {
        self.input_size
    }

    /// How long the job ran, if that was set.
    pub fn seconds(&self) -> Option<f64> {
        self.seconds
    }

    pub(super) fn key(&self) -> (&Configuration, Option<f64>) {
        (&self.configuration, self.input_size)
    }

    pub(super) fn validate(&self) -> Result<(), InputError> {
        self.configuration.validate()?;
        self.input_size.map(|size| guard::non_negative("input_size", size, "size")).transpose()?;
        self.seconds.map(|time| guard::non_negative("seconds", time, "time")).transpose().map(drop)
    }
}
