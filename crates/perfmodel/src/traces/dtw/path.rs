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
    /// As [`distance`](Self::distance), or if the band holds over 1e9 pairs of points.
    pub fn path(&self, left: &[f64], right: &[f64]) -> Result<Warping, Error> {
        let radius = self.checked_radius(left, right, MAX_PATH_CELLS)?;
        let band = |row: usize| row.saturating_sub(radius)..right.len().min(row + radius + 1);
        // Two bits for each pair of points.
        let cells: usize = (0..left.len()).map(|row| band(row).len()).sum();
        let (mut steps, mut cell) = (vec![0_u8; cells.div_ceil(4)], 0);
        // Column j is at index j + 1.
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
                steps[cell / 4] |= (step as u8) << (cell % 4 * 2);
                cell += 1;
            }
        }
        let distance = self.cost.distance(totals[right.len()]);
        drop(totals);
        // Walk back from the last cell. Each item is (row, column, the number of cells in all earlier rows).
        let last = (left.len() - 1, right.len() - 1, cells - band(left.len() - 1).len());
        let backwards = std::iter::successors(Some(last), |&(row, column, row_start)| {
            let cell = row_start + column - band(row).start;
            let (up, back) = STEPS[usize::from(steps[cell / 4] >> (cell % 4 * 2) & 3)];
            ((row, column) != (0, 0))
                .then(|| (row - up, column - back, row_start - up * band(row - up).len()))
        });
        // The pairs are counted first, since a list that grows by doubling could waste gigabytes.
        let mut pairs = Vec::with_capacity(backwards.clone().count());
        pairs.extend(backwards.map(|(row, column, _)| (row, column)));
        pairs.reverse();
        Ok(Warping { distance, pairs })
    }
}
