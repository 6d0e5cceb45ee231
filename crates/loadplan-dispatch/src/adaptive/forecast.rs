//! When each worker will be free, and when all would end if what waits were shared out perfectly.

use crate::estimate::{Estimate, TimeLine};
use crate::state::State;

/// A chunk is overdue once it is late by this many typical errors.
const ERRORS_UNTIL_OVERDUE: f64 = 3.0;

/// One worker's near future.
#[derive(Clone, Copy)]
pub(crate) struct Outlook {
    /// Its own, or the typical one while it is unknown, and slower if its oldest chunk is overdue.
    pub compute: TimeLine,
    /// When its last chunk will have arrived, and will have been computed.
    pub arrival: f64,
    pub free_at: f64,
    /// When its last result will be back.
    pub end: f64,
    /// When its oldest chunk counts as overdue.
    pub overdue_at: f64,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Forecast {
    /// That of the mean worker, for those that are not yet known.
    pub typical: TimeLine,
    pub present: usize,
    /// When all would end together; `None` until a worker is known.
    pub common_end: Option<f64>,
    /// The soonest that a further block could be done, and the least time that one takes.
    pub soonest_block: f64,
    pub quickest_block: f64,
    /// When the worker with that least time could start.
    pub quickest_from: f64,
    /// When the last chunk under way will be back.
    pub last_return: f64,
}

impl Forecast {
    pub fn new(state: &State) -> Self {
        let sound = || (0..state.workers.len()).filter(|&worker| state.workers[worker].is_sound());
        let known = sound()
            .map(|worker| state.workers[worker].estimate.compute)
            .filter(|line| line.is_known);
        let (count, speed, offset) = known.fold((0.0, 0.0, 0.0), |sums, line| {
            (sums.0 + 1.0, sums.1 + 1.0 / line.rate, sums.2 + line.offset)
        });
        let mut forecast =
            Self { present: sound().count(), last_return: state.now, ..Self::default() };
        if count == 0.0 {
            return forecast;
        }
        (forecast.typical.offset, forecast.typical.rate) = (offset / count, count / speed);
        (forecast.soonest_block, forecast.quickest_block) = (f64::INFINITY, f64::INFINITY);
        let block = state.costs.mean() * state.scale.usual_block();
        // (from when, work for each second)
        let mut lines = Vec::with_capacity(forecast.present);
        for worker in sound() {
            let (outlook, estimate) =
                (forecast.outlook(state, worker), &state.workers[worker].estimate);
            let from =
                outlook.next_start(state, estimate) + outlook.compute.offset + estimate.latency();
            let rate = outlook.sustained_rate(state, estimate);
            lines.push((from, 1.0 / rate));
            forecast.soonest_block = forecast.soonest_block.min(from + rate * block);
            if (rate * block, from) < (forecast.quickest_block, forecast.quickest_from) {
                (forecast.quickest_block, forecast.quickest_from) = (rate * block, from);
            }
            forecast.last_return = forecast.last_return.max(outlook.end);
        }
        // Each pass drops the workers that would start after the end, which brings it forward.
        let (work, mut end) = (state.waiting_work(), f64::INFINITY);
        for _ in 0..8 {
            let in_time = lines.iter().filter(|line| line.0 <= end);
            let (speed, lost) = in_time.fold((0.0, 0.0), |sums, line| {
                (sums.0 + line.1, sums.1 + line.1 * (line.0 - state.now))
            });
            let sooner = state.now + (work + lost) / speed;
            if sooner >= end || speed == 0.0 {
                break;
            }
            end = sooner;
        }
        Self { common_end: Some(end), ..forecast }
    }

    pub fn outlook(&self, state: &State, worker: usize) -> Outlook {
        let (worker, now) = (&state.workers[worker], state.now);
        let estimate = &worker.estimate;
        let compute = if estimate.compute.is_known { estimate.compute } else { self.typical };
        let mut outlook = Outlook {
            compute,
            arrival: estimate.arrived_at,
            free_at: estimate.free_at,
            end: now,
            overdue_at: f64::INFINITY,
        };
        for (place, flight) in worker.chunks.iter().map(|id| &state.ledger.flights[id]).enumerate()
        {
            let load = state.scale.load(&flight.range);
            let (sending, returning) =
                (estimate.sending_rate() * load, estimate.return_seconds(load));
            outlook.arrival = outlook.arrival.max(flight.sent_at + estimate.latency()) + sending;
            let seconds = outlook.compute.seconds(state.work(&flight.range));
            outlook.free_at = outlook.free_at.max(outlook.arrival) + seconds;
            if place == 0 {
                let doubt = if estimate.compute.is_known {
                    0.05 + ERRORS_UNTIL_OVERDUE * state.error
                } else {
                    ERRORS_UNTIL_OVERDUE
                };
                let slack = doubt * seconds + 0.5 * (sending + returning) + 1e-3 * state.length;
                outlook.overdue_at = outlook.free_at + returning + slack;
                let late = (now - outlook.free_at - returning).max(0.0);
                // The later it is, the longer it is likely to go on.
                let is_overdue = late > slack;
                outlook.free_at += late * if is_overdue { 3.0 } else { 1.3 };
                outlook.compute.rate *= if is_overdue { 1.0 + late / seconds } else { 1.0 };
            }
            outlook.end = outlook.free_at + returning;
        }
        outlook
    }
}

impl Outlook {
    /// The earliest that it could start on a further chunk.
    pub fn next_start(&self, state: &State, estimate: &Estimate) -> f64 {
        let sent = state.now.max(state.sender_free_at) + state.sender_overhead;
        self.free_at.max(self.arrival).max(sent + estimate.latency())
    }

    /// The seconds for each unit of work when it receives while it computes.
    pub fn sustained_rate(&self, state: &State, estimate: &Estimate) -> f64 {
        self.compute.rate.max(estimate.sending_rate() / state.costs.mean())
    }
}
