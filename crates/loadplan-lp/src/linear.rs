//! Solves a program without integers. Each engine and scaling is tried in turn, until an answer passes the checks.

use crate::engine::Pace;
use crate::evidence::Precision;
use crate::limits::{Halt, Limits};
use crate::loose::LooseLimits;
use crate::scale::{Scaled, Scaling, balanced_exponents, has_like_columns, has_narrow_ranges};
use crate::slack::Slacks;
use crate::{Engine, Optimum, Program, evidence, implied, verdict};
use std::borrow::Cow;

/// After this many rounds of restoring loose limits, the rest come back together.
const MOST_ROUNDS: usize = 12;

/// Returns the optimum. `Infeasible` and `Unbounded` are returned only with a proof; any other `Halt` says why there is
/// no answer.
pub(crate) fn solve(program: &Program, choice: Engine, limits: &Limits) -> Result<Optimum, Halt> {
    let slacks = Slacks::of(program);
    let mut optimum = without_loose_limits(&slacks.removed_from(program), choice, limits)?;
    if slacks.fill(program, &mut optimum.values) { Ok(optimum) } else { Err(Halt::out_of_range()) }
}

fn without_loose_limits(
    program: &Program,
    choice: Engine,
    limits: &Limits,
) -> Result<Optimum, Halt> {
    if program.rows.iter().any(|row| row.span().is_empty() && row.excess(0.0) > 0.0) {
        return Err(Halt::Infeasible);
    }
    if program.columns.is_empty() {
        return Ok(Optimum::proven(vec![], 0.0, 0.0, choice.first_candidate(program)));
    }
    let exponents = unlike_exponents(program, limits)?;
    let mut loose = LooseLimits::of(program, exponents.as_deref());
    let mut rounds = 0;
    loop {
        let relaxed = loose.relaxed();
        let result = by_any_engine(&relaxed, exponents.as_deref(), choice, limits);
        match result {
            Ok(ref optimum) if loose.restore_broken(&optimum.values) => {}
            Err(Halt::Unbounded(ref direction)) if loose.restore_blocking(direction) => {}
            Err(Halt::Unbounded(_)) if !loose.is_empty() => {
                // An endless direction proves nothing without a solution to start from, and the
                // omitted limits may forbid every solution.
                solve(&program.without_costs(), Engine::Automatic, limits)?;
                return result;
            }
            Err(Halt::Failed(_)) if !loose.is_empty() => loose.restore_all(),
            _ => return result,
        }
        rounds += 1;
        if rounds == MOST_ROUNDS {
            loose.restore_all();
        }
    }
}

/// Each variable's balanced unit, as an exponent of 2. `None` if one unit serves all variables.
pub(crate) fn unlike_exponents(
    program: &Program,
    limits: &Limits,
) -> Result<Option<Vec<i32>>, Halt> {
    limits.check()?;
    (!has_like_columns(program)).then(|| balanced_exponents(program, limits)).transpose()
}

/// The scalings to try in turn. Only a well-scaled program gets a quick run first.
fn attempts(program: &Program, engine: Engine, like_columns: bool) -> Vec<(Scaling, Pace)> {
    use Scaling::{ByCapacity, ByDemand, ByLargest, Uniform};
    // minilp panics less on a balanced program.
    let (quick, careful) = if engine == Engine::Minilp || !like_columns {
        (None, [ByDemand, ByCapacity, ByLargest, Uniform])
    } else if has_narrow_ranges(program) {
        (Some((Uniform, Pace::Quick)), [Uniform, ByDemand, ByCapacity, ByLargest])
    } else {
        (None, [ByDemand, Uniform, ByCapacity, ByLargest])
    };
    quick.into_iter().chain(careful.map(|scaling| (scaling, Pace::Careful))).collect()
}

fn by_any_engine(
    program: &Program,
    exponents: Option<&[i32]>,
    choice: Engine,
    limits: &Limits,
) -> Result<Optimum, Halt> {
    let mut imprecise = None;
    first_precise(program, exponents, choice, limits, &mut imprecise).or_else(|halt| match halt {
        Halt::Infeasible | Halt::Unbounded(_) => Err(halt),
        // A contradiction too small for an engine to see may show in the bounds that the rows imply.
        Halt::Failed(_)
            if !implied::narrow(program, &mut program.columns.clone(), f64::INFINITY) =>
        {
            Err(Halt::Infeasible)
        }
        _ => imprecise.ok_or(halt),
    })
}

/// The first precise answer of any engine and scaling. The best answer that passes the checks
/// without being precise is left in `imprecise`.
fn first_precise(
    program: &Program,
    exponents: Option<&[i32]>,
    choice: Engine,
    limits: &Limits,
    imprecise: &mut Option<Optimum>,
) -> Result<Optimum, Halt> {
    let like_columns = exponents.is_none();
    let mut exponents = exponents.map(Cow::Borrowed);
    let (mut first_failure, mut last_refusal) = (None, None);
    for engine in choice.candidates(program) {
        limits.check()?;
        if engine != choice && !engine.can_stand_in(program) {
            continue;
        }
        if let Err(refusal) = engine.admit(program, limits) {
            last_refusal = Some(refusal);
            continue;
        }
        for (scaling, pace) in attempts(program, engine, like_columns) {
            limits.check()?;
            if scaling != Scaling::Uniform && exponents.is_none() {
                exponents = Some(balanced_exponents(program, limits)?.into());
            }
            let scaled = Scaled::new(program, scaling, exponents.as_deref().unwrap_or_default());
            match attempt(program, scaled, engine, pace, limits) {
                Ok((optimum, Precision::Full)) => return Ok(optimum),
                Ok((optimum, Precision::Imprecise)) => {
                    let gap = |optimum: &Optimum| (optimum.objective - optimum.bound).abs();
                    if imprecise.as_ref().is_none_or(|other| gap(&optimum) < gap(other)) {
                        *imprecise = Some(optimum);
                    }
                }
                Err(failure @ Halt::Failed(_)) => drop(first_failure.get_or_insert(failure)),
                Err(halt) => return Err(halt),
            }
        }
    }
    Err(first_failure.or(last_refusal).unwrap_or(Halt::TimeLimit))
}

fn attempt(
    original: &Program,
    scaled: Option<Scaled>,
    engine: Engine,
    pace: Pace,
    limits: &Limits,
) -> Result<(Optimum, Precision), Halt> {
    let scaled = scaled.ok_or_else(Halt::out_of_range)?;
    let program = &scaled.program;
    let mut answer = engine.run(program, pace, limits).map_err(|claim| {
        let mut verdict = verdict::confirm(claim, program, limits);
        if let Halt::Unbounded(direction) = &mut verdict {
            scaled.restore(direction);
        }
        verdict
    })?;
    let (bound, precision) = evidence::optimal(program, &mut answer, limits)?;
    let bound = bound * scaled.objective_unit;
    let mut values = answer.values;
    scaled.restore(&mut values);
    // A value that overflowed makes the objective infinite or NaN, even if its cost is 0.
    let objective = original.objective_at(&values);
    if !objective.is_finite() {
        return Err(Halt::out_of_range());
    }
    Ok((Optimum::proven(values, objective, bound, engine), precision))
}
