use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::guard;
use crate::solution::gap_between;
use crate::{Budget, InputError, Progress, Solution, StopReason};

// About 0.1 ms: rare enough that reading the clock costs nothing.
const STEPS_BETWEEN_POLLS: u64 = 1 << 15;
const STEPS_BETWEEN_REPORTS: u64 = 1 << 21;

/// Which way the objective improves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sense {
    /// Lower is better, and the bound is a floor.
    Minimize,
    /// Higher is better, and the bound is a ceiling.
    Maximize,
}

/// Counts a search's work against its [`Budget`], and makes the [`Solution`] at the end.
#[derive(Debug)]
pub struct Meter {
    budget: Budget,
    started: Instant,
    limit: u64,
    spent: u64,
    next_poll: u64,
    next_report: u64,
    standing: Option<(f64, f64)>,
    stopped: Option<StopReason>,
}

impl Meter {
    /// Starts counting. `default_limit` applies unless the budget sets a limit on work.
    pub fn start(budget: &Budget, default_limit: u64) -> Result<Self, InputError> {
        if !(budget.target_gap.is_finite() && budget.target_gap >= 0.0) {
            let remedy = "give a finite share of 0 or more, such as 0.01 for 1%";
            return Err(guard::refuse("target_gap", budget.target_gap, remedy));
        }
        Ok(Self::new(budget.clone(), budget.work_limit.unwrap_or(default_limit)))
    }

    /// A meter that only `limit` stops.
    pub fn limited_to(limit: u64) -> Self {
        Self::new(Budget::default(), limit)
    }

    fn new(budget: Budget, limit: u64) -> Self {
        Self {
            budget,
            started: Instant::now(),
            limit,
            spent: 0,
            next_poll: 0,
            next_report: 0,
            standing: None,
            stopped: None,
        }
    }

    /// A silent meter for one part of the search, with the same clock and cancel flag and at most
    /// `limit` of the remaining steps. Afterwards, [`spend`](Self::spend) what it spent.
    pub fn part(&self, limit: u64) -> Self {
        let budget = Budget { observer: None, ..self.budget.clone() };
        Self { started: self.started, ..Self::new(budget, limit.min(self.remaining())) }
    }

    /// As [`part`](Self::part), but stopped only by the clock or the cancel flag.
    pub fn overtime(&self) -> Self {
        Self { limit: u64::MAX, ..self.part(0) }
    }

    /// The default budget with this one's cancel flag and remaining time, for another planner.
    pub fn budget_for_another(&self) -> Budget {
        let cancel_flag = self.budget.cancel_flag.clone();
        Budget { cancel_flag, time_limit: self.time_left(), ..Budget::default() }
    }

    /// The budget's cancel flag, for an engine that polls it itself.
    pub fn cancel_flag(&self) -> Option<Arc<AtomicBool>> {
        self.budget.cancel_flag.clone()
    }

    /// What is left of the time limit, if there is one.
    pub fn time_left(&self) -> Option<Duration> {
        self.budget.time_limit.map(|limit| limit.saturating_sub(self.started.elapsed()))
    }

    /// Counts `steps`, and says whether the search may go on.
    #[inline]
    pub fn spend(&mut self, steps: usize) -> bool {
        self.spent = self.spent.saturating_add(steps as u64);
        if self.spent >= self.next_poll {
            self.poll();
        }
        self.stopped.is_none()
    }

    /// Whether the search may go on.
    pub fn running(&mut self) -> bool {
        self.spend(0)
    }

    /// Replaces the default limit, once the size of the task is known.
    pub fn set_default_limit(&mut self, limit: u64) {
        self.limit = self.budget.work_limit.unwrap_or(limit);
        self.next_poll = self.next_poll.min(self.limit);
    }

    /// Stops the search because its next stage does not fit in the work that is left.
    pub fn run_out(&mut self) {
        self.stopped.get_or_insert(StopReason::WorkLimit);
    }

    /// The steps counted so far.
    pub fn spent(&self) -> u64 {
        self.spent
    }

    /// The steps left.
    pub fn remaining(&self) -> u64 {
        self.limit.saturating_sub(self.spent)
    }

    /// The gap at which the search stops.
    pub fn target_gap(&self) -> f64 {
        self.budget.target_gap
    }

    /// Notes the best objective and bound so far, and stops the search if they meet the target.
    pub fn record(&mut self, sense: Sense, objective: f64, bound: f64) {
        let bound = match sense {
            Sense::Minimize => bound.min(objective),
            Sense::Maximize => bound.max(objective),
        };
        let gap = gap_between(objective, bound);
        let first = self.standing.is_none();
        self.standing = Some((objective, if gap == 0.0 { objective } else { bound }));
        if gap <= self.budget.target_gap {
            self.stopped = Some(StopReason::TargetReached);
        }
        if first {
            self.report();
        }
    }

    /// Why the search has ended, given that it has.
    pub fn stop_reason(&self) -> StopReason {
        self.stopped.unwrap_or(StopReason::Exhausted)
    }

    /// Ends the search with `plan`.
    pub fn finish<Plan>(
        mut self,
        plan: Plan,
        sense: Sense,
        objective: f64,
        bound: f64,
    ) -> Solution<Plan> {
        self.record(sense, objective, bound);
        self.report();
        let (objective, bound) = self.standing.unwrap_or((objective, bound));
        Solution { plan, objective, bound, stop_reason: self.stop_reason() }
    }

    #[cold]
    fn poll(&mut self) {
        self.next_poll = self.spent.saturating_add(STEPS_BETWEEN_POLLS).min(self.limit);
        if self.stopped.is_some() {
            return;
        }
        if self.spent >= self.next_report {
            self.report();
        }
        let Budget { cancel_flag, time_limit, .. } = &self.budget;
        if cancel_flag.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            self.stopped = Some(StopReason::Cancelled);
        } else if time_limit.is_some_and(|limit| self.started.elapsed() >= limit) {
            self.stopped = Some(StopReason::TimeLimit);
        } else if self.spent >= self.limit {
            self.stopped = Some(StopReason::WorkLimit);
        }
    }

    fn report(&mut self) {
        let (Some(observer), Some((objective, bound))) = (&self.budget.observer, self.standing)
        else {
            return;
        };
        self.next_report = self.spent.saturating_add(STEPS_BETWEEN_REPORTS);
        let of_work = self.spent as f64 / self.limit.max(1) as f64;
        let of_time = (self.budget.time_limit)
            .map_or(0.0, |limit| self.started.elapsed().div_duration_f64(limit));
        let share_spent = of_work.max(of_time).min(1.0);
        observer(&Progress { objective, bound, work: self.spent, share_spent });
    }
}
