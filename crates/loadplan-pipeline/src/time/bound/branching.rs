//! Goes through every order that meets a deadline. A branch decides which of two passes comes first, and narrows the windows again.

use itertools::{Itertools, iproduct};
use loadplan_core::solver::Meter;

use super::narrowing::{Narrowing, narrow};
use super::windows::{PassId, Windows};
use crate::time::operations::FROM_START;
use crate::time::sequence::Sequence;

/// Hands each order that ends by `deadline` to `visit`, which returns the deadline for the rest of the search. Returns whether
/// all orders were visited before the meter counted to `until`.
pub(crate) fn visit_orders(
    windows: Windows<'_>,
    mut deadline: f64,
    until: u64,
    meter: &mut Meter,
    mut visit: impl FnMut(Sequence, &mut Meter) -> f64,
) -> bool {
    let mut open = vec![windows];
    while let Some(mut windows) = open.pop() {
        match narrow(&mut windows, deadline, until, meter) {
            Narrowing::RuledOut => continue,
            Narrowing::Stopped => return false,
            Narrowing::Settled => {}
        }
        match tightest_open_pair(&windows) {
            None => deadline = visit(only_sequence(&windows), meter),
            Some(_) if !Windows::can_hold(open.len() + 2, windows.operations) => return false,
            Some((first, second)) => {
                let mut reversed = windows.clone();
                reversed.require_order(second, first);
                windows.require_order(first, second);
                open.extend([reversed, windows]);
            }
        }
    }
    true
}

/// A pair of passes is *open* if either may come first. Puts each open pair in the order that makes the shorter path, and returns
/// the pair for which that path is the longest.
fn tightest_open_pair(windows: &Windows<'_>) -> Option<(PassId, PassId)> {
    let operations = windows.operations;
    let path = |(first, second): (PassId, PassId)| {
        let work = operations.all[first.0].seconds + operations.all[second.0].seconds;
        windows.head(first) + work + windows.tail(second)
    };
    let open_pair = |((operation, other), microbatch)| {
        let pass = (operation, microbatch);
        let rival = (other, windows.fewest_before(FROM_START, pass, other));
        (rival.1 < windows.most_before(FROM_START, pass, other)).then_some((pass, rival))
    };
    let pairs = operations.on_gpu.iter().flat_map(|all| all.iter().copied().tuple_combinations());
    (iproduct!(pairs, 0..operations.microbatches).filter_map(open_pair))
        .map(|(a, b)| if path((a, b)) <= path((b, a)) { (a, b) } else { (b, a) })
        .max_by(|&a, &b| path(a).total_cmp(&path(b)))
}

/// The one sequence that is left when no pair is open.
fn only_sequence(windows: &Windows<'_>) -> Sequence {
    let operations = windows.operations;
    let turns_of = |on_gpu: &Vec<usize>| {
        let turn = |&pass: &PassId| {
            on_gpu
                .iter()
                .map(|&other| windows.fewest_before(FROM_START, pass, other))
                .sum::<usize>()
        };
        let passes = iproduct!(on_gpu.iter().copied(), 0..operations.microbatches);
        passes.sorted_by_cached_key(turn).map(|(operation, _)| operation).collect()
    };
    operations.merge(&operations.on_gpu.iter().map(turns_of).collect_vec())
}
