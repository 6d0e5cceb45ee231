//! Shares the work of finding a short order among list scheduling, annealing and the proofs.

use loadplan_core::RELATIVE_TOLERANCE;
use loadplan_core::solver::{Incumbent, Meter, Sense};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::annealing::anneal;
use super::bound::branching::visit_orders;
use super::bound::quick_floor::quick_floor;
use super::bound::windows::Windows;
use super::bound::{gpu_floors, narrowing};
use super::list_scheduling::{self, Rule};
use super::operations::{Operations, Sequence};
use crate::tuning::{self, MOST_WINDOW_NUMBERS};
use crate::{Baseline, Step};

/// An order counts as shorter only by this share, so that ruling out all shorter orders proves the best one optimal.
const NOTICEABLE_SHARE: f64 = 0.5 * RELATIVE_TOLERANCE;

/// What a search is run for.
#[derive(Clone, Copy)]
pub(crate) enum Goal {
    /// The caller's own answer. The meter hears of each plan and bound, and stops at the target gap.
    Answer,
    /// A part of another search, which is content with this makespan.
    Reach(f64),
    /// A part of another search, which wants the shortest order, but only if it is shorter than this.
    Beat(f64),
}

pub(crate) struct OrderSearch<'a> {
    operations: &'a Operations,
    goal: Goal,
    pub best: Incumbent<Sequence>,
    /// The rule of the shortest list schedule, with that schedule and its makespan.
    best_list: (Rule, Sequence, f64),
    /// They hold for every order that is no longer than the best.
    windows: Option<Windows<'a>>,
    random: Xoshiro256PlusPlus,
}

impl<'a> OrderSearch<'a> {
    /// Starts from one list schedule, which every budget gets.
    pub fn new(operations: &'a Operations, goal: Goal, meter: &mut Meter) -> Self {
        let (sequence, makespan) = list_scheduling::schedule(operations, Rule::FIRST);
        meter.spend(list_scheduling::steps(operations));
        let mut search = Self {
            operations,
            goal,
            best: Incumbent::holding(Sense::Minimize, sequence.clone(), makespan),
            best_list: (Rule::FIRST, sequence, makespan),
            windows: None,
            random: Xoshiro256PlusPlus::seed_from_u64(tuning::SEED),
        };
        search.prove(quick_floor(operations), meter);
        search
    }

    /// Offers each baseline that fits the memory. Where a stage is split, its gradients follow each other, which is never
    /// later than the whole backward pass.
    pub fn offer_baselines(&mut self, step: &Step, meter: &mut Meter) {
        let (operations, seconds) = (self.operations, self.operations.seconds_by_pass());
        for order in
            Baseline::all().flat_map(|baseline| baseline.order(&step.cluster, step.microbatches))
        {
            let sequence = operations.sequence_of(&order);
            meter.spend(15 * sequence.len());
            if operations.fits_memory(&sequence) {
                self.offer(operations.makespan(&sequence, &seconds), &sequence, meter);
            }
        }
    }

    /// Searches for about `steps`, unless the goal is reached or the meter stops first.
    pub fn improve(&mut self, steps: u64, meter: &mut Meter) {
        let start = meter.spent();
        let after = |share: f64| start.saturating_add((share * steps as f64) as u64);
        let [first_proof, lists, first_annealing, second_proof, annealing] =
            tuning::ORDER_SEARCH_STAGES.map(after);
        self.narrow_windows(first_proof, meter);
        self.draw_list_schedules(lists, meter);
        self.anneal(first_annealing, meter);
        self.rule_out_shorter(second_proof, meter);
        self.anneal(annealing, meter);
        self.raise_floor(after(1.0), meter);
        meter.skip_stage();
    }

    /// As [`improve`](Self::improve), for a caller that has no use for the bound.
    pub fn improve_without_proof(&mut self, steps: u64, meter: &mut Meter) {
        let start = meter.spent();
        self.draw_list_schedules(start + steps / 4, meter);
        self.anneal(start + steps, meter);
    }

    /// Tries a few list schedules and one short run of annealing, for a caller that has many steps to compare.
    pub fn sample(&mut self, meter: &mut Meter) {
        self.improve_without_proof(
            tuning::LIST_SCHEDULES_IN_A_SAMPLE * list_scheduling::steps(self.operations) as u64,
            meter,
        );
    }

    /// The makespan at which the search is finished.
    fn enough(&self) -> f64 {
        let optimal = self.best.bound() * (1.0 + RELATIVE_TOLERANCE);
        match self.goal {
            Goal::Reach(wanted) => optimal.max(wanted),
            Goal::Beat(rival) if self.best.bound() >= rival => f64::INFINITY,
            Goal::Answer | Goal::Beat(_) => optimal,
        }
    }

    pub fn is_finished(&self) -> bool {
        self.best.objective() <= self.enough()
    }

    fn goes_on(&self, until: u64, meter: &mut Meter) -> bool {
        !self.is_finished() && meter.spent() < until && meter.running()
    }

    /// Changes the incumbent, and tells the meter if the goal is the caller's own.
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

    /// A larger budget takes the same steps first, so it meets every sequence that this one does.
    fn offer(&mut self, makespan: f64, sequence: &Sequence, meter: &mut Meter) {
        if makespan < self.best.objective() * (1.0 - NOTICEABLE_SHARE) {
            self.update(meter, |best, meter| {
                _ = best.offer_on_any_budget(makespan, || sequence.clone(), meter);
            });
        }
    }

    fn prove(&mut self, floor: f64, meter: &mut Meter) {
        self.update(meter, |best, meter| best.prove(floor, meter));
    }

    fn draw_list_schedules(&mut self, until: u64, meter: &mut Meter) {
        for draw in 0..tuning::MOST_LIST_SCHEDULES {
            if !(self.goes_on(until, meter)
                && meter.afford(list_scheduling::steps(self.operations)))
            {
                return;
            }
            let rule = match draw % 2 {
                0 => Rule::random(&mut self.random),
                _ => self.best_list.0.varied(&mut self.random),
            };
            let (sequence, makespan) = list_scheduling::schedule(self.operations, rule);
            self.offer(makespan, &sequence, meter);
            if makespan <= self.best_list.2 {
                self.best_list = (rule, sequence, makespan);
            }
        }
    }

    fn anneal(&mut self, until: u64, meter: &mut Meter) {
        for (run, heat) in tuning::ORDER_HEATS.into_iter().enumerate() {
            let steps =
                until.saturating_sub(meter.spent()) / (tuning::ORDER_HEATS.len() - run) as u64;
            if self.goes_on(until, meter)
                && let Some((sequence, makespan)) = anneal(
                    self.operations,
                    self.best.plan(),
                    (heat, steps),
                    self.enough(),
                    &mut self.random,
                    meter,
                )
            {
                self.offer(makespan, &sequence, meter);
            }
        }
    }

    /// Narrows the windows to those of the orders that are no longer than the best.
    fn narrow_windows(&mut self, until: u64, meter: &mut Meter) {
        let is_affordable = meter.spent() + narrowing::steps(self.operations) as u64 <= until;
        if !(is_affordable
            && Windows::size(self.operations) <= MOST_WINDOW_NUMBERS
            && self.goes_on(until, meter))
        {
            return;
        }
        let deadline = self.best.objective() * (1.0 + NOTICEABLE_SHARE);
        let windows = self.windows.get_or_insert_with(|| Windows::new(self.operations));
        narrowing::narrow(windows, deadline, until, meter);
        let floor = gpu_floors::floor(windows);
        self.prove(floor, meter);
    }

    /// Tries to prove the best order optimal. A small step gets its optimum this way.
    fn rule_out_shorter(&mut self, until: u64, meter: &mut Meter) {
        self.narrow_windows(until, meter);
        self.rule_out(self.best.objective(), until, meter);
    }

    /// Bisects between the bound and the best makespan, for the longest that can be ruled out.
    fn raise_floor(&mut self, until: u64, meter: &mut Meter) {
        self.narrow_windows(until, meter);
        let mut too_hard = self.best.objective();
        for left in (1..=tuning::BOUND_BISECTIONS).rev() {
            let makespan = 0.5 * (self.best.bound() + too_hard.min(self.best.objective()));
            let share = until.saturating_sub(meter.spent()) / left;
            if !self.rule_out(makespan, meter.spent() + share, meter) {
                too_hard = makespan;
            }
        }
    }

    /// Looks at every order that is shorter than `makespan`, and says whether that was done in time.
    fn rule_out(&mut self, makespan: f64, until: u64, meter: &mut Meter) -> bool {
        let Some(windows) = self.windows.clone().filter(|_| self.goes_on(until, meter)) else {
            return false;
        };
        let seconds = self.operations.seconds_by_pass();
        let deadline = |best: f64| makespan.min(best) * (1.0 - NOTICEABLE_SHARE);
        let is_complete = visit_orders(
            &windows,
            deadline(self.best.objective()),
            until,
            meter,
            |sequence, meter| {
                self.offer(self.operations.makespan(&sequence, &seconds), &sequence, meter);
                deadline(self.best.objective())
            },
        );
        if is_complete {
            self.prove(deadline(self.best.objective()), meter);
        }
        is_complete
    }
}
