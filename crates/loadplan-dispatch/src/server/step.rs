//! The steps of the search, and when each may be tried again.

use crate::tuning;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Step {
    More,
    Fewer,
    Larger,
    Smaller,
}

impl Step {
    /// Steps in the number come first, since they are quick to judge while requests are short.
    pub const ALL: [Self; 4] = [Self::More, Self::Fewer, Self::Larger, Self::Smaller];

    pub fn opposite(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }
}

/// The wait of one step. The default is for a step that is due at once.
#[derive(Clone, Copy, Default)]
pub(super) struct Backoff {
    /// `None` if the latest rounds call for the step.
    until: Option<f64>,
    /// The trials of this step that have failed in a row.
    pub rejections: i32,
}

impl Backoff {
    /// For a step that would lose these seconds. A clear verdict holds for longer.
    pub fn new(now: f64, lost_seconds: f64, is_clear: bool, rejections: i32) -> Self {
        let doublings = (rejections - 1).max(0) + if is_clear { 2 } else { 0 };
        let factor = f64::from(doublings.min(tuning::MOST_DOUBLINGS)).exp2();
        Self { until: Some(now + tuning::RETRIAL_WAIT * factor * lost_seconds), rejections }
    }

    /// A step that promises nothing waits longer, as if it would lose two latencies more.
    pub fn is_over(&self, now: f64, latency: f64, is_promising: bool) -> bool {
        let further_wait = if is_promising { 0.0 } else { 2.0 * tuning::RETRIAL_WAIT * latency };
        self.until.is_none_or(|until| now >= until + further_wait)
    }
}
