use loadplan_core::RELATIVE_TOLERANCE;

use crate::bound::{Prices, SteadyState};
use crate::model::Node;

/// The workers to build a plan from, with the prices of their time.
pub(crate) struct PricedWorkers<'a> {
    /// All the workers, with finite memories.
    pub nodes: &'a [Node],
    pub members: &'a [usize],
    /// The prices of the workers are in the order of `members`.
    pub prices: Prices,
    /// A charge for each message, in load, which favours fewer and larger chunks.
    pub message_price: f64,
}

impl<'a> PricedWorkers<'a> {
    pub fn new(nodes: &'a [Node], members: &'a [usize]) -> Self {
        let prices = Prices::new(&members.iter().map(|&worker| nodes[worker]).collect::<Vec<_>>());
        Self { nodes, members, prices, message_price: 0.0 }
    }

    /// Into how many chunks a worker's memory is best cut in the long run: 1 or 2.
    pub fn best_parts(&self, worker: usize) -> u32 {
        if self.profit(worker, 2) > self.profit(worker, 1).max(0.0) { 2 } else { 1 }
    }

    /// Whether a worker is used in the long run.
    pub fn is_worth_using(&self, worker: usize) -> bool {
        self.profit(worker, 1) >= 0.0
    }

    fn profit(&self, worker: usize, parts: u32) -> f64 {
        let node = &self.nodes[worker];
        let steady_state = SteadyState::of(node, parts);
        // The charge varies a little by worker, so that equal workers do not all switch at the same
        // price.
        let message_price =
            self.message_price * (1.0 + 0.2 * worker as f64 / self.nodes.len() as f64);
        steady_state.profit(self.prices.sender * (1.0 - RELATIVE_TOLERANCE))
            - message_price * f64::from(parts) / node.memory / steady_state.worker_time
    }

    /// About how many messages carry `load`.
    pub fn messages(&self, load: f64) -> f64 {
        let time = load / self.prices.throughput;
        let each = |&worker: &usize| {
            let (node, parts) = (&self.nodes[worker], self.best_parts(worker));
            (time / SteadyState::of(node, parts).worker_time).min(load) * f64::from(parts)
                / node.memory
        };
        let useful = || self.members.iter().filter(|&&worker| self.is_worth_using(worker));
        // The sum is too high, since it takes even a worker that is barely worth using to be always busy. So the sum is
        // capped at the number of messages if every chunk were half of the smallest memory.
        let smallest =
            useful().map(|&worker| self.nodes[worker].memory).fold(f64::INFINITY, f64::min);
        useful().map(each).sum::<f64>().min(2.0 * load / smallest).max(1.0)
    }
}
