//! The nearest of many series.

use std::collections::VecDeque;

use itertools::{Itertools, izip};
use loadplan_core::{InputError, RELATIVE_TOLERANCE};

use super::cost::{Cost, lesser};
use super::{Diagonals, Dtw, MAX_CELLS, validate};
use crate::Error;

/// The candidate that is nearest to a query.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Neighbour {
    index: usize,
    distance: f64,
}

impl Neighbour {
    /// Its index among the candidates.
    pub fn index(&self) -> usize {
        self.index
    }

    /// As [`Dtw::distance`].
    pub fn distance(&self) -> f64 {
        self.distance
    }
}

impl Dtw {
    /// The first candidate with the least distance from `query`. Lengths may differ.
    ///
    /// The result is exact. Candidates are tried in the order of Keogh's lower bound, and each is
    /// dropped as soon as it cannot win.
    ///
    /// # Errors
    /// If there is no candidate, and as [`distance`](Self::distance).
    pub fn nearest(
        &self,
        query: &[f64],
        candidates: &[impl AsRef<[f64]>],
    ) -> Result<Neighbour, Error> {
        validate("query", query)?;
        // For each candidate: (its lower bound, its index, the band's radius).
        let mut order = Vec::with_capacity(candidates.len());
        for (index, series) in candidates.iter().map(AsRef::as_ref).enumerate() {
            let about = |error: InputError| error.about(format_args!("candidate {index}"));
            validate("series", series).map_err(about)?;
            let radius = self.radius(query.len(), series.len(), MAX_CELLS).map_err(about)?;
            order.push((0.0, index, radius));
        }
        let series = |index: usize| candidates[index].as_ref();
        order.sort_by_key(|&(_, index, _)| series(index).len());
        for alike in order.chunk_by_mut(|a, b| series(a.1).len() == series(b.1).len()) {
            let (length, radius) = (series(alike[0].1).len(), alike[0].2);
            let [lows, highs] = [-1.0, 1.0].map(|sign| envelope(query, length, radius, sign));
            alike.iter_mut().for_each(|(bound, index, _)| {
                *bound = lower_bound(self.cost, series(*index), &lows, &highs);
            });
        }
        order.sort_by(|a, b| a.0.total_cmp(&b.0));

        let (mut best, mut diagonals) = (None::<Neighbour>, Diagonals::default());
        let mut limit = f64::INFINITY;
        for (bound, index, radius) in order {
            if bound > limit {
                break;
            }
            let total = diagonals.total(self.cost, query, series(index), radius, limit);
            let distance = self.cost.distance(total);
            if best.is_none_or(|best| (distance, index) < (best.distance, best.index)) {
                // A lower bound is summed in another order than a distance, so the limit allows for rounding.
                (best, limit) =
                    (Some(Neighbour { index, distance }), total * (1.0 + RELATIVE_TOLERANCE));
            }
        }
        Ok(best.ok_or_else(|| InputError::new("candidates", "empty", "give at least one series"))?)
    }
}

/// For each of `length` indices, the query's highest value within the band; for `sign` -1 its lowest.
fn envelope(query: &[f64], length: usize, radius: usize, sign: f64) -> Vec<f64> {
    let (mut peaks, mut next) = (VecDeque::<usize>::new(), 0);
    let extreme = |position: usize| {
        while next < query.len().min(position + radius + 1) {
            while peaks.back().is_some_and(|&last| sign * query[last] <= sign * query[next]) {
                peaks.pop_back();
            }
            peaks.push_back(next);
            next += 1;
        }
        if peaks[0] + radius < position {
            peaks.pop_front();
        }
        query[peaks[0]]
    };
    (0..length).map(extreme).collect_vec()
}

/// Keogh's bound: each value is paired with a query value inside the envelope, so the pair costs at least the value's
/// distance from the envelope.
fn lower_bound(cost: Cost, series: &[f64], lows: &[f64], highs: &[f64]) -> f64 {
    // In a single sum, each addition would wait for the one before it.
    const SUMS: usize = 8;
    let mut sums = [0.0; SUMS];
    let mut add = |values: &[f64], lows: &[f64], highs: &[f64]| {
        for (sum, value, low, high) in izip!(&mut sums, values, lows, highs) {
            *sum += cost.of(lesser(lesser(value - low, high - value), 0.0));
        }
    };
    let [series, lows, highs] = [series, lows, highs].map(<[f64]>::as_chunks::<SUMS>);
    izip!(series.0, lows.0, highs.0).for_each(|(values, lows, highs)| add(values, lows, highs));
    add(series.1, lows.1, highs.1);
    sums.iter().sum()
}
