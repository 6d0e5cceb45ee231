//! Checks on the arguments that several calls share.

use loadplan_core::InputError;
use loadplan_core::solver::guard;

use crate::Worker;

/// The largest number of workers that a call accepts.
pub const MAX_WORKERS: usize = 2_000_000;

pub(crate) fn workers(workers: &[Worker]) -> Result<(), InputError> {
    guard::worker_count(workers.len(), MAX_WORKERS)
}

pub(crate) fn load(load: f64) -> Result<f64, InputError> {
    guard::non_negative("load", load, "amount")
}

pub(crate) fn deadline(deadline: f64) -> Result<f64, InputError> {
    guard::non_negative("deadline", deadline, "time")
}

pub(crate) fn order(workers: &[Worker], order: &[usize]) -> Result<(), InputError> {
    if order.is_empty() {
        return Err(InputError::new("order", "empty", "list at least one worker"));
    }
    let mut listed = vec![false; workers.len()];
    for (position, &worker) in order.iter().enumerate() {
        let remedy = match listed.get_mut(worker) {
            None => format!("give a worker's index, below {}", workers.len()),
            Some(true) => "list each worker once, since there is one round".to_owned(),
            Some(seen) => {
                *seen = true;
                continue;
            }
        };
        return Err(InputError::new(format!("order[{position}]"), worker, remedy));
    }
    Ok(())
}

pub(crate) fn free_transfers(workers: &[Worker]) -> Result<(), InputError> {
    let Some(index) = workers.iter().position(|worker| worker.transfer_rate() > 0.0) else {
        return Ok(());
    };
    let remedy = "this algorithm needs 0 for every worker, while the default planner takes any";
    let error = guard::refuse("transfer_rate", workers[index].transfer_rate(), remedy);
    Err(match workers[index].name() {
        Some(name) => error.about(format_args!("worker {index} ({name:?})")),
        None => error.about(format_args!("worker {index}")),
    })
}
