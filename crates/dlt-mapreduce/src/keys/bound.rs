//! A floor on the makespan of any map from keys to reducers.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ordered_float::OrderedFloat;

/// `heaviest` has the largest weights in falling order, and `total` is the sum of all weights.
///
/// The k heaviest keys use at most the k fastest reducers. They also take at least as long as k keys
/// that each have the k-th weight.
pub(super) fn floor(heaviest: &[f64], total: f64, speeds: &[f64]) -> f64 {
    let mut fastest = speeds.to_vec();
    fastest.sort_by(|a, b| b.total_cmp(a));
    // A heap of (when a reducer would end its next key of weight 1, the reducer, its number of keys by then).
    let next_end = |reducer: usize, keys: u32| {
        Reverse((OrderedFloat(f64::from(keys) / speeds[reducer]), reducer, keys))
    };
    let mut ends = BinaryHeap::from_iter((0..speeds.len()).map(|reducer| next_end(reducer, 1)));
    let (mut floor, mut weights, mut speed) = (total / speeds.iter().sum::<f64>(), 0.0, 0.0);
    for (rank, weight) in heaviest.iter().enumerate() {
        (weights, speed) = (weights + weight, speed + fastest.get(rank).unwrap_or(&0.0));
        if let Some(mut soonest) = ends.peek_mut() {
            let Reverse((end, reducer, keys)) = *soonest;
            floor = floor.max(weights / speed).max(weight * *end);
            *soonest = next_end(reducer, keys + 1);
        }
    }
    floor
}
