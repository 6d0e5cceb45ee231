//! When each worker will be free, and when all would end if what waits were shared out perfectly.

use std::ops::Range;

use crate::fit::Line;
use crate::ledger::Flight;
use crate::server::{Latency, Server};
use crate::state::State;
use crate::tuning;

/// One worker's near future.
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
    /// Its load for each second while it is not late.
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
        let next_return = Line { offset, rate: compute.rate.max(sending.rate) };
        Self {
            compute,
            due_at,
            arrives_at,
            returns_at,
            next_start,
            next_return,
            speed,
            chunk_seconds,
        }
    }

    /// `compute` is the latency of one request, which starts at once. `next_return` is that of the whole
    /// server, which first works off what is left of the requests that it has.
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
        let next_return = Line { offset: next_start + compute.offset + rate * backlog, rate };
        let (arrives_at, chunk_seconds) = (now, latency.seconds);
        Self {
            compute,
            due_at,
            arrives_at,
            returns_at,
            next_start,
            next_return,
            speed,
            chunk_seconds,
        }
    }
}

/// When a request to a server is expected back.
pub(crate) fn request_returns_at(state: &State, latency: &Latency, flight: &Flight) -> f64 {
    let due_at = flight.sent_at + latency.line().seconds(state.scale.load(&flight.range));
    due_at + (state.now - due_at).max(0.0) * (1.0 + tuning::LATENESS)
}

/// Shares load among workers so that all who get some end together.
#[derive(Clone, Copy)]
struct Sharing {
    end: f64,
    /// How many workers get some, and their load for each second.
    workers: usize,
    speed: f64,
}

pub(crate) struct Forecast {
    /// The mean worker's time to compute, which stands in for those that are not yet known.
    typical: Line,
    /// Whether any worker is known. If not, the forecast rests on first chunks, and is far too late.
    pub is_sound: bool,
    /// The load that waits, and the load for each second of all workers when none is late.
    pub waiting_load: f64,
    pub total_speed: f64,
    /// The longest that a recent chunk of a known worker takes.
    pub slowest_chunk: f64,
    /// Each worker's `next_return`, the soonest first.
    returns: Vec<Line>,
    /// The sharing of the load that can be sent even if the oldest chunk stays away. Without a window, that is
    /// all of it.
    sharing: Sharing,
    /// The rest of the load, and the end with it.
    beyond_window: f64,
    common_end: f64,
    /// The `next_return` and memory of the worker that would end a mean block soonest, and of the fastest.
    best_workers: [(Line, f64); 2],
    /// The workers whose chunks would be back after the others have run out of records, and when;
    /// the latest first.
    pub stragglers: Vec<(usize, f64)>,
    /// When a chunk will next be late, or notably later.
    pub next_change: f64,
}

impl Forecast {
    /// `None` until a worker that is present has been timed.
    pub fn new(state: &State) -> Option<Self> {
        let present = || state.workers.iter().enumerate().filter(|(_, worker)| worker.is_present);
        let is_sound = present().any(|(_, worker)| worker.compute.is_known());
        let fits = present().map(|(_, worker)| &worker.compute);
        let typical = mean(
            fits.filter(|fit| fit.is_known() || (!is_sound && fit.is_timed())).map(|fit| fit.line),
        )?;
        let nobody = (Line { offset: f64::INFINITY, rate: f64::INFINITY }, 0.0);
        let mut forecast = Self {
            typical,
            is_sound,
            waiting_load: 0.0,
            total_speed: 0.0,
            slowest_chunk: 0.0,
            beyond_window: 0.0,
            common_end: state.now,
            returns: Vec::with_capacity(state.present),
            sharing: Sharing { end: state.now, workers: 0, speed: 0.0 },
            best_workers: [nobody; 2],
            stragglers: Vec::new(),
            next_change: f64::INFINITY,
        };
        let block = state.scale.mean_load(state.scale.block);
        for (index, worker) in present() {
            let compute = forecast.compute_of(state, index);
            let Timetable { due_at, returns_at, next_return, speed, chunk_seconds, .. } =
                Timetable::new(state, index, compute);
            forecast.total_speed += speed;
            if worker.compute.is_known() {
                forecast.slowest_chunk = forecast.slowest_chunk.max(chunk_seconds);
            }
            forecast.returns.push(next_return);
            forecast.stragglers.push((index, returns_at));
            let notably_later = state.now + (state.now - due_at) * (tuning::REPEAT_GAIN - 1.0);
            forecast.next_change = forecast.next_change.min(due_at.max(notably_later));
            let [soonest, fastest] = &mut forecast.best_workers;
            if !worker.is_failing() && next_return.seconds(block) < soonest.0.seconds(block) {
                *soonest = (next_return, worker.memory);
            }
            if !worker.is_failing()
                && (next_return.rate, next_return.offset) < (fastest.0.rate, fastest.0.offset)
            {
                *fastest = (next_return, worker.memory);
            }
        }
        forecast.returns.sort_unstable_by(|a, b| a.offset.total_cmp(&b.offset));
        let load_of = |range: Range<u64>| state.scale.load(&range);
        let upcoming = |end: u64| state.upcoming_before(end).into_iter().map(load_of).sum::<f64>();
        let within_window = match &state.window {
            // The workers are waiting for the source or the consumer.
            Some(_) if state.ledger.fresh.count == 0 => 0.0,
            Some(window) => upcoming(window.stretched_end(&state.ledger)),
            None => 0.0,
        };
        forecast.beyond_window = (upcoming(u64::MAX) - within_window).max(0.0);
        forecast.waiting_load = forecast.beyond_window;
        forecast.add_load(state.ledger.waiting().map(load_of).sum::<f64>() + within_window);
        let end = forecast.sharing.end;
        forecast.stragglers.retain(|&(_, returns_at)| returns_at > end);
        forecast.stragglers.sort_by(|a, b| b.1.total_cmp(&a.1));
        Some(forecast)
    }

    /// A worker's time to compute, or the typical one until it is known.
    pub fn compute_of(&self, state: &State, index: usize) -> Line {
        let fit = &state.workers[index].compute;
        if fit.is_known() { fit.line } else { self.typical }
    }

    pub fn common_end(&self) -> f64 {
        self.common_end
    }

    /// When the workers would run out of records within the window, if this much more load were waiting.
    pub fn end_with(&self, load: f64) -> f64 {
        self.shared(load).end
    }

    pub fn add_load(&mut self, load: f64) {
        self.waiting_load += load;
        self.sharing = self.shared(load);
        self.common_end = if self.beyond_window > 0.0 {
            self.end_with(self.beyond_window)
        } else {
            self.sharing.end
        };
    }

    /// About the soonest that any sound worker could return a further chunk of this load.
    pub fn soonest_end_of(&self, load: f64) -> f64 {
        let with_room = self.best_workers.iter().filter(|(_, memory)| load <= *memory);
        with_room.map(|(next_return, _)| next_return.seconds(load)).fold(f64::INFINITY, f64::min)
    }

    /// The seconds for each unit of load on the fastest sound worker.
    pub fn fastest_rate(&self) -> f64 {
        self.best_workers[1].0.rate
    }

    /// Moves the end on until `load` is taken up. Each worker that is free by then joins in.
    fn shared(&self, mut load: f64) -> Sharing {
        let Sharing { mut end, mut workers, mut speed } = self.sharing;
        while let Some(next) =
            self.returns.get(workers).filter(|next| speed * (next.offset - end) <= load)
        {
            load -= speed * (next.offset - end);
            (end, workers, speed) = (next.offset, workers + 1, speed + 1.0 / next.rate);
        }
        Sharing { end: end + load / speed, workers, speed }
    }
}

/// The mean offset and the mean speed.
fn mean(lines: impl Iterator<Item = Line>) -> Option<Line> {
    let (count, offsets, speeds) = lines.fold((0.0, 0.0, 0.0), |sums, line| {
        (sums.0 + 1.0, sums.1 + line.offset, sums.2 + 1.0 / line.rate)
    });
    (count > 0.0).then(|| Line { offset: offsets / count, rate: count / speeds })
}
