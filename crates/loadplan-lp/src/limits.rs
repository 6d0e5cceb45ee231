//! The limits on time, work and memory that every step of one call shares, and the reasons to halt.

use crate::Options;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// A step this short is started even if less time is left, since its estimate is too rough to justify a refusal.
const SHORT_STEP: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub(crate) struct Limits {
    deadline: Option<Instant>,
    cancel_flag: Option<Arc<AtomicBool>>,
    pub nodes: u64,
    /// The most multiply-adds in one factorization.
    pub operations: u64,
}

impl Limits {
    pub fn starting_now(options: &Options) -> Self {
        Self {
            deadline: options.time_limit.and_then(|limit| Instant::now().checked_add(limit)),
            cancel_flag: options.cancel_flag.clone(),
            nodes: options.node_limit,
            operations: options.factor_limit,
        }
    }

    /// Fails if the call must end now.
    pub fn check(&self) -> Result<(), Halt> {
        if self.cancel_flag.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            return Err(Halt::Cancelled);
        }
        if self.time_left() == Some(Duration::ZERO) { Err(Halt::TimeLimit) } else { Ok(()) }
    }

    /// As `check`, but also fails if a step of this length would not end in time.
    pub fn check_room_for(&self, step: Duration) -> Result<(), Halt> {
        self.check()?;
        let fits = step <= SHORT_STEP || self.time_left().is_none_or(|left| step <= left);
        if fits { Ok(()) } else { Err(Halt::TimeLimit) }
    }

    /// Limits that allow one more short step, even if the time is up or the flag is raised.
    pub fn with_grace(&self) -> Self {
        let soon = Instant::now() + 2 * SHORT_STEP;
        match self.check() {
            Ok(()) => {
                Self { deadline: self.deadline.map(|deadline| deadline.max(soon)), ..self.clone() }
            }
            Err(_) => Self { deadline: Some(soon), cancel_flag: None, ..self.clone() },
        }
    }

    pub fn time_left(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    pub fn can_be_cancelled(&self) -> bool {
        self.cancel_flag.is_some()
    }

    pub fn can_interrupt(&self) -> bool {
        self.deadline.is_some() || self.can_be_cancelled()
    }
}

/// Why there is no answer. `Infeasible` and `Unbounded` are unchecked claims when they come
/// straight from an engine.
pub(crate) enum Halt {
    Infeasible,
    /// Holds the direction of descent once the claim is proven, and is empty before.
    Unbounded(Vec<f64>),
    TimeLimit,
    Cancelled,
    NodeLimit,
    TooLarge {
        needed: u64,
        limit: u64,
        unit: &'static str,
    },
    Failed(String),
}

impl Halt {
    pub fn failed(cause: &str) -> Self {
        Self::Failed(cause.into())
    }

    pub fn out_of_range() -> Self {
        Self::failed("the numbers leave the range of f64")
    }

    pub fn is_limit(&self) -> bool {
        !matches!(self, Self::Infeasible | Self::Unbounded(_) | Self::Failed(_))
    }
}
