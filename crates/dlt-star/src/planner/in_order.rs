//! Plans for a sending order that the caller gives, as a list of indices into the workers.
//!
//! | | Least time for a load | Most load by a deadline |
//! | --- | --- | --- |
//! | Every listed worker takes part | [`size_for_load`] | [`size_for_deadline`] |
//! | The best subset, in that order | [`min_makespan`] | [`max_load`] |

use loadplan_core::{Budget, Solution};

use super::search::{Search, start_meter};
use super::subset;
use crate::sequence::{Goal, Node};
use crate::{Error, Plan, Worker, input};

/// Sizes the chunks so that every worker in `order` takes part and all end together, having
/// processed `load`.
///
/// # Errors
/// [`Error::NothingLeftFor`] if a listed worker would get no load. [`Error::Input`] for a bad
/// load, or an order that is empty, repeats a worker or names one that does not exist.
///
/// # Complexity
/// O(m) for m workers.
///
/// # Example
/// ```
/// # use dlt_star::{Worker, in_order};
/// let workers = vec![Worker::builder().transfer_rate(1.0).compute_rate(1.0).build()?; 2];
/// let plan = in_order::size_for_load(&workers, &[1, 0], 3.0)?;
/// assert_eq!(plan.chunks(), [(1, 2.0).into(), (0, 1.0).into()]);
/// # Ok::<(), dlt_star::Error>(())
/// ```
pub fn size_for_load(workers: &[Worker], order: &[usize], load: f64) -> Result<Plan, Error> {
    size(workers, order, Goal::load(workers, load)?)
}

/// Sizes the chunks so that every worker in `order` takes part and ends at `deadline`.
///
/// # Errors
/// As [`size_for_load`].
///
/// # References
/// Berlińska 2011, equations (2.24) to (2.26) and Table 2.2.
pub fn size_for_deadline(
    workers: &[Worker],
    order: &[usize],
    deadline: f64,
) -> Result<Plan, Error> {
    size(workers, order, Goal::deadline(workers, deadline)?)
}

/// Chooses the subset of `order` that ends `load` soonest, keeping the order.
///
/// # Returns
/// A plan whose bound covers the subsets of this order only. Within the default budget it is
/// optimal among them for up to several thousand workers.
///
/// # Errors
/// For a bad load or target gap, or an order that is empty, repeats a worker or names one that
/// does not exist.
///
/// # Example
/// ```
/// # use dlt_star::{Budget, Worker, in_order};
/// let workers = [10.0, 1.0].map(|s| Worker::builder().startup(s).compute_rate(1.0).build().unwrap());
/// let best = in_order::min_makespan(&workers, &[0, 1], 2.0, &Budget::default())?;
/// assert_eq!(best.plan().chunks(), [(1, 2.0).into()]);
/// # Ok::<(), dlt_star::Error>(())
/// ```
pub fn min_makespan(
    workers: &[Worker],
    order: &[usize],
    load: f64,
    budget: &Budget,
) -> Result<Solution<Plan>, Error> {
    best_subset(workers, order, Goal::load(workers, load)?, budget)
}

/// Chooses the subset of `order` that does the most by `deadline`, keeping the order.
///
/// # Returns
/// As [`min_makespan`]. The plan is empty if nobody fits.
///
/// # Errors
/// As [`min_makespan`].
pub fn max_load(
    workers: &[Worker],
    order: &[usize],
    deadline: f64,
    budget: &Budget,
) -> Result<Solution<Plan>, Error> {
    best_subset(workers, order, Goal::deadline(workers, deadline)?, budget)
}

fn listed(workers: &[Worker], order: &[usize]) -> Result<Vec<Node>, Error> {
    input::order(workers, order)?;
    Ok(order.iter().map(|&index| Node::new(workers, index)).collect())
}

fn size(workers: &[Worker], order: &[usize], goal: Goal) -> Result<Plan, Error> {
    let plan = goal.plan(workers, &listed(workers, order)?);
    let served = |position: usize| plan.chunks().get(position).map(|chunk| chunk.worker());
    match order.iter().enumerate().find(|&(position, &worker)| served(position) != Some(worker)) {
        Some((position, &worker)) => Err(Error::NothingLeftFor { worker, position }),
        None => Ok(plan),
    }
}

fn best_subset(
    workers: &[Worker],
    order: &[usize],
    goal: Goal,
    budget: &Budget,
) -> Result<Solution<Plan>, Error> {
    let nodes = listed(workers, order)?;
    let mut search = Search::new(&nodes, goal, start_meter(budget, nodes.len())?);
    subset::take_all(&mut search, &nodes);
    subset::choose_best(&mut search, &nodes);
    while search.meter.next_round() {
        subset::choose_best(&mut search, &nodes);
    }
    Ok(search.finish(workers))
}
