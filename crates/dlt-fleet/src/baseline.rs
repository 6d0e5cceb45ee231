//! The splits that people make without a planner. The source serves the workers as they become available.

use loadplan_core::solver::guard;

use crate::model::Problem;
use crate::{Error, Fleet, Plan, own_links, timing};

/// The same load for every worker.
///
/// # Errors
/// Here and in the others: if the load is negative or not finite.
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
        own_links::split(&problem.lines, load)
            .1
            .into_iter()
            .for_each(|(worker, load)| weights[worker] = load);
        weights
    })
}

fn in_proportion(
    fleet: &Fleet,
    load: f64,
    weights: impl Fn(&Problem) -> Vec<f64>,
) -> Result<Plan, Error> {
    let problem = Problem::new(fleet);
    if guard::non_negative("load", load, "amount")? == 0.0 {
        return Ok(Plan::from_valid(&problem, Vec::new()));
    }
    let weights = weights(&problem);
    let total: f64 = weights.iter().sum();
    let mut loads: Vec<_> =
        weights.iter().map(|weight| load * (weight / total)).enumerate().collect();
    loads.sort_by(|a, b| problem.nodes[a.0].available.total_cmp(&problem.nodes[b.0].available));
    Ok(Plan::from_valid(&problem, timing::in_order(&problem, &loads)))
}
