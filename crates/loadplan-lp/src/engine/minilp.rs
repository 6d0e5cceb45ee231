use crate::limits::Halt;
use crate::program::{Program, Relation};
use minilp::{ComparisonOp, Error, LinearExpr, OptimizationDirection, Problem};

pub(super) fn run(program: &Program) -> Result<Vec<f64>, Halt> {
    let mut problem = Problem::new(OptimizationDirection::Minimize);
    // minilp mishandles free variables, so each becomes the difference of two that are not.
    let parts: Vec<_> = (program.columns.iter())
        .map(|column| {
            if column.lower.is_finite() || column.upper.is_finite() {
                (problem.add_var(column.cost, (column.lower, column.upper)), None)
            } else {
                let mut part = |cost| problem.add_var(cost, (0.0, f64::INFINITY));
                (part(column.cost), Some(part(-column.cost)))
            }
        })
        .collect();
    for row in &program.rows {
        let mut sum = LinearExpr::empty();
        for term in program.terms_of(row) {
            let (plus, minus) = parts[term.column];
            sum.add(plus, term.coefficient);
            if let Some(minus) = minus {
                sum.add(minus, -term.coefficient);
            }
        }
        let relation = match row.relation {
            Relation::AtMost => ComparisonOp::Le,
            Relation::AtLeast => ComparisonOp::Ge,
            Relation::Equal => ComparisonOp::Eq,
        };
        problem.add_constraint(sum, relation, row.limit);
    }
    let solution = problem.solve().map_err(|error| match error {
        Error::Infeasible => Halt::Infeasible,
        Error::Unbounded => Halt::Unbounded(vec![]),
    })?;
    let values: Vec<_> = (parts.iter())
        .map(|&(plus, minus)| solution[plus] - minus.map_or(0.0, |minus| solution[minus]))
        .collect();
    // On some unbounded programs minilp steps to infinity and calls that optimal.
    if values.iter().any(|value| !value.is_finite()) {
        return Err(Halt::Unbounded(vec![]));
    }
    Ok(values)
}
