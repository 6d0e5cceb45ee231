//! The prices of rows (dual values), and the reduced costs that follow from them.

use crate::program::{Program, Relation, Row};
use crate::sum::Sum;

/// For each variable, its cost less its coefficients times the prices of their rows.
pub(super) fn reduced_costs(program: &Program, prices: &[f64]) -> Vec<Sum> {
    let mut sums: Vec<_> = program.columns.iter().map(|column| Sum::of([column.cost])).collect();
    for (row, &price) in program.rows.iter().zip(prices) {
        let price = signed(row, price);
        if price != 0.0 {
            for term in program.terms_of(row) {
                sums[term.column].add(-price * term.coefficient);
            }
        }
    }
    sums
}

/// The price, or 0 if its sign is one that the row cannot have.
pub(super) fn signed(row: &Row, price: f64) -> f64 {
    match row.relation {
        Relation::AtMost => price.min(0.0),
        Relation::AtLeast => price.max(0.0),
        Relation::Equal => price,
    }
}
