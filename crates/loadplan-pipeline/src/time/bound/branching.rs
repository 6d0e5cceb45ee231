//! Goes through every order that meets a deadline. It decides which of two passes comes first, and narrows the windows again.

use itertools::Itertools;
use loadplan_core::solver::Meter;

use super::narrowing::{Narrowing, narrow};
use super::windows::Windows;
use crate::time::operations::{FROM_START, Sequence};
use crate::tuning::MOST_WINDOW_NUMBERS;

/// A pass, as its operation and its microbatch.
type PassOf = (usize, usize);

/// Hands each order that ends by `deadline` to `visit`, which returns the deadline for the rest of the search. Returns whether
/// all orders were visited before the meter counted to `until`.
pub(crate) fn visit_orders(
    windows: &Windows<'_>,
    mut deadline: f64,
    until: u64,
    meter: &mut Meter,
    mut visit: impl FnMut(Sequence, &mut Meter) -> f64,
) -> bool {
    let operations = windows.operations;
    let mut open = vec![windows.clone()];
    while let Some(mut windows) = open.pop() {
        match narrow(&mut windows, deadline, until, meter) {
            Narrowing::RuledOut => continue,
            Narrowing::Stopped => return false,
            Narrowing::Settled => {}
        }
        match tightest_open_pair(&windows) {
            Some(_) if (open.len() + 2) * Windows::size(operations) > MOST_WINDOW_NUMBERS => {
                return false;
            }
            Some((likelier_first, other)) => {
                for (first, second) in [(other, likelier_first), (likelier_first, other)] {
                    let mut branch = windows.clone();
                    branch.require_order(first, second);
                    open.push(branch);
                }
            }
            None => deadline = visit(only_sequence(&windows), meter),
        }
    }
    true
}

/// Of the pairs whose order is open, the one whose better order makes the longest path. It is given in that order.
fn tightest_open_pair(windows: &Windows<'_>) -> Option<(PassOf, PassOf)> {
    let operations = windows.operations;
    let path = |(first, its_microbatch): PassOf, (second, microbatch): PassOf| {
        let work = operations.all[first].seconds + operations.all[second].seconds;
        windows.head(first, its_microbatch) + work + windows.tail(second, microbatch)
    };
    let pairs =
        operations.on_gpu.iter().flat_map(|on_gpu| on_gpu.iter().copied().tuple_combinations());
    let open_pairs = pairs.cartesian_product(0..operations.microbatches).filter_map(
        |((index, other), microbatch)| {
            let (fewest, most) = windows.preceding(FROM_START, (index, microbatch), other);
            (fewest < most).then_some(((index, microbatch), (other, fewest)))
        },
    );
    let in_better_order =
        open_pairs.map(|(a, b)| if path(a, b) <= path(b, a) { (a, b) } else { (b, a) });
    in_better_order.max_by(|a, b| path(a.0, a.1).total_cmp(&path(b.0, b.1)))
}

/// The sequence of windows in which no pair is open.
fn only_sequence(windows: &Windows<'_>) -> Sequence {
    let operations = windows.operations;
    let turns_of = |on_gpu: &Vec<usize>| {
        let turn = |pass: PassOf| {
            on_gpu.iter().map(|&other| windows.preceding(FROM_START, pass, other).0).sum::<usize>()
        };
        let passes = on_gpu.iter().copied().cartesian_product(0..operations.microbatches);
        passes.sorted_by_cached_key(|&pass| turn(pass)).map(|(index, _)| index).collect()
    };
    operations.merge(&operations.on_gpu.iter().map(turns_of).collect_vec())
}
