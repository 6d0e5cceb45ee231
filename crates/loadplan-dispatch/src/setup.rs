//! Turns a job, with its hints and checkpoint, into the start of a run.

use loadplan_cluster::Fleet;
use loadplan_core::solver::{Figure, Ranges, guard};
use loadplan_core::{InputError, RELATIVE_TOLERANCE};

use crate::checkpoint::Checkpoint;
use crate::coordinator::Coordinator;
use crate::fit::Conditions;
use crate::job::Job;
use crate::ledger::Ledger;
use crate::policy::planned::Planned;
use crate::policy::{Adaptive, Policy};
use crate::recovery::blame::Blame;
use crate::scale::Scale;
use crate::state::State;
use crate::tuning;
use crate::window::Window;

pub(crate) fn start(job: Job, workers: usize) -> Result<Coordinator, InputError> {
    job.validate(workers)?;
    let scale = Scale::new(job.records, job.block, job.weights);
    let mut memories = job.memories.unwrap_or_else(|| vec![f64::INFINITY; workers]);
    for (memory, hint) in memories.iter_mut().zip(job.hints.iter().flat_map(Fleet::workers)) {
        *memory = memory.min(hint.largest_load().unwrap_or(f64::INFINITY));
    }
    let roomiest = memories.iter().copied().fold(0.0, f64::max);
    if roomiest.is_finite() && scale.heaviest_block() > roomiest * (1.0 + RELATIVE_TOLERANCE) {
        let load = Figure(scale.heaviest_block());
        let remedy = format!("a block has a load of {load}, so give some worker room for that");
        return Err(guard::refuse("the largest memory", roomiest, remedy));
    }
    let learned = job.resumed.as_ref().and_then(|checkpoint| checkpoint.learned.as_ref());
    let hints = job.hints.as_ref().or(learned.filter(|fleet| fleet.workers().len() == workers));
    let mut ledger = Ledger::new(job.resumed.as_ref().map_or(&[], Checkpoint::done));
    let consumed = job.is_in_order.then(|| ledger.settled_until());
    let has_window = job.is_in_order || job.is_open_ended;
    if !has_window {
        ledger.admit(job.records);
    }
    let many_blocks = tuning::MANY_BLOCKS * scale.mean_load(job.block);
    let mut state = State {
        resumed: ledger.settled.count,
        ledger,
        is_open_ended: job.is_open_ended,
        window: has_window.then(|| Window::new(consumed, job.window, job.block)),
        is_on_servers: job.is_on_servers,
        longest_chunk: job.longest_chunk.unwrap_or(f64::INFINITY),
        heavy_blocks: if has_window { Vec::new() } else { scale.heavy_blocks(workers) },
        skips_bad_records: job.tolerance.most_bad_blocks > 0,
        bad_blocks: Vec::new(),
        is_sifting: false,
        scale,
        workers: Vec::with_capacity(workers),
        present: 0,
        failures: 0,
        result_ratio: job.result_ratio.or(hints.map(Fleet::result_ratio)).unwrap_or(0.0),
        sender_overhead: job.sender_overhead,
        sender_free_at: 0.0,
        now: 0.0,
        run: Conditions { length: 0.0, error: tuning::FIRST_ERROR, jitter: 0.0, many_blocks },
        quickest_block: 0.0,
    };
    for (index, memory) in memories.into_iter().enumerate() {
        state.add_worker(hints.map(|fleet| &fleet.workers()[index]), memory);
        let worker = &mut state.workers[index];
        worker.largest_batch = job.largest_batches.as_ref().map_or(u64::MAX, |all| all[index]);
        worker.preferred_batch = job.preferred_batches.as_ref().map_or(job.block, |all| all[index]);
    }
    state.resize_window(0.0);
    state.move_window();
    // A queue meets the end of the input last, when no good records are left to tell bad ones from an
    // outage. The default policy samples the end by itself, and a plan is to be followed as it is.
    let tries_end_first = job.policy.is_some() && state.skips_bad_records && !has_window;
    let last_record = job.records.checked_sub(1).filter(|_| tries_end_first);
    let first_chunk = last_record.map(|record| state.scale.block_around(record));
    let policy: Box<dyn Policy> = match (job.policy, &job.plan) {
        (Some(policy), _) => policy,
        (None, Some(ranges)) => Box::new(Planned::new(ranges, workers)),
        (None, None) => Box::new(Adaptive::default()),
    };
    let sending_order = job.plan.iter().flat_map(Ranges::iter).map(|(worker, _)| worker);
    let blame = Blame::new(job.tolerance);
    let may_repeat = job.may_repeat.unwrap_or(job.is_on_servers);
    Ok(Coordinator::new(state, blame, policy, may_repeat, sending_order, first_chunk))
}
