use crate::bound::{Prices, SteadyState};
use crate::model::Node;

/// The workers to build a plan from, with the prices of their time.
pub(super) struct PricedWorkers<'a> {
    /// All the workers, with finite memories.
    pub nodes: &'a [Node],
    pub members: &'a [usize],
    /// By place in `members`.
    pub prices: Prices,
}

impl<'a> PricedWorkers<'a> {
    pub fn new(nodes: &'a [Node], members: &'a [usize]) -> Self {
        let prices = Prices::new(&members.iter().map(|&worker| nodes[worker]).collect::<Vec<_>>());
        Self { nodes, members, prices }
    }

    /// Into how many chunks a worker's memory is best cut in the long run: 1 or 2.
    pub fn best_parts(&self, worker: usize) -> u32 {
        let profit = |parts| {
            SteadyState::of(&self.nodes[worker], parts).profit(self.prices.sender * (1.0 - 1e-9))
        };
        if profit(2) > profit(1).max(0.0) { 2 } else { 1 }
    }

    /// Whether a worker is used in the long run.
    pub fn is_worth_using(&self, worker: usize) -> bool {
        SteadyState::of(&self.nodes[worker], 1).profit(self.prices.sender * (1.0 - 1e-9)) >= 0.0
    }

    /// About how many messages carry `load`.
    pub fn messages(&self, load: f64) -> f64 {
        let time = load / self.prices.throughput;
        let each = |&worker: &usize| {
            let (node, parts) = (&self.nodes[worker], self.best_parts(worker));
            (time / SteadyState::of(node, parts).worker_time).min(load) * f64::from(parts)
                / node.memory
        };
        let paying = || self.members.iter().filter(|&&worker| self.is_worth_using(worker));
        // Equal workers at the margin would each be counted as if all were used.
        let smallest =
            paying().map(|&worker| self.nodes[worker].memory).fold(f64::INFINITY, f64::min);
        paying().map(each).sum::<f64>().min(2.0 * load / smallest).max(1.0)
    }
}
