//! Engines say "infeasible" or "unbounded" when their arithmetic breaks down, too. A claim stands
//! only with a proof, which comes from a second program that always has an optimum.

use crate::check;
use crate::engine::{Answer, Engine, Halt, Limits, Pace};
use crate::program::{Program, Relation};

/// Returns an engine's `claim` about a scaled program once it is proven, or else what is known.
pub(crate) fn confirm(claim: Halt, program: &Program, limits: &Limits) -> Halt {
    let (verdict, word) = match claim {
        // The evidence here is microlp's whole search, which cannot be checked from outside.
        Halt::Infeasible if program.has_integers() => return claim,
        Halt::Infeasible => (infeasible(program, limits), "infeasible"),
        Halt::Unbounded => (unbounded(program, limits), "unbounded"),
        _ => return claim,
    };
    match verdict {
        Ok(()) => Halt::Failed(format!("it called the program {word}, which could not be proven")),
        Err(halt) => halt,
    }
}

/// Ends with `Err` if the program is proven infeasible, or a limit is reached.
fn infeasible(program: &Program, limits: &Limits) -> Result<(), Halt> {
    let proves = |answer: &mut Answer| {
        answer.prices.as_ref().is_some_and(|prices| check::proves_infeasible(program, prices))
    };
    if any_answer(&least_violation(program), limits, proves)? {
        return Err(Halt::Infeasible);
    }
    Ok(())
}

/// Ends with `Err` if the program is proven unbounded or infeasible, or a limit is reached.
fn unbounded(program: &Program, limits: &Limits) -> Result<(), Halt> {
    let mut costless = program.clone();
    costless.columns.iter_mut().for_each(|column| column.cost = 0.0);
    if !any_answer(&costless, limits, |answer| check::answer(&costless, answer).is_ok())? {
        // A direction of descent can exist where no solution does.
        return infeasible(program, limits);
    }
    let proves = |answer: &mut Answer| check::proves_endless_descent(program, &answer.values);
    if any_answer(&steepest_descent(program), limits, proves)? {
        return Err(Halt::Unbounded);
    }
    Ok(())
}

fn any_answer(
    program: &Program,
    limits: &Limits,
    accepts: impl Fn(&mut Answer) -> bool,
) -> Result<bool, Halt> {
    for engine in Engine::Automatic.candidates(program) {
        match engine.run(program, Pace::Careful, limits).map(|mut answer| accepts(&mut answer)) {
            Ok(true) => return Ok(true),
            Err(limit @ (Halt::TimeLimit | Halt::Cancelled | Halt::NodeLimit)) => {
                return Err(limit);
            }
            _ => {}
        }
    }
    Ok(false)
}

/// Minimizes the sum by which the rows are broken.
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

/// Minimizes the objective over the directions in a unit box that no row or bound blocks.
fn steepest_descent(program: &Program) -> Program {
    let mut directions = program.clone();
    directions.rows.iter_mut().for_each(|row| row.limit = 0.0);
    for column in &mut directions.columns {
        column.lower = if column.lower.is_finite() { 0.0 } else { -1.0 };
        column.upper = if column.upper.is_finite() { 0.0 } else { 1.0 };
        column.integer = false;
    }
    directions
}
