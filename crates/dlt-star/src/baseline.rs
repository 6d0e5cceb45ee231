//! The splits that people make without a planner. Both use every worker, in the order given.

use crate::{Error, Plan, Schedule, Worker, input};

/// Gives every worker the same amount.
///
/// # Errors
/// For no workers, or a load that is negative or not finite.
///
/// # Example
/// ```
/// # use dlt_star::{Worker, baseline};
/// let workers = [1.0, 3.0].map(|rate| Worker::builder().compute_rate(rate).build().unwrap());
/// assert_eq!(baseline::equal_split(&workers, 8.0)?.makespan(), 12.0);
/// # Ok::<(), dlt_star::Error>(())
/// ```
pub fn equal_split(workers: &[Worker], load: f64) -> Result<Plan, Error> {
    split_by(workers, load, |_| 1.0)
}

/// Gives every worker an amount in proportion to its speed of computing.
///
/// # Errors
/// For no workers, or a load that is negative or not finite.
///
/// # Example
/// ```
/// # use dlt_star::{Worker, baseline};
/// let workers = [1.0, 3.0].map(|rate| Worker::builder().compute_rate(rate).build().unwrap());
/// assert_eq!(baseline::proportional_split(&workers, 8.0)?.makespan(), 6.0);
/// # Ok::<(), dlt_star::Error>(())
/// ```
pub fn proportional_split(workers: &[Worker], load: f64) -> Result<Plan, Error> {
    split_by(workers, load, |worker| 1.0 / worker.compute_rate())
}

fn split_by(workers: &[Worker], load: f64, weight: fn(&Worker) -> f64) -> Result<Plan, Error> {
    input::workers(workers)?;
    let load = input::load(load)?;
    let total: f64 = workers.iter().map(weight).sum();
    let shares = workers.iter().map(|worker| load * weight(worker) / total).enumerate();
    Ok(Plan::from_valid(workers, Schedule::new(shares.filter(|&(_, share)| share > 0.0))))
}
