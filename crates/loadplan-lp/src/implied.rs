//! The bounds that rows imply, given the bounds of their other variables.

use crate::program::{Column, Program, Term};
use crate::sum::Sum;
use crate::tolerance::DATA_ROUNDING;

/// A bound that moves by less than this share is not worth another pass.
const SMALL_MOVE: f64 = 1e-3;

/// Narrows `columns` without excluding any solution whose objective is at most `cutoff`. False if
/// there is no such solution.
pub(crate) fn narrow(program: &Program, columns: &mut [Column], cutoff: f64) -> bool {
    const MOST_PASSES: usize = 6;
    let costs =
        columns.iter().enumerate().filter(|(_, column)| column.cost != 0.0 && cutoff.is_finite());
    let objective: Vec<_> =
        costs.map(|(index, column)| Term { column: index, coefficient: column.cost }).collect();
    for pass in 0..MOST_PASSES {
        let mut narrowing = Narrowing { columns, changed: false, crossed: false };
        narrowing.by_row(&objective, 1.0, cutoff);
        let count = program.rows.len();
        // The passes alternate in direction, so that a chain of rows is followed quickly either way.
        for index in 0..count {
            let row = &program.rows[if pass % 2 == 0 { index } else { count - 1 - index }];
            for &sign in row.relation.signs() {
                narrowing.by_row(program.terms_of(row), sign, row.limit);
            }
        }
        if narrowing.crossed || !narrowing.changed {
            return !narrowing.crossed;
        }
    }
    true
}

struct Narrowing<'a> {
    columns: &'a mut [Column],
    changed: bool,
    crossed: bool,
}

impl Narrowing<'_> {
    /// Narrows the bounds of each term's variable, given that sign · Σ terms ≤ sign · limit.
    fn by_row(&mut self, terms: &[Term], sign: f64, limit: f64) {
        let least = |term: &Term, columns: &[Column]| {
            let coefficient = sign * term.coefficient;
            coefficient * columns[term.column].least_end(coefficient)
        };
        // `room` is the limit less the least value of every term but the largest. That term may be huge or infinite, so
        // adding it to the sum and taking it out again would lose the other terms.
        let (mut room, mut largest, mut position) = (Sum::default(), 0.0_f64, usize::MAX);
        room.add(sign * limit);
        for (index, term) in terms.iter().enumerate() {
            let mut part = least(term, self.columns);
            if part.abs() > largest.abs() {
                (largest, part, position) = (part, largest, index);
            }
            room.add(-part);
        }
        for (index, term) in terms.iter().enumerate() {
            let mut room = room;
            if index != position {
                room.add(-largest);
                room.add(least(term, self.columns));
            }
            let coefficient = sign * term.coefficient;
            let end = (room.total() + 4.0 * f64::EPSILON * room.size) / coefficient.abs();
            if end.is_finite() {
                self.limit(term.column, coefficient.signum(), end);
            }
        }
    }

    /// Imposes sign · variable ≤ end.
    fn limit(&mut self, index: usize, sign: f64, end: f64) {
        let column = &mut self.columns[index];
        let end = if column.integer { (end + DATA_ROUNDING).floor() } else { end };
        let opposite = sign * column.least_end(sign);
        let leniency = if column.integer { 0.0 } else { DATA_ROUNDING * end.abs() };
        self.crossed |= end + leniency < opposite;
        let bound = if sign > 0.0 { &mut column.upper } else { &mut column.lower };
        if end.max(opposite) < sign * *bound {
            self.changed |= column.integer || sign * *bound - end > SMALL_MOVE * end.abs();
            *bound = sign * end.max(opposite);
        }
    }
}
