//! Topological orders, and the cycle that prevents one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use petgraph::Direction::{Incoming, Outgoing};
use petgraph::graph::{DiGraph, NodeIndex};

/// Takes the ready node with the least key, and of those the lowest. The error is a cycle.
pub(crate) fn by_least_key<N, E>(
    graph: &DiGraph<N, E>,
    key: impl Fn(usize) -> f64,
) -> Result<Vec<usize>, Vec<usize>> {
    let mut waits = vec![0_u32; graph.node_count()];
    graph.raw_edges().iter().for_each(|edge| waits[edge.target().index()] += 1);
    let entry = |node: usize| Reverse((sortable(key(node)), node));
    let mut ready: BinaryHeap<_> =
        (0..waits.len()).filter(|&node| waits[node] == 0).map(entry).collect();
    let mut order = Vec::with_capacity(waits.len());
    while let Some(Reverse((_, node))) = ready.pop() {
        order.push(node);
        for child in graph.neighbors_directed(NodeIndex::new(node), Outgoing) {
            waits[child.index()] -= 1;
            if waits[child.index()] == 0 {
                ready.push(entry(child.index()));
            }
        }
    }
    if order.len() == waits.len() { Ok(order) } else { Err(cycle(graph, &waits)) }
}

/// An integer that sorts as the number does.
fn sortable(number: f64) -> i64 {
    let size = number.abs().to_bits() as i64;
    if number < 0.0 { -size } else { size }
}

/// Every node that still waits has a parent that does, so walking back must come round.
fn cycle<N, E>(graph: &DiGraph<N, E>, waits: &[u32]) -> Vec<usize> {
    let (mut path, mut place) = (Vec::new(), vec![None; waits.len()]);
    let mut next = waits.iter().position(|&count| count > 0);
    while let Some(node) = next {
        if let Some(first) = place[node].replace(path.len()) {
            path.drain(..first);
            break;
        }
        path.push(node);
        let parents = graph.neighbors_directed(NodeIndex::new(node), Incoming);
        next = parents.map(NodeIndex::index).find(|&parent| waits[parent] > 0);
    }
    path.reverse();
    let lowest = (0..path.len()).min_by_key(|&place| path[place]).unwrap_or(0);
    path.rotate_left(lowest);
    path
}
