//! Finds a good order when none is known to be the best.

use super::fluid_bound;
use super::search::{MANY_WORKERS, Search};
use super::subset::{self, ROUGH_LOSS};
use crate::sequence::{NEGLIGIBLE_SHARE, Node, Profile};

/// For a shortlist, each worker is tried at about this many positions of the best sequence.
const POSITIONS_TRIED: usize = 24;

/// A shortlist has at least this many workers who are not yet in use.
const FEWEST_NEWCOMERS: usize = 500;

/// Improves the best sequence, using at most about half of the remaining work.
pub(super) fn improve(search: &mut Search, nodes: &[Node]) {
    if !search.meter.running() {
        return;
    }
    let until = search.meter.spent() + search.meter.remaining() / 2;
    if nodes.len() <= MANY_WORKERS {
        return improve_among(search, nodes, until, |search| fluid_bound::prove(search, nodes));
    }
    let mut go_on = true;
    while go_on && search.meter.spent() < until {
        let Some(candidates) = shortlist(search, nodes) else { return };
        let part_until = search.meter.spent() + until.saturating_sub(search.meter.spent()) / 4;
        go_on = improves(search, |search| improve_among(search, &candidates, part_until, |_| {}));
    }
    fluid_bound::prove(search, nodes);
}

/// Improves the order among `nodes`. A bound from `nodes` would be false if they are only a shortlist, so the caller
/// passes in how to `prove` a bound.
fn improve_among(search: &mut Search, nodes: &[Node], until: u64, prove: impl Fn(&mut Search)) {
    let loss = if nodes.len() > MANY_WORKERS { 20.0 * ROUGH_LOSS } else { ROUGH_LOSS / 10.0 };
    let mut order = nodes.to_vec();
    let mut best_order = order.clone();
    // First sort by t·C + S·A, with a few guesses at a typical time left t.
    for link_weight in [1.0, 0.3, 3.0, 0.0] {
        let time = link_weight * search.time();
        sort_by(&mut order, search, |node| time * node.transfer + node.overhead());
        if improves(search, |search| _ = subset::choose(search, &order, loss)) {
            best_order.clone_from(&order);
        }
        if !search.meter.running() || search.meter.spent() > until / 2 {
            break;
        }
    }
    prove(search);
    let mut go_on = true;
    while go_on && search.meter.running() && search.meter.spent() < until {
        go_on = improves(search, |search| {
            sort_by_local_index(&mut best_order, search);
            subset::choose(search, &best_order, loss);
        });
        prove(search);
    }
    go_on = true;
    while go_on && search.meter.running() && search.meter.spent() < until {
        go_on = improves(search, |search| reinsert_each(search, nodes, until));
        prove(search);
    }
}

/// Runs `step`, and says whether it gained enough to be worth repeating: a thousandth of the gap, or of 1% if the gap
/// is wider.
fn improves(search: &mut Search, step: impl FnOnce(&mut Search)) -> bool {
    let before = search.load() / search.time();
    step(search);
    search.load() / search.time()
        > before * (1.0 + NEGLIGIBLE_SHARE + 1e-3 * search.gap().min(0.01))
}

fn sort_by(order: &mut [Node], search: &mut Search, key: impl Fn(&Node) -> f64) {
    if search.meter.afford(2 * order.len() * order.len().max(2).ilog2() as usize) {
        order.sort_unstable_by(|a, b| key(a).total_cmp(&key(b)).then(a.index.cmp(&b.index)));
    }
}

/// Sorts by a priority index whose formula changes along the schedule.
///
/// By (2.34), with time t left before two neighbours and a price a on the time after them, the one
/// with the smaller (t·C + S·A) / (1 − a·C) goes first. So this is a quicksort in which each split
/// uses the t and a that the best sequence has at that position.
fn sort_by_local_index(order: &mut [Node], search: &mut Search) {
    fn split(order: &mut [Node], conditions: &[(f64, f64)]) {
        if order.len() < 2 {
            return;
        }
        let middle = order.len() / 2;
        let (left, price) = conditions[middle];
        // The key is −1 over the priority index. It sorts alike, and stays finite where 1 − a·C passes through 0.
        let key =
            |node: &Node| (price * node.transfer - 1.0) / (left * node.transfer + node.overhead());
        order.select_nth_unstable_by(middle, |a, b| {
            key(a).total_cmp(&key(b)).then(a.index.cmp(&b.index))
        });
        let (early, late) = order.split_at_mut(middle);
        split(early, &conditions[..middle]);
        split(late, &conditions[middle..]);
    }

    if !search.meter.afford(6 * order.len() * order.len().max(2).ilog2() as usize) {
        return;
    }
    let profile = Profile::of(search.best(), search.time());
    let used = membership(search.best(), order);
    // For each position in `order`, the time left and its price at that point of the best sequence.
    let conditions = order.iter().scan(0, |served, node| {
        let here = (profile.left[*served].max(0.0), profile.slope[*served]);
        *served += usize::from(used[node.index]);
        Some(here)
    });
    split(order, &conditions.collect::<Vec<_>>());
}

/// For each worker's index, whether it is in `sequence`, a subset of `nodes`.
fn membership(sequence: &[Node], nodes: &[Node]) -> Vec<bool> {
    let mut used =
        vec![false; nodes.iter().chain(sequence).map(|node| node.index + 1).max().unwrap_or(0)];
    sequence.iter().for_each(|node| used[node.index] = true);
    used
}

/// Moves each worker in turn to its best position, or leaves it out if it gains nothing anywhere.
fn reinsert_each(search: &mut Search, nodes: &[Node], until: u64) {
    let time = search.time();
    let mut sequence = search.best().to_vec();
    let mut used = membership(&sequence, nodes);
    let mut profile = Profile::of(&sequence, time);
    for node in nodes {
        let passes = if used[node.index] { 4 } else { 1 };
        if !search.meter.spend(passes * sequence.len()) || search.meter.spent() > until {
            break;
        }
        if used[node.index] {
            sequence.retain(|other| other.index != node.index);
            profile.update(&sequence, time);
        }
        let mut best = (0.0, None);
        for (position, (&left, &price)) in profile.left.iter().zip(&profile.slope).enumerate() {
            let chunk = node.chunk(left);
            let gain = chunk - price * node.sending_time(chunk);
            if gain > best.0 && chunk > 0.0 {
                best = (gain, Some(position));
            }
        }
        used[node.index] = best.1.is_some();
        if let Some(position) = best.1 {
            sequence.insert(position, *node);
            profile.update(&sequence, time);
        }
    }
    search.offer(&sequence);
}

/// The workers whom a better sequence is likely to use: those in use, and as many others who would pay the
/// least for a unit of load at the best sequence's prices. `None` if the meter stops.
fn shortlist(search: &mut Search, nodes: &[Node]) -> Option<Vec<Node>> {
    search.meter.afford(POSITIONS_TRIED * nodes.len()).then_some(())?;
    let (profile, used) = (Profile::of(search.best(), search.time()), search.best().len());
    let positions = (0..used).step_by(used.div_ceil(POSITIONS_TRIED).max(1));
    let conditions = Vec::from_iter(positions.map(|at| (profile.left[at], profile.slope[at])));
    let is_used = membership(search.best(), nodes);
    let cost = |node: &Node| {
        let at = |&(left, price): &(f64, f64)| {
            price * (node.transfer + node.startup / node.chunk(left).max(0.0))
        };
        if is_used[node.index] {
            0.0
        } else {
            conditions.iter().map(at).fold(f64::INFINITY, f64::min)
        }
    };
    let mut costs: Vec<(f64, usize)> = nodes.iter().map(cost).zip(0..).collect();
    let count = (used + used.max(FEWEST_NEWCOMERS)).min(nodes.len());
    costs.select_nth_unstable_by(count - 1, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    costs.truncate(count);
    costs.sort_unstable_by_key(|&(_, index)| index);
    Some(costs.into_iter().map(|(_, index)| nodes[index]).collect())
}
