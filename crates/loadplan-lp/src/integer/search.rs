//! A depth-first branch and bound that closes a node only on evidence: a variable's bounds cross, a dual bound is high
//! enough, or the node's relaxation has a checked optimum or a proof of infeasibility.

use super::branching::Pseudocosts;
use super::fixed;
use super::proposer::Proposer;
use super::tighten::common_step;
use crate::engine::microlp::Basis;
use crate::evidence::dual_bound;
use crate::limits::{Halt, Limits};
use crate::program::{Column, Program, Relation};
use crate::sum::Sum;
use crate::tolerance::{DATA_ROUNDING, SUM_ROUNDING, without_noise};
use crate::{Optimum, implied};
use std::rc::Rc;

/// A node that could improve the objective by less than this share of its terms is closed.
const NEGLIGIBLE_GAIN: f64 = 1e-9;
/// An objective counts as proven if it is within this many times a negligible gain of the bound.
const MARGIN: f64 = 1e3;
/// The share by which a dual bound may be too high through rounding.
const BOUND_ROUNDING: f64 = 1e-12;
/// An integer variable's value counts as outside its range only if it is further away than this.
const OUTSIDE: f64 = 1e-6;
/// The most terms, rows and variables in all the bases that are kept along one path of the search.
/// They take some hundreds of megabytes.
const MOST_STORED: usize = 2_000_000;

pub(super) struct Search<'a> {
    program: &'a Program,
    limits: &'a Limits,
    best: Option<Optimum>,
    /// No solution has a lower objective.
    floor: f64,
    /// A whole number that divides the objective of every solution, if one is known.
    step: Option<f64>,
    nodes_left: u64,
    pseudocosts: Pseudocosts,
}

/// A part of the search that is still to be done.
struct Node {
    /// How many branches lead from the root to this node's parent.
    depth: usize,
    branch: Option<Branch>,
    bound: f64,
    parent_basis: Option<Rc<Basis>>,
}

#[derive(Clone, Copy)]
struct Branch {
    column: usize,
    lower: f64,
    upper: f64,
    /// The variable's value in the parent.
    from: f64,
}

/// What is known of a node's relaxation.
struct Relaxation {
    bound: f64,
    /// `None` if the node needs no branching, or its arithmetic failed.
    values: Option<Vec<f64>>,
    is_closed: bool,
}

impl Relaxation {
    fn closed(bound: f64) -> Self {
        Self { bound, values: None, is_closed: true }
    }
}

impl<'a> Search<'a> {
    pub fn new(program: &'a Program, floor: f64, limits: &'a Limits) -> Self {
        Self {
            program,
            limits,
            best: None,
            floor,
            step: common_step(program.columns.iter().map(|column| (column.cost, column))),
            // This search branches in its own way, so it may need more nodes than microlp did.
            nodes_left: limits.nodes.saturating_mul(2).saturating_add(1),
            pseudocosts: Pseudocosts::new(program.columns.len()),
        }
    }

    /// The best objective so far plus a margin, so that tightening to this cutoff keeps the best values feasible.
    pub fn cutoff(&self) -> f64 {
        self.best.as_ref().map_or(f64::INFINITY, |best| best.objective + MARGIN * self.tolerance())
    }

    fn tolerance(&self) -> f64 {
        let size = |best: &Optimum| Sum::of_objective(self.program, &best.values).size;
        NEGLIGIBLE_GAIN * self.best.as_ref().map_or(0.0, size)
    }

    /// A node whose bound reaches this threshold is closed.
    fn threshold(&self, target: f64) -> f64 {
        self.best.as_ref().map_or(target, |best| best.objective.min(target)) - self.tolerance()
    }

    /// Rounds a bound up to the next multiple of `step`, unless it is above a multiple only through rounding.
    fn rounded_up(&self, bound: f64) -> f64 {
        let up = |step: f64| {
            ((bound - BOUND_ROUNDING * bound.abs()) / step - DATA_ROUNDING).ceil() * step
        };
        self.step.map_or(bound, |step| up(step).max(bound))
    }

    /// Rounds the integers, solves for the rest, and keeps the result if it is the best so far.
    pub fn offer(&mut self, values: &[f64]) -> Result<(), Halt> {
        match self.complete(values) {
            Err(Halt::Infeasible | Halt::Failed(_)) => Ok(()),
            result => result.map(drop),
        }
    }

    /// As `offer`, and returns the dual bound for the program with these integers fixed.
    fn complete(&mut self, values: &[f64]) -> Result<f64, Halt> {
        let mut columns = self.program.columns.clone();
        for (column, value) in columns.iter_mut().zip(values).filter(|(column, _)| column.integer) {
            let whole = value.round().clamp(column.lower, column.upper);
            (column.lower, column.upper) = (whole, whole);
        }
        // Values that were found in time are still worth a moment's check.
        let limits = if self.best.is_none() { &self.limits.with_grace() } else { self.limits };
        let optimum = fixed::solve(self.program, &columns, limits)
            .map_err(|halt| self.limits.check().err().unwrap_or(halt))?;
        let bound = optimum.bound;
        if self.best.as_ref().is_none_or(|best| optimum.objective < best.objective) {
            self.best = Some(optimum);
        }
        Ok(bound)
    }

    /// Raises the floor to `target` or to the best objective, whichever is less. The tightened
    /// program `tight` must keep every solution that beats the best.
    pub fn prove(&mut self, tight: &Program, target: f64) -> Result<(), Halt> {
        self.floor = self.rounded_up(self.floor);
        if self.floor >= self.threshold(target) {
            return Ok(());
        }
        let mut open = vec![Node { depth: 0, branch: None, bound: self.floor, parent_basis: None }];
        let mut closed = f64::INFINITY;
        let outcome = self.explore(tight, target, &mut open, &mut closed);
        self.floor = self.floor.max(open.iter().map(|node| node.bound).fold(closed, f64::min));
        outcome
    }

    /// `closed` is the least bound of the nodes that have left `open`.
    fn explore(
        &mut self,
        tight: &Program,
        target: f64,
        open: &mut Vec<Node>,
        closed: &mut f64,
    ) -> Result<(), Halt> {
        let proposer = Proposer::of(tight, self.limits).ok();
        let size = tight.terms.len() + tight.rows.len() + tight.columns.len();
        let (mut branched, mut undo) = (tight.columns.clone(), Vec::<(usize, Column)>::new());
        let mut failure = None;
        while let Some(node) = open.last() {
            if node.bound >= self.threshold(target) {
                *closed = closed.min(node.bound);
                open.pop();
                continue;
            }
            self.limits.check()?;
            self.nodes_left = self.nodes_left.checked_sub(1).ok_or(Halt::NodeLimit)?;
            for (index, column) in undo.drain(node.depth..).rev() {
                branched[index] = column;
            }
            if let Some(Branch { column, lower, upper, .. }) = node.branch {
                undo.push((column, branched[column]));
                (branched[column].lower, branched[column].upper) = (lower, upper);
            }
            let depth = undo.len();
            let mut columns = branched.clone();
            let mut basis = None;
            let relaxation = if implied::narrow(tight, &mut columns, f64::INFINITY) {
                // The real variables go back to the root's bounds, since implied bounds only make the program
                // degenerate.
                for (column, root) in
                    columns.iter_mut().zip(&tight.columns).filter(|pair| !pair.1.integer)
                {
                    *column = *root;
                }
                let proposer =
                    proposer.as_ref().filter(|_| depth * (size + 5 * depth) <= MOST_STORED);
                basis = proposer.and_then(|proposer| self.basis_for(node, proposer));
                let quick = proposer.zip(basis.as_ref());
                match self.relax(tight, &columns, quick, target) {
                    Err(cause @ Halt::Failed(_)) => {
                        failure.get_or_insert(cause);
                        Relaxation::closed(node.bound)
                    }
                    relaxation => relaxation?,
                }
            } else {
                Relaxation::closed(f64::INFINITY)
            };
            let bound = self.rounded_up(relaxation.bound).max(node.bound);
            if let Some(Branch { column, lower, upper, from }) = node.branch {
                let gain = relaxation.bound.min(self.threshold(target)) - node.bound;
                self.pseudocosts.record(column, from.clamp(lower, upper) - from, gain);
            }
            open.pop();
            if relaxation.is_closed || bound >= self.threshold(target) {
                *closed = closed.min(bound);
                continue;
            }
            let Some(branches) = self.branches(&columns, relaxation.values.as_deref()) else {
                failure.get_or_insert(Halt::failed("an integer is too large to branch on"));
                *closed = closed.min(bound);
                continue;
            };
            let basis = basis.map(Rc::new);
            let branches = branches.into_iter().filter(|branch| branch.lower <= branch.upper);
            open.extend(branches.map(|branch| Node {
                depth,
                branch: Some(branch),
                bound,
                parent_basis: basis.clone(),
            }));
        }
        // A part that could not be solved matters only if it may hold something better.
        let is_covered = *closed >= self.threshold(target) - MARGIN * self.tolerance();
        failure.filter(|_| !is_covered).map_or(Ok(()), Err)
    }

    fn basis_for(&self, node: &Node, proposer: &Proposer) -> Option<Basis> {
        let Some(Branch { column, lower, upper, from }) = node.branch else {
            return proposer.root(self.limits).ok();
        };
        let (relation, end) = match () {
            () if lower == upper => (Relation::Equal, lower),
            () if from < lower => (Relation::AtLeast, lower),
            () => (Relation::AtMost, upper),
        };
        node.parent_basis.as_ref()?.narrowed(column, relation, end, self.limits).ok()
    }

    /// Bounds a node. The prices of the basis in `quick` are tried first. If they neither close the node nor show where
    /// to branch, the node is solved afresh.
    fn relax(
        &mut self,
        tight: &Program,
        columns: &[Column],
        quick: Option<(&Proposer, &Basis)>,
        target: f64,
    ) -> Result<Relaxation, Halt> {
        if columns.iter().all(|column| !column.integer || column.is_fixed_integer()) {
            let values = Vec::from_iter(columns.iter().map(|column| column.lower));
            return match self.complete(&values) {
                Err(Halt::Infeasible) => Ok(Relaxation::closed(f64::INFINITY)),
                bound => bound.map(Relaxation::closed),
            };
        }
        if let Some((proposer, basis)) = quick {
            let answer = proposer.answer(basis);
            let bound_at =
                |prices: &[f64]| dual_bound::at(tight, columns, &answer.values, prices).value;
            let mut bound = bound_at(&answer.prices);
            if bound.is_infinite() {
                bound = bound_at(&without_noise(&answer.prices, SUM_ROUNDING));
            }
            let threshold = self.threshold(target);
            let needs_branching = tight.objective_at(&answer.values) < threshold
                && self.unsettled(columns, &answer.values).is_some();
            if self.rounded_up(bound) >= threshold || needs_branching {
                return Ok(Relaxation { bound, values: Some(answer.values), is_closed: false });
            }
        }
        let optimum = match fixed::solve(tight, columns, self.limits) {
            Ok(optimum) => optimum,
            Err(Halt::Infeasible) => return Ok(Relaxation::closed(f64::INFINITY)),
            Err(Halt::Failed(_) | Halt::Unbounded(_)) => {
                return Ok(Relaxation { bound: f64::NEG_INFINITY, values: None, is_closed: false });
            }
            Err(limit) => return Err(limit),
        };
        if optimum.objective < self.threshold(target)
            && self.unsettled(columns, &optimum.values).is_none()
        {
            self.offer(&optimum.values)?;
        }
        // The relaxation's objective has been proven, to the tolerance of a linear program.
        let is_closed = optimum.objective >= self.threshold(target);
        Ok(Relaxation { bound: optimum.bound, values: Some(optimum.values), is_closed })
    }

    /// The integer to branch on. An integer outside its range comes first; that can happen because a basis knows
    /// nothing of implied bounds. Otherwise the most promising fractional integer is chosen.
    fn unsettled(&self, columns: &[Column], values: &[f64]) -> Option<usize> {
        let is_outside = |(column, value): (&Column, &f64)| {
            column.integer && (value - value.clamp(column.lower, column.upper)).abs() > OUTSIDE
        };
        let outside = columns.iter().zip(values).position(is_outside);
        outside.or_else(|| self.pseudocosts.choose(columns, values))
    }

    /// Two branches that cover the node, the more promising one last. One may be empty.
    fn branches(&self, columns: &[Column], values: Option<&[f64]>) -> Option<[Branch; 2]> {
        let value = |index: usize| values.map_or(0.0, |values| values[index]);
        let index = values.and_then(|values| self.unsettled(columns, values)).or_else(|| {
            // All values are nearly whole, yet rounding them gave no solution, as a large coefficient can
            // cause. So branch on the one that is furthest from whole.
            let offset = |index: usize| (value(index) - value(index).round()).abs();
            let open = (0..columns.len())
                .filter(|&index| columns[index].integer && !columns[index].is_fixed_integer());
            open.min_by(|&a, &b| offset(b).total_cmp(&offset(a)))
        })?;
        let (Column { lower, upper, .. }, from) = (columns[index], value(index));
        let branch = |lower, upper| Branch { column: index, lower, upper, from };
        if (from - from.clamp(lower, upper)).abs() > OUTSIDE {
            // The first branch is empty. The second makes the basis learn the implied range.
            return Some([branch(1.0, 0.0), branch(lower, upper)]);
        }
        let split = from.floor().min(upper - 1.0).max(lower);
        let (down, up) = (branch(lower, split), branch(split + 1.0, upper));
        let branches = if from - split > 0.5 { [down, up] } else { [up, down] };
        (split < upper && split + 1.0 > split).then_some(branches)
    }

    /// The best values, given how the last proof ended.
    pub fn into_result(self, outcome: Result<(), Halt>) -> Result<Optimum, Halt> {
        let floor = self.rounded_up(self.floor);
        let is_proven = outcome.is_ok() || floor >= self.threshold(f64::INFINITY);
        match (self.best, outcome) {
            (None, outcome) => Err(outcome.err().unwrap_or(Halt::Infeasible)),
            (_, Err(halt)) if !halt.is_limit() => Err(halt),
            (Some(best), _) => Ok(Optimum { bound: floor.min(best.objective), is_proven, ..best }),
        }
    }
}
