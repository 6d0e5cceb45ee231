use super::{Dtw, MAX_PATH_CELLS};
use crate::Error;

/// The cheapest way to pair two series up.
#[derive(Clone, Debug, PartialEq)]
pub struct Warping {
    distance: f64,
    pairs: Vec<(usize, usize)>,
}

impl Warping {
    /// As [`Dtw::distance`].
    pub fn distance(&self) -> f64 {
        self.distance
    }

    /// Indices into the left and the right series, from their first points to their last.
    pub fn pairs(&self) -> &[(usize, usize)] {
        &self.pairs
    }
}

/// By how much a step advances the left and the right index. A tie goes to the first.
const STEPS: [(usize, usize); 3] = [(1, 1), (1, 0), (0, 1)];

impl Dtw {
    /// The distance, and which points it pairs.
    ///
    /// # Errors
    /// As [`distance`](Self::distance), or beyond [`MAX_PATH_CELLS`].
    pub fn path(&self, left: &[f64], right: &[f64]) -> Result<Warping, Error> {
        let radius = self.checked_radius(left, right, MAX_PATH_CELLS)?;
        let band = |row: usize| row.saturating_sub(radius)..right.len().min(row + radius + 1);
        let mut steps = Vec::with_capacity((0..left.len()).map(|row| band(row).len()).sum());
        // Column j is at place j + 1.
        let mut totals = vec![f64::INFINITY; right.len() + 1];
        totals[0] = 0.0;
        for (row, value) in left.iter().enumerate() {
            let mut corner = std::mem::replace(&mut totals[band(row).start], f64::INFINITY);
            for column in band(row) {
                let from = [corner, totals[column + 1], totals[column]];
                let step =
                    (1..3).fold(0, |best, step| if from[step] < from[best] { step } else { best });
                (corner, totals[column + 1]) =
                    (from[1], self.cost.of(value - right[column]) + from[step]);
                steps.push(step as u8);
            }
        }
        let (mut row, mut column) = (left.len() - 1, right.len() - 1);
        let (mut pairs, mut row_start) = (vec![(row, column)], steps.len() - band(row).len());
        while (row, column) != (0, 0) {
            let (up, back) = STEPS[usize::from(steps[row_start + column - band(row).start])];
            (row, column) = (row - up, column - back);
            row_start -= up * band(row).len();
            pairs.push((row, column));
        }
        pairs.reverse();
        Ok(Warping { distance: self.cost.distance(totals[right.len()]), pairs })
    }
}
