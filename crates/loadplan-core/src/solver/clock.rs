//! The time limit and the cancel flag of one call.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crate::{Budget, StopReason};

/// What a step takes on a slow machine, for deciding whether work can end in time.
const SLOW_STEP_NANOS: u64 = 5;

/// The time limit and the cancel flag of one call.
///
/// All that works for the call shares one clock: the parts of its search, and the other planners
/// that it asks. When one of them finds that time is up or that the flag is raised, all of them stop.
#[derive(Clone, Debug)]
pub struct Clock {
    started: Instant,
    time_limit: Option<Duration>,
    cancel_flag: Option<Arc<AtomicBool>>,
    stopped_by: Arc<OnceLock<StopReason>>,
}

impl Clock {
    pub(super) fn start(budget: &Budget) -> Self {
        Self {
            started: Instant::now(),
            time_limit: budget.time_limit,
            cancel_flag: budget.cancel_flag.clone(),
            stopped_by: budget.shared_stop.clone().unwrap_or_default(),
        }
    }

    /// The default budget on this clock, to pass to another planner.
    pub fn budget(&self) -> Budget {
        Budget {
            time_limit: self.time_left(),
            cancel_flag: self.cancel_flag(),
            shared_stop: Some(Arc::clone(&self.stopped_by)),
            ..Budget::default()
        }
    }

    /// As [`budget`](Self::budget), with a round of `steps` in place of that planner's own round.
    pub fn budget_with_round(&self, steps: u64) -> Budget {
        Budget { first_round: Some(steps), ..self.budget() }
    }

    /// Sets aside the time for `steps` that must follow the search, such as building the plan.
    pub fn reserve(&mut self, steps: usize) {
        self.time_limit = self.time_limit.map(|limit| limit.saturating_sub(time_for(steps)));
    }

    /// What is left of the time limit, if there is one.
    pub fn time_left(&self) -> Option<Duration> {
        if self.stopped_by() == Some(StopReason::TimeLimit) {
            return Some(Duration::ZERO);
        }
        self.time_limit.map(|limit| limit.saturating_sub(self.started.elapsed()))
    }

    /// The cancel flag, for an LP engine that reads it itself.
    pub fn cancel_flag(&self) -> Option<Arc<AtomicBool>> {
        self.cancel_flag.clone()
    }

    /// Stops everything on this clock, since an LP engine ran out of time or saw the flag.
    pub fn stop(&self, reason: StopReason) {
        self.stopped_by.get_or_init(|| reason);
    }

    pub(super) fn stopped_by(&self) -> Option<StopReason> {
        self.stopped_by.get().copied()
    }

    /// Stops if the flag is raised, or if `steps` more would not end within the time limit.
    pub(super) fn check(&self, steps: usize) {
        if self.cancel_flag.as_deref().is_some_and(crate::budget::is_raised) {
            self.stop(StopReason::Cancelled);
        } else if self.time_left().is_some_and(|left| left <= time_for(steps)) {
            self.stop(StopReason::TimeLimit);
        }
    }

    /// The share of the time limit that is gone, or 0 without a limit.
    pub(super) fn share_spent(&self) -> f64 {
        self.time_limit.map_or(0.0, |limit| self.started.elapsed().div_duration_f64(limit))
    }
}

fn time_for(steps: usize) -> Duration {
    Duration::from_nanos((steps as u64).saturating_mul(SLOW_STEP_NANOS))
}
