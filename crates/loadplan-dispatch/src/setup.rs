//! Turns a job, with its hints and checkpoint, into the state from which a run starts.

use loadplan_core::solver::{Figure, guard};

use crate::costs::{Costs, SAMPLES};
use crate::job::Method;
use crate::ledger::Ledger;
use crate::scale::Scale;
use crate::state::State;
use crate::{Checkpoint, Error, Job};

/// The share by which forecasts are taken to be off, until some have been tested.
const FIRST_ERROR: f64 = 0.15;

/// Checks the job, and gives its state and who is to decide its chunks.
pub(crate) fn first_state(job: Job, workers: usize) -> Result<(State, Method), Error> {
    job.validate(workers)?;
    let scale = Scale::new(job.records, job.block, job.weights);
    let roomiest =
        job.memories.as_ref().map_or(f64::INFINITY, |all| all.iter().copied().fold(0.0, f64::max));
    if roomiest.is_finite() && scale.heaviest_block() > roomiest * (1.0 + 1e-9) {
        let remedy = format!(
            "a block has a load of {}, so give some worker room for that",
            Figure(scale.heaviest_block())
        );
        return Err(guard::refuse("the largest memory", roomiest, remedy).into());
    }
    let learned = job.resumed.as_ref().and_then(|checkpoint| checkpoint.learned.as_ref());
    let hints = job.hints.as_ref().or(learned.filter(|fleet| fleet.workers().len() == workers));
    let is_surveyed = matches!(job.method, Method::Adaptive)
        && job.records / job.block >= (32 * SAMPLES).max(8 * workers) as u64
        && hints.is_none_or(|fleet| can_afford_samples(fleet, scale.total(), job.sender_overhead));
    let ledger = Ledger::new(job.records, job.resumed.as_ref().map_or(&[], Checkpoint::done));
    let mut state = State {
        resumed: ledger.done.count,
        ledger,
        most_failures: job.most_failures,
        failures: 0,
        costs: Costs::new(scale.total(), is_surveyed),
        heavy: scale.heavy_blocks(workers),
        scale,
        workers: Vec::with_capacity(workers),
        present: 0,
        may_repeat: job.may_repeat,
        result_ratio: job.result_ratio.or(hints.map(dlt_fleet::Fleet::result_ratio)).unwrap_or(0.0),
        sender_overhead: job.sender_overhead,
        sender_free_at: 0.0,
        now: 0.0,
        error: FIRST_ERROR,
        length: 0.0,
    };
    for worker in 0..workers {
        let memory = job.memories.as_ref().map_or(f64::INFINITY, |all| all[worker]);
        state.add_worker(hints.map(|fleet| &fleet.workers()[worker]), memory);
    }
    Ok((state, job.method))
}

/// Whether a few more chunks are a small part of a run that these hints describe.
fn can_afford_samples(fleet: &dlt_fleet::Fleet, load: f64, sender_overhead: f64) -> bool {
    let workers = fleet.workers().iter();
    let speed: f64 = workers.clone().map(|worker| 1.0 / worker.machine().compute_rate()).sum();
    let overhead =
        workers.map(dlt_fleet::Worker::compute_startup).sum::<f64>() / fleet.workers().len() as f64;
    load / speed > 300.0 * (overhead + sender_overhead * fleet.workers().len() as f64)
}
