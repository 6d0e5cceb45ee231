//! Smaller and changed forms of workers and fleets.

use loadplan_cluster::{Fleet, Machine, Source, Worker};

use super::shorter;
use crate::problem::Change;

pub(super) fn changed_machine(machine: &Machine, change: Change) -> Option<Machine> {
    let named =
        machine.name().into_iter().fold(Machine::builder(), |builder, name| builder.name(name));
    (named.startup(change("startup", machine.startup())))
        .transfer_rate(change("transfer_rate", machine.transfer_rate()))
        .compute_rate(change("compute_rate", machine.compute_rate()))
        .build()
        .ok()
}

/// Prices stay as they are, since no problem of the lab depends on them.
fn changed_worker(old: &Worker, change: Change) -> Option<Worker> {
    let mut new = Worker::new(changed_machine(old.machine(), change)?);
    new = new.with_available_at(change("available_at", old.available_at())).ok()?;
    new = new.with_compute_startup(change("compute_startup", old.compute_startup())).ok()?;
    new = new.with_batch_overhead(change("batch_overhead", old.batch_overhead())).ok()?;
    if let Some(load) = old.largest_batch() {
        new = new.with_largest_batch(change("largest_batch", load)).ok()?;
    }
    if let Some(load) = old.largest_load() {
        new = new.with_largest_load(change("largest_load", load)).ok()?;
    }
    new = new.with_billing_step(old.billing_step()).ok()?;
    old.price().into_iter().try_fold(new, Worker::with_price).ok()
}

pub(super) fn changed_fleet(fleet: &Fleet, change: Change) -> Option<Fleet> {
    let workers = fleet
        .workers()
        .iter()
        .map(|worker| changed_worker(worker, change))
        .collect::<Option<_>>()?;
    let source = match fleet.source() {
        Source::Shared { transfer_rate } => {
            Source::Shared { transfer_rate: change("source_rate", transfer_rate) }
        }
        other => other,
    };
    fleet_of(workers, source, change("result_ratio", fleet.result_ratio()))
}

pub(super) fn smaller_fleets(fleet: &Fleet) -> impl Iterator<Item = Fleet> {
    shorter(fleet.workers())
        .filter_map(|workers| fleet_of(workers, fleet.source(), fleet.result_ratio()))
}

fn fleet_of(workers: Vec<Worker>, source: Source, result_ratio: f64) -> Option<Fleet> {
    Fleet::new(workers).ok()?.with_source(source).ok()?.with_result_ratio(result_ratio).ok()
}
