//! How long data takes between processors, whether the graph has one speed, a table of links or a network.
//!
//! A *lone* transfer is one that meets no other on its route.

use super::adjacency::Link;
use crate::{Edge, Network, TaskGraph};

impl TaskGraph {
    /// The first edge with bytes, if the graph has no speed for them.
    pub(crate) fn edge_without_speed(&self) -> Option<Edge> {
        let lacks_speed = self.bytes_per_second().is_none() && self.has_uniform_links();
        self.edges().take_while(|_| lacks_speed).find(|edge| edge.bytes() > 0.0)
    }

    /// Whether an edge has the same delay between any two processors.
    pub(crate) fn has_uniform_links(&self) -> bool {
        self.links().is_none() && self.network().is_none()
    }

    /// Whether transfers can slow each other down.
    pub(crate) fn shares_links(&self) -> bool {
        self.network().is_some_and(Network::is_shared)
    }

    /// The processor's node. Without a network, each processor is a node of its own.
    #[inline]
    pub(crate) fn node_of(&self, processor: usize) -> usize {
        self.network().map_or(processor, |network| network.node_by_processor[processor])
    }

    /// The speed of a lone transfer. It is infinite within a node.
    #[inline]
    pub(crate) fn speed_between_nodes(&self, from: usize, to: usize) -> f64 {
        match (self.network(), self.links()) {
            (Some(network), _) => network.bytes_per_second(from, to),
            (_, Some(speeds)) => speeds[from][to],
            _ => self.bytes_per_second().filter(|_| from != to).unwrap_or(f64::INFINITY),
        }
    }

    /// The time that passes before a transfer's bytes start to flow.
    #[inline]
    pub(crate) fn latency(&self, from: usize, to: usize) -> f64 {
        self.network().map_or(0.0, |network| network.latency_seconds(from, to))
    }

    /// The time of a lone transfer between two nodes. Data of no bytes is not sent.
    #[inline]
    pub(crate) fn lone_seconds(&self, bytes: f64, from: usize, to: usize) -> f64 {
        match bytes > 0.0 {
            true => self.latency(from, to) + bytes / self.speed_between_nodes(from, to),
            false => 0.0,
        }
    }

    /// The delay of an edge between two different processors, if no other edge's data is in its way.
    #[inline]
    pub(crate) fn delay(&self, link: &Link, from: usize, to: usize) -> f64 {
        if self.has_uniform_links() {
            return link.delay;
        }
        match (self.node_of(from), self.node_of(to)) {
            (from, to) if from == to => 0.0,
            (from, to) => link.delay + self.lone_seconds(self.bytes(link), from, to),
        }
    }

    /// The bytes that decide how long an edge's data takes. On a network without sharing its files move side by side, so
    /// only the largest counts.
    #[inline]
    pub(crate) fn bytes(&self, link: &Link) -> f64 {
        let unshared = self.network().filter(|network| !network.is_shared());
        let largest_file = unshared.and_then(|_| self.files.largest_on(link.edge as usize));
        largest_file.unwrap_or_else(|| self.edge(link.edge as usize).bytes())
    }
}
