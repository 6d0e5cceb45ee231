//! Counts the time for which fast workers must wait while the sender serves others.
//!
//! When a message starts, every other worker has at most a full memory left to compute. A worker whose memory lasts
//! less than the message then *stalls* for the difference. Give the time of such a worker a price, and charge each
//! message a *fee* for the stalls that it causes. The fees add up to at most the price of the workers' idle time. So a
//! ceiling on the load may deduct the fees, provided that it values each worker's idle time at this price or more.

use crate::bound::{Prices, SteadyState};
use crate::model::Node;
use crate::search::Search;
use crate::tolerance::ROUNDING;

/// Each update moves the idle prices halfway to their targets, so they have settled after this many.
const UPDATES: usize = 12;

/// The steps for each worker that finding the steady prices and one update take.
const STEPS_PER_WORKER: usize = 200;

/// With very many workers, the updates get only one of this many shares of the round, so that work is left for plans.
const SHARES_IN_A_ROUND: u64 = 8;

/// What one worker is paid for its own stalls, and charged for those that its messages cause. All are in load.
#[derive(Clone, Copy, Default)]
pub(crate) struct Terms {
    /// The price of a unit of the worker's idle time.
    pub idle_price: f64,
    pub fee_per_message: f64,
    pub fee_per_load: f64,
}

impl Terms {
    /// The worker's steady states with full and with half chunks. Fees are deducted from the load, so the times are per
    /// unit of the load that remains.
    pub fn steady_states(&self, node: &Node) -> [SteadyState; 2] {
        [1, 2].map(|parts| {
            let SteadyState { sending, worker_time } = SteadyState::of(node, parts);
            let fee = self.fee_per_load + f64::from(parts) * self.fee_per_message / node.memory;
            let left = (1.0 - fee).max(ROUNDING);
            SteadyState { sending: sending / left, worker_time: worker_time / left }
        })
    }
}

/// Gives the search the floor of an endless schedule with stalls.
pub(crate) fn prove(search: &mut Search) {
    let nodes = search.job.finite_nodes();
    let mut terms = vec![Terms::default(); nodes.len()];
    let steps = STEPS_PER_WORKER * nodes.len();
    let affordable = search.meter.remaining() / SHARES_IN_A_ROUND / steps as u64;
    for _ in 0..affordable.min(UPDATES as u64) {
        if !search.meter.afford(steps) {
            return;
        }
        let steady_states = terms.iter().zip(&nodes).map(|(terms, node)| terms.steady_states(node));
        let prices = Prices::of_steady_states(&Vec::from_iter(steady_states));
        let workers = prices.workers.iter().zip(&terms);
        let worker_prices: f64 = workers.map(|(price, terms)| price.max(terms.idle_price)).sum();
        search.prove(search.job.load / (prices.sender + worker_prices));
        update(&mut terms, &nodes, prices.sender);
        if terms.iter().all(|terms| terms.idle_price == 0.0) {
            return;
        }
    }
}

/// Moves the price of each worker that can stall halfway to the worker's profit at `sender_price`, and sets the fees
/// that follow. A full step could swing for ever between workers that stall each other.
pub(crate) fn update(terms: &mut [Terms], nodes: &[Node], sender_price: f64) {
    let profit = |(terms, node): (&Terms, &Node)| {
        let [full, halves] = terms.steady_states(node).map(|state| state.profit(sender_price));
        full.max(halves).max(0.0)
    };
    let profits = Vec::from_iter(terms.iter().zip(nodes).map(profit));
    let in_use = nodes.iter().zip(&profits).filter(|&(_, &profit)| profit > 0.0);
    let longest_startup = in_use.map(|(node, _)| node.startup).fold(0.0, f64::max);
    for ((terms, node), profit) in terms.iter_mut().zip(nodes).zip(profits) {
        let aim = if memory_time(node) < longest_startup { profit } else { 0.0 };
        terms.idle_price = 0.5 * (terms.idle_price + aim);
    }
    set_fees(terms, nodes);
}

/// A message is charged only for the workers whose memory lasts less than its start-up. Those stall during the whole
/// transfer, which keeps the fee linear in the load.
fn set_fees(terms: &mut [Terms], nodes: &[Node]) {
    let mut stalling = Vec::from_iter(
        terms.iter().zip(nodes).map(|(terms, node)| (memory_time(node), terms.idle_price)),
    );
    stalling.retain(|&(_, price)| price > 0.0);
    stalling.sort_by(|a, b| a.0.total_cmp(&b.0));
    // Entry k has two sums over the first k of those workers: their prices, and their prices times their memory times.
    let mut sums = vec![(0.0, 0.0)];
    for &(time, price) in &stalling {
        let (prices, covered) = sums[sums.len() - 1];
        sums.push((prices + price, covered + price * time));
    }
    for (terms, node) in terms.iter_mut().zip(nodes) {
        let (prices, covered) = sums[stalling.partition_point(|&(time, _)| time < node.startup)];
        // A worker does not stall during its own messages.
        let own_price = if memory_time(node) < node.startup { terms.idle_price } else { 0.0 };
        let (prices, covered) = (prices - own_price, covered - own_price * memory_time(node));
        terms.fee_per_message = (prices * node.startup - covered).max(0.0);
        terms.fee_per_load = prices * node.transfer;
    }
}

/// How long the worker takes to compute a full memory.
fn memory_time(node: &Node) -> f64 {
    node.compute * node.memory
}

#[cfg(test)]
mod tests {
    use dlt_star::generate::UniformWorkers;
    use loadplan_core::solver::Meter;

    use super::*;
    use crate::model::Job;
    use crate::{Budget, MAX_MESSAGES, Worker, bound, generate, min_makespan};

    #[test]
    fn most_of_a_short_round_is_left_for_plans() {
        const ROUND: u64 = 400_000;
        let workers =
            generate::uniform_workers(&UniformWorkers::slow_links(), 1.0, 100, 1).unwrap();
        let job = Job::new(&workers, 500.0).unwrap();
        let meter = Meter::in_rounds(&Budget::default(), ROUND).unwrap();
        let mut search = Search::new(&job, meter, MAX_MESSAGES, bound::quick(&job));
        prove(&mut search);
        assert!((1..=ROUND / 8).contains(&search.meter.spent()), "{}", search.meter.spent());
    }

    #[test]
    fn a_fast_worker_with_little_memory_stalls_during_a_long_message() {
        let worker = |startup, compute_rate, memory| {
            let machine = dlt_star::Worker::builder().startup(startup).compute_rate(compute_rate);
            Worker::new(machine.build().unwrap(), memory).unwrap()
        };
        // In 10 units of time, the second worker does a full chunk of 4, whose message stalls the first worker for
        // 1 unit. Together they do 13. Half chunks would bring 1 more, but cause 1.5 units more of stalls.
        let workers = [worker(0.0, 1.0, 1.0), worker(2.0, 2.0, 4.0)];
        let job = Job::new(&workers, 1_300.0).unwrap();
        let meter = Meter::limited_to(u64::MAX);
        let mut search = Search::new(&job, meter, MAX_MESSAGES, bound::quick(&job));
        prove(&mut search);
        assert!((999.0..=1_000.0).contains(&search.bound()), "{}", search.bound());
        let plan = min_makespan(&workers, job.load, &Budget::default()).unwrap();
        assert!(search.bound() <= plan.objective());
    }
}
