//! Leaves out limits that are far above the others. Such a limit would set the scale, and push the
//! other numbers below the engine's tolerances. It is restored only if an answer breaks it, since
//! an optimum that meets the omitted limits is an optimum with them too.

use crate::program::{Program, Relation};
use crate::scale::{SizeHint, Source, groups, size_hints};
use std::borrow::Cow;

/// Limits within a factor of 2^16 of each other go to the engine together.
const TIER_BITS: i32 = 16;

/// The limits and bounds that are left out.
pub(crate) struct LooseLimits<'a> {
    program: &'a Program,
    /// Each omitted limit, with the group of connected variables that it belongs to.
    omitted: Vec<(SizeHint, usize)>,
}

impl<'a> LooseLimits<'a> {
    /// `exponents` are the variables' balanced units, or `None` if one unit serves all.
    pub fn of(program: &'a Program, exponents: Option<&[i32]>) -> Self {
        let groups = exponents.map(|_| groups(program));
        let mut omitted: Vec<_> =
            size_hints(program, |column| exponents.map_or(0, |all| all[column]))
                .map(|hint| (hint, groups.as_ref().map_or(0, |groups| groups[hint.column])))
                .collect();
        // A limit is loose if it is far above two numbers of its group: the largest demand (a limit that forces the
        // values away from 0), and the smallest limit. `ranges` holds the exponents of those two numbers.
        let mut ranges = vec![(i32::MIN, i32::MAX); groups.map_or(1, |groups| groups.len())];
        for &(hint, group) in &omitted {
            let (demand, least) = &mut ranges[group];
            *least = hint.exponent.min(*least);
            if hint.demands {
                *demand = hint.exponent.max(*demand);
            }
        }
        omitted.retain(|&(hint, group)| {
            hint.exponent > ranges[group].0.max(ranges[group].1) + TIER_BITS
        });
        Self { program, omitted }
    }

    pub fn is_empty(&self) -> bool {
        self.omitted.is_empty()
    }

    /// The program without the omitted limits. Their rows stay in place, empty.
    pub fn relaxed(&self) -> Cow<'a, Program> {
        let mut program = Cow::Borrowed(self.program);
        for (hint, _) in &self.omitted {
            let program = program.to_mut();
            match hint.source {
                Source::Row(index) => program.rows[index].clear(),
                Source::Lower => program.columns[hint.column].lower = f64::NEG_INFINITY,
                Source::Upper => program.columns[hint.column].upper = f64::INFINITY,
            }
        }
        program
    }

    /// Restores limits that `values` break. False if there are none.
    pub fn restore_broken(&mut self, values: &[f64]) -> bool {
        self.restore_passed(values, |limit| limit)
    }

    /// Restores limits that a move along `direction` would meet. False if there are none.
    pub fn restore_blocking(&mut self, direction: &[f64]) -> bool {
        self.restore_passed(direction, |_| 0.0)
    }

    pub fn restore_all(&mut self) {
        self.omitted.clear();
    }

    /// Restores the limits on integers, unless they are far above the integers' unit.
    pub fn restore_for_integers(&mut self, integers: &Program) {
        const LOOSE_FACTOR: f64 = 1e6;
        self.omitted.retain(|(hint, _)| {
            let column = &integers.columns[hint.column];
            match hint.source {
                Source::Lower => !column.integer || column.lower.abs() > LOOSE_FACTOR,
                Source::Upper => !column.integer || column.upper.abs() > LOOSE_FACTOR,
                Source::Row(index) => {
                    let row = &integers.rows[index];
                    let terms = integers.terms_of(row).iter();
                    (terms.filter(|term| integers.columns[term.column].integer))
                        .all(|term| row.limit.abs() > LOOSE_FACTOR * term.coefficient.abs())
                }
            }
        });
    }

    /// In each group, finds the smallest omitted limit that `point` breaks, and restores every limit up to
    /// 2^`TIER_BITS` times as large. `level` maps a limit to the number that `point` is compared with.
    fn restore_passed(&mut self, point: &[f64], level: impl Fn(f64) -> f64) -> bool {
        if self.is_empty() {
            return false;
        }
        let program = self.program;
        let passes = |&SizeHint { source, column, .. }: &SizeHint| match source {
            Source::Lower => point[column] < level(program.columns[column].lower),
            Source::Upper => point[column] > level(program.columns[column].upper),
            Source::Row(index) => {
                let row = &program.rows[index];
                let terms = program.terms_of(row).iter();
                let sum: f64 = terms.map(|term| term.coefficient * point[term.column]).sum();
                let limit = level(row.limit);
                let holds =
                    if row.relation == Relation::AtMost { sum <= limit } else { sum >= limit };
                !holds
            }
        };
        let mut nearest = vec![i32::MAX; program.columns.len()];
        for (hint, group) in self.omitted.iter().filter(|(hint, _)| passes(hint)) {
            nearest[*group] = nearest[*group].min(hint.exponent);
        }
        let count = self.omitted.len();
        self.omitted.retain(|&(hint, group)| {
            nearest[group] == i32::MAX || hint.exponent > nearest[group] + TIER_BITS
        });
        self.omitted.len() < count
    }
}
