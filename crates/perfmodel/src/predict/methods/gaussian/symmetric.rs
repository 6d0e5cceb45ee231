//! The inverse of a covariance, which is nearly all the work of learning a kernel.

use itertools::izip;
use pulp::{Arch, Simd, WithSimd};

/// This many pivots are applied in one pass over the matrix, since a pass is limited by the speed of memory.
const BLOCK: usize = 4;

/// A symmetric matrix, as the columns of its lower triangle one after another.
pub(super) struct Symmetric {
    pub size: usize,
    pub entries: Vec<f64>,
}

impl Symmetric {
    /// Each (row, column), in the order of the entries.
    pub fn cells(size: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
        (0..size).flat_map(move |column| (column..size).map(move |row| (row, column)))
    }

    pub fn index(&self, row: usize, column: usize) -> usize {
        let (row, column) = (row.max(column), row.min(column));
        column * (2 * self.size - column - 1) / 2 + row
    }

    pub fn times(&self, vector: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; self.size];
        for column in 0..self.size {
            let entries = &self.entries[self.index(column, column)..][..self.size - column];
            product[column] += dot(entries, &vector[column..]);
            izip!(&mut product[column + 1..], &entries[1..])
                .for_each(|(sum, entry)| *sum += entry * vector[column]);
        }
        product
    }

    /// Inverts the matrix in place by the sweep operator, and returns the log of the original's determinant. `None`
    /// unless the matrix is positive definite. Each entry gets the same operations at any SIMD width, so the result has
    /// the same bits at every width.
    pub fn invert(&mut self) -> Option<f64> {
        let (size, mut log_determinant) = (self.size, 0.0);
        for first in (0..size).step_by(BLOCK) {
            let pivots = first..size.min(first + BLOCK);
            let column =
                |pivot| Vec::from_iter((0..size).map(|row| self.entries[self.index(row, pivot)]));
            let mut panel = Vec::from_iter(pivots.clone().map(column));
            // For each pivot: its column just before it was swept, and one over its diagonal entry.
            let (mut swept, mut scales) = ([const { Vec::new() }; BLOCK], [0.0; BLOCK]);
            for (position, pivot) in pivots.clone().enumerate() {
                let diagonal = Some(panel[position][pivot]).filter(|&diagonal| diagonal > 0.0)?;
                (swept[position], scales[position]) = (panel[position].clone(), diagonal.recip());
                log_determinant += diagonal.ln();
                for column in &mut panel {
                    let factor = column[pivot] * scales[position];
                    izip!(&mut *column, &swept[position])
                        .for_each(|(entry, pivot_entry)| *entry -= pivot_entry * factor);
                    column[pivot] = factor;
                }
                izip!(&mut panel[position], &swept[position])
                    .for_each(|(entry, pivot_entry)| *entry = pivot_entry * scales[position]);
                panel[position][pivot] = -scales[position];
            }
            swept.iter_mut().for_each(|column| column.resize(size, 0.0));
            Arch::new().dispatch(SubtractSquares { matrix: self, vectors: &swept, scales });
            for (pivot, column) in pivots.zip(panel) {
                for (row, entry) in column.into_iter().enumerate() {
                    let index = self.index(row, pivot);
                    self.entries[index] = entry;
                }
            }
        }
        self.entries.iter_mut().for_each(|entry| *entry = -*entry);
        Some(log_determinant)
    }
}

/// Subtracts from the matrix each vector's outer product with itself, times its scale.
struct SubtractSquares<'a> {
    matrix: &'a mut Symmetric,
    vectors: &'a [Vec<f64>; BLOCK],
    scales: [f64; BLOCK],
}

impl WithSimd for SubtractSquares<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (Self { matrix, vectors: [a, b, c, d], scales }, mut first) = (self, 0);
        for column in 0..matrix.size {
            let entries = &mut matrix.entries[first..][..matrix.size - column];
            first += entries.len();
            let factors: [f64; BLOCK] =
                std::array::from_fn(|i| [a, b, c, d][i][column] * scales[i]);
            let (entries, rest) = S::as_mut_simd_f64s(entries);
            let [a, b, c, d] = [a, b, c, d].map(|vector| S::as_simd_f64s(&vector[column..]));
            let times =
                |vector, position: usize| simd.mul_f64s(vector, simd.splat_f64s(factors[position]));
            for (entry, &a, &b, &c, &d) in izip!(entries, a.0, b.0, c.0, d.0) {
                let halves = (
                    simd.add_f64s(times(a, 0), times(b, 1)),
                    simd.add_f64s(times(c, 2), times(d, 3)),
                );
                *entry = simd.sub_f64s(*entry, simd.add_f64s(halves.0, halves.1));
            }
            for (entry, a, b, c, d) in izip!(rest, a.1, b.1, c.1, d.1) {
                *entry -= (a * factors[0] + b * factors[1]) + (c * factors[2] + d * factors[3]);
            }
        }
    }
}

pub(super) fn dot(left: &[f64], right: &[f64]) -> f64 {
    nalgebra::DVectorView::from(left).dot(&nalgebra::DVectorView::from(right))
}

#[cfg(test)]
mod tests {
    use super::Symmetric;

    #[test]
    fn the_inverse_is_that_of_nalgebra() {
        for size in 1..12 {
            let entry = |row: usize, column: usize| {
                1.0 / (1 + row + column) as f64 + f64::from(row == column)
            };
            let expected = nalgebra::DMatrix::from_fn(size, size, entry).cholesky().unwrap();
            let mut found = Symmetric {
                size,
                entries: Symmetric::cells(size).map(|(row, column)| entry(row, column)).collect(),
            };
            assert!((found.invert().unwrap() - expected.ln_determinant()).abs() < 1e-12);
            let inverse = expected.inverse();
            assert!(
                Symmetric::cells(size).zip(found.entries).all(|(position, entry)| (inverse
                    [position]
                    - entry)
                    .abs()
                    < 1e-12)
            );
        }
        assert_eq!(Symmetric { size: 2, entries: vec![1.0, 2.0, 1.0] }.invert(), None);
    }
}
