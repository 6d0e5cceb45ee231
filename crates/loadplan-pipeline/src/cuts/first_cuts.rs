//! Finds a cut that fits the memory and balances the GPUs, from estimates alone.

use std::cmp::Reverse;

use itertools::Itertools;
use loadplan_core::solver::Meter;
use ordered_float::OrderedFloat;

use super::estimates::{Estimates, FULL};
use super::moves::{descend, visit_all};
use crate::{Error, tuning};

/// Some good cuts, of which the first fits the memory. There is no answer without such a cut, so this search spends up to `effort`
/// whatever the limit on work.
pub(super) fn first_cuts(
    estimates: &Estimates<'_>,
    effort: u64,
    meter: &Meter,
) -> Result<Vec<Vec<usize>>, Error> {
    // Comparing all GPUs, the worst first, lets the descent go on where several are equally bad.
    let worst_first = |values: Vec<f64>| {
        values.into_iter().map(OrderedFloat).sorted_by_key(|&value| Reverse(value)).collect_vec()
    };
    let key = |counts: &[usize]| {
        let overflows = estimates.memory_shares(counts).filter(|&share| share > FULL);
        (worst_first(overflows.collect()), worst_first(estimates.gpu_floors(counts)))
    };
    let (mut cuts, meter) = (estimates.promising_cuts(), &mut meter.clock_only());
    cuts.sort_by_cached_key(|counts| key(counts));
    let balancing_end = (tuning::BALANCING_SHARE * effort as f64) as u64;
    let mut best = descend(cuts[0].clone(), balancing_end, meter, |counts, _, meter| {
        meter.spend(3 * estimates.effort());
        key(counts)
    });

    let mut least_share = estimates.memory_floor(&best);
    if least_share > FULL {
        let (layers, stages) = (estimates.layer_count(), estimates.stage_count());
        let is_complete = visit_all(layers, stages, effort, meter, |prefix, meter| {
            meter.spend(estimates.effort());
            let share = estimates.memory_floor(prefix);
            if share < least_share && prefix.len() == stages {
                (best, least_share) = (prefix.to_vec(), share);
            }
            share < least_share && least_share > FULL
        });
        if least_share > FULL {
            let is_proven = is_complete || least_share <= estimates.memory_floor(&[]);
            return Err(estimates.shortage(&best, is_proven));
        }
    }
    cuts.insert(0, best);
    Ok(cuts)
}
