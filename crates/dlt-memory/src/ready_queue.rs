use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ordered_float::OrderedFloat;

/// The workers that wait for a chunk, each known by its rank, where 0 is the best.
pub(crate) struct ReadyQueue {
    by_time: BinaryHeap<Reverse<(OrderedFloat<f64>, usize)>>,
    /// The workers that `take_best_free` has already found free, by rank.
    free: BinaryHeap<Reverse<usize>>,
}

impl ReadyQueue {
    /// Ranks 0 to `count`, all free from the start.
    pub fn new(count: usize) -> Self {
        let by_time = (0..count).map(|rank| Reverse((OrderedFloat(0.0), rank))).collect();
        Self { by_time, free: BinaryHeap::new() }
    }

    pub fn put(&mut self, rank: usize, free_at: f64) {
        self.by_time.push(Reverse((OrderedFloat(free_at), rank)));
    }

    /// Removes and returns the worker that has been free the longest, or will be free first.
    pub fn take_first_free(&mut self) -> Option<usize> {
        self.by_time.pop().map(|Reverse((_, rank))| rank)
    }

    /// Removes and returns the best-ranked worker that is free at `now`. If none is free, it is the best-ranked of the
    /// workers that will be free first.
    pub fn take_best_free(&mut self, mut now: f64) -> Option<usize> {
        while let Some(&Reverse((OrderedFloat(time), rank))) = self.by_time.peek()
            && (time <= now || self.free.is_empty())
        {
            now = now.max(time);
            self.by_time.pop();
            self.free.push(Reverse(rank));
        }
        self.free.pop().map(|Reverse(rank)| rank)
    }
}
