//! Cuts a row of weights into one stretch for each reducer, in their order, so that the last ends soonest.

/// A row of weights to cut, and the reducers' speeds. `held` is the weight that each reducer has already.
pub(super) struct Row<'a> {
    /// The running sums of the weights, from 0 to their total.
    pub sums: &'a [f64],
    pub speeds: &'a [f64],
    pub held: &'a [f64],
}

impl Row<'_> {
    /// About the steps that [`least_time`](Self::least_time) takes for each reducer.
    pub const STEPS_EACH: usize = 1_000;

    /// The least time within which the stretches fit, or one that is longer by at most the share
    /// `tolerance`. A reducer that already needs longer for what it holds takes no stretch.
    pub fn least_time(&self, tolerance: f64) -> f64 {
        let indices = self.sums.len() - 1;
        let fits = |time| {
            (0..self.speeds.len()).fold(0, |start, reducer| self.reach(start, reducer, time))
                == indices
        };
        // Bisect on the bits of the time, since the bits of positive floats sort as the floats do.
        let (mut low, mut high) = (0, f64::MAX.to_bits());
        while f64::from_bits(low) < f64::from_bits(high) * (1.0 - tolerance) {
            let middle = low + (high - low) / 2;
            (low, high) =
                if fits(f64::from_bits(middle)) { (low, middle) } else { (middle + 1, high) };
        }
        f64::from_bits(high)
    }

    /// The index at which each reducer but the first starts. All end within `time`, and any spare room is spread among them.
    pub fn cuts(&self, time: f64) -> Vec<usize> {
        let (count, indices) = (self.speeds.len(), self.sums.len() - 1);
        // `earliest[r]` is the first index from which reducers `r..` can take the rest of the row, and `rooms[r]` is
        // their total room.
        let (mut earliest, mut rooms) = (vec![indices; count + 1], vec![0.0; count + 1]);
        for reducer in (0..count).rev() {
            let (end, room) = (earliest[reducer + 1], self.room(reducer, time));
            earliest[reducer] =
                self.sums[..end].partition_point(|&sum| sum + room < self.sums[end]);
            rooms[reducer] = rooms[reducer + 1] + room;
        }
        let mut start = 0;
        let mut end_of = |reducer: usize| {
            let part = self.room(reducer, time) / rooms[reducer];
            let fair = self.sums[start] + part * (self.sums[indices] - self.sums[start]);
            let end = self.sums.partition_point(|&sum| sum < fair);
            start = end.max(earliest[reducer + 1]).clamp(start, self.reach(start, reducer, time));
            start
        };
        (0..count - 1).map(&mut end_of).collect()
    }

    fn room(&self, reducer: usize, time: f64) -> f64 {
        (time * self.speeds[reducer] - self.held[reducer]).max(0.0)
    }

    /// The furthest end of a stretch from `start`.
    fn reach(&self, start: usize, reducer: usize, time: f64) -> usize {
        let most = self.sums[start] + self.room(reducer, time);
        // A stretch is a small part of the row, so a search from its start stays in the cache.
        let (later, mut length) = (&self.sums[start + 1..], 1);
        while later.get(length).is_some_and(|&sum| sum <= most) {
            length *= 2;
        }
        start + later[..length.min(later.len())].partition_point(|&sum| sum <= most)
    }
}
