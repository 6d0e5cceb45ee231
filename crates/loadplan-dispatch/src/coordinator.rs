//! Joins the three layers: it asks recovery what a worker may get, asks the policy how much, and enters
//! the answer in the ledger.
//!
//! A *review* renews the forecast, offers late chunks, and asks the idle workers again. It takes time in
//! proportion to the workers, so a large run has one only after a share of them have reported.

use std::collections::BTreeSet;
use std::ops::Range;

use loadplan_core::solver::Figure;

use crate::activity::Fate;
use crate::agenda::Agenda;
use crate::failure::Failure;
use crate::forecast::Forecast;
use crate::ledger::Flight;
use crate::policy::{Decision, Policy, Request, Timing};
use crate::recovery::blame::Blame;
use crate::recovery::offer::{self, Offer};
use crate::recovery::repeats;
use crate::state::State;
use crate::tuning;

/// With about `FEW_WORKERS` or fewer, every event leads to a review. With more, one event changes less, so
/// reviews become rarer: at the rarest, one for every `workers / LARGEST_REVIEW_SHARE` events.
const FEW_WORKERS: usize = 32;
const LARGEST_REVIEW_SHARE: usize = 4;

/// Reviews that no event asks for are at least these seconds apart while the run's length is unknown.
const FIRST_REVIEW_GAP: f64 = 1e-3;

pub(crate) struct Coordinator {
    pub state: State,
    pub blame: Blame,
    policy: Box<dyn Policy>,
    may_repeat: bool,
    /// Records to send before the policy is first asked.
    first_chunk: Option<Range<u64>>,
    forecast: Option<Forecast>,
    agenda: Agenda,
    events_since_review: usize,
    /// When a review could next find work for an idle worker. It matters only if `has_idle_worker`.
    next_review: f64,
    has_idle_worker: bool,
    /// The workers for which the window had no records when they were last asked.
    starved: BTreeSet<usize>,
    /// No request to a server times out before this.
    next_timeout: f64,
    /// When the latest record was settled.
    pub settled_at: f64,
}

impl Coordinator {
    /// The workers are first asked in the order of `first_asked`, and then the others.
    pub fn new(
        state: State,
        blame: Blame,
        policy: Box<dyn Policy>,
        may_repeat: bool,
        first_asked: impl Iterator<Item = usize>,
        first_chunk: Option<Range<u64>>,
    ) -> Self {
        let mut agenda = Agenda::default();
        for worker in first_asked.chain(0..state.workers.len()) {
            if !agenda.has(worker) {
                agenda.set(worker, 0.0, 0);
            }
        }
        let (forecast, next_review, has_idle_worker) = (None, 0.0, true);
        Self {
            state,
            blame,
            policy,
            may_repeat,
            first_chunk,
            forecast,
            agenda,
            events_since_review: 0,
            next_review,
            has_idle_worker,
            starved: BTreeSet::new(),
            next_timeout: f64::INFINITY,
            settled_at: 0.0,
        }
    }

    /// The worker and the records of the next chunk to send now.
    pub fn next(&mut self) -> Option<(usize, Offer)> {
        let now = self.state.now;
        let is_stuck = self.is_at_a_standstill() && self.events_since_review > 0;
        let workers = self.state.workers.len();
        let enough_events =
            (workers / FEW_WORKERS).pow(2).min(workers / LARGEST_REVIEW_SHARE).max(1);
        if self.events_since_review >= enough_events
            || (self.has_idle_worker && self.next_review <= now)
            || is_stuck
        {
            self.review();
        }
        self.state.move_window();
        while let Some(worker) = self.agenda.pop_due(now).or_else(|| self.pop_starved()) {
            if let Some(chunk) = self.ask(worker) {
                return Some((worker, chunk));
            }
        }
        match self.events_since_review {
            _ if !self.is_at_a_standstill() => None,
            0 => self.last_resort(),
            // The recursive call starts with a review, so it does not recurse again.
            _ => self.next(),
        }
    }

    /// Returns the chunk's id.
    pub fn send(&mut self, worker: usize, chunk: Offer) -> u64 {
        let id = self.state.send(worker, chunk.range, chunk.origin);
        self.ask_at(worker, self.state.now);
        self.review_soon();
        if self.state.is_on_servers && self.may_repeat {
            self.next_timeout = self.next_timeout.min(self.state.now + tuning::TIMEOUT.start());
        }
        id
    }

    /// Whether records wait, but nothing is under way and no worker is waiting for its time.
    pub fn is_at_a_standstill(&self) -> bool {
        let ledger = &self.state.ledger;
        ledger.has_waiting() && ledger.flights.is_empty() && self.agenda.next_time().is_none()
    }

    /// Gives up the requests that servers have left unanswered for too long. Each counts as a failure.
    pub fn time_out_requests(&mut self) {
        let now = self.state.now;
        if now < self.next_timeout {
            return;
        }
        let timeout = |(&id, flight)| (id, repeats::timeout_at(&self.state, flight));
        let mut timeouts = Vec::from_iter(self.state.ledger.flights.iter().map(timeout));
        timeouts.sort_unstable_by_key(|&(id, _)| id);
        self.next_timeout = f64::INFINITY;
        for (id, time) in timeouts {
            if time > now {
                self.next_timeout = self.next_timeout.min(time);
            } else if let Some(flight) = self.state.give_up(id) {
                let seconds = Figure(now - flight.sent_at);
                let cause = format!(
                    "no answer for {seconds:.3} s; only a job `without_repeats` waits for any time"
                );
                self.fail(id, &flight, Failure::Other(cause));
            }
        }
    }

    pub fn wake_at(&self) -> Option<f64> {
        let matters = self.has_idle_worker && (self.may_repeat || self.state.ledger.has_waiting());
        let review = Some(self.next_review).filter(|_| matters);
        let timeout = Some(self.next_timeout).filter(|_| !self.state.ledger.flights.is_empty());
        let times = [review, timeout, self.agenda.next_time()].into_iter().flatten();
        times.filter(|time| time.is_finite()).reduce(f64::min)
    }

    pub fn finish(&mut self, id: u64, flight: &Flight, seconds: f64) {
        let state = &mut self.state;
        if flight.is_live {
            state.ledger.settle(flight, flight.range.clone());
            self.settled_at = state.now;
        }
        if self.may_repeat && !state.is_on_servers {
            repeats::give_up_overtaken(state, flight.worker, id);
        }
        let (load, fit) = (state.scale.load(&flight.range), &state.workers[flight.worker].compute);
        let forecast_seconds = fit.is_known().then(|| fit.line.seconds(load));
        state.learn(id, flight, seconds);
        let records = flight.range.clone();
        self.policy.learn(&Timing {
            worker: flight.worker,
            records,
            load,
            seconds,
            forecast_seconds,
        });
        for woken in self.blame.succeed(&mut self.state, flight) {
            self.ask_at(woken, self.state.now);
        }
        self.notice(flight.worker);
        let is_known = self.state.workers[flight.worker].compute.is_known();
        if self.forecast.as_ref().is_none_or(|forecast| is_known && !forecast.is_sound) {
            self.review();
        }
    }

    pub fn fail(&mut self, id: u64, flight: &Flight, failure: Failure) {
        self.state.failures += 1;
        self.state.write_off(flight, Fate::Failed);
        self.blame.fail(&mut self.state, id, flight, failure);
        if flight.is_live {
            self.settled_at = self.state.now;
        }
        self.notice(flight.worker);
    }

    /// Notes that the caller has dropped a chunk, which says nothing against its worker or its records.
    pub fn abandon(&mut self, flight: &Flight) {
        self.state.write_off(flight, Fate::Discarded);
        self.state.ledger.put_back_whole(flight, flight.history);
        self.notice(flight.worker);
    }

    /// Has the next call review the run, after a change that concerns every worker.
    pub fn review_next(&mut self) {
        self.events_since_review = self.events_since_review.max(self.state.workers.len());
    }

    pub fn lose(&mut self, index: usize, cause: &str) {
        let state = &mut self.state;
        if state.ledger.open > 0 {
            self.settled_at = state.now;
        }
        let worker = &mut state.workers[index];
        (worker.is_present, worker.activity.left_at) = (false, state.now);
        state.present -= 1;
        for id in worker.chunks.clone() {
            if let Some(flight) = state.land(id) {
                state.write_off(&flight, Fate::Failed);
                self.blame.lose(state, &flight, cause);
            }
        }
        self.notice(index);
    }

    /// Takes note that something has happened to a worker.
    pub fn notice(&mut self, worker: usize) {
        self.events_since_review += 1;
        self.ask_at(worker, self.state.now);
        self.review_soon();
    }

    /// Workers that have few chunks and no failures are asked first.
    fn ask_at(&mut self, index: usize, time: f64) {
        let worker = &self.state.workers[index];
        self.agenda.set(index, time, worker.chunks.len() + usize::from(worker.is_failing()));
    }

    fn pop_starved(&mut self) -> Option<usize> {
        (self.state.ledger.fresh.count > 0).then(|| self.starved.pop_first())?
    }

    fn review_soon(&mut self) {
        self.next_review = self.next_review.min(self.soonest_review());
    }

    fn soonest_review(&self) -> f64 {
        let gap = tuning::NEGLIGIBLE * self.state.run.length;
        (self.state.now + if gap > 0.0 { gap } else { FIRST_REVIEW_GAP }).next_up()
    }

    /// The chunk that a worker is to get now. If there is none, this arranges when it is asked again.
    fn ask(&mut self, index: usize) -> Option<Offer> {
        if !self.state.workers[index].is_present || self.is_full_server(index) {
            return None;
        }
        if self.state.window.is_some() {
            if offer::needs_untried_block(&self.state, index) {
                self.state.admit_reserve();
            }
            if self.state.ledger.fresh.count == 0 {
                self.starved.insert(index);
            }
        }
        let (state, worker) = (&self.state, &self.state.workers[index]);
        let offer = offer::best(state, index);
        let decision = match &offer {
            None => Decision::Wait,
            Some(_) if state.now < worker.health.resting_until => {
                Decision::WaitUntil(worker.health.resting_until)
            }
            Some(_) if self.would_hold_up_the_end(index) => Decision::Wait,
            Some(Offer { range, .. }) => {
                let (forecast, offered) = (self.forecast.as_ref(), range.clone());
                let request = Request { state, forecast, worker: index, offered };
                self.first_chunk.take().map_or_else(|| self.policy.decide(&request), Decision::Send)
            }
        };
        match decision {
            Decision::Send(wanted) => {
                return Some(offer::cut(state, index, offer?, wanted, self.blame.is_seeking()));
            }
            Decision::WaitUntil(time) if time.is_finite() => {
                self.ask_at(index, time.max(state.now.next_up()));
            }
            _ if worker.chunks.is_empty() || state.is_on_servers => self.has_idle_worker = true,
            _ => return self.check_on(index, offer?),
        }
        None
    }

    /// Whether a server has no room for a request. If all of its requests are overdue, it gets one more, which shows
    /// whether the whole server has hung. It never gets more than the user has allowed.
    fn is_full_server(&self, index: usize) -> bool {
        let (state, worker) = (&self.state, &self.state.workers[index]);
        let Some(server) = worker.server.as_ref().filter(|_| !worker.has_free_slot()) else {
            return false;
        };
        let in_flight = worker.chunks.len();
        let is_overdue =
            |id| repeats::request_overdue_at(state, &state.ledger.flights[id]) <= state.now;
        in_flight > server.slots()
            || server.search.findings.given_requests.is_some_and(|most| in_flight >= most)
            || !worker.chunks.iter().rev().all(is_overdue)
    }

    /// Sends one block after a worker's only chunk once that is overdue, which shows whether the worker is
    /// stuck or only its reply was lost.
    fn check_on(&mut self, index: usize, offer: Offer) -> Option<Offer> {
        let may_ask = self.may_repeat && self.state.workers[index].chunks.len() == 1;
        let time = may_ask.then(|| repeats::overdue_at(&self.state, index))??;
        if time <= self.state.now {
            let block = self.state.scale.block_around(offer.range.start);
            return Some(offer::cut(&self.state, index, offer, block, false));
        }
        self.ask_at(index, time);
        None
    }

    /// Whether a worker that is down, and slow to say so, would fail only after the others have ended.
    fn would_hold_up_the_end(&self, index: usize) -> bool {
        let health = &self.state.workers[index].health;
        let Some(forecast) = self.forecast.as_ref().filter(|_| health.is_probed()) else {
            return false;
        };
        let others_end = forecast.common_end.max(forecast.soonest_end_of(0.0));
        self.state.now + 2.0 * health.seconds_to_fail > others_end
    }

    fn review(&mut self) {
        let state = &mut self.state;
        let fresh = &state.ledger.fresh;
        state.heavy_blocks.retain(|block| fresh.around(block.start).is_some());
        state.measure_jitter();
        state.move_window();
        let has_horizon = state.window.is_some() || state.is_on_servers;
        let watches_requests = self.may_repeat && state.is_on_servers;
        let next_overdue =
            if watches_requests { repeats::offer_hung_requests(state) } else { f64::INFINITY };
        self.forecast = Forecast::new(state);
        let slowest = self.forecast.as_ref().map(|all| all.slowest_chunk * all.total_speed);
        state.resize_window(slowest.unwrap_or(0.0));
        state.move_window();
        let next_change = match &mut self.forecast {
            Some(forecast) => {
                if self.may_repeat {
                    repeats::offer_late_chunks(state, forecast);
                }
                if forecast.is_sound {
                    let horizon = if has_horizon {
                        tuning::HORIZON * forecast.slowest_chunk
                    } else {
                        f64::INFINITY
                    };
                    state.run.length = forecast.common_end.min(horizon);
                }
                forecast.next_change
            }
            None if self.may_repeat && state.ledger.unsent() == 0 => {
                repeats::offer_silent_chunks(state)
            }
            None => f64::INFINITY,
        };
        self.events_since_review = 0;
        self.next_review = next_change.min(next_overdue).max(self.soonest_review());
        let workers = &self.state.workers;
        let is_idle = |&index: &usize| {
            let may_take_more = workers[index].chunks.is_empty() || self.state.is_on_servers;
            workers[index].is_present && may_take_more && !self.agenda.has(index)
        };
        let mut idle = Vec::from_iter((0..workers.len()).filter(is_idle));
        self.has_idle_worker = !idle.is_empty() || watches_requests;
        if self.state.ledger.has_waiting() {
            idle.sort_by(|&a, &b| {
                workers[a].compute.line.rate.total_cmp(&workers[b].compute.line.rate)
            });
            idle.into_iter().for_each(|index| self.ask_at(index, self.state.now));
        }
    }

    /// Ends a standstill with a chunk for the worker that has the fewest failures, and among those the fastest.
    fn last_resort(&mut self) -> Option<(usize, Offer)> {
        let state = &self.state;
        let present = (0..state.workers.len()).filter(|&index| state.workers[index].is_present);
        let unfitness = |index: usize| {
            (
                state.workers[index].health.failures_in_a_row,
                state.workers[index].compute.line.rate.to_bits(),
            )
        };
        let offers = present.filter_map(|index| Some((index, offer::best(state, index)?)));
        let (worker, offer) = offers.min_by_key(|&(index, _)| unfitness(index))?;
        let (forecast, offered) = (self.forecast.as_ref(), offer.range.clone());
        let size = self.policy.chunk_size(&Request { state, forecast, worker, offered });
        let wanted = offer.range.start..offer.range.start.saturating_add(size);
        Some((worker, offer::cut(state, worker, offer, wanted, self.blame.is_seeking())))
    }
}
