//! Sums that know how far rounding can have moved them.

use crate::program::{Program, Row};

/// A compensated sum. Its `size` is the sum of the terms' absolute values. A tolerance that is "a share of the terms"
/// is a share of that size.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sum {
    rounded: f64,
    /// What the additions lost, so that terms which cancel leave the small ones intact.
    lost: f64,
    pub size: f64,
}

impl Sum {
    pub fn add(&mut self, term: f64) {
        let rounded = self.rounded + term;
        let added = rounded - self.rounded;
        self.lost += (self.rounded - (rounded - added)) + (term - added);
        self.rounded = rounded;
        self.size += term.abs();
    }

    pub fn total(&self) -> f64 {
        if self.rounded.is_finite() { self.rounded + self.lost } else { self.rounded }
    }

    pub fn of(terms: impl IntoIterator<Item = f64>) -> Self {
        let mut sum = Self::default();
        terms.into_iter().for_each(|term| sum.add(term));
        sum
    }

    pub fn of_row(program: &Program, row: &Row, values: &[f64]) -> Self {
        Self::of(program.terms_of(row).iter().map(|term| term.coefficient * values[term.column]))
    }

    pub fn of_objective(program: &Program, values: &[f64]) -> Self {
        Self::of(program.columns.iter().zip(values).map(|(column, value)| column.cost * value))
    }
}
