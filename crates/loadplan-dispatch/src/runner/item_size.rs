//! Keeps large items from filling the memory.
//!
//! A window counts items, and their type does not tell how many bytes they own. But each call gets clones of its
//! items, and cloning takes time in proportion to the bytes. Items behind an `Arc` always count as small.

use super::tuning;

/// The seconds that it took to clone one item, in the latest batches. The oldest timing comes first.
#[derive(Default)]
pub(super) struct ItemSize([f64; tuning::CLONE_TIMINGS]);

impl ItemSize {
    pub fn observe(&mut self, seconds_per_item: f64) {
        self.0[0] = seconds_per_item;
        self.0.rotate_left(1);
    }

    /// The most items that a default window should hold.
    pub fn most_items(&self) -> u64 {
        // The median ignores a timing during which the thread was paused.
        let mut timings = self.0;
        timings.sort_unstable_by(f64::total_cmp);
        let median = timings[timings.len() / 2];
        if median > tuning::LARGE_ITEM {
            (tuning::WINDOW_CLONE_TIME / median) as u64
        } else {
            u64::MAX
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn most_items_after(timings: &[f64]) -> u64 {
        let mut size = ItemSize::default();
        timings.iter().for_each(|&seconds| size.observe(seconds));
        size.most_items()
    }

    #[test]
    fn three_slow_clones_give_the_full_limit() {
        assert_eq!(most_items_after(&[0.004; 3]), 12);
    }

    #[test]
    fn pauses_do_not_shorten_the_window() {
        assert_eq!(most_items_after(&[0.004, 0.004, 1e-7, 1e-7, 1e-7, 0.004, 0.004]), u64::MAX);
    }

    #[test]
    fn the_limit_is_lifted_when_the_items_become_small() {
        assert_eq!(most_items_after(&[0.004, 0.004, 0.004, 0.004, 1e-7, 1e-7, 1e-7]), u64::MAX);
    }
}
