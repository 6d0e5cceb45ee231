//! When one worker will return the chunks that it has, and when it could start on another.

use crate::fit::Line;
use crate::ledger::Flight;
use crate::server::{Latency, Server};
use crate::state::State;
use crate::tuning;

#[derive(Clone, Copy)]
pub(crate) struct Timetable {
    /// Its time to compute, which is longer while its oldest chunk is late.
    pub compute: Line,
    /// When its oldest chunk should be back; infinite if it has none.
    pub due_at: f64,
    /// When its last chunk will have arrived, and will be back.
    pub arrives_at: f64,
    pub returns_at: f64,
    /// The earliest that it could start on a further chunk.
    pub next_start: f64,
    /// When a further chunk would be back, by its load, if receiving and computing overlap.
    pub next_return: Line,
    /// The load that it does in a second while it is not late.
    pub speed: f64,
    /// How long one of its recent chunks takes.
    pub chunk_seconds: f64,
}

impl Timetable {
    pub fn new(state: &State, index: usize, mut compute: Line) -> Self {
        let (worker, now) = (&state.workers[index], state.now);
        if let Some(server @ Server { latency: Some(latency), .. }) = &worker.server {
            return Self::of_server(state, index, server, latency);
        }
        let (sending, returning) = (worker.link.sending(), worker.link.returning());
        let speed = 1.0 / compute.rate.max(sending.rate);
        let chunk_seconds = compute.seconds(worker.recently_held) + 2.0 * sending.offset;
        let (mut arrives_at, mut free_at) = (worker.link.arrived_at, worker.link.computed_at);
        let (mut due_at, mut returns_at) = (f64::INFINITY, now);
        for flight in worker.chunks.iter().map(|id| &state.ledger.flights[id]) {
            let load = state.scale.load(&flight.range);
            let seconds = compute.seconds(load);
            arrives_at = arrives_at.max(flight.sent_at + sending.offset) + sending.rate * load;
            free_at = free_at.max(arrives_at) + seconds;
            if due_at == f64::INFINITY {
                due_at = free_at + returning.seconds(load);
                let late = (now - due_at).max(0.0);
                free_at += late * (1.0 + tuning::LATENESS);
                // A first chunk that is late is more likely a warm-up than a slow worker.
                if worker.compute.is_timed() {
                    compute.rate *= 1.0 + late / (seconds + tuning::NEGLIGIBLE * state.run.length);
                }
            }
            returns_at = free_at + returning.seconds(load);
        }
        let sent_at =
            now.max(state.sender_free_at).max(worker.health.resting_until) + state.sender_overhead;
        let next_start = free_at.max(arrives_at).max(sent_at + sending.offset);
        let offset = next_start + compute.offset + returning.offset;
        Self {
            compute,
            due_at,
            arrives_at,
            returns_at,
            next_start,
            next_return: Line { offset, rate: compute.rate.max(sending.rate) },
            speed,
            chunk_seconds,
        }
    }

    /// For a server, `compute` is the latency of a single request. `next_return` treats the server as a whole, which
    /// must first finish the requests that it has.
    fn of_server(state: &State, index: usize, server: &Server, latency: &Latency) -> Self {
        let (worker, now, compute) = (&state.workers[index], state.now, latency.line());
        let (mut due_at, mut returns_at, mut backlog) = (f64::INFINITY, now, 0.0);
        for flight in worker.chunks.iter().map(|id| &state.ledger.flights[id]) {
            let load = state.scale.load(&flight.range);
            let seconds = compute.seconds(load);
            backlog += load * (1.0 - (now - flight.sent_at) / seconds).clamp(0.0, 1.0);
            due_at = due_at.min(flight.sent_at + seconds);
            returns_at = returns_at.max(request_returns_at(state, latency, flight));
        }
        // One late request says nothing about the others, but a server that answers none has slowed down.
        let silence = (now - due_at.max(server.answered_at + latency.seconds)).max(0.0);
        let between_answers =
            latency.seconds / server.slots() as f64 + worker.health.refusal_delay();
        let speed = latency.load / between_answers;
        let rate = (1.0 + silence / latency.seconds) / speed;
        let next_start = now.max(worker.health.resting_until);
        Self {
            compute,
            due_at,
            arrives_at: now,
            returns_at,
            next_start,
            next_return: Line { offset: next_start + compute.offset + rate * backlog, rate },
            speed,
            chunk_seconds: latency.seconds,
        }
    }
}

/// When a request to a server is expected back.
pub(crate) fn request_returns_at(state: &State, latency: &Latency, flight: &Flight) -> f64 {
    let due_at = flight.sent_at + latency.line().seconds(state.scale.load(&flight.range));
    due_at + (state.now - due_at).max(0.0) * (1.0 + tuning::LATENESS)
}
