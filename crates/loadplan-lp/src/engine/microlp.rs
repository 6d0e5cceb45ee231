use super::{Answer, Halt, Limits, Pace};
use crate::program::{Program, Relation};
use microlp::{
    ComparisonOp, Error, OptimizationDirection, Problem, SolutionStatus, SolveOptions,
    TerminationReason,
};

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
    options.time_limit = limits.time_left();
    options.node_limit = Some(limits.nodes);
    options.presolve = pace == Pace::Careful;
    // Well below the check's tolerance, so that rounding the integers keeps the rows.
    options.int_tol = 1e-9;
    options.tolerances.feasibility = 1e-9;

    let outcome = problem.solve_with(options).map_err(|error| match error {
        Error::Infeasible => Halt::Infeasible,
        Error::Unbounded => Halt::Unbounded,
        other => Halt::Failed(other.to_string()),
    })?;
    let solution = outcome.into_solution().map_err(|stop| match stop.termination_reason() {
        TerminationReason::NodeLimit => Halt::NodeLimit,
        _ => Halt::TimeLimit,
    })?;
    Ok(Answer {
        values: variables.iter().map(|&variable| solution.var_value(variable)).collect(),
        prices: solution.duals().map(<[f64]>::to_vec),
        open_bound: (solution.status() != SolutionStatus::Optimal)
            .then(|| solution.stats().best_bound.unwrap_or(f64::NEG_INFINITY)),
    })
}
