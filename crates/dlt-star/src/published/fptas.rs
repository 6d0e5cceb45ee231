use super::precision;
use crate::planner::search::Search;
use crate::planner::subset;
use crate::planner::time_and_load::sorted_by_link;
use crate::sequence::{Goal, Node};
use crate::{Error, Plan, Worker, input};

/// The approximation scheme for the most load by `deadline`, when transfers are free.
///
/// # Returns
/// A plan with at least 1 − `epsilon` of the most load; empty if nobody fits. The workers may come
/// in any order: they are sorted by S·A, and those whose start-up does not fit are left out.
///
/// # Errors
/// If a worker's transfer rate is above 0; for no workers or a bad deadline; if `epsilon` is
/// outside (0, 1), or so small for this many workers that the work would pass 1e10 steps.
///
/// # Complexity
/// O(m·√(m/ε)) time for m workers, by the method of
/// [`HalfProduct::minimize`](super::HalfProduct::minimize).
///
/// # References
/// Berlińska 2011, Algorithm 2.2 and Theorem 2.2.
pub fn fptas_max_load(workers: &[Worker], deadline: f64, epsilon: f64) -> Result<Plan, Error> {
    let goal = Goal::deadline(workers, deadline)?;
    Ok(goal.plan(workers, &approximate(workers, goal, epsilon, 1.0)?))
}

/// The dual approximation: at least the load that is possible by `deadline`, a little late.
///
/// # Returns
/// The workers that [`fptas_max_load`] chooses at `epsilon` / 2, with 1 + `epsilon` times its load.
/// The plan ends by (1 + `epsilon`)·`deadline`.
///
/// # Errors
/// As [`fptas_max_load`], whose complexity it shares.
///
/// # Example
/// ```
/// # use dlt_star::{Worker, published};
/// let workers = [Worker::builder().startup(1.0).compute_rate(1.0).build()?];
/// let plan = published::dual_max_load(&workers, 3.0, 0.5)?;
/// assert_eq!((plan.load(), plan.makespan()), (3.0, 4.0));
/// # Ok::<(), dlt_star::Error>(())
/// ```
///
/// # References
/// Berlińska 2011, Algorithm 2.3 and Theorem 2.5.
pub fn dual_max_load(workers: &[Worker], deadline: f64, epsilon: f64) -> Result<Plan, Error> {
    let goal = Goal::deadline(workers, deadline)?;
    let sequence = approximate(workers, goal, epsilon, 0.5)?;
    let load = (1.0 + epsilon) * goal.evaluate(&sequence).1;
    Ok(Goal::LeastTimeFor(load).plan(workers, &sequence))
}

/// The approximation scheme for the least time for `load`, when transfers are free.
///
/// # Returns
/// A plan for exactly `load`, within 1 + `epsilon` of the least time. The printed algorithm
/// bisects on the time and returns an upper estimate of it. Here one pass approximates the load at
/// all times at once, which makes the bisection a lookup, and the chunks are then sized exactly.
///
/// # Errors
/// As [`fptas_max_load`], whose complexity it shares.
///
/// # References
/// Berlińska 2011, Algorithm 2.4, Theorem 2.6, and Proposition 2.4 for the step from load to time.
pub fn fptas_min_makespan(workers: &[Worker], load: f64, epsilon: f64) -> Result<Plan, Error> {
    let goal = Goal::load(workers, load)?;
    Ok(goal.plan(workers, &approximate(workers, goal, epsilon, 1.0)?))
}

/// A sequence whose load is within `share * epsilon` of the best.
fn approximate(
    workers: &[Worker],
    goal: Goal,
    epsilon: f64,
    share: f64,
) -> Result<Vec<Node>, Error> {
    input::free_transfers(workers)?;
    let meter = precision::meter_for(epsilon, workers.len())?;
    let order = sorted_by_link(workers);
    let mut search = Search::new(&order, goal, meter);
    // The meter is stopped already if one worker alone is proven optimal.
    if search.meter.running() && subset::choose(&mut search, &order, share * epsilon).is_none() {
        return Err(precision::too_fine(epsilon, workers.len()).into());
    }
    Ok(search.best().to_vec())
}
