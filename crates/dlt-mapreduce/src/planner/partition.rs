//! Unequal mappers on a whole number of lanes.
//!
//! A mapper gains nothing by changing lanes, and on one lane the fastest goes first. So a plan is
//! a partition of the mappers. Without start-ups a lane's load is concave in the sum of
//! ln(1 + sending time / computing time) over its mappers, and these sums should be even.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;
use loadplan_core::solver::Meter;
use ordered_float::OrderedFloat;

use crate::fill::{FilledShares, LaneFilling, soonest};
use crate::limits::ROUNDING;
use crate::stage::Stage;

/// A swap must raise the load of its two lanes by this share.
const LEAST_GAIN: f64 = 1e-7;

/// Up to this many mappers, all partitions are compared.
const MOST_FOR_EXACT: usize = 12;

/// With more mappers, evening out the sums leaves little for swaps to gain.
const MOST_FOR_SWAPS: usize = 300;

/// Whether [`best`] is optimal.
pub(super) fn is_exact(stage: &Stage, lanes: usize) -> bool {
    is_trivial(stage, lanes) || stage.count <= MOST_FOR_EXACT
}

/// Whether [`best`] can gain from more work.
pub(super) fn swaps(stage: &Stage) -> bool {
    stage.unequal_mappers().is_some()
        && (MOST_FOR_EXACT + 1..=MOST_FOR_SWAPS).contains(&stage.count)
}

fn is_trivial(stage: &Stage, lanes: usize) -> bool {
    stage.unequal_mappers().is_none() || lanes == 1 || lanes >= stage.count || stage.work() == 0.0
}

pub(super) fn best(stage: &Stage, lanes: usize, meter: &mut Meter) -> FilledShares {
    meter.spend(LaneFilling::steps(stage));
    if is_trivial(stage, lanes) {
        return LaneFilling::new(stage, lanes as f64).run();
    }
    let mut partition = even_sums(stage, lanes);
    let mut best = fill(stage, &partition);
    if stage.count > MOST_FOR_SWAPS {
        return best;
    }
    loop {
        if stage.count <= MOST_FOR_EXACT {
            meter.spend(3_usize.pow(stage.count as u32) * lanes / 2);
            partition = most_load(stage, lanes, best.time);
        } else {
            swap(stage, &mut partition, best.time, meter);
        }
        match fill(stage, &partition) {
            better if better.time < best.time * (1.0 - ROUNDING) => best = better,
            _ => return best,
        }
    }
}

/// Each lane's mappers, by rank.
type Partition = Vec<Vec<usize>>;

/// A mapper's term in its lane's sum, from its time to compute the whole input.
/// A mapper's ln(1 + sending time / computing time), where `whole_time` is its time to compute the whole input.
pub(super) fn weight(stage: &Stage, whole_time: f64) -> f64 {
    (stage.work() / whole_time).ln_1p()
}

/// Puts each mapper, fastest first, on the lane whose sum is least so far.
fn even_sums(stage: &Stage, lanes: usize) -> Partition {
    let mut partition = vec![Vec::new(); lanes];
    let mut sums: BinaryHeap<_> =
        (0..lanes).map(|lane| Reverse((OrderedFloat(0.0), lane))).collect();
    for (rank, mapper) in stage.unequal_mappers().into_iter().flatten().enumerate() {
        if let Some(mut lightest) = sums.peek_mut() {
            let Reverse((sum, lane)) = &mut *lightest;
            *sum += weight(stage, mapper.1);
            partition[*lane].push(rank);
        }
    }
    partition
}

/// The largest share of a mapper that must have finished sending by the time `room`, and the time when it starts to send.
fn put_before(stage: &Stage, rank: usize, room: f64) -> (f64, f64) {
    let share = stage.share_within(rank, room, stage.work(), 2.0);
    (share, stage.ready(rank, share).min(room))
}

/// (rank, share) for a lane that ends at `time`.
fn lane_shares(stage: &Stage, lane: &[usize], time: f64) -> impl Iterator<Item = (usize, f64)> {
    lane.iter().rev().scan(time, |room, &rank| {
        let share;
        (share, *room) = put_before(stage, rank, *room);
        Some((rank, share))
    })
}

fn fill(stage: &Stage, partition: &Partition) -> FilledShares {
    let guess = stage.ready(0, 1.0 / stage.count as f64) + stage.work() / partition.len() as f64;
    soonest(stage.count, guess, |time, shares| {
        let all = partition.iter().flat_map(|lane| lane_shares(stage, lane, time));
        all.for_each(|(rank, share)| shares[rank] = share);
    })
}

/// The partition with the most load by `time`, over all subsets.
fn most_load(stage: &Stage, lanes: usize, time: f64) -> Partition {
    let sets = 1_usize << stage.count;
    // For each set of mappers on one lane: (their load, when the first of them starts to send).
    let mut one_lane = vec![(0.0, time); sets];
    for set in 1..sets {
        let (load, room) = one_lane[set & (set - 1)];
        let (share, room) = put_before(stage, set.trailing_zeros() as usize, room);
        one_lane[set] = (load + share, room);
    }
    // `tables[k][set]` is (the set's most load on k + 1 lanes, the subset on the lane of the set's first mapper).
    let mut tables =
        vec![one_lane.iter().enumerate().map(|(set, lane)| (lane.0, set)).collect_vec()];
    for fewer in 0..lanes - 1 {
        let best_for = |set: usize| {
            let others = set & set.wrapping_sub(1);
            let (mut best, mut rest) = ((one_lane[set].0, set), others);
            while rest > 0 {
                let load = one_lane[set ^ rest].0 + tables[fewer][rest].0;
                best = if load > best.0 { (load, set ^ rest) } else { best };
                rest = (rest - 1) & others;
            }
            best
        };
        tables.push((0..sets).map(best_for).collect());
    }
    let mut left = sets - 1;
    let next_lane = |table: &Vec<(f64, usize)>| {
        let lane = table[left].1;
        left ^= lane;
        (0..stage.count).filter(|rank| lane >> rank & 1 == 1).collect()
    };
    tables.iter().rev().map(next_lane).collect()
}

/// One pass of moving and swapping mappers between lanes, wherever that adds load by `time`.
fn swap(stage: &Stage, partition: &mut Partition, time: f64, meter: &mut Meter) {
    let load = |lane: &[usize]| lane_shares(stage, lane, time).map(|entry| entry.1).sum::<f64>();
    // An index past the end stands for no mapper, which turns a swap into a move.
    let traded = |lane: &[usize], index: usize, incoming: Option<&usize>| {
        let kept = lane.iter().enumerate().filter(|entry| entry.0 != index).map(|entry| entry.1);
        kept.merge(incoming).copied().collect_vec()
    };
    for (a, b) in (0..partition.len()).tuple_combinations() {
        let (first, second) = (&partition[a], &partition[b]);
        let trades = (first.len() + 1) * (second.len() + 1);
        if !meter.spend(trades * (20 + 5 * (first.len() + second.len()))) {
            return;
        }
        let best = itertools::iproduct!(0..=first.len(), 0..=second.len())
            .map(|(i, j)| (traded(first, i, second.get(j)), traded(second, j, first.get(i))))
            .map(|(first, second)| (load(&first) + load(&second), first, second))
            .max_by(|x, y| x.0.total_cmp(&y.0));
        if let Some((_, first, second)) =
            best.filter(|best| best.0 > (load(first) + load(second)) * (1.0 + LEAST_GAIN))
        {
            (partition[a], partition[b]) = (first, second);
        }
    }
}

/// A quick plan of the same kind as [`best`].
pub(super) fn even(stage: &Stage, lanes: usize) -> FilledShares {
    fill(stage, &even_sums(stage, lanes))
}
