//! Rounds divisible loads to whole blocks of records.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ordered_float::OrderedFloat;

use super::Ranges;

/// A worker's part of a load.
#[derive(Clone, Copy, Debug)]
pub struct Portion {
    /// Its index.
    pub worker: usize,
    /// What the plan gives it.
    pub load: f64,
    /// How much later it ends for each further unit of load.
    pub rate: f64,
}

/// Cuts `records` into a range for each of `portions`, in their order. Their loads must sum to `load`.
///
/// `makespan` gives the makespan of rounded loads, some of which may be 0. The request must have passed `Ranges::check_request`.
pub fn round_to_blocks(
    portions: &[Portion],
    load: f64,
    records: u64,
    block: u64,
    makespan: impl Fn(&[f64]) -> f64,
) -> Ranges {
    if records == 0 {
        return Ranges::from_parts(Vec::new(), 0.0);
    }
    let (quotas, record_load) = (quotas(portions, load, records, block), load / records as f64);
    // Leftover blocks go either one to a worker, which stays nearest to the plan, or wherever they end soonest.
    let [near, soon] = [false, true].map(|several_each| {
        let mut sizes = hand_out(portions, &quotas, records / block, several_each);
        sizes.iter_mut().for_each(|size| *size *= block);
        let short = place_short_block(portions, &mut sizes, records % block, record_load);
        // The portion `short` takes the last records, so that every range starts on a block.
        let (mut entries, mut next) = (Vec::new(), 0);
        for (index, &size) in sizes.iter().enumerate().filter(|&(_, &size)| size > 0) {
            let start = if short == Some(index) { records - size } else { next };
            next += if short == Some(index) { 0 } else { size };
            entries.push((portions[index].worker, start..start + size));
        }
        let loads = Vec::from_iter(sizes.iter().map(|&size| size as f64 * record_load));
        Ranges::from_parts(entries, makespan(&loads))
    });
    if soon.makespan() < near.makespan() { soon } else { near }
}

/// Each share in blocks, as (whole, fraction). In integers, since an `f64` cannot count to `u64::MAX`.
fn quotas(portions: &[Portion], load: f64, records: u64, block: u64) -> Vec<(u64, f64)> {
    let weight = |portion: &Portion| (portion.load / load * (1_u64 << 62) as f64) as u128;
    let per_block = portions.iter().map(weight).sum::<u128>() * u128::from(block);
    let quota = |portion| {
        let share = weight(portion) * u128::from(records);
        ((share / per_block) as u64, (share % per_block) as f64 / per_block as f64)
    };
    portions.iter().map(quota).collect()
}

/// Gives each leftover block to the portion that it delays least beyond its planned end.
fn hand_out(
    portions: &[Portion],
    quotas: &[(u64, f64)],
    total: u64,
    several_each: bool,
) -> Vec<u64> {
    let mut blocks: Vec<u64> = quotas.iter().map(|quota| quota.0).collect();
    let bid = |index: usize, extra: u64| {
        let delay = (extra as f64 - quotas[index].1) * portions[index].rate;
        Reverse((OrderedFloat(delay), index, extra))
    };
    let mut bids: BinaryHeap<_> = (0..quotas.len()).map(|index| bid(index, 1)).collect();
    let mut left = total - blocks.iter().sum::<u64>();
    while left > 0
        && let Some(Reverse((_, index, extra))) = bids.pop()
    {
        blocks[index] += 1;
        left -= 1;
        if several_each {
            bids.push(bid(index, extra + 1));
        }
    }
    blocks
}

/// Adds the `extra` records that fill no block to the portion that then ends soonest.
fn place_short_block(
    portions: &[Portion],
    sizes: &mut [u64],
    extra: u64,
    record_load: f64,
) -> Option<usize> {
    let delay = |index: usize| {
        let Portion { load, rate, .. } = portions[index];
        ((sizes[index] + extra) as f64 * record_load - load) * rate
    };
    let candidates = (0..sizes.len()).rev().filter(|_| extra > 0);
    let short = candidates.min_by(|&a, &b| delay(a).total_cmp(&delay(b)))?;
    sizes[short] += extra;
    Some(short)
}
