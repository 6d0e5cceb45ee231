//! Tightens a program, so that it has the same integer solutions and a closer relaxation. For example, if a ≤ 10 and p
//! is an integer, the row a ≤ 1e12·p becomes a ≤ 10·p. Such a p is called a *switch*. In the first form, a p so small
//! that an engine takes it for 0 would allow any a.

use crate::implied;
use crate::limits::{Halt, Limits};
use crate::program::{Column, Program, Relation, Row, Term};
use crate::sum::Sum;
use crate::tolerance::DATA_ROUNDING;

/// A coefficient is not cut below this share of the row's other terms, or tolerances would swallow it.
const LEAST_COEFFICIENT: f64 = 1e-3;

/// A tightened program that keeps every solution whose objective is at most `cutoff`. `None` if the tightening shows
/// that there is no such solution.
pub(super) fn tightened(
    program: &Program,
    cutoff: f64,
    limits: &Limits,
) -> Result<Option<Program>, Halt> {
    let mut tight = program.clone();
    // Smaller coefficients lose less to rounding, so a second round can find more.
    for _ in 0..2 {
        limits.check()?;
        let mut columns = tight.columns.clone();
        if !implied::narrow(&tight, &mut columns, cutoff) {
            return Ok(None);
        }
        for row in &mut tight.rows {
            let terms = &mut tight.terms[row.span()];
            if !round_limit(row, terms, &columns) {
                return Ok(None);
            }
            shrink_switches(row, terms, &columns);
        }
        tight.columns = columns;
    }
    Ok(Some(tight))
}

/// Rounds the limit of a row whose sum can only be a multiple of one whole number. Returns false if
/// the row is an equation that no such multiple meets.
fn round_limit(row: &mut Row, terms: &[Term], columns: &[Column]) -> bool {
    let Some(step) =
        common_step(terms.iter().map(|term| (term.coefficient, &columns[term.column])))
    else {
        return true;
    };
    // The remainder is exact, where a quotient would be rounded.
    let below = row.limit.rem_euclid(step);
    let leniency = DATA_ROUNDING * step + 4.0 * f64::EPSILON * row.limit.abs();
    if below.min(step - below) <= leniency {
        return true;
    }
    row.limit += if row.relation == Relation::AtLeast { step - below } else { -below };
    row.relation != Relation::Equal
}

/// The greatest whole number that divides every value of the sum, if all its terms are whole.
pub(super) fn common_step<'a>(terms: impl Iterator<Item = (f64, &'a Column)>) -> Option<f64> {
    let mut step = 0.0;
    for (coefficient, column) in terms.filter(|term| term.0 != 0.0) {
        if !column.integer || coefficient.fract() != 0.0 {
            return None;
        }
        let mut rest = coefficient.abs();
        while rest > 0.0 {
            (step, rest) = (rest, step % rest);
        }
    }
    (step > 0.0).then_some(step)
}

/// Cuts down large coefficients of integers. If moving an integer by 1 from its worst bound already
/// satisfies the row, its coefficient need be no larger than the most by which the row can be
/// broken.
fn shrink_switches(row: &mut Row, terms: &mut [Term], columns: &[Column]) {
    let &[sign] = row.relation.signs() else { return };
    let worst_end = |term: &Term| columns[term.column].least_end(-sign * term.coefficient);
    let mut excess = Sum::of([-sign * row.limit]);
    let (mut rounded_size, mut least) = (0.0, f64::INFINITY);
    for term in terms.iter() {
        let end = worst_end(term);
        excess.add(sign * term.coefficient * end);
        // A product with 0 or 1 is exact.
        rounded_size += if end.abs() == 1.0 { 0.0 } else { (term.coefficient * end).abs() };
        least = least.min(term.coefficient.abs());
    }
    let needed = excess.total() + 4.0 * f64::EPSILON * (rounded_size + excess.total().abs());
    if !(needed.is_finite() && excess.total() > 0.0) {
        if needed <= 0.0 {
            row.clear();
        }
        return;
    }

    let needed = needed.max(LEAST_COEFFICIENT * rounded_size.max(least));
    let mut limit = Sum::of([row.limit]);
    for term in terms.iter_mut().filter(|term| columns[term.column].integer) {
        if term.coefficient.abs() > 2.0 * needed {
            let end = worst_end(term);
            limit.add(-term.coefficient * end);
            term.coefficient = needed.copysign(term.coefficient);
            limit.add(term.coefficient * end);
        }
    }
    row.limit = limit.total();
}
