//! What a failure says about a server, whose requests share its health.
//!
//! A *refusal* is a failure that names itself as one, or that comes before the work could have been done. It
//! limits the requests in flight. Any other failure has only wasted its slot.

use crate::failure::Failure;
use crate::ledger::Flight;
use crate::state::State;
use crate::tuning;

/// Lets a server's search and slots hear of a failure, and says whether the failure is a new event for the
/// worker's health. Requests that were in flight together and fail together are one event.
pub(super) fn tell_server(state: &mut State, id: u64, flight: &Flight, failure: &Failure) -> bool {
    let may_be_too_large = match failure {
        Failure::TooLarge => !state.scale.is_one_block(&flight.range),
        Failure::Other(_) => is_untried_size(state, flight),
        _ => false,
    };
    // Records that have failed before may be bad, so they show a refusal only if no others are left to show it.
    let has_only_retries =
        state.ledger.fresh.count + state.upcoming() == 0 && state.bad_blocks.is_empty();
    let is_fair_test = flight.history.failures == 0 || has_only_retries;
    let (worker, next_id) = (&mut state.workers[flight.worker], state.ledger.next_id);
    let Some(server) = &mut worker.server else { return true };
    let (seconds, line) =
        (worker.health.seconds_to_fail, server.latency.map(|latency| latency.line()));
    let expected =
        line.map_or(tuning::FIRST_SILENCE, |line| line.seconds(state.scale.load(&flight.range)));
    match failure {
        Failure::BadRecord { .. } => return false,
        // The ceiling deals with these, so they say nothing about the number of requests.
        _ if may_be_too_large => {}
        Failure::Busy { seconds: rest } => {
            server.search.refuse(id, seconds, *rest, next_id);
            server.withhold_slot(worker.chunks.len());
        }
        _ if seconds < tuning::REFUSAL_TIME * expected => {
            server.search.refuse(id, seconds, 0.0, next_id);
            server.note_refused_records(&flight.range, is_fair_test);
            // After a single refusal the slot is filled at once, which shows whether other records are refused too.
            if server.is_refusing() {
                server.withhold_slot(worker.chunks.len());
            }
        }
        _ => server.search.fail(id, seconds),
    }
    // A failed request leaves a remnant, which costs an overhead however quick the failure was.
    worker.health.seconds_to_fail = seconds.max(line.map_or(0.0, |line| line.offset));
    server.counts_failure(id, next_id)
}

/// Whether a request was larger than any that its server has done.
pub(super) fn is_untried_size(state: &State, flight: &Flight) -> bool {
    let health = &state.workers[flight.worker].health;
    state.is_on_servers
        && health.has_worked()
        && !state.scale.is_one_block(&flight.range)
        && state.scale.load(&flight.range) > health.ceiling.proven
}
