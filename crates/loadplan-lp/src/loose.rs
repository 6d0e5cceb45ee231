//! A limit far above the others would set the scale, and drown the rest in the engine's tolerances.
//! So it is left out until an answer shows that it binds. An optimum that meets the limits that were
//! left out is an optimum with them too.

use crate::program::{Program, Relation};
use crate::scale::{Anchor, Source, anchors, groups};
use std::borrow::Cow;

/// Limits within 2^16 of each other go to the engine together.
const TIER_BITS: i32 = 16;

/// The limits and bounds that are left out.
pub(crate) struct LooseLimits<'a> {
    program: &'a Program,
    /// Each with the group of variables whose limits it can be compared with.
    omitted: Vec<(Anchor, usize)>,
}

impl<'a> LooseLimits<'a> {
    /// `exponents` are the variables' balanced units, or `None` if one unit serves all.
    pub fn of(program: &'a Program, exponents: Option<&[i32]>) -> Self {
        let groups = exponents.map(|_| groups(program));
        let mut omitted: Vec<_> = anchors(program, |column| exponents.map_or(0, |all| all[column]))
            .map(|anchor| (anchor, groups.as_ref().map_or(0, |groups| groups[anchor.column])))
            .collect();
        // Values must reach the largest demand, and may well reach the smallest capacity.
        let mut ranges = vec![(i32::MIN, i32::MAX); groups.map_or(1, |groups| groups.len())];
        for &(anchor, group) in &omitted {
            let (demand, least) = &mut ranges[group];
            *least = anchor.exponent.min(*least);
            if anchor.demands {
                *demand = anchor.exponent.max(*demand);
            }
        }
        omitted.retain(|&(anchor, group)| {
            anchor.exponent > ranges[group].0.max(ranges[group].1) + TIER_BITS
        });
        Self { program, omitted }
    }

    pub fn is_empty(&self) -> bool {
        self.omitted.is_empty()
    }

    /// The program without the omitted limits. Their rows stay in place, empty.
    pub fn relaxed(&self) -> Cow<'a, Program> {
        let mut program = Cow::Borrowed(self.program);
        for (anchor, _) in &self.omitted {
            let program = program.to_mut();
            match anchor.source {
                Source::Row(index) => program.rows[index].clear(),
                Source::Lower => program.columns[anchor.column].lower = f64::NEG_INFINITY,
                Source::Upper => program.columns[anchor.column].upper = f64::INFINITY,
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
        const FAR: f64 = 1e6;
        self.omitted.retain(|(anchor, _)| {
            let column = &integers.columns[anchor.column];
            match anchor.source {
                Source::Lower => !column.integer || column.lower.abs() > FAR,
                Source::Upper => !column.integer || column.upper.abs() > FAR,
                Source::Row(index) => {
                    let row = &integers.rows[index];
                    let terms = integers.terms_of(row).iter();
                    (terms.filter(|term| integers.columns[term.column].integer))
                        .all(|term| row.limit.abs() > FAR * term.coefficient.abs())
                }
            }
        });
    }

    /// In each group, restores the nearest limit that `point` passes, and the others of its tier.
    fn restore_passed(&mut self, point: &[f64], level: impl Fn(f64) -> f64) -> bool {
        if self.is_empty() {
            return false;
        }
        let program = self.program;
        let passes = |anchor: &Anchor| match anchor.source {
            Source::Lower => point[anchor.column] < level(program.columns[anchor.column].lower),
            Source::Upper => point[anchor.column] > level(program.columns[anchor.column].upper),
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
        for (anchor, group) in self.omitted.iter().filter(|(anchor, _)| passes(anchor)) {
            nearest[*group] = nearest[*group].min(anchor.exponent);
        }
        let count = self.omitted.len();
        self.omitted.retain(|&(anchor, group)| {
            nearest[group] == i32::MAX || anchor.exponent > nearest[group] + TIER_BITS
        });
        self.omitted.len() < count
    }
}
