//! Reduces a large least-squares problem to a square one, a block of rows at a time.
//!
//! It is Householder's QR with the reflections gathered in panels, so that nearly all the work is
//! products of matrices that fit in the cache.

use std::ops::Range;

use nalgebra::DMatrix;

use super::least_squares::table;
use crate::predict::runs::Group;

const BLOCK_ROWS: usize = 512;
const PANEL_COLUMNS: usize = 24;

/// Up to this many entries, a whole table fits in the cache.
const SMALL_TABLE: usize = 500_000;

/// A squared length below this is what rounding left of a dependent column, and could underflow.
const NEGLIGIBLE: f64 = 1e-290;

/// A table with the same fits and errors as that of [`table`], and few rows.
pub(crate) fn short_table(groups: &[&Group], terms: impl Fn(&[f64]) -> Vec<f64>) -> DMatrix<f64> {
    let columns = terms(&groups[0].point).len() + 1;
    if groups.len() * columns <= SMALL_TABLE || groups.len() <= columns {
        return table(groups, terms);
    }
    let mut triangle = DMatrix::zeros(columns, columns);
    for block in groups.chunks(BLOCK_ROWS) {
        add_rows(&mut triangle, table(block, &terms));
    }
    triangle
}

/// Stacks `triangle` on top of `block`, and replaces `triangle` by the R of that stack's QR factorization.
fn add_rows(triangle: &mut DMatrix<f64>, mut block: DMatrix<f64>) {
    for first in (0..block.ncols()).step_by(PANEL_COLUMNS) {
        let panel = first..block.ncols().min(first + PANEL_COLUMNS);
        let factor = reflect_panel(triangle, &mut block, panel.clone());
        let (vectors, mut rest) = block.columns_range_pair_mut(panel.clone(), panel.end..);
        let mut top = triangle.view_range_mut(panel.clone(), panel.end..);
        let change = factor * (vectors.transpose() * &rest + &top);
        top -= &change;
        rest.gemm(-1.0, &vectors, &change, 1.0);
    }
}

/// Eliminates the panel's columns of `block` by reflections, and stores the reflections' vectors in those columns. Let
/// V be those vectors below an identity matrix. Returns the T for which I − V·T·Vᵀ applies all the reflections.
fn reflect_panel(
    triangle: &mut DMatrix<f64>,
    block: &mut DMatrix<f64>,
    panel: Range<usize>,
) -> DMatrix<f64> {
    let mut factor = DMatrix::zeros(panel.len(), panel.len());
    for (index, column) in panel.clone().enumerate() {
        let (top, below) = (triangle[(column, column)], block.column(column).norm_squared());
        if below < NEGLIGIBLE {
            continue;
        }
        let diagonal = -(top * top + below).sqrt().copysign(top);
        let weight = (diagonal - top) / diagonal;
        triangle[(column, column)] = diagonal;
        block.column_mut(column).unscale_mut(top - diagonal);
        for later in column + 1..panel.end {
            let (vector, mut rest) = block.columns_range_pair_mut(column, later);
            let change = weight * (triangle[(column, later)] + vector.dot(&rest));
            triangle[(column, later)] -= change;
            rest.axpy(-change, &vector, 1.0);
        }
        let overlaps = block.column(column).tr_mul(&block.columns(panel.start, index));
        let row = overlaps * factor.rows(0, index) * -weight;
        factor.set_row(index, &row);
        factor[(index, index)] = weight;
    }
    factor
}
