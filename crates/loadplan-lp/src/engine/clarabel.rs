use super::adapter::{Answer, Pace};
use crate::limits::{Halt, Limits};
use crate::program::{Column, Program, Relation};
use crate::tolerance::ENGINE_ERROR;
use clarabel::algebra::CscMatrix;
use clarabel::solver::{
    DefaultInfo, DefaultSettings, DefaultSolver, IPSolver, SolverStatus, SupportedConeT,
};
use std::time::Instant;

const CAREFUL_ERROR: f64 = 1e-11;

pub(super) fn run(program: &Program, pace: Pace, limits: &Limits) -> Result<Answer, Halt> {
    let started = Instant::now();
    let form = ConicForm::of(program);
    let costs: Vec<_> = program.columns.iter().map(|column| column.cost).collect();
    let quadratic = CscMatrix::zeros((costs.len(), costs.len()));
    let cones = [
        SupportedConeT::ZeroConeT(form.equalities),
        SupportedConeT::NonnegativeConeT(form.limits.len() - form.equalities),
    ];
    let settings = settings(pace);
    let mut solver =
        DefaultSolver::new(&quadratic, &costs, &form.matrix, &form.limits, &cones, settings)
            .map_err(|error| Halt::Failed(error.to_string()))?;
    // The first factorization takes about as long as the setup, and each later one as long as the one before it.
    limits.check_room_for(started.elapsed())?;
    let (watched, mut last) = (limits.clone(), Instant::now());
    solver.set_termination_callback(move |_: &DefaultInfo<f64>| {
        let step = std::mem::replace(&mut last, Instant::now()).elapsed();
        watched.check_room_for(step).is_err()
    });
    solver.solve();
    let solution = solver.solution;
    match solution.status {
        SolverStatus::PrimalInfeasible | SolverStatus::AlmostPrimalInfeasible => {
            Err(Halt::Infeasible)
        }
        SolverStatus::DualInfeasible | SolverStatus::AlmostDualInfeasible => {
            Err(Halt::Unbounded(vec![]))
        }
        SolverStatus::CallbackTerminated => Err(limits.check().err().unwrap_or(Halt::TimeLimit)),
        // A run that stalls short of its own tolerances often passes the checks all the same.
        _ => {
            let rows = program.rows.iter().zip(&form.positions);
            let prices = rows.map(|(row, position)| {
                position.map_or(0.0, |position| -sign(row.relation) * solution.z[position])
            });
            Ok(Answer { prices: prices.collect(), values: solution.x })
        }
    }
}

fn settings(pace: Pace) -> DefaultSettings<f64> {
    let careful = pace == Pace::Careful;
    let tolerance = if careful { CAREFUL_ERROR } else { ENGINE_ERROR };
    DefaultSettings {
        verbose: false,
        // The method is named, since Cargo features that another crate turns on can change what "auto" picks.
        direct_solve_method: "qdldl".into(),
        max_threads: 1,
        tol_feas: tolerance,
        tol_gap_abs: tolerance,
        tol_gap_rel: tolerance,
        max_step_fraction: if careful { 0.99 } else { 0.999 },
        equilibrate_enable: careful,
        iterative_refinement_enable: careful,
        // Presolving only drops limits from 1e20 up, which people write for "none".
        presolve_enable: true,
        ..DefaultSettings::default()
    }
}

/// `matrix` · x = `limits` in the first `equalities` rows, and ≤ in the others. Bounds are rows.
struct ConicForm {
    matrix: CscMatrix<f64>,
    limits: Vec<f64>,
    equalities: usize,
    /// For each row of the program, its row in `matrix`; `None` for a row without terms.
    positions: Vec<Option<usize>>,
}

impl ConicForm {
    fn of(program: &Program) -> Self {
        let mut limits = Vec::with_capacity(program.rows.len() + 2 * program.columns.len());
        // The matrix is written row by row, as the columns of its transpose.
        let (mut starts, mut entries) = (vec![0], (Vec::new(), Vec::new()));
        let mut positions = vec![None; program.rows.len()];
        let mut equalities = 0;
        for equal in [true, false] {
            equalities = limits.len();
            let wanted = |relation| (relation == Relation::Equal) == equal;
            for (row, position) in program.rows.iter().zip(&mut positions) {
                if wanted(row.relation) && !row.span().is_empty() {
                    let sign = sign(row.relation);
                    *position = Some(limits.len());
                    let terms = program.terms_of(row).iter();
                    entries.extend(terms.map(|term| (term.column, sign * term.coefficient)));
                    starts.push(entries.0.len());
                    limits.push(sign * row.limit);
                }
            }
            for (index, column) in program.columns.iter().enumerate() {
                for (relation, bound) in bound_rows(column).filter(|row| wanted(row.0)) {
                    entries.extend([(index, sign(relation))]);
                    starts.push(entries.0.len());
                    limits.push(sign(relation) * bound);
                }
            }
        }
        let (columns, values) = entries;
        let transpose =
            CscMatrix::new(program.columns.len(), limits.len(), starts, columns, values);
        Self { matrix: transpose.t().into(), limits, equalities, positions }
    }
}

fn bound_rows(column: &Column) -> impl Iterator<Item = (Relation, f64)> {
    let rows = if column.lower == column.upper {
        [Some((Relation::Equal, column.lower)), None]
    } else {
        [Some((Relation::AtLeast, column.lower)), Some((Relation::AtMost, column.upper))]
    };
    rows.into_iter().flatten().filter(|(_, bound)| bound.is_finite())
}

fn sign(relation: Relation) -> f64 {
    if relation == Relation::AtLeast { -1.0 } else { 1.0 }
}
