//! The times at which a processor or a channel is busy.

/// Beyond this many intervals the older half is merged into one, which bounds the time of each call.
const MOST_INTERVALS: usize = 256;

/// Each (start, end), sorted and apart.
#[derive(Clone, Default)]
pub(super) struct Intervals(Vec<(f64, f64)>);

impl Intervals {
    /// Leaves only one interval, from 0 until `free`.
    pub fn reset(&mut self, free: f64) {
        self.0.clear();
        self.0.extend((free > 0.0).then_some((0.0, free)));
    }

    /// When the last work ends.
    pub fn end(&self) -> f64 {
        self.0.last().map_or(0.0, |&(_, end)| end)
    }

    /// The first start from `ready` on at which work that cannot be interrupted fits.
    #[inline]
    pub fn first_fit(&self, ready: f64, seconds: f64) -> f64 {
        let mut start = ready;
        for &(busy_from, busy_until) in &self.0[self.first_reaching(ready)..] {
            if start + seconds <= busy_from {
                break;
            }
            start = busy_until;
        }
        start
    }

    /// When work would end that uses every gap from `ready` on.
    #[inline]
    pub fn end_in_gaps(&self, ready: f64, seconds: f64) -> f64 {
        self.fit_in_gaps(self.first_reaching(ready), ready, seconds).0
    }

    /// Books work that uses every gap from `ready` on, and returns its end.
    #[inline]
    pub fn book(&mut self, ready: f64, seconds: f64) -> f64 {
        let first = self.first_reaching(ready);
        let (end, after) = self.fit_in_gaps(first, ready, seconds);
        if first == after {
            self.0.insert(first, (ready, end));
        } else {
            self.0[first] = (ready.min(self.0[first].0), end);
            if after > first + 1 {
                self.0.drain(first + 1..after);
            }
        }
        if self.0.len() > MOST_INTERVALS {
            self.0[MOST_INTERVALS / 2].0 = self.0[0].0;
            self.0.drain(..MOST_INTERVALS / 2);
        }
        end
    }

    /// The index of the first interval that ends at `time` or later. It is nearly always among the last.
    #[inline]
    fn first_reaching(&self, time: f64) -> usize {
        self.0.iter().rposition(|&(_, end)| end < time).map_or(0, |index| index + 1)
    }

    /// The end of work that pauses during the intervals from `first` on, and the index of the first interval after it.
    #[inline]
    fn fit_in_gaps(&self, first: usize, ready: f64, seconds: f64) -> (f64, usize) {
        let (mut end, mut next) = (ready + seconds, first);
        while let Some(&(busy_from, busy_until)) = self.0.get(next)
            && busy_from <= end
        {
            end += busy_until - busy_from.max(ready);
            next += 1;
        }
        (end, next)
    }
}
