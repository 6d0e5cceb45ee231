//! Simulated annealing of a window's draft.

use loadplan_core::solver::Meter;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::Exp1;

use super::timetable::Timetable;
use super::window::{Draft, Window};
use crate::tuning::*;

/// Anneals for about `steps`, and returns the best draft. The temperature falls to 0 as the steps are spent.
pub(super) fn anneal(
    window: &Window,
    start: Draft,
    steps: u64,
    rng: &mut Xoshiro256PlusPlus,
    meter: &mut Meter,
) -> Draft {
    let mut timetable = Timetable::new(window);
    let mut cost = timetable.cost(&start, 0, f64::INFINITY);
    let (mut least_cost, mut best) = (cost, start.clone());
    let (mut accepted, mut accepted_ends) = (start.clone(), timetable.ends.clone());

    let moves = steps as f64 / timetable.steps as f64;
    let size = window.len() as f64;
    let total_seconds: f64 =
        start.sequence.iter().map(|&task| window.seconds(task, start.processors[task])).sum();
    let hottest =
        TEMPERATURE * total_seconds / size * (moves / (size * size)).min(MOST_TEMPERATURE_GROWTH);

    let (mut mover, end) = (Mover { window, draft: start, rng }, meter.spent() + steps);
    while meter.spent() < end
        && meter.spend(25 + window.len() / 4 + std::mem::take(&mut timetable.steps))
    {
        if let Some(first) = mover.change() {
            let share_left = end.saturating_sub(meter.spent()) as f64 / steps as f64;
            // The threshold is drawn first, so that the timing of a bad draft can stop early.
            let most = cost + hottest * share_left * share_left * mover.rng.sample::<f64, _>(Exp1);
            let changed_cost = timetable.cost(&mover.draft, first, most);
            if changed_cost <= most {
                cost = changed_cost;
                copy(&mover.draft, &mut accepted);
                accepted_ends.copy_from_slice(&timetable.ends);
                if cost < least_cost * (1.0 - 1e-12) {
                    least_cost = cost;
                    copy(&accepted, &mut best);
                }
                continue;
            }
            timetable.ends.copy_from_slice(&accepted_ends);
        }
        copy(&accepted, &mut mover.draft);
    }
    best
}

fn copy(from: &Draft, to: &mut Draft) {
    to.sequence.copy_from_slice(&from.sequence);
    to.processors.copy_from_slice(&from.processors);
}

/// Changes a draft at random. Each move returns the first turn that it affects, or `None` if it is of no use.
struct Mover<'a> {
    window: &'a Window<'a>,
    draft: Draft,
    rng: &'a mut Xoshiro256PlusPlus,
}

impl Mover<'_> {
    fn change(&mut self) -> Option<usize> {
        let turn = self.below(self.window.len());
        match self.below(16) {
            0..3 => self.reassign(turn),
            3..6 => self.reassign(turn).map(|_| self.reorder(turn).unwrap_or(turn)),
            6..8 => self.reorder(turn),
            8..13 => self.exchange(turn),
            13..15 => self.reassign_with_relatives(turn),
            _ => self.exchange_processors_from(turn),
        }
    }

    /// Moves a task to a random processor, or to that of a parent or child.
    fn reassign(&mut self, turn: usize) -> Option<usize> {
        let task = self.draft.sequence[turn];
        let relative = if self.below(4) == 0 { self.relative(task) } else { None };
        let processor = match relative {
            Some(relative) => self.draft.processors[relative],
            None => self.below(self.window.processors()),
        };
        self.assign(task, processor).then_some(turn)
    }

    fn reorder(&mut self, turn: usize) -> Option<usize> {
        let target = self.other_turn(turn);
        let reached = self.shift(turn, target);
        (reached != turn).then_some(turn.min(reached))
    }

    /// Gives each of two tasks the other's processor and, as far as their edges allow, the other's turn.
    fn exchange(&mut self, turn: usize) -> Option<usize> {
        let other_turn = self.other_turn(turn);
        let (early, late) = (turn.min(other_turn), turn.max(other_turn));
        let [first, second] = [early, late].map(|turn| self.draft.sequence[turn]);
        let [first_processor, second_processor] =
            [first, second].map(|task| self.draft.processors[task]);
        if !(self.assign(first, second_processor) && self.assign(second, first_processor)) {
            return None;
        }
        if self.below(4) > 0 {
            let has_passed = self.shift(late, early) == early;
            self.shift(early + usize::from(has_passed), late);
        }
        Some(early)
    }

    /// Moves a task together with some relatives on its processor, with which it would otherwise exchange files.
    fn reassign_with_relatives(&mut self, turn: usize) -> Option<usize> {
        let mut member = self.draft.sequence[turn];
        let from = self.draft.processors[member];
        self.reassign(turn)?;
        let to = self.draft.processors[member];
        for _ in 0..=self.below(4) {
            member = self.relative(member)?;
            if self.draft.processors[member] == from {
                self.assign(member, to);
            }
        }
        Some(0)
    }

    /// Swaps what two processors do during a run of turns.
    fn exchange_processors_from(&mut self, turn: usize) -> Option<usize> {
        let (one, other) = (
            self.draft.processors[self.draft.sequence[turn]],
            self.below(self.window.processors()),
        );
        let rest = self.window.len() - turn;
        let length = if self.below(2) == 0 { rest } else { 1 + self.below(rest) };
        for turn in turn..turn + length {
            let task = self.draft.sequence[turn];
            let processor = self.draft.processors[task];
            if (processor == one || processor == other)
                && !self.assign(task, one + other - processor)
            {
                return None;
            }
        }
        Some(turn)
    }

    /// Returns whether the task has got a new processor that can run it.
    fn assign(&mut self, task: usize, processor: usize) -> bool {
        let is_possible = processor != self.draft.processors[task]
            && self.window.seconds(task, processor).is_finite();
        if is_possible {
            self.draft.processors[task] = processor;
        }
        is_possible
    }

    /// Moves the task at `from` toward the turn `to` until it meets a parent or a child, and returns its new turn.
    fn shift(&mut self, from: usize, to: usize) -> usize {
        let (sequence, task) = (&self.draft.sequence, self.draft.sequence[from]);
        // The lists of children are sorted.
        if to < from {
            let is_parent = |other: usize| self.window.children[other].binary_search(&task).is_ok();
            let reached =
                (to..from).rfind(|&turn| is_parent(sequence[turn])).map_or(to, |turn| turn + 1);
            self.draft.sequence[reached..=from].rotate_right(1);
            reached
        } else {
            let is_child = |other| self.window.children[task].binary_search(other).is_ok();
            let reached =
                (from + 1..=to).find(|&turn| is_child(&sequence[turn])).map_or(to, |turn| turn - 1);
            self.draft.sequence[from..=reached].rotate_left(1);
            reached
        }
    }

    /// A random turn, which is near `turn` half of the time.
    fn other_turn(&mut self, turn: usize) -> usize {
        let reach =
            if self.below(2) == 0 { self.window.len() } else { 2 * self.window.processors() };
        let first = turn.saturating_sub(reach);
        first + self.below(self.window.len().min(turn + reach + 1) - first)
    }

    /// A random parent or child.
    fn relative(&mut self, task: usize) -> Option<usize> {
        let (parents, children) = (&self.window.parents[task], &self.window.children[task]);
        let drawn = self.below(parents.len() + children.len());
        parents.iter().chain(children).nth(drawn).copied()
    }

    /// A random number below `count`, or 0.
    #[inline]
    fn below(&mut self, count: usize) -> usize {
        (self.rng.random::<f32>() as f64 * count as f64) as usize
    }
}
