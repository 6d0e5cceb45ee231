//! The two ways to go through cuts: from one to its neighbours, and through all.

use loadplan_core::solver::Meter;

use crate::phases::is_before;

/// Takes a layer from one stage and gives another stage one more, for as long as that lowers the `key`, or until the meter has
/// counted to `until`. The stages between the two keep their sizes. `key` gets a cut and the lowest key so far.
pub(super) fn descend<Key: PartialOrd>(
    mut counts: Vec<usize>,
    until: u64,
    meter: &mut Meter,
    mut key: impl FnMut(&[usize], Option<&Key>, &mut Meter) -> Key,
) -> Vec<usize> {
    let stages = counts.len();
    let nearest_first = (1..stages)
        .flat_map(|apart| (apart..stages).flat_map(move |to| [(to - apart, to), (to, to - apart)]));
    let mut lowest = key(&counts, None, meter);
    let mut moves_without_gain = 0;
    for (from, to) in nearest_first.cycle() {
        if moves_without_gain == stages * (stages - 1) || !is_before(until, meter) {
            break;
        }
        moves_without_gain += 1;
        if counts[from] > 1 {
            let mut moved = counts.clone();
            (moved[from], moved[to]) = (counts[from] - 1, counts[to] + 1);
            let moved_key = key(&moved, Some(&lowest), meter);
            if moved_key < lowest {
                (counts, lowest, moves_without_gain) = (moved, moved_key, 0);
            }
        }
    }
    counts
}

/// Calls `visit` with every prefix of every cut, up to whole cuts. `visit` says whether to go on to the cuts with that prefix.
/// Returns whether all were visited before the meter counted to `until`.
pub(super) fn visit_all(
    layers: usize,
    stages: usize,
    until: u64,
    meter: &mut Meter,
    mut visit: impl FnMut(&[usize], &mut Meter) -> bool,
) -> bool {
    // The sizes that the stage after these `counts` can have.
    let sizes = |counts: &[usize]| {
        let (left, later_stages) =
            (layers - counts.iter().sum::<usize>(), stages - counts.len() - 1);
        if later_stages == 0 { left..=left } else { 1..=left - later_stages }
    };
    let (mut counts, mut untried) = (Vec::new(), vec![sizes(&[])]);
    while let Some(depth) = untried.len().checked_sub(1) {
        if !is_before(until, meter) {
            return false;
        }
        let Some(size) = untried[depth].next() else {
            untried.pop();
            continue;
        };
        counts.truncate(depth);
        counts.push(size);
        if visit(&counts, meter) && counts.len() < stages {
            untried.push(sizes(&counts));
        }
    }
    true
}
