//! Cuts a row of weights into one stretch for each reducer, in their order, so that the last ends soonest.

/// A row of weights, and reducers that may have some weight already.
pub(super) struct Row<'a> {
    /// The weight before each place, and last that of all.
    pub sums: &'a [f64],
    pub speeds: &'a [f64],
    pub held: &'a [f64],
}

impl Row<'_> {
    /// The least time within which the stretches fit. A reducer that holds more already takes no part.
    pub fn least_time(&self) -> f64 {
        let places = self.sums.len() - 1;
        let fits = |time| {
            (0..self.speeds.len()).fold(0, |start, reducer| self.reach(start, reducer, time))
                == places
        };
        // The bits of positive numbers sort as the numbers do.
        let (mut low, mut high) = (0, f64::MAX.to_bits());
        while low < high {
            let middle = low + (high - low) / 2;
            (low, high) =
                if fits(f64::from_bits(middle)) { (low, middle) } else { (middle + 1, high) };
        }
        f64::from_bits(high)
    }

    /// Where each reducer but the first starts. Within `time`, each gets about its part of what is left.
    pub fn cuts(&self, time: f64) -> Vec<usize> {
        let (count, places) = (self.speeds.len(), self.sums.len() - 1);
        // By reducer: the earliest start from which it and the later ones take all, and their room.
        let (mut earliest, mut rooms) = (vec![places; count + 1], vec![0.0; count + 1]);
        for reducer in (0..count).rev() {
            let (end, room) = (earliest[reducer + 1], self.room(reducer, time));
            earliest[reducer] =
                self.sums[..end].partition_point(|&sum| sum + room < self.sums[end]);
            rooms[reducer] = rooms[reducer + 1] + room;
        }
        let mut start = 0;
        let mut end_of = |reducer: usize| {
            let part = self.room(reducer, time) / rooms[reducer];
            let fair = self.sums[start] + part * (self.sums[places] - self.sums[start]);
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
        start + self.sums[start + 1..].partition_point(|&sum| sum <= most)
    }
}

/// For [`Row::sums`].
pub(super) fn running_sums(weights: impl Iterator<Item = f64>) -> Vec<f64> {
    let sums = weights.scan(0.0, |sum, weight| {
        *sum += weight;
        Some(*sum)
    });
    [0.0].into_iter().chain(sums).collect()
}
