//! Offers the chunks of stragglers to the other workers.

use crate::forecast::{Forecast, Timetable};
use crate::state::State;
use crate::tuning;
use crate::worker::WorkerState;

/// Offers each chunk that the others are expected to end well before its own worker does.
pub(crate) fn offer_late_chunks(state: &mut State, forecast: &mut Forecast) {
    let is_free_and_sound = |worker: &WorkerState| {
        worker.is_present && !worker.is_failing() && worker.chunks.is_empty()
    };
    let others_fail = state.workers.iter().any(WorkerState::is_failing)
        && !state.workers.iter().any(is_free_and_sound);
    for (index, returns_at) in std::mem::take(&mut forecast.stragglers) {
        for id in state.workers[index].chunks.clone() {
            let flight = &state.ledger.flights[&id];
            if !flight.is_live || flight.is_offered || state.now < flight.repeatable_at {
                continue;
            }
            let load = state.scale.load(&flight.range);
            let first_block = state.scale.load(&state.scale.block_around(flight.range.start));
            let mut elsewhere = forecast.end_with(load);
            // If all the others are failing, a late chunk is offered all the same. Its records may be the
            // only good ones left with which they can show that they work.
            if !others_fail
                || Timetable::new(state, index, forecast.compute_of(state, index)).due_at
                    > state.now
            {
                elsewhere = elsewhere.max(forecast.soonest_end_of(first_block));
            }
            if returns_at - state.now > tuning::REPEAT_GAIN * (elsewhere - state.now) {
                state.ledger.offer(id);
                forecast.add_load(load);
            }
        }
    }
}

/// When a worker's oldest chunk is so late that it may have been lost on its way. `None` for a worker that is
/// unknown, or whose memory the chunk may still fill.
pub(crate) fn overdue_at(state: &State, index: usize) -> Option<f64> {
    let worker = &state.workers[index];
    let oldest = worker
        .chunks
        .front()
        .filter(|_| worker.compute.is_known() && worker.memory.is_infinite())?;
    let seconds =
        worker.compute.line.seconds(state.scale.load(&state.ledger.flights[oldest].range));
    // Until small chunks have shown the overhead, they may take as long as the quickest so far.
    let allowance = (worker.compute.least_seconds() - seconds).max(0.0)
        + (tuning::OVERDUE + tuning::CAUTION_OF_ERROR * state.run.error) * seconds
        + tuning::JITTERS.powi(2) * state.run.jitter
        + tuning::NEGLIGIBLE * state.run.length;
    Some(Timetable::new(state, index, worker.compute.line).due_at + allowance)
}

/// Workers answer in order, so an overdue chunk is given up once a later one has come back. Its records
/// wait again, and its worker is no longer taken to be stuck on it.
pub(crate) fn give_up_overtaken(state: &mut State, index: usize, returned: u64) {
    while let Some(&oldest) = state.workers[index].chunks.front()
        && oldest < returned
        && overdue_at(state, index).is_some_and(|time| time <= state.now)
        && let Some(flight) = state.land(oldest)
    {
        state.ledger.given_up.insert(oldest, index);
        if flight.is_live {
            state.ledger.put_back(&flight, flight.range.clone(), flight.history);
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
