//! Dynamic time warping.

mod diagonals;
mod path;
mod search;

use loadplan_core::InputError;
use loadplan_core::solver::guard;

use crate::Error;
use diagonals::Diagonals;
pub use path::Warping;
pub use search::Neighbour;

/// The most pairs of points within the band, for a distance. That many take ten minutes or more.
pub const MAX_CELLS: u64 = 400_000_000_000;

/// The same for a path, which takes two bits for each.
pub const MAX_PATH_CELLS: u64 = 1_000_000_000;

/// What it costs to pair two values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cost {
    /// Their squared difference. The distance is the root of the sum.
    #[default]
    Squared,
    /// Their absolute difference, as in (7-1) of Rizvandi 2013. The distance is the sum.
    Absolute,
}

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
    /// If one is empty or has a value that is not finite, or beyond [`MAX_CELLS`].
    ///
    /// # Complexity
    /// Time in proportion to the pairs within the band, with the widest vector instructions that
    /// the processor has. Memory is linear.
    pub fn distance(&self, left: &[f64], right: &[f64]) -> Result<f64, Error> {
        let radius = self.checked_radius(left, right, MAX_CELLS)?;
        Ok(self.cost.distance(Diagonals::default().total(
            self.cost,
            left,
            right,
            radius,
            f64::INFINITY,
        )))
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

impl Cost {
    #[inline(always)]
    fn of(self, difference: f64) -> f64 {
        match self {
            Self::Squared => difference * difference,
            Self::Absolute => difference.abs(),
        }
    }

    fn distance(self, total: f64) -> f64 {
        match self {
            Self::Squared => total.sqrt(),
            Self::Absolute => total,
        }
    }
}

pub(crate) fn validate(field: &str, series: &[f64]) -> Result<(), InputError> {
    // Without an early exit, this runs on vectors.
    if series.iter().fold(!series.is_empty(), |fine, value| fine & (value.abs() <= guard::LARGEST))
    {
        return Ok(());
    }
    match series.iter().position(|&value| guard::bounded(field, value).is_err()) {
        Some(index) => guard::bounded(&format!("{field}[{index}]"), series[index]).map(drop),
        None => Err(InputError::new(field, "empty", "give at least one value")),
    }
}

/// Unlike `f64::min`, one instruction.
#[inline(always)]
fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}
