//! Shares a job's budget for thinking among its events.

use std::time::{Duration, Instant};

use loadplan_core::solver::Meter;
use loadplan_core::{Budget, InputError};

use crate::tuning::*;

#[derive(Clone, Debug, Default)]
pub(crate) struct Thinking {
    pub budget: Budget,
    /// The steps that the whole job may take, as far as is known.
    total: f64,
    pub spent: u64,
    time_spent: Duration,
    /// The steps that events have earned, and that have not been spent yet.
    credit: f64,
}

impl Thinking {
    /// Sets the steps of the whole job from its expected length, unless the budget has a limit on work.
    pub fn expect_job(&mut self, seconds: f64, tasks: usize) {
        let least = LEAST_STEPS + LEAST_STEPS_PER_TASK * tasks as f64;
        let most = MOST_STEPS.max(MOST_STEPS_PER_TASK * tasks as f64);
        let by_default = (THINKING_SHARE * seconds / SECONDS_PER_STEP).max(least).min(most);
        let steps = self.budget.work_limit().map_or(by_default, |steps| steps as f64);
        let by_time = self.budget.time_limit().map(|time| time.as_secs_f64() / SECONDS_PER_STEP);
        self.total = by_time.map_or(steps, |by_time| by_time.min(steps));
    }

    pub fn total(&self) -> f64 {
        self.total
    }

    /// The steps that the rest of the job may take.
    pub fn left(&self) -> f64 {
        let is_over =
            self.budget.is_cancelled() || self.time_left().is_some_and(|time| time.is_zero());
        // Work is counted after it is done, so the last hundredth is kept in reserve.
        if is_over { 0.0 } else { (0.99 * self.total - self.spent as f64).max(0.0) }
    }

    /// Adds to the credit for events that make up this share of those that are still to come.
    pub fn earn(&mut self, share: f64) {
        self.credit +=
            (EARNING * share).min(MOST_EARNED_SHARE) * (self.left() - self.credit).max(0.0);
    }

    pub fn credit(&self) -> f64 {
        self.credit.min(self.left()).min(MOST_STEPS_AT_ONCE)
    }

    pub fn clear_credit(&mut self) {
        self.credit = 0.0;
    }

    /// Runs a search that keeps to its own number of steps, and counts what it spends on the meter.
    pub fn metered<T>(&mut self, search: impl FnOnce(&mut Meter) -> T) -> Result<T, InputError> {
        let mut meter = Meter::start(&self.budget_of(MOST_STEPS_AT_ONCE), 0)?;
        let result = self.timed(|| search(&mut meter));
        self.spent += meter.spent();
        Ok(result)
    }

    /// Runs a planner on a budget of `steps`, and counts them all as spent.
    pub fn delegated<T>(&mut self, steps: f64, planner: impl FnOnce(&Budget) -> T) -> T {
        let budget = self.budget_of(steps);
        self.spent += steps as u64;
        self.timed(|| planner(&budget))
    }

    fn budget_of(&self, steps: f64) -> Budget {
        let budget = self.budget.clone().with_work_limit(steps as u64);
        self.time_left().into_iter().fold(budget, Budget::with_time_limit)
    }

    /// The clock is read only if the budget has a time limit.
    fn timed<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let started = self.budget.time_limit().map(|_| Instant::now());
        let result = work();
        self.time_spent += started.map_or(Duration::ZERO, |started| started.elapsed());
        result
    }

    fn time_left(&self) -> Option<Duration> {
        self.budget.time_limit().map(|limit| limit.saturating_sub(self.time_spent))
    }
}
