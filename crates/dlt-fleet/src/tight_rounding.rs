//! Rounds a plan to whole blocks where the usual rounding would overfill a worker.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use loadplan_core::InputError;
use loadplan_core::solver::Figure;
use ordered_float::OrderedFloat;

use crate::Chunk;
use crate::model::{Problem, load_of};
use crate::tolerance::{NEGLIGIBLE_GAIN, SUM_ROUNDING};

/// The whole records that fit in `load`. The margin keeps the rounding of a plan's load from costing a record.
pub(crate) fn records_within(load: f64, record_load: f64) -> u64 {
    (load / record_load * (1.0 + NEGLIGIBLE_GAIN)) as u64
}

/// Rounds every load down, and gives each block that is left to the worker with room who ends it soonest.
pub(crate) fn round(
    problem: &Problem,
    chunks: &[Chunk],
    records: u64,
    block: u64,
) -> Result<Vec<(usize, Range<u64>)>, InputError> {
    let record_load = load_of(chunks) / records as f64;
    let line_of = |index: usize| problem.lines[chunks[index].worker];
    let room_of = |index: usize| records_within(line_of(index).largest_load, record_load);
    let end_with = |index: usize, size: u64| {
        let added = size as f64 * record_load - chunks[index].load;
        OrderedFloat(problem.end_of(&chunks[index]) + line_of(index).rate * added)
    };
    let mut left = records;
    let rounded_down = |(index, chunk): (usize, &Chunk)| {
        let size = (chunk.load / record_load * (1.0 - SUM_ROUNDING)) as u64;
        let size = size.min(room_of(index)).min(left) / block * block;
        left -= size;
        size
    };
    let mut sizes: Vec<u64> = chunks.iter().enumerate().map(rounded_down).collect();
    let bid = |index: usize, size: u64, more: u64| {
        (more <= room_of(index) - size)
            .then(|| Reverse((end_with(index, size.saturating_add(more)), index)))
    };
    let bids = |sizes: &[u64], more| -> BinaryHeap<_> {
        sizes.iter().enumerate().filter_map(|(index, &size)| bid(index, size, more)).collect()
    };
    let no_room = || {
        let remedy = format!(
            "blocks of load {} do not fit the `largest_load` of the plan's workers; \
             give smaller blocks or more records, or plan with each largest load cut to whole blocks",
            Figure(block as f64 * record_load)
        );
        InputError::new("records", records, remedy)
    };

    let mut whole = bids(&sizes, block);
    while left >= block {
        let Reverse((_, index)) = whole.pop().ok_or_else(no_room)?;
        // Of very many records, rounding leaves too many blocks to hand out singly.
        let fair_share = (left / block / (2 * chunks.len() as u64)).max(1);
        let more = block * fair_share.min((room_of(index) - sizes[index]) / block);
        sizes[index] += more;
        left -= more;
        whole.extend(bid(index, sizes[index], block));
    }
    // The worker with the short block takes the last records, so that every range starts on a block.
    let Reverse((_, last)) = bids(&sizes, left).pop().ok_or_else(no_room)?;
    sizes[last] += left;
    let mut next = 0;
    let range = |(index, &size): (usize, &u64)| {
        let start = if index == last { records - size } else { next };
        next += if index == last { 0 } else { size };
        (chunks[index].worker, start..start + size)
    };
    Ok(sizes.iter().enumerate().filter(|(_, size)| **size > 0).map(range).collect())
}
