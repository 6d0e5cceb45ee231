//! How long a worker is left alone after a failure.

use super::scatter;
use crate::ledger::Flight;
use crate::state::State;
use crate::tuning;

/// The seconds of a worker's first rest. Workers rest for different times, so that their probes do not come all at once.
pub(super) fn first_rest(state: &State, worker: usize) -> f64 {
    let seconds = tuning::NEGLIGIBLE * state.run.length;
    let stagger = scatter(worker as u64).exp2();
    stagger * seconds.clamp(*tuning::FIRST_REST.start(), *tuning::FIRST_REST.end())
}

/// Rests the worker of a chunk that it has refused as busy, for at least the seconds that it has asked for.
pub(super) fn rest_as_asked(state: &mut State, flight: &Flight, seconds: f64) {
    let (load, is_one_block) =
        (state.scale.load(&flight.range), state.scale.is_one_block(&flight.range));
    let first_rest = first_rest(state, flight.worker);
    // While a server works on other requests, their answers tell when it has room again.
    let is_working = state.is_on_servers && !state.workers[flight.worker].chunks.is_empty();
    let health = &mut state.workers[flight.worker].health;
    if !is_working {
        health.rest(state.now, first_rest, tuning::REST_GROWTH);
    }
    // A quota on records refuses, for ever, a chunk that is larger than the quota.
    if health.rests_in_a_row > tuning::RESTS_UNTIL_DOWN
        && !is_one_block
        && load > health.ceiling.proven
    {
        health.ceiling.refuse(load, f64::from(health.rests_in_a_row) * seconds.max(first_rest));
    }
    health.asked_until = health.asked_until.max(state.now + seconds);
    health.resting_until = health.resting_until.max(health.asked_until);
    health.is_busy = true;
}
