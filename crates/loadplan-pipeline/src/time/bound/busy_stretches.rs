//! When a GPU can have finished a growing set of passes.

use std::ops::Range;

/// The stretches of time in which a GPU is busy, if it runs some passes as soon as their heads allow. They are in order, and do
/// not touch.
#[derive(Clone, Default)]
pub(super) struct BusyStretches(Vec<Range<f64>>);

impl BusyStretches {
    pub fn add(&mut self, head: f64, seconds: f64) {
        let stretches = &mut self.0;
        let at = stretches.partition_point(|stretch| stretch.end < head);
        match stretches.get_mut(at) {
            Some(stretch) if stretch.start <= head => stretch.end += seconds,
            _ => stretches.insert(at, head..head + seconds),
        }
        while stretches.get(at + 1).is_some_and(|next| next.start <= stretches[at].end) {
            let next = stretches.remove(at + 1);
            stretches[at].end += next.end - next.start;
        }
    }

    pub fn end(&self) -> f64 {
        self.0.last().map_or(0.0, |stretch| stretch.end)
    }
}
