//! Counts a search's work, and reads its clock.
//!
//! More budget never gives a worse plan, because a budget does not steer a search; it only cuts it
//! short. A planner shares out the work of a *round*, whose size depends on the problem alone. The
//! default budget is one round. A larger limit adds longer rounds, and a smaller one ends the
//! first early, after which no plan is accepted.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use super::guard;
use crate::solution::gap_between;
use crate::{Budget, InputError, Progress, StopReason};

// About 0.1 ms: rare enough that reading the clock costs nothing.
const STEPS_BETWEEN_POLLS: u64 = 1 << 15;
const STEPS_BETWEEN_REPORTS: u64 = 1 << 21;

/// What a step takes on a slow machine, for deciding whether work can end in time.
const SLOW_STEP_NANOS: u64 = 5;

/// A round repeats the cheap stages of the one before, and this keeps their share small.
const ROUND_GROWTH: u64 = 3;

/// Counts a search's work against its [`Budget`], and says when to stop.
#[derive(Debug)]
pub struct Meter {
    budget: Budget,
    started: Instant,
    spent: u64,
    /// The count at which the search is cut short.
    limit: u64,
    round_work: u64,
    round_end: u64,
    next_poll: u64,
    next_report: u64,
    /// The objective and the bound so far.
    standing: Option<(f64, f64)>,
    is_target_met: bool,
    is_round_over: bool,
    has_deferred: bool,
    cut_short_by: Option<StopReason>,
}

impl Meter {
    /// For a search that never asks what work is [`remaining`](Self::remaining). `default_limit`
    /// applies unless the budget sets a limit on work.
    pub fn start(budget: &Budget, default_limit: u64) -> Result<Self, InputError> {
        let meter = Self::in_rounds(budget, u64::MAX)?;
        Ok(Self { limit: budget.work_limit.unwrap_or(default_limit), ..meter })
    }

    /// For a search that shares out its work, and calls [`next_round`](Self::next_round).
    pub fn in_rounds(budget: &Budget, first_round: u64) -> Result<Self, InputError> {
        if !(budget.target_gap.is_finite() && budget.target_gap >= 0.0) {
            let remedy = "give a finite share of 0 or more, such as 0.01 for 1%";
            return Err(guard::refuse("target_gap", budget.target_gap, remedy));
        }
        let limit = budget.work_limit.unwrap_or(u64::MAX);
        Ok(Self::new(budget.clone(), limit, budget.first_round.unwrap_or(first_round)))
    }

    /// A meter for a single round of `work`, which nothing else stops.
    pub fn limited_to(work: u64) -> Self {
        Self::new(Budget::default(), u64::MAX, work)
    }

    fn new(budget: Budget, limit: u64, round_work: u64) -> Self {
        Self {
            budget,
            started: Instant::now(),
            spent: 0,
            limit,
            round_work,
            round_end: round_work,
            next_poll: 0,
            next_report: 0,
            standing: None,
            is_target_met: false,
            is_round_over: false,
            has_deferred: false,
            cut_short_by: None,
        }
    }

    /// A silent meter for one part of the search: a single round of at most `work` of the remaining
    /// steps. Afterwards, [`absorb`](Self::absorb) it.
    pub fn part(&self, work: u64) -> Self {
        self.silent(self.limit.saturating_sub(self.spent), work.min(self.remaining()))
    }

    /// As [`part`](Self::part), but stopped only by the clock or the cancel flag.
    pub fn overtime(&self) -> Self {
        self.silent(u64::MAX, u64::MAX)
    }

    fn silent(&self, limit: u64, round_work: u64) -> Self {
        let budget = Budget { observer: None, work_limit: None, ..self.budget.clone() };
        let cut_short_by = self.cut_short_by.filter(|&reason| reason != StopReason::WorkLimit);
        Self { started: self.started, cut_short_by, ..Self::new(budget, limit, round_work) }
    }

    /// Counts what `part` has spent, stops if the clock or the flag stopped it, and says whether the
    /// search may go on.
    pub fn absorb(&mut self, part: &Self) -> bool {
        self.heed(part.cut_short_by.unwrap_or(StopReason::Exhausted));
        self.spend(usize::try_from(part.spent).unwrap_or(usize::MAX))
    }

    /// Stops if a call on this search's behalf ended for the clock or the cancel flag.
    pub fn heed(&mut self, reason: StopReason) {
        if matches!(reason, StopReason::TimeLimit | StopReason::Cancelled) {
            self.cut_short_by.get_or_insert(reason);
        }
    }

    /// The default budget with this one's cancel flag and remaining time, for another planner.
    /// Afterwards, [`heed`](Self::heed) its reason for stopping.
    pub fn budget_for_another(&self) -> Budget {
        let cancel_flag = self.budget.cancel_flag.clone();
        Budget { cancel_flag, time_limit: self.time_left(), ..Budget::default() }
    }

    /// The same with a round of `work`, in place of that planner's own.
    pub fn brief_budget_for_another(&self, work: u64) -> Budget {
        Budget { first_round: Some(work), ..self.budget_for_another() }
    }

    /// The budget's cancel flag, for an engine that polls it itself.
    pub fn cancel_flag(&self) -> Option<Arc<AtomicBool>> {
        self.budget.cancel_flag.clone()
    }

    /// What is left of the time limit, if there is one.
    pub fn time_left(&self) -> Option<Duration> {
        if self.cut_short_by == Some(StopReason::TimeLimit) {
            return Some(Duration::ZERO);
        }
        self.budget.time_limit.map(|limit| limit.saturating_sub(self.started.elapsed()))
    }

    /// Sets aside the time for `steps` that must follow the search.
    pub fn reserve(&mut self, steps: usize) {
        let limit = self.budget.time_limit;
        self.budget.time_limit = limit.map(|limit| limit.saturating_sub(time_for(steps)));
    }

    /// Counts `steps`, and says whether the search may go on.
    #[inline]
    pub fn spend(&mut self, steps: usize) -> bool {
        self.spent = self.spent.saturating_add(steps as u64);
        if self.spent >= self.next_poll {
            self.poll();
        }
        !(self.is_target_met | self.is_round_over | self.cut_short_by.is_some())
    }

    /// Counts `steps` that are about to start and cannot be interrupted, and says whether the search
    /// may go on. It ends if they would not be done within the time limit.
    pub fn afford(&mut self, steps: usize) -> bool {
        self.spend(steps) && self.has_time_for(steps)
    }

    /// As [`afford`](Self::afford), without counting the steps.
    pub fn has_time_for(&mut self, steps: usize) -> bool {
        if steps as u64 >= STEPS_BETWEEN_POLLS && !self.is_target_met {
            self.poll();
            if self.time_left().is_some_and(|left| left < time_for(steps)) {
                self.heed(StopReason::TimeLimit);
            }
        }
        !self.is_cut_short()
    }

    /// Whether the search may go on.
    pub fn running(&mut self) -> bool {
        self.spend(0)
    }

    /// Whether the budget has ended the search, as opposed to the end of a round or the target gap.
    pub fn is_cut_short(&self) -> bool {
        self.cut_short_by.is_some()
    }

    /// Whether the search has met its target or was cut short, so that no stage is worth starting.
    pub fn is_settled(&self) -> bool {
        self.is_target_met || self.is_cut_short()
    }

    /// Whether the budget has a limit of its own, or a cancel flag.
    pub fn may_be_cut_short(&self) -> bool {
        let Budget { work_limit, time_limit, cancel_flag, .. } = &self.budget;
        work_limit.is_some() || time_limit.is_some() || cancel_flag.is_some()
    }

    /// Replaces the default limit of [`start`](Self::start), once the size of the task is known.
    pub fn set_default_limit(&mut self, limit: u64) {
        self.limit = self.budget.work_limit.unwrap_or(limit);
        self.next_poll = self.next_poll.min(self.limit);
    }

    /// Ends the round because its next stage does not fit in the work that is left.
    pub fn run_out(&mut self) {
        self.is_round_over = true;
    }

    /// Notes that a stage was left for a longer round. This round goes on.
    pub fn defer(&mut self) {
        self.has_deferred = true;
    }

    /// Starts a longer round, if the last one ran out of work and the budget has more.
    pub fn next_round(&mut self) -> bool {
        self.poll();
        let has_more = self.budget.work_limit.is_some() && !self.is_cut_short();
        if !has_more || self.stop_reason() != StopReason::WorkLimit || self.round_end == u64::MAX {
            return false;
        }
        self.round_work = self.round_work.saturating_mul(ROUND_GROWTH).max(1);
        self.round_end = self.spent.saturating_add(self.round_work);
        (self.is_round_over, self.has_deferred, self.next_poll) = (false, false, self.spent);
        true
    }

    /// The steps counted so far.
    pub fn spent(&self) -> u64 {
        self.spent
    }

    /// The steps left in this round, whatever the budget's limit.
    pub fn remaining(&self) -> u64 {
        self.round_end.saturating_sub(self.spent)
    }

    /// The steps left before the limit. Use it to cut work short, never to choose what to do.
    pub fn steps_to_limit(&self) -> u64 {
        self.limit.saturating_sub(self.spent)
    }

    /// The gap at which the search stops.
    pub fn target_gap(&self) -> f64 {
        self.budget.target_gap
    }

    /// Notes an objective and a bound that does not pass it, and stops the search if they meet the
    /// target.
    pub fn record(&mut self, objective: f64, bound: f64) {
        self.is_target_met = gap_between(objective, bound) <= self.budget.target_gap;
        if self.standing.replace((objective, bound)).is_none() {
            self.report();
        }
    }

    /// Why the search has ended, given that it has.
    pub fn stop_reason(&self) -> StopReason {
        match self.cut_short_by {
            _ if self.is_target_met => StopReason::TargetReached,
            Some(reason) => reason,
            None if self.is_round_over || self.has_deferred => StopReason::WorkLimit,
            None => StopReason::Exhausted,
        }
    }

    #[cold]
    fn poll(&mut self) {
        let next_end = if self.is_round_over { self.limit } else { self.round_end.min(self.limit) };
        self.next_poll = self.spent.saturating_add(STEPS_BETWEEN_POLLS).min(next_end);
        if self.is_target_met || self.is_cut_short() {
            return;
        }
        if self.spent >= self.next_report {
            self.report();
        }
        if self.budget.is_cancelled() {
            self.cut_short_by = Some(StopReason::Cancelled);
        } else if self.budget.time_limit.is_some_and(|limit| self.started.elapsed() >= limit) {
            self.cut_short_by = Some(StopReason::TimeLimit);
        } else if self.spent >= self.limit {
            self.cut_short_by = Some(StopReason::WorkLimit);
        }
        self.is_round_over |= self.spent >= self.round_end;
    }

    pub(super) fn report(&mut self) {
        let (Some(observer), Some((objective, bound))) = (&self.budget.observer, self.standing)
        else {
            return;
        };
        self.next_report = self.spent.saturating_add(STEPS_BETWEEN_REPORTS);
        let all_work = self.budget.work_limit.unwrap_or(self.limit.min(self.round_end));
        let of_work = self.spent as f64 / all_work.max(1) as f64;
        let of_time = (self.budget.time_limit)
            .map_or(0.0, |limit| self.started.elapsed().div_duration_f64(limit));
        let share_spent = of_work.max(of_time).min(1.0);
        observer(&Progress { objective, bound, work: self.spent, share_spent });
    }
}

fn time_for(steps: usize) -> Duration {
    Duration::from_nanos((steps as u64).saturating_mul(SLOW_STEP_NANOS))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The work that each round was offered, when all of it is spent.
    fn rounds(budget: &Budget) -> Vec<u64> {
        let mut meter = Meter::in_rounds(budget, 100).unwrap();
        let mut offered = Vec::new();
        loop {
            offered.push(meter.remaining());
            while meter.spend(1) {}
            if !meter.next_round() {
                assert_eq!(meter.stop_reason(), StopReason::WorkLimit);
                return offered;
            }
        }
    }

    #[test]
    fn a_limit_changes_how_many_rounds_there_are_but_not_their_size() {
        assert_eq!(rounds(&Budget::default()), [100]);
        assert_eq!(rounds(&Budget::default().with_work_limit(7)), [100]);
        assert_eq!(rounds(&Budget::default().with_work_limit(500)), [100, 300, 900]);
    }

    #[test]
    fn a_step_that_cannot_end_in_time_stops_the_whole_search() {
        let budget = Budget::default().with_time_limit(Duration::from_secs(3_600));
        let mut meter = Meter::in_rounds(&budget, u64::MAX).unwrap();
        let mut part = meter.part(u64::MAX);
        assert!(part.afford(1_000_000));
        assert!(!part.afford(usize::MAX / 2));
        assert!(!meter.absorb(&part));
        assert_eq!(meter.stop_reason(), StopReason::TimeLimit);
        assert_eq!(meter.time_left(), Some(Duration::ZERO));
    }
}
