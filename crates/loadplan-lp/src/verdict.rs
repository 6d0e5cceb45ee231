//! Engines say "infeasible" or "unbounded" when their arithmetic breaks down, too. A claim stands
//! only with a proof, which comes from a second program that always has an optimum.

use crate::Engine;
use crate::engine::{Answer, Pace};
use crate::evidence::{self, dual_bound};
use crate::limits::{Halt, Limits};
use crate::program::{Program, Relation};
use crate::tolerance::without_noise;

/// Guesses at the share of a direction's largest entry below which an entry is noise.
const NOISE_SHARES: [f64; 4] = [1e-12, 0.0, 1e-9, 1e-6];

/// Tries to prove an engine's `claim` about a scaled program. Returns the verdict that was proven, the limit that
/// stopped the proof, or `Failed` if no proof was found.
pub(crate) fn confirm(claim: Halt, program: &Program, limits: &Limits) -> Halt {
    let (verdict, word) = match claim {
        Halt::Infeasible => (infeasible(program, limits), "infeasible"),
        Halt::Unbounded(_) => (unbounded(program, limits), "unbounded"),
        _ => return claim,
    };
    match verdict {
        Ok(None) => {
            Halt::Failed(format!("it called the program {word}, which could not be proven"))
        }
        Ok(Some(halt)) | Err(halt) => halt,
    }
}

/// The verdict that the program is infeasible, if that can be proven. `Err` if a limit is reached.
fn infeasible(program: &Program, limits: &Limits) -> Result<Option<Halt>, Halt> {
    let elastic = least_violation(program);
    first_proof(&elastic, limits, |Answer { values, prices }| {
        let violation = elastic.objective_at(values);
        let bound = dual_bound::improved(&elastic, values, prices, 0.5 * violation, limits)?;
        // A violation that is proven above 0 shows infeasibility. The margin covers the rounding of the caller's
        // numbers.
        Ok((bound.value > 10.0 * bound.rounding).then_some(Halt::Infeasible))
    })
}

/// The verdict that the program is unbounded, or else infeasible, if either can be proven.
fn unbounded(program: &Program, limits: &Limits) -> Result<Option<Halt>, Halt> {
    let costless = program.without_costs();
    let is_solution = |answer: &mut Answer| Ok(evidence::optimal(&costless, answer, limits).ok());
    if first_proof(&costless, limits, is_solution)?.is_none() {
        // A direction of descent can exist where no solution does.
        return infeasible(program, limits);
    }
    first_proof(&steepest_descent(program), limits, |answer| {
        let directions = NOISE_SHARES.map(|share| without_noise(&answer.values, share));
        let descends = |direction: &Vec<f64>| evidence::descends_endlessly(program, direction);
        Ok(directions.into_iter().find(descends).map(Halt::Unbounded))
    })
}

fn first_proof<Proof>(
    program: &Program,
    limits: &Limits,
    proof_from: impl Fn(&mut Answer) -> Result<Option<Proof>, Halt>,
) -> Result<Option<Proof>, Halt> {
    let (mut refusal, mut has_run) = (None, false);
    for engine in Engine::Automatic.candidates(program) {
        if !engine.can_stand_in(program) {
            continue;
        }
        if let Err(halt) = engine.admit(program, limits) {
            refusal.get_or_insert(halt);
            continue;
        }
        has_run = true;
        let answer = engine.run(program, Pace::Careful, limits);
        match answer.and_then(|mut answer| proof_from(&mut answer)) {
            Ok(Some(proof)) => return Ok(Some(proof)),
            Err(halt) if halt.is_limit() => return Err(halt),
            _ => {}
        }
    }
    refusal.filter(|_| !has_run).map_or(Ok(None), Err)
}

/// A program that minimizes the total amount by which the rows are broken.
fn least_violation(program: &Program) -> Program {
    let mut elastic = Program::minimize();
    for column in &program.columns {
        elastic.variable(0.0, column.lower..=column.upper);
    }
    for row in &program.rows {
        let mut slack =
            |unless, sign| (row.relation != unless).then(|| (elastic.variable(1.0, 0.0..), sign));
        let slacks = [slack(Relation::AtMost, 1.0), slack(Relation::AtLeast, -1.0)];
        let terms = program.pairs_of(row).chain(slacks.into_iter().flatten());
        elastic.push_row(terms, row.relation, row.limit);
    }
    elastic
}

/// A program that minimizes the objective over the directions in a unit box that no row or bound blocks.
fn steepest_descent(program: &Program) -> Program {
    let mut directions = program.clone();
    directions.rows.iter_mut().for_each(|row| row.limit = 0.0);
    for column in &mut directions.columns {
        column.lower = if column.lower.is_finite() { 0.0 } else { -1.0 };
        column.upper = if column.upper.is_finite() { 0.0 } else { 1.0 };
    }
    directions
}
