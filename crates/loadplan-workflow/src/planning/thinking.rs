//! Shares a job's budget for thinking among its events.

use std::time::{Duration, Instant};

use loadplan_core::solver::Meter;
use loadplan_core::{Budget, InputError};

use crate::tuning::*;

#[derive(Clone, Debug, Default)]
pub(crate) struct Thinking {
    pub budget: Budget,
    pub is_real_time: bool,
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
        let by_clock = self.time_spent.as_secs_f64() / (MOST_SLOWNESS * SECONDS_PER_STEP);
        let used = (self.spent as f64).max(if self.is_capped_by_clock() { by_clock } else { 0.0 });
        // Work is counted after it is done, so the last hundredth is kept in reserve.
        if is_over { 0.0 } else { (0.99 * self.total - used).max(0.0) }
    }

    /// Adds to the credit. `share` is the weight of the latest events, over the number of open tasks.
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

    /// Runs a search that keeps to about `steps` by itself, and counts what it spends on the meter.
    pub fn metered<T>(
        &mut self,
        steps: f64,
        search: impl FnOnce(&mut Meter) -> T,
    ) -> Result<T, InputError> {
        let mut meter =
            Meter::start(&self.budget_of(steps).with_work_limit(MOST_STEPS_AT_ONCE as u64), 0)?;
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
        let longest = Duration::from_secs_f64(MOST_SLOWNESS * SECONDS_PER_STEP * steps);
        let limits =
            self.time_left().into_iter().chain(self.is_capped_by_clock().then_some(longest));
        limits.min().into_iter().fold(budget, Budget::with_time_limit)
    }

    fn is_capped_by_clock(&self) -> bool {
        self.is_real_time && self.budget.work_limit().is_none()
    }

    /// The clock is read only if it limits the work.
    fn timed<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let started = (self.is_real_time || self.budget.time_limit().is_some()).then(Instant::now);
        let result = work();
        self.time_spent += started.map_or(Duration::ZERO, |started| started.elapsed());
        result
    }

    fn time_left(&self) -> Option<Duration> {
        self.budget.time_limit().map(|limit| limit.saturating_sub(self.time_spent))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slow_searches_are_cut_short_and_use_up_the_budget_only_in_real_time() {
        for is_real_time in [false, true] {
            let mut thinking = Thinking { is_real_time, ..Thinking::default() };
            thinking.expect_job(0.0, 1);
            let limit = thinking.delegated(1e3, |budget| {
                std::thread::sleep(Duration::from_millis(20));
                budget.time_limit()
            });
            assert_eq!(limit, is_real_time.then_some(Duration::from_micros(8)));
            assert_eq!(thinking.left() == 0.0, is_real_time);
        }
    }
}
