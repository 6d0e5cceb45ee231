use std::fmt::{self, Display};

use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};

use crate::Error;
use crate::mean::mean;

/// How close predictions came, by the measures of Rizvandi 2013, section 8.3.
///
/// # Example
/// ```
/// let accuracy = perfmodel::Accuracy::of_observed_and_predicted([(100.0, 110.0), (200.0, 140.0)])?;
/// assert_eq!((accuracy.mape()?, accuracy.pred(25.0)?), (0.2, 0.5));
/// # Ok::<(), perfmodel::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Accuracy {
    pub(crate) pairs: Vec<(f64, f64)>,
}

impl Accuracy {
    /// Takes a pair for each run.
    ///
    /// # Errors
    /// If there is none, or a number is not finite.
    pub fn of_observed_and_predicted(
        pairs: impl IntoIterator<Item = (f64, f64)>,
    ) -> Result<Self, Error> {
        let pairs: Vec<_> = pairs.into_iter().collect();
        guard::count("pairs.len()", pairs.len(), 1..=usize::MAX)?;
        for (index, &(observed, predicted)) in pairs.iter().enumerate() {
            // Rounding can turn a prediction of 0 into a tiny number, so predictions have no least size.
            let checked =
                guard::finite("observed", observed).and(guard::bounded("predicted", predicted));
            checked.map_err(|error| error.about(format_args!("run {index}")))?;
        }
        Ok(Self { pairs })
    }

    /// (observed, predicted) for each run.
    pub fn pairs(&self) -> &[(f64, f64)] {
        &self.pairs
    }

    /// The mean absolute error relative to the observed value, as a share: 0.05 is 5%.
    ///
    /// # Errors
    /// If an observed value is 0.
    pub fn mape(&self) -> Result<f64, Error> {
        Ok(mean(self.relative_errors()?))
    }

    /// PRED(`percent`): the share of runs whose relative error is below that many percent.
    ///
    /// # Errors
    /// If an observed value is 0, or `percent` is not above 0.
    pub fn pred(&self, percent: f64) -> Result<f64, Error> {
        let limit = guard::positive("percent", percent, "number")? / 100.0;
        Ok(self.relative_errors()?.filter(|&error| error < limit).count() as f64
            / self.pairs.len() as f64)
    }

    /// The root of the mean squared error, in the target's unit.
    pub fn rmse(&self) -> f64 {
        mean(self.pairs.iter().map(|(observed, predicted)| (observed - predicted).powi(2))).sqrt()
    }

    /// R²: 1 − (mean squared error / variance of the observed values). It can be negative, and is `None` if the
    /// observed values are all equal. The thesis mistakenly divides by the spread of the predictions.
    pub fn r_squared(&self) -> Option<f64> {
        let centre = mean(self.pairs.iter().map(|pair| pair.0));
        let variance = mean(self.pairs.iter().map(|pair| (pair.0 - centre).powi(2)));
        (variance > 0.0).then(|| (1.0 - self.rmse().powi(2) / variance).max(f64::MIN))
    }

    fn relative_errors(&self) -> Result<impl Iterator<Item = f64> + '_, InputError> {
        if let Some(index) = self.pairs.iter().position(|pair| pair.0 == 0.0) {
            let remedy = "a percentage needs a value other than 0, so use the RMSE";
            return Err(InputError::new("observed", 0, remedy).about(format_args!("run {index}")));
        }
        Ok(self.pairs.iter().map(|(observed, predicted)| ((observed - predicted) / observed).abs()))
    }
}

impl Display for Accuracy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.mape().map_or(Ok(()), |mape| write!(f, "MAPE {:.3}%, ", Figure(100.0 * mape)))?;
        write!(f, "RMSE {:.4}", Figure(self.rmse()))
    }
}
