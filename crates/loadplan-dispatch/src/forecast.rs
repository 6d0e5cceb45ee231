//! When each worker will be free, and when all would end if what waits were shared out perfectly.

use crate::fit::Line;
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
}

impl Timetable {
    pub fn new(state: &State, index: usize, mut compute: Line) -> Self {
        let (worker, now) = (&state.workers[index], state.now);
        let (sending, returning) = (worker.link.sending(), worker.link.returning());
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
        Self { compute, due_at, arrives_at, returns_at, next_start, next_return }
    }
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
    /// Each worker's `next_return`, the soonest first.
    returns: Vec<Line>,
    sharing: Sharing,
    /// The `next_return` and memory of the worker that would end a mean block soonest, and of the fastest.
    best_workers: [(Line, f64); 2],
    /// The workers whose chunks would be back after the common end, and when; the latest first.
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
            returns: Vec::with_capacity(state.present),
            sharing: Sharing { end: state.now, workers: 0, speed: 0.0 },
            best_workers: [nobody; 2],
            stragglers: Vec::new(),
            next_change: f64::INFINITY,
        };
        let block = state.scale.mean_load(state.scale.block);
        for (index, worker) in present() {
            let compute = forecast.compute_of(state, index);
            let Timetable { due_at, returns_at, next_return, .. } =
                Timetable::new(state, index, compute);
            forecast.total_speed += 1.0 / compute.rate.max(worker.link.sending().rate);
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
        forecast.add_load(state.ledger.waiting().map(|range| state.scale.load(&range)).sum());
        let end = forecast.common_end();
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
        self.sharing.end
    }

    /// The common end if this much more load were waiting.
    pub fn end_with(&self, load: f64) -> f64 {
        self.shared(load).end
    }

    pub fn add_load(&mut self, load: f64) {
        self.waiting_load += load;
        self.sharing = self.shared(load);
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
