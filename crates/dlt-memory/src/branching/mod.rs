//! Branch and bound: first on the number of messages to each worker (`counts`), then on their order,
//! and on overlaps only where a memory overflows (`orders`).
//!
//! Every plan belongs to exactly one branch that is open or settled, and each branch has a floor
//! from a linear relaxation. So the least of those floors bounds every plan, at any moment.
//! `docs/methods.md` outlines the relaxations.

mod branch;
mod counts;
mod orders;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use ordered_float::OrderedFloat;

use self::branch::Branch;
use self::counts::Relaxation;
use crate::search::Search;

/// The open branches may take about this much memory.
const MOST_OPEN_BYTES: usize = 1 << 29;

/// Searches the plans whose number of messages is in `lengths`, lowest floor first, and returns a floor for those
/// plans. Sending orders are searched only up to `longest_order` messages. The search ends when the meter stops or has
/// counted to `until`, or when the floor cannot rise any more.
pub(crate) fn close_gap(
    search: &mut Search,
    lengths: std::ops::RangeInclusive<usize>,
    longest_order: usize,
    until: u64,
) -> f64 {
    let covers_all = *lengths.start() == 0;
    let Some((relaxation, root)) =
        search.meter.running().then(|| Relaxation::new(search, lengths)).flatten()
    else {
        return search.bound();
    };
    // Branches are sorted by floor. Among equal floors the newest comes first, so the search dives towards a plan.
    let key = |floor: f64, serial: usize| (OrderedFloat(floor), Reverse(serial));
    let mut open = BTreeMap::from([(key(search.bound(), 0), Branch::Counts(root))]);
    let (mut serial, mut settled_floor, mut open_bytes) = (0, f64::INFINITY, 0_usize);
    while let Some(((OrderedFloat(floor), _), branch)) = open.pop_first() {
        if covers_all {
            search.prove(floor.min(settled_floor));
        }
        if floor >= search.cutoff().min(settled_floor)
            || !search.meter.running()
            || search.meter.spent() > until
            || open_bytes > MOST_OPEN_BYTES
        {
            return floor.min(settled_floor);
        }
        open_bytes = open_bytes.saturating_sub(branch.bytes());
        let expansion = match branch {
            Branch::Counts(counts) => relaxation.split(counts, longest_order, search),
            Branch::Order(order) => order.split(&relaxation, search),
        };
        let floor = floor.max(expansion.floor);
        let Some(children) = expansion.children.filter(|_| floor < search.cutoff()) else {
            settled_floor = settled_floor.min(floor);
            continue;
        };
        for branch in children {
            serial += 1;
            open_bytes += branch.bytes();
            open.insert(key(floor, serial), branch);
        }
    }
    // When all plans are covered, a floor above the best makespan is a fault, which the incumbent
    // must see.
    if covers_all { settled_floor } else { settled_floor.min(search.makespan()) }
}
