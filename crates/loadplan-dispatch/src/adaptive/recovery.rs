//! Work for a worker that has failed. Many faults pass, and it may be the fastest of all.

use super::forecast::Forecast;
use super::sizing::Decision;
use crate::ledger::{Origin, Resend};
use crate::state::{MOST_FAILURES_IN_A_ROW, Pick, State};

/// The first rest of a worker that keeps failing, as a share of the run. Each further failure doubles it.
const FIRST_REST: f64 = 1.0 / 256.0;

/// One block for a worker that is not sound, once it has rested.
pub(super) fn probation(state: &State, forecast: &Forecast, worker: usize) -> Decision {
    let suspect = &state.workers[worker];
    let Some(end) = forecast.common_end.filter(|_| suspect.chunks.is_empty()) else {
        return Decision::Nothing;
    };
    let doublings = (suspect.failures_in_a_row - MOST_FAILURES_IN_A_ROW) as f64;
    let due = suspect.last_failure.end + FIRST_REST * end * doublings.exp2();
    // One that is slow to fail, as by a timeout, must not hold up the end.
    let time_to_fail = (suspect.last_failure.end - suspect.last_failure.start).max(0.0);
    if due.max(state.now) + 2.0 * time_to_fail >= end {
        return Decision::Nothing;
    }
    if due > state.now {
        return Decision::WaitUntil(due);
    }
    // Heavy blocks are for workers that can be relied on.
    let heavy_load = state.scale.heavy_load(state.workers.len());
    let unsent = state.ledger.unsent.iter().find_map(|stretch| {
        let range = state.fitting(worker, &stretch, 0.0)?;
        let is_light = state.heavy.is_empty() || state.scale.load(&range) <= heavy_load;
        is_light.then_some(Pick { range, origin: Origin::Unsent, is_sample: false })
    });
    unsent.or_else(|| own_failed_block(state, worker)).map_or(Decision::Nothing, Decision::Send)
}

/// Records that have failed on `worker` and may go back to it, since all others are busy. Their last
/// attempt is kept for another.
pub(super) fn second_chance(state: &State, worker: usize) -> Option<(usize, &Resend)> {
    let is_free =
        |other: usize| state.workers[other].is_sound() && state.workers[other].chunks.is_empty();
    state.workers[worker].estimate.compute.is_known.then_some(())?;
    state.ledger.resends.iter().enumerate().find(|(_, resend)| {
        resend.original.is_none()
            && resend.failed_on.contains(&worker)
            && resend.failed_on.len() + 1 < state.most_failures
            && !(0..state.workers.len()).any(|other| is_free(other) && state.suits(resend, other))
    })
}

pub(super) fn own_failed_block(state: &State, worker: usize) -> Option<Pick> {
    let (place, resend) = second_chance(state, worker)?;
    let range = state.fitting(worker, &resend.range, 0.0)?;
    Some(Pick { range, origin: Origin::Resend(place), is_sample: false })
}
