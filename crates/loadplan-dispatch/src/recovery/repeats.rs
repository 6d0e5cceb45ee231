//! Offers the chunks of stragglers to the other workers.

use crate::forecast::Forecast;
use crate::state::State;
use crate::tuning;

/// Offers each chunk that the others are expected to end well before its own worker does.
pub(crate) fn offer_late_chunks(state: &mut State, forecast: &mut Forecast) {
    for (index, returns_at) in std::mem::take(&mut forecast.stragglers) {
        for id in state.workers[index].chunks.clone() {
            let flight = &state.ledger.flights[&id];
            if !flight.is_live || flight.is_offered || state.now < flight.repeatable_at {
                continue;
            }
            let load = state.scale.load(&flight.range);
            let first_block = state.scale.load(&state.scale.block_around(flight.range.start));
            let elsewhere = forecast.end_with(load).max(forecast.soonest_end_of(first_block));
            if returns_at - state.now > tuning::REPEAT_GAIN * (elsewhere - state.now) {
                state.ledger.offer(id);
                forecast.add_load(load);
            }
        }
    }
}

/// While no chunk has come back, nothing but a fixed time can say that one is late. Returns when the next
/// one will be.
pub(crate) fn offer_silent_chunks(state: &mut State) -> f64 {
    let mut next = f64::INFINITY;
    for id in Vec::from_iter(state.ledger.flights.keys().copied()) {
        let flight = &state.ledger.flights[&id];
        let late_at = flight.repeatable_at + tuning::FIRST_SILENCE;
        if state.now < late_at {
            next = next.min(late_at);
        } else if flight.is_live && !flight.is_offered {
            state.ledger.offer(id);
        }
    }
    next
}
