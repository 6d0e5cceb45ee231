//! Checks of what an engine claims about a program that minimizes. They serve a scaled copy as well
//! as the caller's program: every comparison is between terms of one row or of the objective, so no
//! choice of units can make an answer pass.

pub(crate) mod dual_bound;
mod prices;
#[cfg(feature = "clarabel")]
mod reprice;
mod rows;

use crate::engine::Answer;
use crate::limits::{Halt, Limits};
use crate::program::Program;
use crate::scale::groups;
use crate::sum::Sum;
use crate::tolerance::{GAP, largest};
use dual_bound::DualBound;

/// A direction counts as unbounded if changing the coefficients by this share would make it exactly so.
const DIRECTION_TOLERANCE: f64 = 1e-11;
/// A gap above this share of the objective is worth a correction of the prices.
const TIGHT_GAP: f64 = 5e-11;
/// A value of a scaled program below this may be an interior-point method's version of 0.
const NEARLY_ZERO: f64 = 1e-8;
/// An objective below this share of its terms is mostly terms that cancel.
const CANCELLED_OUT: f64 = 1e-3;
/// A gain below this share of its terms is rounding.
const NO_GAIN: f64 = 1e-14;

#[derive(Clone, Copy)]
pub(crate) enum Precision {
    Full,
    /// The gap is small only beside large terms that cancel. Another attempt may find values
    /// without such terms.
    Imprecise,
}

/// Clamps the values to their bounds, checks the rows and the prices, and returns the dual bound.
pub(crate) fn optimal(
    program: &Program,
    answer: &mut Answer,
    limits: &Limits,
) -> Result<(f64, Precision), Halt> {
    let Answer { values, prices } = answer;
    if values.iter().any(|value| !value.is_finite()) {
        return Err(Halt::failed("a value is not finite"));
    }
    // With values this large, rounding hides every limit, even an infeasible one.
    if largest(values) > 1e9 * limit_sizes(program).fold(1.0, f64::max) {
        return Err(Halt::failed("its values dwarf every limit and bound"));
    }
    let mut check = |noise: f64| {
        for (value, column) in values.iter_mut().zip(&program.columns) {
            *value =
                if value.abs() < noise { 0.0 } else { *value }.clamp(column.lower, column.upper);
        }
        zero_gainless_groups(program, values);
        rows::check(program, values)
            .map_err(|index| Halt::Failed(format!("its answer breaks row {index}")))?;
        let objective = Sum::of_objective(program, values);
        let tolerance = GAP * objective.size;
        let wanted = objective.total() - 0.1 * tolerance;
        let mut bound = dual_bound::improved(program, values, prices, wanted, limits)?;
        // The gap counts both ways, since values that use a row's tolerance can put the objective below the bound.
        let gap = |bound: DualBound| (objective.total() - bound.value).abs();
        #[cfg(feature = "clarabel")]
        if gap(bound) > TIGHT_GAP * objective.total().abs() + bound.rounding {
            // Repricing gives the exact prices, if the answer shows clearly which rows and bounds bind.
            let mut prices = prices.clone();
            if reprice::reprice(program, values, &mut prices, reprice::Pinned::Interior, limits)
                .is_ok()
            {
                bound = bound.or_higher(dual_bound::at(program, &program.columns, values, &prices));
            }
        }
        if gap(bound) > tolerance + bound.rounding {
            return Err(Halt::failed("its prices do not show its answer to be optimal"));
        }
        let is_precise =
            gap(bound) <= GAP * bound.size || gap(bound) <= GAP * least_objective_size(program);
        let precision = if is_precise { Precision::Full } else { Precision::Imprecise };
        Ok((bound.value, precision))
    };
    // An interior-point method leaves a value that should be 0 only near 0. So a failed check is repeated with such
    // values set to 0.
    match check(0.0) {
        Err(Halt::Failed(cause)) => check(NEARLY_ZERO).map_err(|halt| match halt {
            Halt::Failed(_) => Halt::Failed(cause),
            limit => limit,
        }),
        result => result,
    }
}

/// Sets a group of connected variables to 0 if that is feasible and the objective is no worse. An engine may stop
/// anywhere between 0 and a distant limit, where the rounding of large terms swamps the objective.
fn zero_gainless_groups(program: &Program, values: &mut [f64]) {
    let objective = Sum::of_objective(program, values);
    if objective.total().abs() >= CANCELLED_OUT * objective.size {
        return;
    }
    let groups = groups(program);
    // Each group's part of the objective, or `None` if a row or a bound forbids the group to be all 0.
    let mut parts = vec![Some(Sum::default()); groups.len()];
    for row in program.rows.iter().filter(|row| row.excess(0.0) > 0.0) {
        program.terms_of(row).iter().for_each(|term| parts[groups[term.column]] = None);
    }
    for ((column, value), &group) in program.columns.iter().zip(&*values).zip(&groups) {
        match &mut parts[group] {
            Some(part) if column.lower <= 0.0 && column.upper >= 0.0 => {
                part.add(column.cost * value);
            }
            part => *part = None,
        }
    }
    for (value, &group) in values.iter_mut().zip(&groups) {
        if parts[group].is_some_and(|part| part.total() >= -NO_GAIN * part.size) {
            *value = 0.0;
        }
    }
}

/// Whether moving along `direction` lowers the objective and never meets a row or a bound.
pub(crate) fn descends_endlessly(program: &Program, direction: &[f64]) -> bool {
    let clears_bounds = program.columns.iter().zip(direction).all(|(column, &step)| {
        step == 0.0 || (step.is_finite() && column.least_end(-step).is_infinite())
    });
    let clears_rows = program.rows.iter().all(|row| {
        let sum = Sum::of_row(program, row, direction);
        row.relation.signs().iter().all(|sign| sign * sum.total() <= DIRECTION_TOLERANCE * sum.size)
    });
    let change = Sum::of_objective(program, direction);
    clears_bounds && clears_rows && change.total() < -DIRECTION_TOLERANCE * change.size
}

fn limit_sizes(program: &Program) -> impl Iterator<Item = f64> {
    let bounds = program.columns.iter().flat_map(|column| [column.lower, column.upper]);
    let limits = program.rows.iter().map(|row| row.limit).chain(bounds);
    limits.filter(|limit| limit.is_normal()).map(f64::abs)
}

/// The size of the objective if every value were as small as the smallest limit.
fn least_objective_size(program: &Program) -> f64 {
    let costs: f64 = program.columns.iter().map(|column| column.cost.abs()).sum();
    costs * limit_sizes(program).fold(1.0, f64::min)
}
