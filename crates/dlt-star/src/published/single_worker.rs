use crate::sequence::{Goal, Node};
use crate::{Error, Plan, Worker};

/// Uses only the worker that does the most by `deadline`.
///
/// # Returns
/// A plan with at least 1/m of the most load for m workers, in O(m) time; empty if nobody fits.
///
/// # Errors
/// For no workers, or a deadline that is negative or not finite.
///
/// # Example
/// ```
/// # use dlt_star::{Worker, published};
/// let workers = [2.0, 1.0].map(|rate| Worker::builder().compute_rate(rate).build().unwrap());
/// assert_eq!(published::single_worker_max_load(&workers, 6.0)?.chunks(), [(1, 6.0).into()]);
/// # Ok::<(), dlt_star::Error>(())
/// ```
///
/// # References
/// Berlińska 2011, Algorithm 2.5.
pub fn single_worker_max_load(workers: &[Worker], deadline: f64) -> Result<Plan, Error> {
    Ok(alone(workers, Goal::deadline(workers, deadline)?))
}

/// Uses only the worker that ends `load` soonest.
///
/// # Returns
/// A plan within m times the least time for m workers, in O(m) time.
///
/// # Errors
/// For no workers, or a load that is negative or not finite.
///
/// # References
/// Berlińska 2011, Algorithm 2.7.
pub fn single_worker_min_makespan(workers: &[Worker], load: f64) -> Result<Plan, Error> {
    Ok(alone(workers, Goal::load(workers, load)?))
}

fn alone(workers: &[Worker], goal: Goal) -> Plan {
    goal.plan(workers, goal.best_alone(&Node::all(workers)).as_slice())
}
