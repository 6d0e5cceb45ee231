//! The table of least costs, one anti-diagonal at a time. The cells of one anti-diagonal do not depend on each other,
//! so they are computed with SIMD vectors.

use itertools::izip;
use pulp::{Arch, Simd, WithSimd};

use super::cost::{Cost, lesser};

/// Diagonals are padded to a multiple of this many cells, which is a whole number of SIMD vectors on every processor.
const BLOCK: usize = 8;

/// How often to test whether the limit has been passed.
const DIAGONALS_PER_TEST: usize = 32;

/// Buffers that last from one pair of series to the next.
#[derive(Default)]
pub(super) struct Diagonals {
    rows: Vec<f64>,
    columns_reversed: Vec<f64>,
    /// The last three diagonals. Row i is at index i + 1.
    cells: [Vec<f64>; 3],
}

impl Diagonals {
    /// The least total cost. Once that is sure to be above `limit`, it may give up and return infinity.
    pub fn total(
        &mut self,
        cost: Cost,
        left: &[f64],
        right: &[f64],
        radius: usize,
        limit: f64,
    ) -> f64 {
        let (rows, columns) = if left.len() <= right.len() { (left, right) } else { (right, left) };
        self.rows.clear();
        self.rows.extend(rows.iter().chain(&[0.0; BLOCK]));
        self.columns_reversed.clear();
        self.columns_reversed.extend(columns.iter().rev().chain(&[0.0; BLOCK]));
        for diagonal in &mut self.cells {
            diagonal.clear();
            diagonal.resize(rows.len() + 1 + BLOCK, f64::INFINITY);
        }
        match cost {
            Cost::Squared => Arch::new().dispatch(Sweep::<true> { buffers: self, radius, limit }),
            Cost::Absolute => Arch::new().dispatch(Sweep::<false> { buffers: self, radius, limit }),
        }
    }
}

struct Sweep<'a, const IS_SQUARED: bool> {
    buffers: &'a mut Diagonals,
    radius: usize,
    limit: f64,
}

impl<const IS_SQUARED: bool> WithSimd for Sweep<'_, IS_SQUARED> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let Self { buffers: Diagonals { rows, columns_reversed, cells }, radius, limit } = self;
        let (height, width) = (rows.len() - BLOCK, columns_reversed.len() - BLOCK);
        let [mut older, mut previous, mut current] = cells.each_mut().map(Vec::as_mut_slice);
        older[0] = 0.0;
        let mut before = 0..0;
        // A diagonal has the cells with row + column = `sum`. Its rows `first..end` are within the table and the band.
        for sum in 0..height + width - 1 {
            let first = (sum + 1).saturating_sub(width).max(sum.saturating_sub(radius).div_ceil(2));
            let end = height.min(sum + 1).min((sum + radius) / 2 + 1);
            let padded = (end - first).next_multiple_of(BLOCK);
            for (cell, row, column, corner, above, beside) in izip!(
                S::as_mut_simd_f64s(&mut current[first + 1..][..padded]).0,
                vectors::<S>(rows, first, padded),
                vectors::<S>(columns_reversed, width + first - 1 - sum, padded),
                vectors::<S>(older, first, padded),
                vectors::<S>(previous, first, padded),
                vectors::<S>(previous, first + 1, padded),
            ) {
                let gap = simd.sub_f64s(*row, *column);
                let cost = if IS_SQUARED { simd.mul_f64s(gap, gap) } else { simd.abs_f64s(gap) };
                *cell = simd.add_f64s(cost, simd.min_f64s(simd.min_f64s(*corner, *above), *beside));
            }
            // Later diagonals look at most one cell beyond either end.
            (current[first], current[end + 1]) = (f64::INFINITY, f64::INFINITY);
            // Every path crosses one of any two neighbouring diagonals, so their least cell bounds the total.
            if sum % DIAGONALS_PER_TEST == 1 && limit < f64::INFINITY {
                let both = current[first + 1..end + 1].iter().chain(&previous[before]);
                if both.copied().fold(f64::INFINITY, lesser) > limit {
                    return f64::INFINITY;
                }
            }
            before = first + 1..end + 1;
            (older, previous, current) = (previous, current, older);
        }
        previous[height]
    }
}

#[inline(always)]
fn vectors<S: Simd>(values: &[f64], first: usize, count: usize) -> &[S::f64s] {
    S::as_simd_f64s(&values[first..][..count]).0
}
