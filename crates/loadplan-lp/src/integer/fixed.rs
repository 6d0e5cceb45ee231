//! Solves for the other variables once some integers are fixed. Their terms move into the limits, so
//! that a large coefficient neither sets the scale nor widens the tolerance of its row.

use crate::limits::{Halt, Limits};
use crate::program::{Column, Program, Row};
use crate::sum::Sum;
use crate::tolerance::DATA_ROUNDING;
use crate::{Engine, Optimum, linear};

/// The optimum within the bounds of `columns`, with the integers that are not fixed taken as real.
pub(super) fn solve(
    program: &Program,
    columns: &[Column],
    limits: &Limits,
) -> Result<Optimum, Halt> {
    let mut rest = Program::minimize();
    let variables: Vec<_> = (columns.iter())
        .map(|column| {
            (!column.is_fixed_integer())
                .then(|| rest.variable(column.cost, column.lower..=column.upper))
        })
        .collect();
    for row in &program.rows {
        let terms = program.terms_of(row).iter();
        let open = terms.filter_map(|term| Some((variables[term.column]?, term.coefficient)));
        rest.push_row(open, row.relation, remaining_limit(program, row, columns));
    }
    rest.validate().map_err(|_| Halt::out_of_range())?;
    let optimum = linear::solve(&rest, Engine::Automatic, limits)?;
    let values: Vec<_> = (variables.iter().zip(columns))
        .map(|(variable, column)| {
            variable.map_or(column.lower + 0.0, |variable| optimum.value(variable))
        })
        .collect();
    let objective = program.objective_at(&values);
    if !objective.is_finite() {
        return Err(Halt::out_of_range());
    }
    let bound = objective - (optimum.objective - optimum.bound);
    Ok(Optimum::proven(values, objective, bound, Engine::Microlp))
}

/// The row's limit less its fixed terms. A remainder within the rounding of the data counts as 0,
/// so that 0.1 + 0.2 is at most 0.3.
fn remaining_limit(program: &Program, row: &Row, columns: &[Column]) -> f64 {
    let mut limit = Sum::of([row.limit]);
    let (mut rounding, mut least) = (inexact(row.limit), f64::INFINITY);
    let mut is_all_fixed = true;
    for term in program.terms_of(row) {
        let column = &columns[term.column];
        if column.is_fixed_integer() {
            limit.add(-term.coefficient * column.lower);
            rounding += inexact(term.coefficient) * column.lower.abs();
            least = least.min(term.coefficient.abs());
        } else {
            is_all_fixed = false;
        }
    }
    if is_all_fixed && least.is_finite() {
        rounding = rounding.max(DATA_ROUNDING * least);
    }
    if limit.total().abs() <= rounding { 0.0 } else { limit.total() }
}

/// How far rounding may have moved a number from what the caller meant. A whole number is taken as exact.
fn inexact(number: f64) -> f64 {
    if number.fract() == 0.0 { 0.0 } else { 2.0 * f64::EPSILON * number.abs() }
}
