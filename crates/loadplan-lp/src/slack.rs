//! Turns equations with a slack variable into inequalities. A loose limit that is written as an equation has a huge
//! slack, which would set the scale. As an inequality, the limit can be left out (see `loose`).

use crate::program::{Program, Relation, Term};
use crate::sum::Sum;
use std::borrow::Cow;

/// The slack variables, each as (row, its term in that row). A slack has no cost and occurs in one equation only.
pub(crate) struct Slacks(Vec<(usize, Term)>);

impl Slacks {
    pub fn of(program: &Program) -> Self {
        let mut uses = vec![0_u8; program.columns.len()];
        for term in program.rows.iter().flat_map(|row| program.terms_of(row)) {
            uses[term.column] = uses[term.column].saturating_add(1);
        }
        let is_slack = |term: &&Term| {
            let column = &program.columns[term.column];
            uses[term.column] == 1
                && (column.cost, column.lower, column.upper) == (0.0, 0.0, f64::INFINITY)
        };
        let equations = (program.rows.iter().enumerate())
            .filter(|(_, row)| row.relation == Relation::Equal && row.limit != 0.0);
        let slacks = equations.filter_map(|(index, row)| {
            Some((index, *program.terms_of(row).iter().find(is_slack)?))
        });
        Self(slacks.collect())
    }

    /// The program with inequalities for those equations. The slacks stay, fixed at 0.
    pub fn removed_from<'a>(&self, program: &'a Program) -> Cow<'a, Program> {
        let mut program = Cow::Borrowed(program);
        for &(index, slack) in &self.0 {
            let program = program.to_mut();
            program.remove_term(index, slack.column);
            program.columns[slack.column].upper = 0.0;
            program.rows[index].relation =
                if slack.coefficient > 0.0 { Relation::AtMost } else { Relation::AtLeast };
        }
        program
    }

    /// Gives the slacks their values. False if one leaves the range of `f64`.
    pub fn fill(&self, program: &Program, values: &mut [f64]) -> bool {
        self.0.iter().all(|&(index, slack)| {
            let row = &program.rows[index];
            let value = (row.limit - Sum::of_row(program, row, values).total()) / slack.coefficient;
            values[slack.column] = value.max(0.0) + 0.0;
            value.is_finite()
        })
    }
}
