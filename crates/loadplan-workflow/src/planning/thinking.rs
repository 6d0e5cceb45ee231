//! Shares a job's budget for thinking among its events.

use std::time::{Duration, Instant};

use loadplan_core::solver::Meter;
use loadplan_core::{Budget, InputError};

const SECONDS_PER_STEP: f64 = 4e-9;
const SHARE_OF_JOB: f64 = 0.02;
const LEAST_STEPS: f64 = 1e6;
const LEAST_STEPS_PER_TASK: f64 = 2e3;
const MOST_STEPS: f64 = 2.5e8;
const MOST_STEPS_PER_TASK: f64 = 5e4;
const MOST_STEPS_AT_ONCE: f64 = 1e8;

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
        let by_default = (SHARE_OF_JOB * seconds / SECONDS_PER_STEP).max(least).min(most);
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

    /// Adds this share of what is left to the credit.
    pub fn earn(&mut self, share: f64) {
        self.credit += share * (self.left() - self.credit).max(0.0);
    }

    pub fn credit(&self) -> f64 {
        self.credit.min(self.left()).min(MOST_STEPS_AT_ONCE)
    }

    pub fn clear_credit(&mut self) {
        self.credit = 0.0;
    }

    /// A budget for one piece of work.
    pub fn budget_of(&self, steps: f64) -> Budget {
        let budget = self.budget.clone().with_work_limit(steps.min(MOST_STEPS_AT_ONCE) as u64);
        self.time_left().into_iter().fold(budget, Budget::with_time_limit)
    }

    /// Runs one piece of work on a meter of `steps`, and counts what it spends.
    pub fn metered<T>(
        &mut self,
        steps: f64,
        work: impl FnOnce(&mut Meter) -> T,
    ) -> Result<T, InputError> {
        let mut meter = Meter::start(&self.budget_of(steps), 0)?;
        let started = self.budget.time_limit().map(|_| Instant::now());
        let result = work(&mut meter);
        self.time_spent += started.map_or(Duration::ZERO, |started| started.elapsed());
        self.spent = self.spent.saturating_add(meter.spent());
        Ok(result)
    }

    fn time_left(&self) -> Option<Duration> {
        self.budget.time_limit().map(|limit| limit.saturating_sub(self.time_spent))
    }
}
