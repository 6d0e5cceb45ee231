//! Corrects an interior-point method's prices. They leave reduced costs near 1e-9 that should be 0,
//! and such a cost times a distant bound ruins the dual bound. The correction is the least relative
//! change of the prices that brings those costs to 0.

use super::prices::{reduced_costs, signed};
use crate::effort;
use crate::limits::{Halt, Limits};
use crate::program::{Program, Relation};
use crate::sum::Sum;
use crate::tolerance::ENGINE_ERROR;
use clarabel::algebra::CscMatrix;
use clarabel::qdldl::{QDLDLFactorisation, QDLDLSettings};

/// This number is put on the diagonal of the least-squares system, so that the system can be factored in any order.
const DAMPING: f64 = 1e-6;
const REFINEMENTS: usize = 4;
/// A price that a correction shrinks to this share of itself was noise.
const VANISHED: f64 = 1e-6;

/// The variables whose reduced costs are brought to 0.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pinned {
    /// All variables that are not at a bound. Rows with slack also get the price 0. This choice gives the exact prices,
    /// if the answer shows clearly which bounds and rows bind.
    Interior,
    /// Only the variables that are not at a bound and have an infinite range. This choice leaves the prices more
    /// freedom.
    OpenEnded,
}

/// Corrects the prices of a scaled program, or leaves them if the arithmetic fails.
pub(super) fn reprice(
    program: &Program,
    values: &[f64],
    prices: &mut [f64],
    pinned: Pinned,
    limits: &Limits,
) -> Result<(), Halt> {
    effort::admit_factorization(program, limits)?;
    let reduced = reduced_costs(program, prices);
    for (row, price) in program.rows.iter().zip(&mut *prices) {
        let slack = -row.excess(Sum::of_row(program, row, values).total());
        let noise = if row.relation == Relation::Equal { ENGINE_ERROR } else { slack };
        let is_idle = pinned == Pinned::Interior && price.abs() < noise;
        *price = if is_idle { 0.0 } else { signed(row, *price) };
    }
    // At an optimum, either a variable's reduced cost or its distance from its cheapest bound is 0. The smaller of the
    // two is taken for noise, as with a row's price and slack above.
    let is_pinned = |index: usize| {
        let (column, cost) = (&program.columns[index], reduced[index].total());
        let distance = (values[index] - column.least_end(cost)).abs();
        (cost == 0.0 && column.lower < values[index] && values[index] < column.upper
            || distance > cost.abs())
            && (pinned == Pinned::Interior || (column.upper - column.lower).is_infinite())
    };
    let sizes: Vec<_> = reduced_costs(program, prices).iter().map(|cost| cost.size).collect();
    let columns: Vec<_> =
        (0..sizes.len()).filter(|&index| sizes[index] > 0.0 && is_pinned(index)).collect();
    let rows: Vec<_> = (0..prices.len()).filter(|&index| prices[index] != 0.0).collect();
    if columns.is_empty() || rows.is_empty() {
        return Ok(());
    }
    let weights: Vec<_> = rows.iter().map(|&index| prices[index].abs()).collect();
    let Some(mut factors) = factor(program, &columns, &sizes, &rows, &weights) else {
        return Ok(());
    };
    for _ in 0..REFINEMENTS {
        limits.check()?;
        let reduced = reduced_costs(program, prices);
        let mut changes: Vec<_> =
            columns.iter().map(|&index| reduced[index].total() / sizes[index]).collect();
        changes.resize(columns.len() + rows.len(), 0.0);
        factors.solve(&mut changes);
        for ((&index, weight), change) in rows.iter().zip(&weights).zip(&changes[columns.len()..]) {
            let price = signed(&program.rows[index], prices[index] + weight * change);

            prices[index] = if price.abs() > VANISHED * weight { price } else { 0.0 };
        }
    }
    Ok(())
}

/// Factors the system with an unknown for each of `columns`, then for each of `rows`.
fn factor(
    program: &Program,
    columns: &[usize],
    sizes: &[f64],
    rows: &[usize],
    weights: &[f64],
) -> Option<QDLDLFactorisation> {
    let mut positions = vec![None; sizes.len()];
    for (position, &index) in columns.iter().enumerate() {
        positions[index] = Some(position);
    }
    let mut starts: Vec<_> = (0..=columns.len()).collect();
    let mut indices: Vec<_> = (0..columns.len()).collect();
    let mut entries = vec![-DAMPING; columns.len()];
    for (&index, weight) in rows.iter().zip(weights) {
        for term in program.terms_of(&program.rows[index]) {
            if let Some(position) = positions[term.column] {
                indices.push(position);
                entries.push(weight * term.coefficient / sizes[term.column]);
            }
        }
        indices.push(starts.len() - 1);
        entries.push(DAMPING);
        starts.push(indices.len());
    }
    let size = columns.len() + rows.len();
    let signs = (0..size).map(|position| if position < columns.len() { -1 } else { 1 }).collect();
    let settings =
        QDLDLSettings { Dsigns: Some(signs), amd_dense_scale: 1.5, ..QDLDLSettings::default() };
    QDLDLFactorisation::new(&CscMatrix::new(size, size, starts, indices, entries), Some(settings))
        .ok()
}
