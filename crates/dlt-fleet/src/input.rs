//! Checks on arguments. A fleet must have the settings that a call needs, and none that it cannot honour.

use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};

use crate::tolerance::NEGLIGIBLE_GAIN;
use crate::{Error, Fleet};

/// The most items in one call.
pub(crate) const MAX_ITEMS: usize = 20_000_000;

/// Accepts a load that the workers can hold. A load that exceeds their room by rounding alone is cut to it.
pub(crate) fn load(fleet: &Fleet, load: f64) -> Result<f64, Error> {
    let load = guard::non_negative("load", load, "amount")?;
    let room: f64 =
        fleet.workers().iter().map(|worker| worker.largest_load().unwrap_or(f64::INFINITY)).sum();
    if load <= room * (1.0 + NEGLIGIBLE_GAIN) {
        return Ok(load.min(room));
    }
    let (load, room) = (Figure(load), Figure(room));
    let cause = format!(
        "the load of {load:.10} does not fit: the workers' largest loads add up to {room:.10}"
    );
    Err(Error::no_room(&cause, true))
}

/// Checks the weights of items, and returns their sum.
pub(crate) fn total_weight(weights: &[f64]) -> Result<f64, InputError> {
    guard::count("weights.len()", weights.len(), 1..=MAX_ITEMS)?;
    for (item, &weight) in weights.iter().enumerate() {
        guard::non_negative("weight", weight, "amount")
            .map_err(|error| error.about(format_args!("item {item}")))?;
    }
    guard::positive("the sum of the weights", weights.iter().sum(), "amount")
}

/// Accepts a fleet whose cost can be minimised: every worker has a price, and not all are free.
pub(crate) fn prices(fleet: &Fleet) -> Result<(), InputError> {
    const SETTERS: &str = "`with_price_per_hour` or `with_price`";
    let workers = fleet.workers();
    let unpriced = workers.iter().position(|worker| worker.price().is_none());
    if workers.iter().all(|worker| worker.price().is_none_or(|price| price == 0.0)) {
        let value =
            if unpriced.is_some() { "missing or 0 for every worker" } else { "0 for every worker" };
        let remedy = format!(
            "no worker has a price, so there is no cost to minimise; set prices with {SETTERS}, or call `min_makespan`"
        );
        return Err(InputError::new("price", value, remedy));
    }
    unpriced.map_or(Ok(()), |worker| {
        let remedy = format!(
            "the least cost depends on it, so set it with {SETTERS}, to 0 if the worker is free"
        );
        Err(InputError::new("price", "missing", remedy).about(label(fleet, worker)))
    })
}

/// Accepts a fleet in which every worker could take all the items, of weight `total`, as one batch. How
/// many batches whole items need depends on how they are packed, which the planners do not choose.
pub(crate) fn no_batches(fleet: &Fleet, total: f64) -> Result<(), InputError> {
    for (index, worker) in fleet.workers().iter().enumerate() {
        if let Some(largest) = worker.largest_batch().filter(|&largest| largest < total) {
            let remedy = format!(
                "whole items, which weigh {} in all, are not packed into batches; plan their weight with \
                 `min_makespan`, or lift the limit with `with_largest_batch(f64::INFINITY)`",
                Figure(total)
            );
            return Err(guard::refuse("largest_batch", largest, remedy).about(label(fleet, index)));
        }
    }
    Ok(())
}

/// How an error refers to a worker.
pub(crate) fn label(fleet: &Fleet, worker: usize) -> String {
    match fleet.workers()[worker].name() {
        Some(name) => format!("worker {worker} ({name:?})"),
        None => format!("worker {worker}"),
    }
}
