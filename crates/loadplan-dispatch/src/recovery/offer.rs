//! Chooses the records that a worker is offered, and cuts the chunk that a policy asks for down to the limits.

use std::cmp::Reverse;
use std::ops::Range;

use super::{repeats, scatter};
use crate::ledger::{History, Origin};
use crate::server::Server;
use crate::state::State;
use crate::tuning;
use crate::worker::WorkerState;

/// Consecutive records that wait.
#[derive(Clone)]
pub(crate) struct Offer {
    pub range: Range<u64>,
    pub origin: Origin,
}

/// So many retries are searched for one that is likely to succeed.
const RETRIES_SEARCHED: usize = 256;

/// The records that a worker should get next. Failed records come first, then fresh ones, and repeats last, since their original may yet come back.
/// But a late chunk may hold a very costly record, on which a much faster worker should start at once. And a
/// late chunk that holds up a window or a server's slot is repeated before all else.
pub(crate) fn best(state: &State, index: usize) -> Option<Offer> {
    let (worker, ledger) = (&state.workers[index], &state.ledger);
    let oldest = ledger.retries.front().map(|(_, history)| history);
    // Failing again says something about the records only if the worker has succeeded in between.
    let can_vouch = oldest.is_some_and(|history| worker.health.can_vouch(history.successes_before));
    let has_suspect = oldest.is_some_and(History::is_suspect);
    // A suspect is alone at its worker, so that no other records share the blame if it kills the worker.
    // A server is excepted, since emptying it for each suspect would cost most of its throughput.
    let holds_suspect = || worker.chunks.iter().any(|id| ledger.flights[id].history.is_suspect());
    let is_occupied = !worker.chunks.is_empty() && worker.server.is_none();
    if is_occupied && (has_suspect || holds_suspect() || worker.is_failing()) {
        return None;
    }
    let retry = |index: usize| {
        Some(Offer { range: ledger.retries.get(index)?.0.clone(), origin: Origin::Retry(index) })
    };
    // Of the retries, a long one is the most likely to start with a good block. But bad records may come at
    // regular steps, so that all long ones start badly: every other probe takes the least-tried one instead.
    let likeliest_retry = || {
        let searched = ledger.retries.iter().take(RETRIES_SEARCHED).enumerate();
        let likeliest = if worker.health.rests_in_a_row % 2 == 1 {
            searched.min_by_key(|(_, (range, history))| {
                (history.lone_failures, range.end - range.start)
            })
        } else {
            searched.min_by_key(|(_, (range, _))| Reverse(range.end - range.start))
        };
        retry(likeliest?.0)
    };
    let repeat = |least_speed_up: f64| {
        let (&id, range) = repeats::next_for(state, index)?;
        let holder = &state.workers[ledger.flights[&id].worker];
        let is_faster = holder.compute.line.rate >= least_speed_up * worker.compute.line.rate;
        is_faster.then(|| Offer { range: range.clone(), origin: Origin::Repeat(id) })
    };
    let fits = |offer: &Offer| has_room_at(state, index, offer.range.start);
    // Sifting stays with one block until it is decided, so that a job with too many bad ones ends soon.
    let newest = ledger.retries.len().checked_sub(1).filter(|_| state.is_sifting);
    if let Some(newest) = newest.and_then(retry).filter(fits) {
        return Some(newest);
    }
    let is_urgent = (state.window.is_some() || state.is_on_servers) && !worker.is_failing();
    if let Some(urgent) = repeat(0.0).filter(|offer| is_urgent && fits(offer)) {
        return Some(urgent);
    }
    if let Some(vouched) = retry(0).filter(|offer| can_vouch && fits(offer)) {
        return Some(vouched);
    }
    let is_sound = oldest.is_none() && worker.compute.is_known() && !worker.is_failing();
    if let Some(early) = repeat(tuning::MUCH_FASTER).filter(|offer| is_sound && fits(offer)) {
        return Some(early);
    }
    // A control is one fresh block. By succeeding at it a worker shows that it is up, so that a failure
    // of the suspect right afterwards counts against the suspect.
    let is_control =
        needs_control(state, index) && worker.health.is_steady() && worker.server.is_none();
    let is_tested = is_tested(state, worker);
    let fresh = fresh_records(state, is_control || is_tested).map(|range| Offer {
        range: if is_control { state.scale.block_around(range.start) } else { range },
        origin: Origin::Fresh,
    });
    // A straggler may hold the only good records left, so they go before a block that keeps failing.
    let keeps_failing = oldest.is_some_and(|history| history.lone_failures >= 2);
    fresh
        .filter(fits)
        .or_else(|| repeat(0.0).filter(|offer| keeps_failing && fits(offer)))
        .or_else(|| likeliest_retry().filter(fits))
        .or_else(|| repeat(0.0).filter(fits))
}

/// Whether a worker must now show that it works, on a block from the window's reserve since the others may be bad.
pub(crate) fn needs_untried_block(state: &State, index: usize) -> bool {
    let (worker, is_used_up) = (&state.workers[index], state.ledger.fresh.count == 0);
    let is_down = worker.health.is_down();
    let is_refusing = worker.server.as_ref().is_some_and(Server::is_refusing);
    worker.chunks.is_empty()
        && state.now >= worker.health.resting_until
        && (is_down || (is_used_up && (is_refusing || needs_control(state, index))))
}

/// Whether a suspect waits, whose failure on this worker would say nothing until the worker has succeeded again.
fn needs_control(state: &State, index: usize) -> bool {
    state.ledger.retries.front().is_some_and(|(_, history)| {
        history.is_suspect() && !state.workers[index].health.can_vouch(history.successes_before)
    })
}

/// Whether a worker's next chunk is to show that it works. Scattered chunks cut up the fresh records, and a server
/// under a quota is probed often. So its first probes count only in a job that expects bad records.
fn is_tested(state: &State, worker: &WorkerState) -> bool {
    match &worker.server {
        None => worker.health.is_probed(),
        Some(server) if state.skips_bad_records => {
            worker.health.is_probed() || server.is_refusing()
        }
        Some(_) => worker.health.has_shrunk_probes(true),
    }
}

/// The next fresh records. A worker is tested at scattered places, since a run of bad records would otherwise look
/// like an outage.
fn fresh_records(state: &State, is_scattered: bool) -> Option<Range<u64>> {
    let fresh = &state.ledger.fresh;
    let place = if is_scattered { scatter(state.ledger.next_id) } else { 0.0 };
    let (start, end) = (
        if state.window.is_some() { state.ledger.settled_until() } else { 0 },
        state.ledger.admitted_until,
    );
    // In a window, bad records gather while the good ones are done, so half of the tests take the newest block.
    let is_newest = state.window.is_some() && place > 0.5;
    let offset = (place * end.saturating_sub(start) as f64) as u64;
    let first = state.scale.block_start(if is_newest {
        end.saturating_sub(1)
    } else {
        start.saturating_add(offset)
    });
    fresh.starting_at(first).chain(fresh.starting_at(0)).next()
}

fn has_room_at(state: &State, index: usize, record: u64) -> bool {
    state.workers[index].has_room_for(state.scale.load(&state.scale.block_around(record)))
}

/// The chunk to send, when a policy has answered `offer` by asking for `wanted`. It may ask for fresh
/// records elsewhere. `is_seeking` says that a bad block is being sought.
pub(crate) fn cut(
    state: &State,
    index: usize,
    offer: Offer,
    wanted: Range<u64>,
    is_seeking: bool,
) -> Offer {
    let (worker, scale) = (&state.workers[index], &state.scale);
    let start = scale.block_start(wanted.start);
    let elsewhere = state.ledger.fresh.around(start).filter(|_| {
        start != offer.range.start && !worker.health.is_probed() && has_room_at(state, index, start)
    });
    let Offer { range, origin } = match elsewhere {
        Some(stretch) => Offer { range: start..stretch.end, origin: Origin::Fresh },
        None => offer,
    };
    let mut count = wanted.end.saturating_sub(wanted.start).max(worker.preferred_batch);
    if is_seeking && origin == Origin::Fresh {
        let untried = state.ledger.fresh.count + state.upcoming();
        count = count.min((tuning::CONTROL_SHARE * untried as f64) as u64);
    }
    if let Some(window) = &state.window {
        count = count.min((window.longest / state.present as u64).max(worker.preferred_batch));
    }
    // Where records are bad, a large probe would fail on a worker that is up.
    if worker.health.is_probed() && (is_seeking || !state.bad_blocks.is_empty()) {
        count = 0;
    }
    let mut chunk = scale.first_records(&range, count.min(worker.largest_batch));
    let (load, step) = (scale.load(&chunk), scale.mean_load(scale.block));
    let mut most_load = worker
        .health
        .most_load(load, step, state.is_on_servers)
        .min(worker.largest_load)
        .min(worker.memory - worker.held);
    // A server that has refused a size tries a larger one than is proven with only one request at a time.
    let ceiling = &worker.health.ceiling;
    let is_trial = |id: &u64| scale.load(&state.ledger.flights[id].range) > ceiling.proven;
    if worker.server.is_some() && ceiling.refusals > 0 && worker.chunks.iter().any(is_trial) {
        most_load = most_load.min(ceiling.proven);
    }
    if most_load < load {
        chunk = scale.head(&chunk, most_load);
    }
    let count = chunk.end - chunk.start;
    if chunk != range && count > worker.preferred_batch {
        chunk.end -= count % worker.preferred_batch;
    }
    Offer { range: chunk, origin }
}
