use std::ops::Range;

/// Beyond this many spans, a worker's neighbouring chunks are drawn as one.
const MOST_SPANS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
pub(crate) enum Fate {
    Kept,
    Discarded,
    Failed,
}

/// When one worker was there, and when it was busy.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Activity {
    pub joined_at: f64,
    pub left_at: f64,
    pub spans: Vec<(Range<f64>, Fate)>,
    pub busy_seconds: f64,
}

impl Activity {
    pub fn new(joined_at: f64) -> Self {
        Self { joined_at, left_at: f64::INFINITY, spans: Vec::new(), busy_seconds: 0.0 }
    }

    pub fn add(&mut self, time: Range<f64>, fate: Fate) {
        let start = time.start.max(self.spans.last().map_or(self.joined_at, |span| span.0.end));
        self.busy_seconds += (time.end - start).max(0.0);
        self.spans.push((start..time.end.max(start), fate));
        if self.spans.len() > MOST_SPANS {
            // Spans that start within four mean spans of each other are joined, which frees half or more.
            let near = 4.0 * (time.end - self.joined_at) / MOST_SPANS as f64;
            self.spans.dedup_by(|next, kept| {
                let is_joined = next.0.start - kept.0.start <= near;
                kept.0.end = if is_joined { next.0.end } else { kept.0.end };
                is_joined
            });
        }
    }

    /// How long the worker was there, in a run that ended at `end`.
    pub fn present_seconds(&self, end: f64) -> f64 {
        (self.left_at.min(end) - self.joined_at).max(0.0)
    }
}
