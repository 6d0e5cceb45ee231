use std::fmt::{self, Debug, Display};
use std::ops::RangeInclusive;
use std::sync::Arc;

use loadplan_core::solver::{Figure, guard};

use super::intervals::Intervals;
use crate::Error;
use crate::predict::methods::Estimate;

/// What one more run will measure, and how sure that is.
///
/// The intervals are as wide as the model's errors were in cross-validation, and wider away from
/// the runs. Outside the trained range nothing has tested them.
#[derive(Clone, PartialEq)]
pub struct Prediction {
    pub(crate) estimate: Estimate,
    pub(crate) intervals: Arc<Intervals>,
    pub(crate) outside: Vec<String>,
    pub(crate) at_odds: Vec<String>,
}

impl Prediction {
    /// The prediction, in the target's unit. It is always finite.
    pub fn value(&self) -> f64 {
        self.shifted(0.0)
    }

    /// The range in which a run falls with this probability, such as 0.9.
    ///
    /// # Errors
    /// Unless `confidence` is above 0 and below 1.
    pub fn interval(&self, confidence: f64) -> Result<RangeInclusive<f64>, Error> {
        let reach = self.intervals.reach(guard::proper_fraction("confidence", confidence)?);
        Ok(self.shifted(-reach)..=self.shifted(reach))
    }

    /// The value that a run stays below with this probability.
    ///
    /// # Errors
    /// Unless `confidence` is above 0 and below 1.
    pub fn upper_bound(&self, confidence: f64) -> Result<f64, Error> {
        let share = 2.0 * guard::proper_fraction("confidence", confidence)? - 1.0;
        Ok(self.shifted(self.intervals.reach(share.abs()).copysign(share)))
    }

    /// Whether the configuration is beyond what the runs have tested: a parameter is below or above all its values in them, or
    /// some are [at odds](Self::parameters_at_odds).
    pub fn is_outside_range(&self) -> bool {
        !(self.outside.is_empty() && self.at_odds.is_empty())
    }

    /// The parameters that are below or above all their values in the runs.
    pub fn parameters_outside_range(&self) -> &[String] {
        &self.outside
    }

    /// The parameters that go together in every run but not here, as when the machines were changed and their total cores
    /// were not. If there are any, the prediction means little.
    pub fn parameters_at_odds(&self) -> &[String] {
        &self.at_odds
    }

    fn shifted(&self, spreads: f64) -> f64 {
        self.intervals.shifted(self.estimate, spreads)
    }
}

impl Display for Prediction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reach = self.intervals.reach(0.9);
        let [value, low, high] = [0.0, -reach, reach].map(|spreads| Figure(self.shifted(spreads)));
        write!(f, "{value:.4} (90% within {low:.4} to {high:.4})")?;
        if !self.at_odds.is_empty() {
            write!(f, ", but {} do not go together as in the runs", self.at_odds.join(", "))?;
        }
        if !self.outside.is_empty() {
            write!(f, ", outside the trained range of {}", self.outside.join(", "))?;
        }
        Ok(())
    }
}

impl Debug for Prediction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Prediction").field(&format_args!("{self}")).finish()
    }
}
