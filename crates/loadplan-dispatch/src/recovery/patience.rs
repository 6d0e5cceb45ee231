//! Decides how long a run goes on while nothing succeeds.

use super::suspects::Suspects;
use crate::ledger::Flight;
use crate::state::State;
use crate::tuning;

#[derive(Default)]
pub(super) struct Patience {
    /// The seconds that the job has set.
    pub given: Option<f64>,
    /// When the first failure since the latest success came.
    pub failing_since: Option<f64>,
}

impl Patience {
    /// When the short patience runs out, after which one of the last blocks may be blamed.
    pub fn short_deadline(&self) -> Option<f64> {
        Some(self.failing_since? + self.given.unwrap_or(f64::INFINITY).min(tuning::SHORT_PATIENCE))
    }

    /// Notes a failure. If the run has stalled, returns the seconds for which nothing has worked.
    ///
    /// Before a deadline, this shortens the worker's rest so that the worker is tried at the deadline. Afterwards
    /// it starts sifting instead of stalling, if the records are the likelier cause.
    pub fn note_failure(
        &mut self,
        state: &mut State,
        flight: &Flight,
        suspects: &Suspects,
        has_any_success: bool,
    ) -> Option<f64> {
        let since = *self.failing_since.get_or_insert(state.now);
        if hopeful_chunks(state, flight).any(|chunk| chunk.is_live) {
            return None;
        }
        let worker = &state.workers[flight.worker];
        let patience = self.given.unwrap_or_else(|| {
            if !has_any_success && !worker.health.is_busy {
                return tuning::SHORT_PATIENCE;
            }
            since.clamp(*tuning::PATIENCE.start(), *tuning::PATIENCE.end())
        });
        let deadlines = [self.short_deadline()?, since + patience];
        if let Some(deadline) = deadlines.into_iter().find(|&deadline| state.now < deadline) {
            let health = &mut state.workers[flight.worker].health;
            if !health.is_busy {
                health.resting_until = health.resting_until.min(deadline);
            }
            return None;
        }
        let has_tried_enough = worker.health.is_down() || !worker.is_present;
        let was_left_out = state.ledger.settled.around(flight.range.start).is_some();
        if flight.sent_at < since + patience || !has_tried_enough || was_left_out {
            return None;
        }
        let may_sift =
            !state.is_sifting && has_any_success && worker.is_present && !worker.health.is_busy;
        if may_sift && (is_last_block(state, flight) || suspects.are_all_that_is_left(state)) {
            (state.is_sifting, self.failing_since) = (true, Some(state.now));
            state.workers[flight.worker].health.resting_until = 0.0;
            return None;
        }
        // A worker whose result will be discarded may still take the rest afterwards.
        hopeful_chunks(state, flight).next().is_none().then_some(state.now - since)
    }
}

/// Whether a chunk is one block, and all other records that have been admitted are settled.
pub(super) fn is_last_block(state: &State, flight: &Flight) -> bool {
    state.scale.is_one_block(&flight.range)
        && state.ledger.open == flight.range.end - flight.range.start
}

/// The chunks under way at workers that have not failed. If the worker of `failed` has died, only earlier chunks
/// count. Otherwise a run whose workers keep dying and being replaced would never stall.
pub(super) fn hopeful_chunks<'a>(
    state: &'a State,
    failed: &Flight,
) -> impl Iterator<Item = &'a Flight> {
    let latest =
        if state.workers[failed.worker].is_present { f64::INFINITY } else { failed.sent_at };
    let is_hopeful = move |flight: &&Flight| {
        let worker = &state.workers[flight.worker];
        worker.is_present && !worker.is_failing() && flight.sent_at <= latest
    };
    state.ledger.flights.values().filter(is_hopeful)
}
