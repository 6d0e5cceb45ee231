//! Whether values meet the rows.

use crate::program::{Program, Row, Term};
use crate::sum::Sum;
use crate::tolerance::{ENGINE_ERROR, largest};

/// The share of its terms by which a row may be broken.
const ROW_TOLERANCE: f64 = 1e-7;
/// If a row is broken by this share of its terms, the terms are taken to be nothing but noise.
const ALL_NOISE: f64 = 1e-3;

/// How far a variable can move down and up.
type Moves = [f64; 2];

/// Checks every row, and fails with the index of a broken one.
///
/// If a row's terms should all be 0, they hold only noise, and no relative tolerance covers the row. Such a row passes
/// if it could be mended within the tolerances of the other rows and of the objective. If the row forbids a sum of 0,
/// the values are really mended, since the caller has asked for that small amount.
pub(crate) fn check(program: &Program, values: &mut [f64]) -> Result<(), usize> {
    const MOST_MENDINGS: usize = 4;
    let noise = ENGINE_ERROR * largest(values).min(1.0);
    let mut mendings = 0;
    loop {
        let breaches = breaches(program, values);
        if breaches.is_empty() {
            return Ok(());
        }
        if let Some(breach) = breaches.iter().find(|breach| breach.excess > noise) {
            return Err(breach.row);
        }
        let moves = harmless_moves(program, values);
        let mut is_mended = false;
        for &Breach { row: index, sign, excess } in &breaches {
            let row = &program.rows[index];
            let terms = program.terms_of(row).iter();
            let reliefs = terms.map(|term| (relief(term, sign, &moves), term));
            if reliefs.clone().map(|relief| relief.0).sum::<f64>() < excess {
                return Err(index);
            }
            if sign * row.limit < 0.0 {
                let best = reliefs.max_by(|a, b| a.0.total_cmp(&b.0));
                let (_, term) = best.filter(|_| mendings < MOST_MENDINGS).ok_or(index)?;
                let step =
                    (row.limit - Sum::of_row(program, row, values).total()) / term.coefficient;
                let (value, column) = (&mut values[term.column], &program.columns[term.column]);
                *value = (*value + step).clamp(column.lower, column.upper);
                is_mended = true;
            }
        }
        if !is_mended {
            return demand_on_noise(program, values, &breaches).map_or(Ok(()), Err);
        }
        mendings += 1;
    }
}

/// Finds a row whose demand (a limit that forbids a sum of 0) is met only by values that the `excused` rows treat as
/// noise. Such an answer is wrong, since a value cannot both be 0 and meet a demand, however small.
fn demand_on_noise(program: &Program, values: &[f64], excused: &[Breach]) -> Option<usize> {
    let mut quiet = values.to_vec();
    for &Breach { row: index, sign, excess } in excused {
        let row = &program.rows[index];
        if excess < ALL_NOISE * Sum::of_row(program, row, values).size {
            continue;
        }
        let pushes = |term: &&Term| sign * term.coefficient * values[term.column] > 0.0;
        for term in program.terms_of(row).iter().filter(pushes) {
            let column = &program.columns[term.column];
            if !(column.lower..=column.upper).contains(&0.0) {
                return Some(index);
            }
            quiet[term.column] = 0.0;
        }
    }
    program.rows.iter().position(|row| {
        let demand = row.excess(0.0);
        demand > 0.0 && row.excess(Sum::of_row(program, row, &quiet).total()) > 0.5 * demand
    })
}

/// A broken row: sign · sum is above sign · limit by the tolerance, and by `excess` more.
struct Breach {
    row: usize,
    sign: f64,
    excess: f64,
}

fn breaches(program: &Program, values: &[f64]) -> Vec<Breach> {
    let mut breaches = vec![];
    for (index, row) in program.rows.iter().enumerate() {
        let sum = Sum::of_row(program, row, values);
        for &sign in row.relation.signs() {
            let excess = if sum.size.is_finite() { -room(row, sum, sign) } else { f64::INFINITY };
            if excess > 0.0 {
                breaches.push(Breach { row: index, sign, excess });
            }
        }
    }
    breaches
}

/// By how much sign · sum can still rise before the row is broken beyond its tolerance.
fn room(row: &Row, sum: Sum, sign: f64) -> f64 {
    ROW_TOLERANCE * sum.size - sign * (sum.total() - row.limit)
}

/// By how much the term's variable can lower sign · sum.
fn relief(term: &Term, sign: f64, moves: &[Moves]) -> f64 {
    term.coefficient.abs() * moves[term.column][usize::from(sign * term.coefficient < 0.0)]
}

/// How far each variable can move within its bounds, and within the tolerances of the objective and
/// the rows. In a row whose limit is 0, the other variables may move along to make room.
fn harmless_moves(program: &Program, values: &[f64]) -> Vec<Moves> {
    const MOST_PASSES: usize = 16;
    let objective = ROW_TOLERANCE * Sum::of_objective(program, values).size;
    let mut moves: Vec<_> = (program.columns.iter().zip(values))
        .map(|(column, value)| {
            let most = if column.cost == 0.0 { 1.0 } else { objective / column.cost.abs() };
            [most.min(value - column.lower), most.min(column.upper - value)]
        })
        .collect();
    let sums: Vec<_> = program.rows.iter().map(|row| Sum::of_row(program, row, values)).collect();
    for pass in 0..MOST_PASSES {
        let mut has_shrunk = false;
        for step in 0..sums.len() {
            // The passes alternate in direction, so that a chain of rows is followed quickly either way.
            let index = if pass % 2 == 0 { step } else { sums.len() - 1 - step };
            let row = &program.rows[index];
            if row.limit == 0.0 || pass == 0 {
                has_shrunk |= restrict(&mut moves, row, program.terms_of(row), sums[index]);
            }
        }
        if !has_shrunk {
            break;
        }
    }
    moves
}

/// Shortens the moves that would break the row. Returns true if any move shrinks to less than half.
fn restrict(moves: &mut [Moves], row: &Row, terms: &[Term], sum: Sum) -> bool {
    let mut has_shrunk = false;
    for &sign in row.relation.signs() {
        let room = room(row, sum, sign).max(0.0);
        let follows = |term: &Term, moves: &[Moves]| {
            if row.limit == 0.0 { relief(term, sign, moves) } else { 0.0 }
        };
        let reliefs = Sum::of(terms.iter().map(|term| follows(term, moves)));
        for term in terms {
            let mut others = reliefs;
            others.add(-follows(term, moves));
            let allowed = (room + others.total().max(0.0)) / term.coefficient.abs();
            let most = &mut moves[term.column][usize::from(sign * term.coefficient > 0.0)];
            has_shrunk |= allowed < 0.5 * *most;
            *most = most.min(allowed);
        }
    }
    has_shrunk
}
