//! The least time and the most load, with any order of the workers.

use loadplan_core::{Budget, Solution};

use super::branch_and_bound::{WorkerKinds, close_gap};
use super::price_bound::PriceBound;
use super::search::{FEW_WORKERS, MANY_WORKERS, Search, start_meter};
use super::{fluid_bound, ordering, subset};
use crate::sequence::{Goal, Node};
use crate::{Error, Plan, Worker};

/// Plans `load` in one round so that it ends soonest: whom to use, in what order, and how much to
/// give each.
///
/// # Returns
/// The plan, with its makespan as the objective and a proven floor on the makespan of every
/// one-round plan as the bound. Within the default budget the plan is proven optimal for
///
/// - workers without start-ups, at any size;
/// - up to several thousand workers whose transfer rates are all equal, 0 included;
/// - up to 12 workers of any kind, and often many more.
///
/// Beyond that, [`Solution::gap`] says how far from the best it can be.
///
/// # Errors
/// For no workers or more than [`MAX_WORKERS`](crate::MAX_WORKERS), or a load or target gap that
/// is negative or not finite.
///
/// # Complexity
/// O(m log m) for m workers, plus the budget's work. The problem is NP-hard.
///
/// # Example
/// ```
/// # use dlt_star::{Budget, Worker, min_makespan};
/// let near = Worker::builder().startup(1.0).transfer_rate(1.0).compute_rate(1.0).build()?;
/// let far = Worker::builder().startup(10.0).transfer_rate(1.0).compute_rate(1.0).build()?;
/// let best = min_makespan(&[far, near], 2.0, &Budget::default())?;
/// assert_eq!(best.to_string(), "makespan 5 for load 2 on 1 of 2 workers; gap 0% (optimal)");
/// # Ok::<(), dlt_star::Error>(())
/// ```
///
/// # References
/// Berlińska 2011, Problem 2.3.
pub fn min_makespan(
    workers: &[Worker],
    load: f64,
    budget: &Budget,
) -> Result<Solution<Plan>, Error> {
    plan(workers, Goal::load(workers, load)?, budget)
}

/// Plans the most load that can be finished by `deadline` in one round.
///
/// # Returns
/// The plan, with its load as the objective and a proven ceiling on the load of every one-round
/// plan as the bound. It is optimal in the same cases as [`min_makespan`], and takes as long. If
/// no worker's start-up ends before the deadline, the plan is empty.
///
/// # Errors
/// For no workers or more than [`MAX_WORKERS`](crate::MAX_WORKERS), or a deadline or target gap
/// that is negative or not finite.
///
/// # References
/// Berlińska 2011, Problem 2.2.
pub fn max_load(
    workers: &[Worker],
    deadline: f64,
    budget: &Budget,
) -> Result<Solution<Plan>, Error> {
    plan(workers, Goal::deadline(workers, deadline)?, budget)
}

fn plan(workers: &[Worker], goal: Goal, budget: &Budget) -> Result<Solution<Plan>, Error> {
    let meter = start_meter(budget, workers.len())?;
    let nodes = sorted_by_link(workers);
    let mut search = Search::new(&nodes, goal, meter);
    solve(&mut search, &nodes);
    Ok(search.finish(workers))
}

/// Sorts by transfer rate, then by S·A, with equal workers side by side in the caller's order.
pub(crate) fn sorted_by_link(workers: &[Worker]) -> Vec<Node> {
    let mut nodes = Node::all(workers);
    nodes.sort_unstable_by(|a, b| {
        (a.transfer.total_cmp(&b.transfer))
            .then_with(|| a.overhead().total_cmp(&b.overhead()))
            .then_with(|| a.compute.total_cmp(&b.compute))
            .then_with(|| a.index.cmp(&b.index))
    });
    nodes
}

/// Whether every subset of these sorted workers is best served in this order. By (2.34), a worker
/// that is no worse in both C and S·A never loses by going first.
pub(super) fn order_is_known(nodes: &[Node]) -> bool {
    nodes.is_sorted_by_key(Node::overhead)
}

/// Searches among `nodes`, which are sorted by link.
pub(super) fn solve(search: &mut Search, nodes: &[Node]) {
    subset::take_all(search, nodes);
    let time = search.time();
    let nodes: Vec<Node> = nodes.iter().filter(|node| node.startup < time).copied().collect();
    if nodes.iter().all(|node| node.startup == 0.0) {
        // Without start-ups, the best plan uses every worker, the fastest link first.
        search.offer_first(&nodes);
        search.prove(search.time(), search.load());
        return;
    }
    let improve = if order_is_known(&nodes) { choose_subset } else { choose_order_and_subset };
    improve(search, &nodes);
    while search.meter.next_round() {
        improve(search, &nodes);
    }
}

fn choose_subset(search: &mut Search, order: &[Node]) {
    // An exact pass over many workers may not end within the budget, so get a rough plan and a bound first.
    if order.len() > MANY_WORKERS {
        subset::choose(search, order, 10.0 * subset::ROUGH_LOSS);
        fluid_bound::prove(search, order);
    }
    subset::choose_best(search, order);
}

fn choose_order_and_subset(search: &mut Search, nodes: &[Node]) {
    // The same workers would do more without their start-ups. That bounds the load, closely in a long job.
    let slope = nodes.iter().rev().fold(0.0, |after, node| node.slope_before(after));
    search.prove(search.time(), slope * search.time());
    ordering::improve(search, nodes);
    if !search.meter.running() {
        return;
    }
    let grouped = WorkerKinds::new(nodes);
    let mut finest = None;
    let affordable = search.meter.remaining() as f64 / (16 * grouped.kinds.len()) as f64;
    for fineness in [1.0, 4.0, 16.0].map(|factor| factor * affordable.clamp(8.0, 96.0)) {
        if search.meter.running()
            && let Some(prices) = PriceBound::prove(search, &grouped, fineness)
        {
            // Branching usually proves a short sequence at once. For a long one it gets a small share of the
            // work, since a finer grid of prices gains more.
            let divisor = match search.best().len() {
                _ if nodes.len() <= FEW_WORKERS => 1,
                ..=64 => 4,
                _ => 64,
            };
            let until = search.meter.spent() + search.meter.remaining() / divisor;
            close_gap(search, &grouped, &prices, until);
            finest = Some(prices);
        }
    }
    match finest {
        Some(prices) => close_gap(search, &grouped, &prices, u64::MAX),
        None => search.meter.end_round(),
    }
}
