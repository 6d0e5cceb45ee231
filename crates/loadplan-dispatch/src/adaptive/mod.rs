//! The default way of sizing chunks. `docs/methods.md` has the reasons.
//!
//! A review works out the common end, and asks every worker that is waiting. It takes time in
//! proportion to the workers, so a large run has one only after a share of them have reported.
//! Sending a chunk as planned does not move that end.

mod forecast;
mod recovery;
mod sizing;

use std::collections::BTreeSet;

use forecast::Forecast;
use ordered_float::OrderedFloat;
use sizing::Decision;

use crate::state::{Pick, State};

/// Up to this many workers, every event leads to a review.
const WORKERS_PER_EVENT: usize = 32;

#[derive(Default)]
pub(crate) struct Adaptive {
    forecast: Forecast,
    /// The workers to ask, by (when, chunks in hand); and by worker, its entry.
    agenda: BTreeSet<Entry>,
    entries: Vec<Option<Entry>>,
    events_until_review: usize,
    next_review: Option<f64>,
}

type Entry = (OrderedFloat<f64>, usize, usize);

impl Adaptive {
    /// Takes note that something has happened to `worker`.
    pub fn notice(&mut self, state: &State, worker: usize) {
        self.events_until_review = self.events_until_review.saturating_sub(1);
        if self.forecast.common_end.is_none() && state.workers[worker].estimate.compute.is_known {
            self.events_until_review = 0;
        }
        self.schedule(state, worker, Some(state.now));
    }

    pub fn next(&mut self, state: &mut State) -> Option<(usize, Pick)> {
        let is_stuck = state.ledger.flights.is_empty()
            && self.agenda.first().is_none_or(|entry| *entry.0 > state.now);
        if self.events_until_review == 0
            || is_stuck
            || self.next_review.is_some_and(|time| time <= state.now)
        {
            self.review(state);
        }
        while let Some(&(_, _, worker)) = self.agenda.first().filter(|entry| *entry.0 <= state.now)
        {
            match sizing::decide(state, &self.forecast, worker) {
                Decision::Send(pick) => {
                    if pick.is_sample {
                        state.costs.sample_sent();
                    }
                    return Some((worker, pick));
                }
                Decision::WaitUntil(time) => self.schedule(state, worker, Some(time)),
                Decision::Nothing => self.schedule(state, worker, None),
            }
        }
        None
    }

    /// Lets the others have their first chunks before this worker gets a further one.
    pub fn sent(&mut self, state: &State, worker: usize) {
        self.schedule(state, worker, Some(state.now));
    }

    pub fn wake_at(&self) -> Option<f64> {
        self.agenda
            .first()
            .map(|entry| *entry.0)
            .into_iter()
            .chain(self.next_review)
            .reduce(f64::min)
    }

    fn schedule(&mut self, state: &State, worker: usize, time: Option<f64>) {
        self.entries.resize(state.workers.len(), None);
        let entry =
            time.map(|time| (OrderedFloat(time), state.workers[worker].chunks.len(), worker));
        if let Some(old) = std::mem::replace(&mut self.entries[worker], entry) {
            self.agenda.remove(&old);
        }
        self.agenda.extend(entry);
    }

    fn review(&mut self, state: &mut State) {
        self.events_until_review = state.workers.len().div_ceil(WORKERS_PER_EVENT);
        // A sample is left out where its place has been sent already.
        while let Some(position) = state.costs.next_sample()
            && state.ledger.unsent.around(state.scale.block_at(position)).is_none()
        {
            state.costs.sample_sent();
            state.costs.sample_back();
        }
        state.heavy.retain(|block| state.ledger.unsent.around(block.start).is_some());
        self.forecast = Forecast::new(state);
        let mut next_overdue = f64::INFINITY;
        if let Some(end) = self.forecast.common_end {
            state.length = end;
            let (resends, now) = (state.ledger.resends.len(), state.now);
            for worker in 0..state.workers.len() {
                let outlook = self.forecast.outlook(state, worker);
                if outlook.overdue_at < now && outlook.end > end && state.may_repeat {
                    state.workers[worker].chunks.iter().for_each(|&id| state.ledger.repeat(id));
                }
                // One that is overdue is looked at again when it is half as late again.
                let is_settled = state.workers[worker]
                    .chunks
                    .iter()
                    .map(|id| &state.ledger.flights[id])
                    .all(|flight| flight.is_repeated || !flight.is_live);
                if !is_settled {
                    next_overdue = next_overdue
                        .min(outlook.overdue_at.max(now + 0.3 * (now - outlook.overdue_at)));
                }
            }
            if state.ledger.resends.len() > resends {
                self.forecast = Forecast::new(state);
            }
        }
        let matters = state.may_repeat || state.ledger.has_waiting();
        let soonest = (state.now + 1e-3 * state.length).next_up();
        self.next_review =
            Some(next_overdue.max(soonest)).filter(|time| matters && time.is_finite());
        if state.ledger.has_waiting() {
            self.entries.resize(state.workers.len(), None);
            for worker in 0..state.workers.len() {
                if state.workers[worker].chunks.is_empty() && state.workers[worker].is_present {
                    self.schedule(state, worker, Some(state.now));
                }
            }
        }
    }
}

/// When the run is expected to end; `None` until a worker is known.
pub(crate) fn estimated_end(state: &State) -> Option<f64> {
    let forecast = Forecast::new(state);
    let end = forecast.common_end?;
    Some(if state.ledger.has_waiting() {
        end.max(forecast.last_return)
    } else {
        forecast.last_return
    })
}
