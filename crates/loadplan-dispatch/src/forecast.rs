//! When all workers would end if the waiting records were shared out perfectly, and which workers would end later.

use std::ops::Range;

use crate::fit::Line;
use crate::state::State;
use crate::timetable::Timetable;
use crate::tuning;

/// A division of some load in which all workers that get a part end together.
#[derive(Clone, Copy)]
struct Sharing {
    end: f64,
    /// How many workers get a part, and the load that they do together in a second.
    workers: usize,
    speed: f64,
}

/// A worker that could take a further chunk.
#[derive(Clone, Copy)]
struct Candidate {
    next_return: Line,
    memory: f64,
}

pub(crate) struct Forecast {
    /// The mean worker's time to compute, which stands in for those that are not yet known.
    typical: Line,
    /// Whether any worker is known. If not, the forecast rests on first chunks, and its times are far too late.
    pub is_sound: bool,
    pub waiting_load: f64,
    /// The load that all workers do in a second when none is late.
    pub total_speed: f64,
    /// The longest that a recent chunk of a known worker takes.
    pub slowest_chunk: f64,
    /// Each worker's `next_return`, the soonest first.
    returns: Vec<Line>,
    /// The sharing of the load that can be sent even if the oldest chunk stays away. Without a window, that is
    /// the whole load.
    sharing: Sharing,
    /// The load that cannot be sent until the window moves.
    beyond_window: f64,
    /// When the workers would end all of the waiting load.
    pub common_end: f64,
    /// Of the workers that are not failing, the one that would end a mean block soonest, and the fastest.
    soonest: Candidate,
    fastest: Candidate,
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
        let never = Line { offset: f64::INFINITY, rate: f64::INFINITY };
        let nobody = Candidate { next_return: never, memory: 0.0 };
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
            soonest: nobody,
            fastest: nobody,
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
            if worker.is_failing() {
                continue;
            }
            let candidate = Candidate { next_return, memory: worker.memory };
            if next_return.seconds(block) < forecast.soonest.next_return.seconds(block) {
                forecast.soonest = candidate;
            }
            let fastest = forecast.fastest.next_return;
            if (next_return.rate, next_return.offset) < (fastest.rate, fastest.offset) {
                forecast.fastest = candidate;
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

    /// The common end, or the return of the latest straggler whose result is still needed.
    pub fn end_of_run(&self, state: &State) -> f64 {
        let is_needed = |index: usize| {
            state.workers[index].chunks.iter().any(|id| state.ledger.flights[id].is_live)
        };
        let latest = self.stragglers.iter().find(|&&(index, _)| is_needed(index));
        latest.map_or(self.common_end, |&(_, returns_at)| returns_at.max(self.common_end))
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

    /// About the soonest that a worker that is not failing could return a further chunk of this load.
    pub fn soonest_end_of(&self, load: f64) -> f64 {
        let with_room =
            [self.soonest, self.fastest].into_iter().filter(|worker| load <= worker.memory);
        with_room.map(|worker| worker.next_return.seconds(load)).fold(f64::INFINITY, f64::min)
    }

    /// The seconds for each unit of load on the fastest worker that is not failing.
    pub fn fastest_rate(&self) -> f64 {
        self.fastest.next_return.rate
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
