//! Least squares by QR. The normal equations of (8-5) lose most of their digits on cubic terms.

use nalgebra::{DMatrix, DVector};

use crate::predict::runs::Group;

/// A column is dependent if less than this share of its length is left once the earlier columns are projected out.
const INDEPENDENT: f64 = 1e-9;

/// The square of a shorter length could underflow.
const SHORTEST: f64 = 1e-140;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LeastSquares {
    /// A weight for each column. A column that depends on earlier ones gets 0.
    pub weights: Vec<f64>,
    /// The independent columns.
    pub kept: Vec<usize>,
    pub squared_error: f64,
    /// The transpose of R in the QR factorization of the independent columns.
    triangle: DMatrix<f64>,
}

/// One row for each group: its terms, and then its mean. The row is multiplied by the square root of the number of
/// repeats, so that every repeat counts in the fit.
pub(crate) fn table(groups: &[&Group], terms: impl Fn(&[f64]) -> Vec<f64>) -> DMatrix<f64> {
    let row = |group: &&Group| {
        let weight = group.count().sqrt();
        terms(&group.point).into_iter().chain([group.mean()]).map(move |term| term * weight)
    };
    DMatrix::from_row_iterator(groups.len(), row(&groups[0]).count(), groups.iter().flat_map(row))
}

/// A table with the same least-squares fits, and no more rows than columns.
pub(crate) fn reduced(table: DMatrix<f64>) -> DMatrix<f64> {
    table.qr().unpack_r()
}

/// Whether a column of this `length` is independent, if `left` remains once the earlier columns are projected out.
pub(crate) fn is_independent(left: f64, length: f64) -> bool {
    left > INDEPENDENT * length && left > SHORTEST
}

impl LeastSquares {
    /// Fits the last column by the others. Gram-Schmidt keeps their order, so of two dependent columns the earlier stays.
    pub fn new(mut table: DMatrix<f64>) -> Self {
        let last = table.ncols() - 1;
        let mut triangle = DMatrix::zeros(last + 1, last + 1);
        let (mut kept, mut squared_error) = (Vec::new(), 0.0);
        for column in 0..=last {
            let (mut rest, rank) = (table.column(column).into_owned(), kept.len());
            let (length, mut projection) = (rest.norm(), DVector::zeros(rank));
            // The second pass removes what rounding left of the first.
            for _ in 0..2 {
                let part = table.columns(0, rank).tr_mul(&rest);
                rest.gemv(-1.0, &table.columns(0, rank), &part, 1.0);
                projection += part;
            }
            triangle.view_mut((rank, 0), (1, rank)).tr_copy_from(&projection);
            let left = rest.norm();
            if column == last {
                squared_error = left * left;
            } else if is_independent(left, length) {
                triangle[(rank, rank)] = left;
                table.set_column(rank, &(rest / left));
                kept.push(column);
            }
        }
        let rank = kept.len();
        let projection = triangle.view((rank, 0), (1, rank)).transpose();
        let triangle = triangle.view((0, 0), (rank, rank)).into_owned();
        let solved = triangle.tr_solve_lower_triangular_unchecked(&projection);
        let mut weights = vec![0.0; last];
        kept.iter().zip(solved.iter()).for_each(|(&column, &weight)| weights[column] = weight);
        Self { weights, kept, squared_error, triangle }
    }

    /// The standard deviation of a new run around the fit, in units of the noise: √(1 + xᵀ(XᵀX)⁻¹x) for the terms x.
    pub fn spread(&self, terms: &[f64]) -> f64 {
        let used =
            DVector::from_iterator(self.kept.len(), self.kept.iter().map(|&column| terms[column]));
        self.triangle.solve_lower_triangular_unchecked(&used).norm().hypot(1.0)
    }
}

pub(crate) fn dot(weights: &[f64], terms: &[f64]) -> f64 {
    weights.iter().zip(terms).map(|(weight, term)| weight * term).sum()
}
