use super::adapter::{Answer, Pace, contain_panic};
use crate::limits::{Halt, Limits};
use crate::program::{Program, Relation};
use crate::tolerance::ENGINE_ERROR;
use microlp::{
    ComparisonOp, Error, OptimizationDirection, Problem, Solution, SolutionStatus, SolveOptions,
    SolveOutcome, TerminationReason, Variable,
};
use std::rc::Rc;
use std::time::{Duration, Instant};

pub(super) fn run(program: &Program, pace: Pace, limits: &Limits) -> Result<Answer, Halt> {
    Ok(Basis::solve(program, pace, limits)?.answer())
}

/// A solved program. Starting from its basis, the same program with narrower bounds is solved in a few pivots.
pub(crate) struct Basis {
    solution: Solution,
    variables: Rc<[Variable]>,
}

impl Basis {
    /// Solves the program with its integers relaxed to real variables.
    pub fn solve(program: &Program, pace: Pace, limits: &Limits) -> Result<Self, Halt> {
        contain_panic(|| {
            let (problem, variables) = translate(program, false);
            let outcome = problem.solve_with(options(pace, limits));
            Ok(Self { solution: finish(outcome, limits, None)?, variables: variables.into() })
        })
    }

    /// The optimum with one more bound on a variable.
    pub fn narrowed(
        &self,
        column: usize,
        relation: Relation,
        end: f64,
        limits: &Limits,
    ) -> Result<Self, Halt> {
        contain_panic(|| {
            let (solution, variable) = (self.solution.clone(), self.variables[column]);
            let outcome = if relation == Relation::Equal {
                solution.fix_var(variable, end)
            } else {
                let added = solution.add_constraint([(variable, 1.0)], comparison(relation), end);
                added.map(|(outcome, _)| outcome)
            };
            Ok(Self { solution: finish(outcome, limits, None)?, variables: self.variables.clone() })
        })
    }

    /// The values and prices. The rows' prices come first, and then the prices of the bounds that `narrowed` added.
    pub fn answer(&self) -> Answer {
        Answer {
            values: values(&self.solution, &self.variables),
            prices: self.solution.duals().unwrap_or_default().to_vec(),
        }
    }
}

/// The unchecked result of microlp's branch and bound.
pub(crate) struct Proposal {
    pub values: Vec<f64>,
    /// microlp's bound on the objective, if a limit stopped its search; `None` if it claims an optimum.
    pub open_bound: Option<f64>,
}

/// Runs microlp's branch and bound. After a third of the time left, it stops as soon as it has a solution, so that time
/// remains for checking the solution.
pub(crate) fn propose(program: &Program, limits: &Limits) -> Result<Proposal, Halt> {
    contain_panic(|| {
        let (problem, variables) = translate(program, true);
        let search_time = limits.time_left().map(|left| left / 3);
        let mut options = options(Pace::Careful, limits);
        options.time_limit = options.time_limit.into_iter().chain(search_time).min();
        let accept_from = search_time.map(|search_time| Instant::now() + search_time);
        let solution = finish(problem.solve_with(options), limits, accept_from)?;
        Ok(Proposal {
            values: values(&solution, &variables),
            open_bound: (solution.status() != SolutionStatus::Optimal)
                .then(|| solution.stats().best_bound.unwrap_or(f64::NEG_INFINITY)),
        })
    })
}

fn translate(program: &Program, with_integers: bool) -> (Problem, Vec<Variable>) {
    let mut problem = Problem::new(OptimizationDirection::Minimize);
    let variables: Vec<_> = (program.columns.iter())
        .map(|column| {
            let is_whole = with_integers && column.integer;
            let add = if is_whole { Problem::add_integer_var } else { Problem::add_var };
            add(&mut problem, column.cost, (column.lower, column.upper))
        })
        .collect();
    for row in &program.rows {
        let terms = program.terms_of(row).iter();
        let sum = terms.map(|term| (variables[term.column], term.coefficient));
        problem.add_constraint(sum, comparison(row.relation), row.limit);
    }
    (problem, variables)
}

fn comparison(relation: Relation) -> ComparisonOp {
    match relation {
        Relation::AtMost => ComparisonOp::Le,
        Relation::AtLeast => ComparisonOp::Ge,
        Relation::Equal => ComparisonOp::Eq,
    }
}

fn values(solution: &Solution, variables: &[Variable]) -> Vec<f64> {
    variables.iter().map(|&variable| solution.var_value(variable)).collect()
}

fn options(pace: Pace, limits: &Limits) -> SolveOptions {
    let mut options = SolveOptions::default();
    options.time_limit = next_slice(limits, Duration::ZERO);
    options.node_limit = Some(limits.nodes);
    options.presolve = pace == Pace::Careful;
    // Well below the check's tolerance, so that rounding the integers keeps the rows.
    options.int_tol = ENGINE_ERROR;
    options.tolerances.feasibility = ENGINE_ERROR;
    options
}

/// Resumes until there is a result or a limit is reached. From the time `accept_from` on, a
/// solution is returned even if it is not optimal.
fn finish(
    outcome: Result<SolveOutcome, Error>,
    limits: &Limits,
    accept_from: Option<Instant>,
) -> Result<Solution, Halt> {
    let started = Instant::now();
    let mut outcome = outcome.map_err(halt_for)?;
    while outcome.termination_reason() == TerminationReason::TimeLimit && limits.check().is_ok() {
        if outcome.solution().is_some() && accept_from.is_some_and(|time| time <= Instant::now()) {
            break;
        }
        let mut options = outcome.last_resume_options();
        options.time_limit = next_slice(limits, started.elapsed());
        options.node_limit = Some(limits.nodes.saturating_sub(outcome.stats().nodes_solved));
        outcome = outcome.resume_with(options).map_err(halt_for)?;
    }
    outcome.into_solution().map_err(|stop| match stop.termination_reason() {
        TerminationReason::NodeLimit => Halt::NodeLimit,
        _ => limits.check().err().unwrap_or(Halt::Cancelled),
    })
}

/// microlp has no callback, so it runs in slices of time, and the limits are read between them.
/// Slices grow with the run, so that each one makes progress.
fn next_slice(limits: &Limits, elapsed: Duration) -> Option<Duration> {
    let slice = (elapsed / 20).clamp(Duration::from_millis(100), Duration::from_millis(300));
    limits.can_interrupt().then(|| limits.time_left().map_or(slice, |left| left.min(slice)))
}

fn halt_for(error: Error) -> Halt {
    match error {
        Error::Infeasible => Halt::Infeasible,
        Error::Unbounded => Halt::Unbounded(vec![]),
        other => Halt::Failed(other.to_string()),
    }
}
