//! Checks of what an engine claims about a scaled program that minimizes.

use crate::engine::Answer;
use crate::program::{Program, Relation, Row};

/// The share of its terms by which a row may be broken.
const ROW_TOLERANCE: f64 = 1e-7;
/// The share of its terms by which the objective may stand off the bound that the prices give.
const GAP_TOLERANCE: f64 = 1e-6;
/// The share by which coefficients may have to move for a proof to hold exactly.
const PROOF_TOLERANCE: f64 = 1e-9;

/// Moves the values onto their bounds and whole numbers, then checks the rows and, if the engine
/// gave prices, optimality. The error is the cause of the failure.
pub(crate) fn answer(program: &Program, answer: &mut Answer) -> Result<(), String> {
    let Answer { values, prices, .. } = answer;
    if values.iter().any(|value| !value.is_finite()) {
        return Err("a value is not finite".into());
    }
    // Far enough out, rounding hides any limit, and even an infeasible program has answers.
    if largest(values) > 1e9 * largest_limit(program) {
        return Err("its values dwarf every limit and bound".into());
    }
    let mut check = |noise: f64| {
        for (value, column) in values.iter_mut().zip(&program.columns) {
            if column.integer || value.abs() < noise {
                *value = value.round();
            }
            *value = value.clamp(column.lower, column.upper);
        }
        // A row whose terms all belong at 0 has only noise to be relative to. It gets a hundredth
        // of the scaled program's unit, or less if the answer shows that unit to be too large.
        let unit = 1e-2 * largest(values).min(1.0);
        rows(program, values, unit)?;
        prices.as_ref().map_or(Ok(()), |prices| optimality(program, values, prices, unit))
    };
    // An interior-point method only comes near an optimum at 0.
    check(0.0).or_else(|cause| check(1e-8).map_err(|_| cause))
}

fn rows(program: &Program, values: &[f64], unit: f64) -> Result<(), String> {
    for (index, row) in program.rows.iter().enumerate() {
        let sum = Sum::of_row(program, row, values);
        let share = row.excess(sum.total) / sum.size.max(unit).max(f64::MIN_POSITIVE);
        if share.is_nan() || share > ROW_TOLERANCE {
            return Err(format!("its answer breaks row {index}"));
        }
    }
    Ok(())
}

/// Whether the caller's own program has a row that rules out 0 and is plainly broken. Scaling can
/// shrink such a row's limit into the noise, although it is large in the caller's units.
pub(crate) fn ignores_a_demand(program: &Program, values: &[f64]) -> bool {
    let noise = 1e-5 * largest(values);
    program.rows.iter().filter(|row| row.excess(0.0) > 0.0).any(|row| {
        let sum = Sum::of_row(program, row, values);
        let weight: f64 = program.terms_of(row).iter().map(|term| term.coefficient.abs()).sum();
        row.excess(sum.total) > (1e-5 * sum.size).max(noise * weight)
    })
}

/// Complementary slackness: rows with a price are tight, and a variable whose cost the prices do
/// not explain is at the bound it prefers.
fn optimality(program: &Program, values: &[f64], prices: &[f64], unit: f64) -> Result<(), String> {
    let costs = program.columns.iter().map(|column| column.cost.abs());
    let largest_cost = costs.clone().fold(0.0, f64::max);
    let Some(least_cost) = costs.filter(|&cost| cost > 0.0).reduce(f64::min) else {
        return Ok(());
    };
    let mut gap = 0.0;
    for (row, &price) in program.rows.iter().zip(prices) {
        gap += (signed(row, price) * (Sum::of_row(program, row, values).total - row.limit)).abs();
    }
    let priced = priced_columns(program, prices);
    for ((column, &value), priced) in program.columns.iter().zip(values).zip(priced) {
        let reduced = column.cost - priced.total;
        let preferred = if reduced > 0.0 { column.lower } else { column.upper };
        let mut distance = (value - preferred).abs();
        // Capped, or huge prices that cancel would excuse any cost.
        if reduced.abs() <= GAP_TOLERANCE * priced.size.min(largest_cost).max(least_cost) {
            distance = distance.min(value.abs());
        }
        gap += reduced.abs() * distance;
    }
    let unit = if unit > 0.0 { unit } else { 1e-2 };
    if gap <= GAP_TOLERANCE * objective(program, values).size.max(least_cost * unit) {
        Ok(())
    } else {
        Err("its prices do not show its answer to be optimal".into())
    }
}

/// Whether the objective's terms are so small that tolerances could have swallowed them.
pub(crate) fn objective_is_faint(program: &Program, values: &[f64]) -> bool {
    let costs = program.columns.iter().map(|column| column.cost.abs());
    objective(program, values).size < 1e-4 * costs.fold(0.0, f64::max)
}

/// Farkas's lemma: the rows, weighted by `prices`, add up to one that no values within the bounds
/// can meet.
pub(crate) fn proves_infeasible(program: &Program, prices: &[f64]) -> bool {
    holds_without_noise(prices, |prices| {
        let mut shortfall = Sum::default();
        for (row, &price) in program.rows.iter().zip(prices) {
            shortfall.add(signed(row, price) * row.limit);
        }
        for (column, priced) in program.columns.iter().zip(priced_columns(program, prices)) {
            if priced.total.abs() > PROOF_TOLERANCE * priced.size {
                let best = if priced.total > 0.0 { column.upper } else { column.lower };
                shortfall.add(-priced.total * best);
            }
        }
        shortfall.total > 1e-12 * shortfall.size
    })
}

/// Whether moving along `direction` lowers the objective and never meets a row or a bound.
pub(crate) fn proves_endless_descent(program: &Program, direction: &[f64]) -> bool {
    holds_without_noise(direction, |direction| {
        let clears_bounds = program.columns.iter().zip(direction).all(|(column, &step)| {
            step == 0.0 || (if step > 0.0 { column.upper } else { column.lower }).is_infinite()
        });
        let clears_rows = program.rows.iter().all(|row| {
            let sum = Sum::of_row(program, row, direction);
            let mut through_origin = *row;
            through_origin.limit = 0.0;
            through_origin.excess(sum.total) <= PROOF_TOLERANCE * sum.size
        });
        let change = objective(program, direction);
        clears_bounds && clears_rows && change.total < -PROOF_TOLERANCE * change.size
    })
}

/// Proofs allow no absolute slack, so entries that belong at 0 must be exactly 0. Any vector that
/// passes is a proof, so it is safe to guess which entries those are.
fn holds_without_noise(vector: &[f64], holds: impl Fn(&[f64]) -> bool) -> bool {
    let largest = largest(vector);
    vector.iter().all(|entry| entry.is_finite())
        && [0.0, 1e-12, 1e-9, 1e-6].iter().any(|share| {
            let clean = |&entry: &f64| if entry.abs() > share * largest { entry } else { 0.0 };
            holds(&vector.iter().map(clean).collect::<Vec<_>>())
        })
}

/// A sum, and the sum of its terms' sizes, which errors are relative to.
#[derive(Clone, Copy, Default)]
struct Sum {
    total: f64,
    size: f64,
}

impl Sum {
    fn add(&mut self, term: f64) {
        self.total += term;
        self.size += term.abs();
    }

    fn of(terms: impl Iterator<Item = f64>) -> Self {
        let mut sum = Self::default();
        terms.for_each(|term| sum.add(term));
        sum
    }

    fn of_row(program: &Program, row: &Row, values: &[f64]) -> Self {
        Self::of(program.terms_of(row).iter().map(|term| term.coefficient * values[term.column]))
    }
}

fn objective(program: &Program, values: &[f64]) -> Sum {
    Sum::of(program.columns.iter().zip(values).map(|(column, value)| column.cost * value))
}

/// For each column, its coefficients times the prices of their rows.
fn priced_columns(program: &Program, prices: &[f64]) -> Vec<Sum> {
    let mut sums = vec![Sum::default(); program.columns.len()];
    for (row, &price) in program.rows.iter().zip(prices) {
        let price = signed(row, price);
        for term in program.terms_of(row) {
            sums[term.column].add(price * term.coefficient);
        }
    }
    sums
}

/// The price, or 0 if its sign is one that the row cannot have.
fn signed(row: &Row, price: f64) -> f64 {
    match row.relation {
        Relation::AtMost => price.min(0.0),
        Relation::AtLeast => price.max(0.0),
        Relation::Equal => price,
    }
}

fn largest_limit(program: &Program) -> f64 {
    let bounds = program.columns.iter().flat_map(|column| [column.lower, column.upper]);
    let limits = program.rows.iter().map(|row| row.limit).chain(bounds);
    limits.filter(|limit| limit.is_finite()).fold(1.0, |largest, limit| limit.abs().max(largest))
}

fn largest(numbers: &[f64]) -> f64 {
    numbers.iter().fold(0.0, |largest, number| largest.max(number.abs()))
}
