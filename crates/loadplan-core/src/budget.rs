use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::StopReason;

type Observer = Arc<dyn Fn(&Progress) + Send + Sync>;

/// How hard a planner may try.
///
/// The default aims at a gap of 0 and is stopped only by a limit on work, so the same call always
/// gives the same plan. A spent budget is no error: the planner returns its best plan so far, with
/// the bound that it has proven. Whichever limit is met first stops the search.
///
/// Limits only cut a search short, so more work or more time never gives a worse plan. Every
/// planner makes a first plan, whatever the limits.
///
/// ```
/// # use loadplan_core::Budget;
/// # use std::time::Duration;
/// let quick = Budget::default().with_target_gap(0.01);
/// let patient = Budget::default().without_work_limit().with_time_limit(Duration::from_secs(60));
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Budget {
    pub(crate) target_gap: f64,
    pub(crate) work_limit: Option<u64>,
    /// Set by a planner that calls another one briefly.
    pub(crate) first_round: Option<u64>,
    pub(crate) time_limit: Option<Duration>,
    pub(crate) cancel_flag: Option<Arc<AtomicBool>>,
    pub(crate) observer: Option<Observer>,
    /// Set by a planner that calls another one, so that both stop together.
    pub(crate) shared_stop: Option<Arc<OnceLock<StopReason>>>,
}

impl Budget {
    /// Stops once the plan is proven within `gap` of the best; 0.01 means 1%.
    ///
    /// A gap that is negative, or is 1 or more, makes the planner return an error.
    pub fn with_target_gap(mut self, gap: f64) -> Self {
        self.target_gap = gap;
        self
    }

    /// Replaces the planner's own limit on work, which grows with the size of the problem.
    ///
    /// A step is one turn of an inner loop and takes a few nanoseconds.
    pub fn with_work_limit(mut self, steps: u64) -> Self {
        self.work_limit = Some(steps);
        self
    }

    /// Lifts the limit on work. Set another limit too, since a proof can take for ever.
    pub fn without_work_limit(self) -> Self {
        self.with_work_limit(u64::MAX)
    }

    /// Stops after this much wall-clock time, at a place that differs from run to run.
    ///
    /// The planner's own limit on work still applies, unless you lift it.
    pub fn with_time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = Some(limit);
        self
    }

    /// Stops soon after `flag` becomes `true`.
    pub fn with_cancel_flag(mut self, flag: Arc<AtomicBool>) -> Self {
        self.cancel_flag = Some(flag);
        self
    }

    /// Calls `observer` on the planner's thread: at the first plan, every few milliseconds of
    /// work, and at the end.
    pub fn with_progress(mut self, observer: impl Fn(&Progress) + Send + Sync + 'static) -> Self {
        self.observer = Some(Arc::new(observer));
        self
    }

    /// The gap at which a search may stop. Your own scheduler can read the budget by this call and the next three.
    pub fn target_gap(&self) -> f64 {
        self.target_gap
    }

    /// The limit in steps: `None` leaves it to the planner, and `u64::MAX` means no limit.
    pub fn work_limit(&self) -> Option<u64> {
        self.work_limit
    }

    /// The time that a call may take, from its start.
    pub fn time_limit(&self) -> Option<Duration> {
        self.time_limit
    }

    /// Whether the cancel flag has been raised.
    pub fn is_cancelled(&self) -> bool {
        self.cancel_flag.as_deref().is_some_and(is_raised)
    }
}

pub(crate) fn is_raised(flag: &AtomicBool) -> bool {
    flag.load(Ordering::Relaxed)
}

impl fmt::Debug for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Budget")
            .field("target_gap", &self.target_gap)
            .field("work_limit", &self.work_limit)
            .field("time_limit", &self.time_limit)
            .field("cancel_flag", &self.cancel_flag)
            .finish_non_exhaustive()
    }
}

/// The state of a running search, as passed to [`Budget::with_progress`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progress {
    pub(crate) objective: f64,
    pub(crate) bound: f64,
    pub(crate) work: u64,
    pub(crate) share_spent: f64,
}

impl Progress {
    /// The objective of the best plan so far.
    pub fn objective(&self) -> f64 {
        self.objective
    }

    /// The best bound so far.
    pub fn bound(&self) -> f64 {
        self.bound
    }

    /// The gap so far, as in [`Solution::gap`](crate::Solution::gap).
    pub fn gap(&self) -> f64 {
        crate::solver::gap_between(self.objective, self.bound)
    }

    /// The steps of work done.
    pub fn work(&self) -> u64 {
        self.work
    }

    /// The share of the budget that is gone, from 0 to 1. A search may finish before 1.
    pub fn share_spent(&self) -> f64 {
        self.share_spent
    }
}
