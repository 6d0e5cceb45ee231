use super::{Answer, Halt, Limits, Pace};
use crate::program::{Program, Relation};
use microlp::{
    ComparisonOp, Error, OptimizationDirection, Problem, SolutionStatus, SolveOptions,
    TerminationReason,
};
use std::time::{Duration, Instant};

pub(super) fn run(program: &Program, pace: Pace, limits: &Limits) -> Result<Answer, Halt> {
    let mut problem = Problem::new(OptimizationDirection::Minimize);
    let variables: Vec<_> = (program.columns.iter())
        .map(|column| {
            let add = if column.integer { Problem::add_integer_var } else { Problem::add_var };
            add(&mut problem, column.cost, (column.lower, column.upper))
        })
        .collect();
    for row in &program.rows {
        let relation = match row.relation {
            Relation::AtMost => ComparisonOp::Le,
            Relation::AtLeast => ComparisonOp::Ge,
            Relation::Equal => ComparisonOp::Eq,
        };
        let terms = program.terms_of(row).iter();
        let sum = terms.map(|term| (variables[term.column], term.coefficient));
        problem.add_constraint(sum, relation, row.limit);
    }

    let mut options = SolveOptions::default();
    let started = Instant::now();
    options.time_limit = next_stretch(limits, started);
    options.node_limit = Some(limits.nodes);
    options.presolve = pace == Pace::Careful;
    // Well below the check's tolerance, so that rounding the integers keeps the rows.
    options.int_tol = 1e-9;
    options.tolerances.feasibility = 1e-9;

    let mut outcome = problem.solve_with(options).map_err(halt_for)?;
    while outcome.termination_reason() == TerminationReason::TimeLimit && limits.reached().is_none()
    {
        let mut options = outcome.last_resume_options();
        options.time_limit = next_stretch(limits, started);
        options.node_limit = Some(limits.nodes.saturating_sub(outcome.stats().nodes_solved));
        outcome = outcome.resume_with(options).map_err(halt_for)?;
    }
    let solution = outcome.into_solution().map_err(|stop| match stop.termination_reason() {
        TerminationReason::NodeLimit => Halt::NodeLimit,
        _ => limits.reached().unwrap_or(Halt::Cancelled),
    })?;
    Ok(Answer {
        values: variables.iter().map(|&variable| solution.var_value(variable)).collect(),
        prices: solution.duals().map(<[f64]>::to_vec),
        open_bound: (solution.status() != SolutionStatus::Optimal)
            .then(|| solution.stats().best_bound.unwrap_or(f64::NEG_INFINITY)),
    })
}

/// microlp has no callback, so a cancel flag is read between stretches. They lengthen with the
/// run, so that each one makes progress.
fn next_stretch(limits: &Limits, started: Instant) -> Option<Duration> {
    let until_poll = || Duration::from_millis(100).max(started.elapsed() / 20);
    limits.time_left().into_iter().chain(limits.cancel_flag.is_some().then(until_poll)).min()
}

fn halt_for(error: Error) -> Halt {
    match error {
        Error::Infeasible => Halt::Infeasible,
        Error::Unbounded => Halt::Unbounded,
        other => Halt::Failed(other.to_string()),
    }
}
