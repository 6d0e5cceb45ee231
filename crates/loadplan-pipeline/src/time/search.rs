//! Shares the effort of finding a short order among list scheduling, annealing and the proofs.

use loadplan_core::RELATIVE_TOLERANCE;
use loadplan_core::solver::{Incumbent, Meter, Sense};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::annealing::anneal;
use super::bound::branching::visit_orders;
use super::bound::gpu_floors;
use super::bound::narrowing::{self, narrow};
use super::bound::quick_floor::quick_floor;
use super::bound::windows::Windows;
use super::list_scheduling::{self, Rule};
use super::operations::Operations;
use super::sequence::Sequence;
use crate::phases::{effort_until, is_before, phase_ends};
use crate::{Baseline, Step, tuning};

/// An order counts as shorter only if it gains this share, so that ruling out all shorter orders proves the best one optimal.
pub(crate) const LEAST_GAIN: f64 = 0.5 * RELATIVE_TOLERANCE;

const BASELINE_EFFORT_PER_PASS: usize = 15;

/// What a search is run for.
#[derive(Clone, Copy)]
pub(crate) enum Goal {
    /// The user's answer. The meter hears of each plan and bound, and stops at the target gap.
    Answer,
    /// A part of another search, which is content with this makespan.
    Reach(f64),
    /// A part of another search, which wants the shortest order only if it beats this makespan.
    Beat(f64),
}

pub(crate) struct OrderSearch<'a> {
    operations: &'a Operations,
    goal: Goal,
    pub best: Incumbent<Sequence>,
    /// The rule of the shortest list schedule, and the makespan of that schedule.
    best_rule: (Rule, f64),
    /// They hold for every order that is no longer than the best.
    windows: Option<Windows<'a>>,
    random: Xoshiro256PlusPlus,
}

impl<'a> OrderSearch<'a> {
    /// Starts from one list schedule and from the baselines that fit the memory, whatever the budget.
    pub fn new(step: &Step, operations: &'a Operations, goal: Goal, meter: &mut Meter) -> Self {
        let sequence = list_scheduling::schedule(operations, Rule::FIRST);
        let makespan = operations.makespan(&sequence);
        meter.spend(list_scheduling::effort(operations));
        let mut search = Self {
            operations,
            goal,
            best: Incumbent::holding(Sense::Minimize, sequence, makespan),
            best_rule: (Rule::FIRST, makespan),
            windows: None,
            random: Xoshiro256PlusPlus::seed_from_u64(tuning::SEED),
        };
        search.prove(quick_floor(operations), meter);
        for order in Baseline::orders(step) {
            // On a split stage the two gradients follow each other, which is never later than the whole backward pass.
            let sequence = operations.sequence_of(&order);
            meter.spend(BASELINE_EFFORT_PER_PASS * sequence.len());
            if operations.fits_memory(&sequence) {
                search.offer(operations.makespan(&sequence), sequence, meter);
            }
        }
        search
    }

    /// Spends about `effort`, unless the goal is reached or the meter stops first.
    pub fn improve(&mut self, effort: u64, meter: &mut Meter) {
        let [bound_end, lists_end, annealing_end, proof_end, second_annealing_end, end] =
            phase_ends(tuning::ORDER_PHASES, effort, meter);
        self.narrow_windows(bound_end, meter);
        self.draw_list_schedules(lists_end, meter);
        self.anneal(annealing_end, meter);
        self.narrow_windows(proof_end, meter);
        self.rule_out(self.best.objective(), proof_end, meter);
        self.anneal(second_annealing_end, meter);
        self.raise_bound(end, meter);
        meter.skip_stage();
    }

    /// As [`improve`](Self::improve), for a caller that has no use for the bound.
    pub fn improve_without_proof(&mut self, effort: u64, meter: &mut Meter) {
        let [lists_end, end] = phase_ends([0.25, 1.0], effort, meter);
        self.draw_list_schedules(lists_end, meter);
        self.anneal(end, meter);
    }

    /// Tries a few list schedules and a little annealing, for a caller that has many steps to compare.
    pub fn improve_quickly(&mut self, meter: &mut Meter) {
        let schedule_effort = list_scheduling::effort(self.operations) as u64;
        self.improve_without_proof(
            tuning::LIST_SCHEDULES_IN_A_QUICK_SEARCH * schedule_effort,
            meter,
        );
    }

    /// The makespan at which the search is finished.
    fn good_enough(&self) -> f64 {
        let optimal = self.best.bound() * (1.0 + RELATIVE_TOLERANCE);
        match self.goal {
            Goal::Reach(wanted) => optimal.max(wanted),
            Goal::Beat(rival) if self.best.bound() >= rival => f64::INFINITY,
            Goal::Answer | Goal::Beat(_) => optimal,
        }
    }

    pub fn is_finished(&self) -> bool {
        self.best.objective() <= self.good_enough()
    }

    fn goes_on(&self, until: u64, meter: &mut Meter) -> bool {
        !self.is_finished() && is_before(until, meter)
    }

    /// Changes the incumbent. The meter hears of it only if it is the user's answer.
    fn update(
        &mut self,
        meter: &mut Meter,
        change: impl FnOnce(&mut Incumbent<Sequence>, &mut Meter),
    ) {
        match self.goal {
            Goal::Answer => change(&mut self.best, meter),
            Goal::Reach(_) | Goal::Beat(_) => change(&mut self.best, &mut meter.clock_only()),
        }
    }

    /// A larger budget meets the same sequences first, so a sequence is kept even after the budget has run out.
    fn offer(&mut self, makespan: f64, sequence: Sequence, meter: &mut Meter) {
        if makespan < self.best.objective() * (1.0 - LEAST_GAIN) {
            self.update(meter, |best, meter| {
                _ = best.offer_on_any_budget(makespan, || sequence, meter);
            });
        }
    }

    fn prove(&mut self, floor: f64, meter: &mut Meter) {
        self.update(meter, |best, meter| best.prove(floor, meter));
    }

    /// New rules take turns with variations of the best rule.
    fn draw_list_schedules(&mut self, until: u64, meter: &mut Meter) {
        let effort = list_scheduling::effort(self.operations);
        for draw in 0..tuning::MOST_LIST_SCHEDULES {
            if !(self.goes_on(until, meter) && meter.afford(effort)) {
                return;
            }
            let rule = match draw % 2 {
                0 => Rule::random(&mut self.random),
                _ => self.best_rule.0.varied(&mut self.random),
            };
            let sequence = list_scheduling::schedule(self.operations, rule);
            let makespan = self.operations.makespan(&sequence);
            self.offer(makespan, sequence, meter);
            if makespan <= self.best_rule.1 {
                self.best_rule = (rule, makespan);
            }
        }
    }

    fn anneal(&mut self, until: u64, meter: &mut Meter) {
        for (run, heat) in tuning::ORDER_HEATS.into_iter().enumerate() {
            let effort = effort_until(until, meter) / (tuning::ORDER_HEATS.len() - run) as u64;
            let (start, enough) = (self.best.plan(), self.good_enough());
            if self.goes_on(until, meter)
                && let Some((sequence, makespan)) =
                    anneal(self.operations, start, heat, effort, enough, &mut self.random, meter)
            {
                self.offer(makespan, sequence, meter);
            }
        }
    }

    /// Narrows the windows to the orders that are no longer than the best, and proves the floor that they give.
    fn narrow_windows(&mut self, until: u64, meter: &mut Meter) {
        if narrowing::is_affordable(self.operations, until, meter) && self.goes_on(until, meter) {
            let deadline = self.best.objective() * (1.0 + LEAST_GAIN);
            let windows = self.windows.get_or_insert_with(|| Windows::new(self.operations));
            narrow(windows, deadline, until, meter);
            let floor = gpu_floors::floor(windows);
            self.prove(floor, meter);
        }
    }

    /// Bisects between the bound and the best makespan, for the longest makespan that can be ruled out.
    fn raise_bound(&mut self, until: u64, meter: &mut Meter) {
        self.narrow_windows(until, meter);
        let mut too_hard = self.best.objective();
        for tries_left in (1..=tuning::BOUND_BISECTIONS).rev() {
            let makespan = 0.5 * (self.best.bound() + too_hard.min(self.best.objective()));
            let try_end = meter.spent() + effort_until(until, meter) / tries_left;
            if !self.rule_out(makespan, try_end, meter) {
                too_hard = makespan;
            }
        }
    }

    /// Looks at every order that is shorter than `makespan`, and says whether that was done in time. A small step gets its
    /// optimum this way.
    fn rule_out(&mut self, makespan: f64, until: u64, meter: &mut Meter) -> bool {
        let Some(windows) = self.windows.as_ref().filter(|_| self.goes_on(until, meter)) else {
            return false;
        };
        let deadline = |search: &Self| makespan.min(search.best.objective()) * (1.0 - LEAST_GAIN);
        let is_complete =
            visit_orders(windows.clone(), deadline(self), until, meter, |sequence, meter| {
                self.offer(self.operations.makespan(&sequence), sequence, meter);
                deadline(self)
            });
        if is_complete {
            self.prove(deadline(self), meter);
        }
        is_complete
    }
}
