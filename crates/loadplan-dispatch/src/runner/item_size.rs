//! Keeps large items from filling the memory.
//!
//! A window counts items, and their type does not tell how many bytes they own. But each call gets clones of its
//! items, and cloning takes time in proportion to the bytes. Items behind an `Arc` always count as small.

use super::tuning;

/// Starting this far below a large item, the estimate needs four slow clones in a row to pass for one.
const LEAST_SECONDS: f64 = tuning::LARGE_ITEM / 8.0;

/// The typical seconds that it takes to clone one item.
pub(super) struct ItemSize(f64);

impl ItemSize {
    pub fn new() -> Self {
        Self(LEAST_SECONDS)
    }

    /// A thread may be paused while it clones, so one timing changes the estimate at most twofold.
    pub fn observe(&mut self, seconds_per_item: f64) {
        self.0 = seconds_per_item.clamp(self.0 / 2.0, self.0 * 2.0).max(LEAST_SECONDS);
    }

    /// The most items that a default window should hold.
    pub fn most_items(&self) -> u64 {
        if self.0 > tuning::LARGE_ITEM {
            (tuning::WINDOW_CLONE_TIME / self.0) as u64
        } else {
            u64::MAX
        }
    }
}
