//! The splits that people make without a planner. The source serves the workers as they become available.
//! What exceeds a worker's largest load goes to the others, in the same proportions.

use crate::model::Problem;
use crate::{Error, Fleet, Plan, closed_form, input, timing};

/// The same load for every worker.
///
/// # Errors
/// If the load is negative, not finite, or too large for the workers. The other splits have the same error.
pub fn equal_split(fleet: &Fleet, load: f64) -> Result<Plan, Error> {
    in_proportion(fleet, load, |problem| vec![1.0; problem.nodes.len()])
}

/// A load for every worker in proportion to its speed of computing.
pub fn proportional_split(fleet: &Fleet, load: f64) -> Result<Plan, Error> {
    in_proportion(fleet, load, |problem| {
        problem.nodes.iter().map(|node| 1.0 / node.compute).collect()
    })
}

/// Each bit of load to the worker that would end it soonest if it had the source to itself.
pub fn greedy_split(fleet: &Fleet, load: f64) -> Result<Plan, Error> {
    in_proportion(fleet, load, |problem| {
        let mut weights = vec![0.0; problem.nodes.len()];
        for (worker, load) in closed_form::split(&problem.lines, load).1 {
            weights[worker] = load;
        }
        weights
    })
}

fn in_proportion(
    fleet: &Fleet,
    load: f64,
    weights: impl Fn(&Problem) -> Vec<f64>,
) -> Result<Plan, Error> {
    let problem = Problem::new(fleet);
    let load = input::load(fleet, load)?;
    if load == 0.0 {
        return Ok(Plan::from_valid(&problem, Vec::new()));
    }
    let weights = weights(&problem);
    let total: f64 = weights.iter().sum();
    let loads = weights.iter().map(|weight| load * (weight / total)).enumerate();
    let loads = closed_form::within_limits(&problem.lines, loads.collect());
    Ok(Plan::from_valid(&problem, timing::by_availability(&problem, loads)))
}
