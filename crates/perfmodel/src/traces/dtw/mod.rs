//! Dynamic time warping.

mod cost;
mod diagonals;
mod path;
mod search;

use loadplan_core::InputError;
use loadplan_core::solver::guard;

use crate::Error;
pub use cost::Cost;
use diagonals::Diagonals;
pub use path::Warping;
pub use search::Neighbour;

/// The most pairs of points within the band, for a distance. That many take ten minutes or more.
const MAX_CELLS: u64 = 400_000_000_000;

/// The most pairs within the band for a path, which takes two bits for each.
const MAX_PATH_CELLS: u64 = 1_000_000_000;

/// Dynamic time warping: the least cost of pairing two series up, in order, with repeats allowed.
///
/// # Example
/// ```
/// use perfmodel::{Cost, Dtw};
///
/// let (late, early) = ([0.0, 0.0, 0.0, 5.0], [0.0, 5.0, 5.0, 5.0]);
/// assert_eq!(Dtw::default().distance(&late, &early)?, 0.0);
/// assert_eq!(Dtw::default().with_cost(Cost::Absolute).with_band(0).distance(&late, &early)?, 10.0);
/// # Ok::<(), perfmodel::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Dtw {
    cost: Cost,
    band: Option<usize>,
}

impl Dtw {
    /// Sets the cost, which by default is squared.
    pub fn with_cost(self, cost: Cost) -> Self {
        Self { cost, ..self }
    }

    /// Pairs only points whose indices are at most `radius` apart. If the lengths differ by more,
    /// their difference is the radius.
    pub fn with_band(self, radius: usize) -> Self {
        Self { band: Some(radius), ..self }
    }

    /// The distance between two series.
    ///
    /// # Errors
    /// If one is empty or has a value that is not finite, or the band holds over 4e11 pairs of points.
    ///
    /// # Complexity
    /// Time in proportion to the pairs within the band, with the widest vector instructions that
    /// the processor has. Memory is linear.
    pub fn distance(&self, left: &[f64], right: &[f64]) -> Result<f64, Error> {
        let radius = self.checked_radius(left, right, MAX_CELLS)?;
        let total = Diagonals::default().total(self.cost, left, right, radius, f64::INFINITY);
        Ok(self.cost.distance(total))
    }

    fn checked_radius(
        &self,
        left: &[f64],
        right: &[f64],
        most_cells: u64,
    ) -> Result<usize, InputError> {
        validate("left", left).and(validate("right", right))?;
        self.radius(left.len(), right.len(), most_cells)
    }

    fn radius(&self, left: usize, right: usize, most_cells: u64) -> Result<usize, InputError> {
        let (shorter, longer) = (left.min(right), left.max(right));
        let radius = self.band.unwrap_or(longer).clamp(longer - shorter, longer);
        if (shorter as u64).saturating_mul(longer.min(2 * radius + 1) as u64) > most_cells {
            let value = format!("{left} by {right} points");
            let remedy = format!("that is over {most_cells} pairs, so set a band or shorten them");
            return Err(InputError::new("series", value, remedy));
        }
        Ok(radius)
    }
}

pub(crate) fn validate(field: &str, series: &[f64]) -> Result<(), InputError> {
    // A fold has no early exit, so the compiler can vectorise it.
    if series.iter().fold(!series.is_empty(), |fine, value| fine & (value.abs() <= guard::LARGEST))
    {
        return Ok(());
    }
    match series.iter().position(|&value| guard::bounded(field, value).is_err()) {
        Some(index) => guard::bounded(&format!("{field}[{index}]"), series[index]).map(drop),
        None => Err(InputError::new(field, "empty", "give at least one value")),
    }
}
