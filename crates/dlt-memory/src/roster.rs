use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Workers waiting for a chunk, each known by its rank. Times are kept as bits, which sort as
/// floats of 0 or more do.
pub(crate) struct Roster {
    busy: BinaryHeap<Reverse<(u64, usize)>>,
    free: BinaryHeap<Reverse<usize>>,
}

impl Roster {
    /// Ranks 0 to `count`, all free from the start.
    pub fn new(count: usize) -> Self {
        Self { busy: (0..count).map(|rank| Reverse((0, rank))).collect(), free: BinaryHeap::new() }
    }

    pub fn put(&mut self, rank: usize, free_at: f64) {
        self.busy.push(Reverse((free_at.to_bits(), rank)));
    }

    /// The one that has been free the longest, or will be free first.
    pub fn take_first_free(&mut self) -> Option<usize> {
        self.busy.pop().map(|Reverse((_, rank))| rank)
    }

    /// The best ranked of those free at `now`, or else of those that will be free first.
    pub fn take_best_free(&mut self, now: f64) -> Option<usize> {
        let mut now = now.to_bits();
        while let Some(&Reverse((time, rank))) = self.busy.peek()
            && (time <= now || self.free.is_empty())
        {
            now = now.max(time);
            self.busy.pop();
            self.free.push(Reverse(rank));
        }
        self.free.pop().map(|Reverse(rank)| rank)
    }
}
