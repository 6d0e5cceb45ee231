//! Fits a line to the times of a worker's chunks.
//!
//! The line goes through the mean of the recent chunks, so the rate rests on the larger ones. Its offset
//! comes from a much smaller chunk. Where several offsets are possible the least is taken: too small an
//! offset leads to small chunks, which correct it, while too large a one would never be found out.

use crate::tuning;

/// No time counts as shorter, so that every speed is finite.
pub(crate) const SHORTEST_TIME: f64 = 1e-9;

/// Seconds as an offset plus a rate times a load.
#[derive(Clone, Copy, Default)]
pub(crate) struct Line {
    pub offset: f64,
    pub rate: f64,
}

impl Line {
    pub fn seconds(self, load: f64) -> f64 {
        self.offset + self.rate * load
    }
}

/// What the whole run has shown, against which one chunk is judged.
#[derive(Clone, Copy)]
pub(crate) struct Conditions {
    /// How long the run is expected to take; 0 until that is known.
    pub length: f64,
    /// The typical logarithm of the factor by which a recent forecast was off.
    pub error: f64,
    /// The seconds by which an overhead exceeds the least that its worker has shown, on average.
    pub jitter: f64,
    /// The load of so many blocks that single costly records cannot explain a slow chunk.
    pub many_blocks: f64,
}

/// One chunk, or the sum of several.
#[derive(Clone, Copy, Default)]
struct Chunks {
    count: f64,
    load: f64,
    seconds: f64,
}

impl Chunks {
    fn plus(self, other: Self, weight: f64) -> Self {
        Self {
            count: self.count + weight * other.count,
            load: self.load + weight * other.load,
            seconds: self.seconds + weight * other.seconds,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Fit {
    pub line: Line,
    hinted_offset: Option<f64>,
    /// The first chunk is kept apart, since it may include a warm-up.
    first: Option<Chunks>,
    /// Among the chunks after the first: the earliest, and the quickest.
    second: Option<Chunks>,
    quickest: Option<Chunks>,
    /// The sum of the chunks, in which old ones weigh less.
    recent: Chunks,
    /// The plain sum of the chunks after the first.
    total: Chunks,
}

impl Fit {
    pub fn hinted(line: Line) -> Self {
        Self { line, hinted_offset: Some(line.offset), ..Self::default() }
    }

    /// Whether there is a line at all.
    pub fn is_timed(&self) -> bool {
        self.first.is_some() || self.is_known()
    }

    /// The time of the quickest chunk after the first; 0 if there was none.
    pub fn least_seconds(&self) -> f64 {
        self.quickest.map_or(0.0, |quickest| quickest.seconds)
    }

    /// Whether the line rests on a hint, or on more than the first chunk.
    pub fn is_known(&self) -> bool {
        self.quickest.is_some() || self.hinted_offset.is_some()
    }

    /// Learns from a chunk, and returns the logarithm of the factor by which its forecast was off.
    pub fn observe(&mut self, load: f64, seconds: f64, run: &Conditions) -> f64 {
        let chunk = Chunks { count: 1.0, load, seconds };
        let (forecast, slack) = (self.line.seconds(load), tuning::NEGLIGIBLE * run.length);
        let shorter =
            (seconds.min(forecast) + tuning::JITTERS * run.jitter).min(seconds.max(forecast));
        let miss = ((seconds.max(forecast) + slack) / (shorter + slack)).ln();
        // The time of a chunk of few blocks may be due to its records, and so says little about its worker.
        let clarity = (load / run.many_blocks).min(1.0);
        // The earlier chunks keep this weight. It falls with this chunk's length, so a tiny, noisy chunk changes little.
        let mut weight = 1.0 / (1.0 + tuning::FADING * clarity * seconds / run.length.max(seconds));
        if miss > tuning::SURPRISE.ln() / clarity {
            weight = weight.min(load / self.recent.load).min(seconds / self.recent.seconds);
        }
        match self.first {
            None => self.first = Some(chunk),
            Some(first) => {
                if self.quickest.is_none() && first.load <= 2.0 * load {
                    weight = 0.0;
                }
                if self.quickest.is_none_or(|quickest| seconds < quickest.seconds) {
                    self.quickest = Some(chunk);
                }
                self.second.get_or_insert(chunk);
                self.total = self.total.plus(chunk, 1.0);
            }
        }
        self.recent = chunk.plus(self.recent, weight);
        self.line = self.through(self.recent, tuning::LEAST_WORK);
        miss
    }

    /// The line of all chunks after the first, and the part of their time that its rate explains. `None` with fewer
    /// than two such chunks.
    pub fn overall(&self) -> Option<(Line, f64)> {
        let line = (self.total.count >= 2.0).then(|| self.through(self.total, 0.0))?;
        Some((line, line.rate * self.total.load / self.total.seconds))
    }

    /// By how much the overhead of the second chunk exceeded that of the first, once a later chunk has told
    /// the rate. `None` if the second was so small that single records may explain it.
    pub fn change_of_overhead(&self) -> Option<f64> {
        let (first, second) = (self.first?, self.second?);
        let is_clear = self.total.count >= 2.0 && second.load >= tuning::MANY_BLOCKS * first.load;
        is_clear
            .then_some(second.seconds - first.seconds - self.line.rate * (second.load - first.load))
    }

    /// By how much the first chunk took longer than `line` says, unless that may be noise.
    pub fn warm_up(&self, line: Line) -> f64 {
        let first =
            self.first.filter(|first| first.seconds > tuning::SLOWER * line.seconds(first.load));
        first.map_or(0.0, |first| first.seconds - line.seconds(first.load))
    }

    /// The line through the mean of `chunks`, whose rate explains at least `least_work` of their time.
    fn through(&self, chunks: Chunks, least_work: f64) -> Line {
        let (load, seconds) = (chunks.load / chunks.count, chunks.seconds / chunks.count);
        let hint = self.hinted_offset.map(|seconds| Chunks { count: 1.0, load: 0.0, seconds });
        // A small chunk that took longer than the large ones was a warm-up or a pause.
        let small = [hint, self.first, self.quickest].into_iter().flatten();
        let small = small
            .filter(|small| 2.0 * small.load <= load && small.seconds <= tuning::SLOWER * seconds);
        let offsets = small.map(|small| {
            small.seconds - small.load * (seconds - small.seconds).max(0.0) / (load - small.load)
        });
        let offset = offsets.reduce(f64::min).unwrap_or(self.line.offset);
        let most = self.quickest.map_or(seconds, |quickest| quickest.seconds.min(seconds));
        let offset = offset.min(most).max(0.0);
        Line { offset, rate: (seconds - offset).max(least_work * seconds) / load }
    }
}
