//! Offers the chunks of stragglers to the other workers.

use std::ops::Range;

use crate::forecast::Forecast;
use crate::ledger::Flight;
use crate::server::{Latency, Server};
use crate::state::State;
use crate::timetable::{Timetable, request_returns_at};
use crate::tuning;
use crate::worker::WorkerState;

/// Offers each chunk that the others are expected to end well before its own worker does.
pub(crate) fn offer_late_chunks(state: &mut State, forecast: &mut Forecast) {
    let is_free_and_sound =
        |worker: &WorkerState| worker.is_present && !worker.is_failing() && worker.has_free_slot();
    let others_fail = state.workers.iter().any(WorkerState::is_failing)
        && !state.workers.iter().any(is_free_and_sound);
    for (index, returns_at) in std::mem::take(&mut forecast.stragglers) {
        for id in state.workers[index].chunks.clone() {
            let flight = &state.ledger.flights[&id];
            if !flight.is_live || flight.is_offered || state.now < flight.repeatable_at {
                continue;
            }
            let returns_at = latency_of(state, flight)
                .map_or(returns_at, |latency| request_returns_at(state, &latency, flight));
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

/// The chunk whose repeat a worker should start on, and its records that are on offer. In a window, those
/// are the oldest records.
pub(super) fn next_for(state: &State, index: usize) -> Option<(&u64, &Range<u64>)> {
    let worker = &state.workers[index];
    let mut offers = state.ledger.offers.iter();
    if state.window.is_none() && worker.server.is_none() {
        return offers.next().filter(|_| worker.chunks.is_empty());
    }
    let may_take = |&(id, _): &(&u64, _)| {
        let flight = &state.ledger.flights[id];
        let is_passed_by = |server: &Server| {
            let expected = server.latency.map_or(f64::INFINITY, |latency| {
                latency.line().seconds(state.scale.load(&flight.range))
            });
            server.has_overtaken(*id)
                && state.now - flight.sent_at > tuning::SAME_LATENCY * expected
        };
        flight.worker != index
            || request_overdue_at(state, flight) <= state.now
            || worker.server.as_ref().is_some_and(is_passed_by)
    };
    offers.filter(may_take).min_by_key(|(_, range)| range.start)
}

fn latency_of(state: &State, flight: &Flight) -> Option<Latency> {
    state.workers[flight.worker].server.as_ref()?.latency
}

/// When a request to a server is overdue. It is infinite for other workers, and until the server has answered.
pub(crate) fn request_overdue_at(state: &State, flight: &Flight) -> f64 {
    let load = state.scale.load(&flight.range);
    flight.sent_at
        + latency_of(state, flight).map_or(f64::INFINITY, |latency| latency.overdue_after(load))
}

/// Offers each request that is overdue while its server answers later ones, since it has probably hung.
/// Returns when the next request will be overdue.
pub(crate) fn offer_hung_requests(state: &mut State) -> f64 {
    let (mut next, mut hung) = (f64::INFINITY, Vec::new());
    for worker in &state.workers {
        let Some(server) = &worker.server else { continue };
        for &id in &worker.chunks {
            let flight = &state.ledger.flights[&id];
            let overdue_at = request_overdue_at(state, flight).max(flight.repeatable_at);
            if state.now < overdue_at {
                next = next.min(overdue_at);
            } else if flight.is_live && !flight.is_offered && server.has_overtaken(id) {
                hung.push(id);
            }
        }
    }
    hung.into_iter().for_each(|id| state.ledger.offer(id));
    next
}

/// When a request to a server is given up. The records may be slow, or the server may be starting up, so
/// the time grows with the failures of either.
pub(crate) fn timeout_at(state: &State, flight: &Flight) -> f64 {
    let health = &state.workers[flight.worker].health;
    let failures = flight.history.lone_failures.max(health.failures_in_a_row);
    let least = tuning::TIMEOUT.start() * tuning::GROWTH.powf(failures as f64);
    let overdue_after = request_overdue_at(state, flight) - flight.sent_at;
    let by_latency = if overdue_after.is_finite() { tuning::GROWTH * overdue_after } else { 0.0 };
    flight.sent_at + least.min(*tuning::TIMEOUT.end()).max(by_latency)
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

/// Workers other than servers answer in order, so an overdue chunk is given up once a later one has come back. Its
/// records wait again, and its worker is no longer taken to be stuck on it.
pub(crate) fn give_up_overtaken(state: &mut State, index: usize, returned: u64) {
    while let Some(&oldest) = state.workers[index].chunks.front()
        && oldest < returned
        && overdue_at(state, index).is_some_and(|time| time <= state.now)
        && let Some(flight) = state.give_up(oldest)
    {
        state.ledger.put_back_whole(&flight, flight.history);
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
