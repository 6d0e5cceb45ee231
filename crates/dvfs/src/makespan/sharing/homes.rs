//! Divides a graph among nodes so that few files cross. A list scheduler cannot see that far, since it places the first
//! tasks before it knows which of them feed the same later ones.

use itertools::Itertools;

use crate::TaskGraph;

/// By task: its *share*, a position from 0 to 1 among the tasks of its depth.
///
/// The tasks of one depth are lined up, each as long as its seconds, in the order of a depth-first walk up from the last
/// tasks. A task's share is where its middle lies on that line. Tasks with common descendants get similar shares.
pub(super) fn shares(graph: &TaskGraph, seconds: &[f64]) -> Vec<f64> {
    let (count, mut depths) = (seconds.len(), vec![0; seconds.len()]);
    for &task in graph.topological_order() {
        depths[task] = graph
            .parents(task)
            .iter()
            .map(|link| depths[link.task as usize] + 1)
            .max()
            .unwrap_or(0);
    }
    let (mut shares, mut seconds_by_depth) = (vec![None; count], vec![0.0; count]);
    let mut unvisited =
        (0..count).rev().filter(|&task| graph.adjacency.children.of(task).is_empty()).collect_vec();
    while let Some(task) = unvisited.pop() {
        if shares[task].is_none() {
            shares[task] = Some(seconds_by_depth[depths[task]] + seconds[task] / 2.0);
            seconds_by_depth[depths[task]] += seconds[task];
            unvisited.extend(graph.parents(task).iter().rev().map(|link| link.task as usize));
        }
    }
    let share = |(before, depth): (Option<f64>, usize)| {
        before.unwrap_or(0.0) / seconds_by_depth[depth].max(f64::MIN_POSITIVE)
    };
    shares.into_iter().zip(depths).map(share).collect()
}

/// Cuts the range of the shares into an interval for each (node, speed) of `nodes`, in proportion to the speeds. Returns by
/// task its *home*, which is the node whose interval holds its share, and its position within that interval, from 0 to 1.
pub(super) fn homes(shares: &[f64], nodes: &[(usize, f64)]) -> (Vec<usize>, Vec<f64>) {
    let mut total = 0.0;
    let add = |&(_, speed): &(usize, f64)| {
        total += speed;
        total
    };
    let ends = nodes.iter().map(add).collect_vec();
    let home = |share: &f64| {
        let index = ends.partition_point(|&end| end < share * total).min(nodes.len() - 1);
        let (node, speed) = nodes[index];
        // A speed of 0 or infinity gives NaN, which `max` turns into 0.
        (node, (1.0 - (ends[index] - share * total) / speed).max(0.0))
    };
    shares.iter().map(home).unzip()
}
