//! A floor on the makespan of whole items, however they are assigned.

use crate::closed_form;
use crate::model::{Line, late_enough};
use crate::tolerance::{FEW_ROUNDINGS, SUM_ROUNDING, TIME_PRECISION};

/// How many of the heaviest items are compared with the largest rooms.
const HEAVIEST: usize = 64;

/// The least time that passes three tests, where a worker's *room* is the load that it can end by then.
/// All the room must hold the total weight. For each k, the k largest rooms must hold the k heaviest items.
/// And the rooms must hold as many items as there are, even if all were as light as the lightest.
pub(crate) fn floor(lines: &[Line], weights: &[f64], total: f64) -> f64 {
    let mut heaviest: Vec<f64> = weights.iter().copied().filter(|&weight| weight > 0.0).collect();
    let (count, lightest) =
        (heaviest.len() as f64, heaviest.iter().copied().fold(f64::INFINITY, f64::min));
    keep_largest(&mut heaviest);
    let may_fit = |time: f64| {
        let rooms = lines.iter().map(|line| line.load_by(time * (1.0 + FEW_ROUNDINGS)));
        let mut rooms: Vec<f64> = rooms.filter(|&room| room >= lightest).collect();
        let slots: f64 = rooms.iter().map(|room| (room / lightest).floor()).sum();
        let all: f64 = rooms.iter().sum();
        keep_largest(&mut rooms);
        let mut spare = 0.0;
        let top_fits = heaviest.iter().enumerate().all(|(rank, weight)| {
            spare += rooms.get(rank).unwrap_or(&0.0) - weight;
            spare >= -SUM_ROUNDING * total
        });
        slots >= count && all >= total * (1.0 - TIME_PRECISION) && top_fits
    };
    let (mut early, _) = closed_form::split(lines, total);
    if may_fit(early) {
        return early;
    }
    let mut late = late_enough(lines, total);
    while late - early > TIME_PRECISION * late {
        let middle =
            if late > 2.0 * early { early.sqrt() * late.sqrt() } else { 0.5 * (early + late) };
        *(if may_fit(middle) { &mut late } else { &mut early }) = middle;
    }
    early
}

/// Keeps only the `HEAVIEST` largest numbers, in falling order.
fn keep_largest(numbers: &mut Vec<f64>) {
    if numbers.len() > HEAVIEST {
        numbers.select_nth_unstable_by(HEAVIEST, |a, b| b.total_cmp(a));
        numbers.truncate(HEAVIEST);
        numbers.shrink_to_fit();
    }
    numbers.sort_by(|a, b| b.total_cmp(a));
}
