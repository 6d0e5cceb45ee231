//! Programs with integers. microlp's search only proposes values and a bound. The values are
//! checked with the integers fixed, and the bound by a second search whose every node has a proof.

mod branching;
mod fixed;
mod proposer;
mod search;
mod tighten;

use crate::limits::{Halt, Limits};
use crate::{Engine, Optimum, Program, linear};
use proposer::Proposer;
use search::Search;
use tighten::tightened;

pub(crate) fn solve(program: &Program, limits: &Limits) -> Result<Optimum, Halt> {
    let sign = if program.maximizes { -1.0 } else { 1.0 };
    let mut minimizing = program.clone();
    minimizing.maximizes = false;
    minimizing.columns.iter_mut().for_each(|column| column.cost *= sign);
    let mut optimum = minimize(&minimizing, limits)?;
    optimum.objective = program.objective_at(&optimum.values);
    optimum.bound = sign * optimum.bound + 0.0;
    Ok(optimum)
}

fn minimize(program: &Program, limits: &Limits) -> Result<Optimum, Halt> {
    limits.check()?;
    let tight = tightened(program, f64::INFINITY, limits)?.ok_or(Halt::Infeasible)?;
    let root = match linear::solve(&tight.without_integers(), Engine::Automatic, limits) {
        Ok(root) => Some(root),
        Err(Halt::Failed(_)) => None,
        Err(unbounded @ Halt::Unbounded(_)) => {
            // The direction of descent is rational, so it leads from any integer solution to ever better ones. The
            // program is therefore unbounded if it has an integer solution at all.
            minimize(&program.without_costs(), limits)?;
            return Err(unbounded);
        }
        Err(halt) => return Err(halt),
    };
    let floor = root.as_ref().map_or(f64::NEG_INFINITY, |root| root.bound);
    let mut search = Search::new(program, floor, limits);
    let outcome = propose_and_prove(&mut search, program, tight, root, limits);
    search.into_result(outcome)
}

fn propose_and_prove(
    search: &mut Search,
    program: &Program,
    mut tight: Program,
    root: Option<Optimum>,
    limits: &Limits,
) -> Result<(), Halt> {
    let proposal = Proposer::of(&tight, limits).and_then(|proposer| proposer.propose(limits));
    let mut claimed_bound = None;
    match proposal {
        Ok(proposal) => {
            search.offer(&proposal.values)?;
            claimed_bound = proposal.open_bound.filter(|_| search.cutoff().is_finite());
        }
        Err(Halt::NodeLimit) => return Err(Halt::NodeLimit),
        Err(_) => limits.check()?,
    }
    if let Some(root) = root.filter(|_| search.cutoff().is_infinite()) {
        // A switch is an integer that allows other variables to be above 0 (see `tighten`). Rounding up turns on every
        // switch that the relaxation uses at all.
        search.offer(&root.values.iter().map(|value| value.ceil()).collect::<Vec<_>>())?;
    }
    // A known objective bounds the variables that have costs, which lets the coefficients of their
    // switches shrink further.
    if search.cutoff().is_finite() {
        tight = tightened(program, search.cutoff(), limits)?.unwrap_or(tight);
    }
    if let Some(bound) = claimed_bound {
        search.prove(&tight, bound)?;
    }
    search.prove(&tight, f64::INFINITY)
}
