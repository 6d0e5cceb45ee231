//! Floors on the makespan that need no search, and the prices of time that the builders follow.

use crate::model::{Job, Node};

const PRICE_PRECISION: f64 = 1e-14;

/// The larger of the thesis's floor and the floor from the steady state.
pub(crate) fn quick(job: &Job) -> f64 {
    if job.load == 0.0 {
        return 0.0;
    }
    thesis_floor(job).max(job.load / Prices::new(&job.finite_nodes()).throughput)
}

/// Berlińska 2011, (3.23).
pub(crate) fn thesis_floor(job: &Job) -> f64 {
    let least = |value: fn(&Node) -> f64| job.nodes.iter().map(value).fold(f64::INFINITY, f64::min);
    let (startup, transfer) = (least(|node| node.startup), least(|node| node.transfer));
    let sending = job.least_messages() as f64 * startup + job.load * transfer;
    let speed: f64 = job.nodes.iter().map(|node| 1.0 / node.compute).sum();
    if job.load > 0.0 { sending.max(job.load / speed + startup) } else { 0.0 }
}

/// The times per unit of load when a worker is fed equal chunks for ever.
#[derive(Clone, Copy)]
pub(crate) struct SteadyState {
    /// The sender's time.
    pub sending: f64,
    /// The worker's time.
    pub worker_time: f64,
}

impl SteadyState {
    /// The steady state for chunks of 1/`parts` of the memory. With one part, each chunk fills the memory, so the
    /// worker cannot receive while it computes.
    pub fn of(node: &Node, parts: u32) -> Self {
        let sending = node.transfer + f64::from(parts) * node.startup / node.memory;
        let worker_time =
            if parts == 1 { sending + node.compute } else { sending.max(node.compute) };
        Self { sending, worker_time }
    }

    /// The load that the worker does per unit of its time, less the cost of the sender's time at `price`.
    pub fn profit(self, price: f64) -> f64 {
        (1.0 - price * self.sending) / self.worker_time
    }
}

/// What a unit of the sender's time and of each worker's time is worth, in load, in an endless schedule. A worker *has
/// a price* if its price is above 0, which means that the best endless schedule keeps the worker busy.
///
/// Whatever its chunks, a worker does no better than a mix of full chunks and halves (see
/// `docs/methods.md`). So at any price on the sender's time, that price plus each worker's best
/// profit is a ceiling on the load per unit of time.
pub(crate) struct Prices {
    pub sender: f64,
    pub workers: Vec<f64>,
    pub throughput: f64,
}

impl Prices {
    /// The memories must be finite.
    pub fn new(nodes: &[Node]) -> Self {
        let both = |node| [1, 2].map(|parts| SteadyState::of(node, parts));
        Self::of_steady_states(&Vec::from_iter(nodes.iter().map(both)))
    }

    /// The prices when each worker may mix its two steady states.
    pub fn of_steady_states(steady_states: &[[SteadyState; 2]]) -> Self {
        let best = |[one, other]: [SteadyState; 2], price| {
            if one.profit(price) >= other.profit(price) { one } else { other }
        };
        // The share of the sender's time that the profitable workers ask for. The sender's price is the least at which
        // this share is at most 1.
        let demand = |price: f64| -> f64 {
            let wanted = steady_states
                .iter()
                .map(|&pair| best(pair, price))
                .filter(|steady_state| steady_state.profit(price) > 0.0);
            wanted.map(|steady_state| steady_state.sending / steady_state.worker_time).sum()
        };
        let (mut low, mut high) =
            (0.0, steady_states.iter().map(|&pair| best(pair, 0.0).profit(0.0)).sum());
        if demand(0.0) <= 1.0 {
            high = 0.0;
        }
        while high - low > PRICE_PRECISION * high && high > f64::MIN_POSITIVE {
            let middle = if low > 0.0 { 0.5 * (low + high) } else { high / 16.0 };
            *(if demand(middle) > 1.0 { &mut low } else { &mut high }) = middle;
        }
        let workers: Vec<f64> =
            steady_states.iter().map(|&pair| best(pair, high).profit(high).max(0.0)).collect();
        Self { sender: high, throughput: high + workers.iter().sum::<f64>(), workers }
    }

    /// The least load that one message to `node` loses against the ceiling from these prices. The loss is 0 for a
    /// worker that has a price.
    pub fn least_loss(&self, node: &Node) -> f64 {
        let full = self.sender * node.sending(node.memory) - node.memory;
        full.min(self.sender * node.startup).max(0.0)
    }
}
