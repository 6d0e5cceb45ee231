//! The next chunk for one worker, and when to send it.
//!
//! A worker's *share* is the time from when it is free until the common end. It gets a part of that, so
//! that later chunks can make up for errors, and all of it once the rest is not worth an overhead. A
//! chunk also lasts at most about the geometric mean of its overhead and the whole run: shorter ones
//! lose more to overheads, and longer ones to a worker that slows down. The factors were chosen on
//! seeds 1 to 3 of `benches/race`, where a change by half costs at most about 0.3% over all jobs.

use std::cmp::Reverse;
use std::ops::Range;

use super::forecast::{Forecast, Outlook};
use super::recovery;
use crate::estimate::SHORTEST_TIME;
use crate::ledger::Origin;
use crate::state::{Pick, State};

/// The stretches of unsent records that are compared for one chunk.
const MOST_COMPARED: usize = 24;

const MOST_IN_HAND: usize = 4;

/// The second chunk of an unknown worker is an equal share over this.
const PROBE_PARTS: u64 = 384;

/// A chunk is at most this many times the largest that its worker has returned, or its overhead.
const GROWTH: f64 = 12.0;

/// A chunk lasts at most this many times the geometric mean of its overhead and the run. It is the best
/// length if a worker goes wrong about once in seven runs (Young 1974).
const LONGEST_CHUNK: f64 = 3.75;

/// A transfer under this share of a chunk's time is not worth hiding.
const NEGLIGIBLE_TRANSFER: f64 = 0.003;

pub(crate) enum Decision {
    Send(Pick),
    /// Ask again at this time.
    WaitUntil(f64),
    /// Ask again when something has changed.
    Nothing,
}

pub(crate) fn decide(state: &State, forecast: &Forecast, worker: usize) -> Decision {
    let receiver = &state.workers[worker];
    let (estimate, in_hand) = (&receiver.estimate, receiver.chunks.len());
    if !receiver.is_present || !state.ledger.has_waiting() || in_hand >= MOST_IN_HAND {
        return Decision::Nothing;
    }
    if !receiver.is_sound() {
        return recovery::probation(state, forecast, worker);
    }
    let is_known = estimate.compute.is_known && receiver.failures_in_a_row == 0;
    let Some(end) = forecast.common_end.filter(|_| is_known) else {
        let again = || recovery::own_failed_block(state, worker).filter(|_| in_hand == 0);
        return probe(state, forecast, worker)
            .or_else(again)
            .map_or(Decision::Nothing, Decision::Send);
    };
    let outlook = forecast.outlook(state, worker);
    if state.now > outlook.overdue_at {
        return Decision::Nothing;
    }
    let Some(pick) = Sizer::new(state, forecast, worker, outlook, end).pick() else {
        return Decision::Nothing;
    };
    if in_hand == 0 {
        return Decision::Send(pick);
    }
    // Just in time, since a chunk cannot be called back.
    let sending = estimate.sending_rate() * state.scale.load(&pick.range);
    let unhidden = sending
        + 2.0 * (estimate.latency() + estimate.jitter)
        + state.sender_overhead * (1.0 + 0.25 * forecast.present as f64);
    let last = &state.ledger.flights[&receiver.chunks[in_hand - 1]];
    let duration = outlook.compute.seconds(state.work(&last.range));
    if unhidden < NEGLIGIBLE_TRANSFER * duration {
        return Decision::Nothing;
    }
    let lead = 1.3 * unhidden + 0.5 * state.error * duration;
    let due = (outlook.free_at - lead).max(outlook.arrival - estimate.latency() - 0.5 * sending);
    if due <= state.now + 0.02 * lead { Decision::Send(pick) } else { Decision::WaitUntil(due) }
}

/// One block and then a small part of the job, whose difference tells the overhead from the rate.
fn probe(state: &State, forecast: &Forecast, worker: usize) -> Option<Pick> {
    let receiver = &state.workers[worker];
    let waiting = state.ledger.unsent.count / forecast.present.max(1) as u64;
    let small = waiting / PROBE_PARTS;
    let records = match (receiver.chunks.len(), receiver.chunks_sent) {
        (0, sent) if sent == 0 || receiver.failures_in_a_row > 0 => 1,
        (0, _) => small,
        (1, 1) if waiting / state.scale.block >= 32 => {
            small.max(state.scale.block.saturating_mul(2))
        }
        _ => return None,
    };
    if state.heavy.is_empty() || !state.ledger.resends.is_empty() {
        return state.next_records(worker, records, false);
    }
    // A worker that may be slow gets no heavy block.
    let (scale, heavy_load) = (&state.scale, state.scale.heavy_load(state.workers.len()));
    let tails = state.ledger.unsent.iter().flat_map(|stretch| {
        std::iter::successors(Some(stretch), |tail| Some(scale.first_block(tail).end..tail.end))
            .take_while(|tail| !tail.is_empty())
    });
    let load = (records as f64 * scale.total() / scale.records as f64).min(heavy_load);
    let light = tails
        .filter(|tail| scale.load(&scale.first_block(tail)) <= heavy_load)
        .take(MOST_COMPARED)
        .find_map(|tail| state.fitting(worker, &tail, load));
    light
        .map(|range| Pick { range, origin: Origin::Unsent, is_sample: false })
        .or_else(|| state.next_records(worker, records, false))
}

struct Sizer<'a> {
    state: &'a State,
    forecast: &'a Forecast,
    worker: usize,
    outlook: Outlook,
    end: f64,
    /// The work to send, and whether that is all of its share.
    work: f64,
    is_last: bool,
    most_load: f64,
}

impl<'a> Sizer<'a> {
    fn new(
        state: &'a State,
        forecast: &'a Forecast,
        worker: usize,
        outlook: Outlook,
        end: f64,
    ) -> Self {
        let receiver = &state.workers[worker];
        let estimate = &receiver.estimate;
        let share =
            end - outlook.next_start(state, estimate) - outlook.compute.offset - estimate.latency();
        let rate = outlook.sustained_rate(state, estimate);
        let seconds_per_load = rate * state.costs.mean();
        // The shares of a chunk's time that its input takes on the link, and its input and results.
        let inbound = estimate.sending_rate() / seconds_per_load;
        let link = inbound + (estimate.return_seconds(1.0) - estimate.latency()) / seconds_per_load;

        // The busier its link, the less of a message's latency hides behind computing.
        let messaging = (0.1 + inbound.powi(2)) * estimate.latency()
            + estimate.jitter
            + 0.2 * state.sender_overhead * forecast.present as f64;
        let overhead = outlook.compute.offset + messaging;
        // Long transfers overlap computing well only in short chunks, which do not help against latency.
        let shortening =
            1.0 + 4.0 * link * (outlook.compute.offset / overhead.max(SHORTEST_TIME)).cbrt();
        let caution = if state.costs.is_surveying() { 0.5 } else { 1.0 };
        let longest = (LONGEST_CHUNK * caution * (overhead * state.length).sqrt() / shortening)
            .max(state.length / 256.0);

        let part = longest.min(share / (1.3 + 4.5 * state.error + link));
        let is_last = share - part < 2.0 * overhead + 5e-4 * state.length;
        let seconds = if is_last { share / (1.0 + link / 3.0) } else { part };

        let proven = if estimate.is_hinted { f64::INFINITY } else { estimate.largest };
        let most_load = GROWTH * proven.max(overhead / seconds_per_load);
        // Half a memory, so that the next chunk can arrive meanwhile.
        let most_load = most_load.min(receiver.memory / if link > 0.05 { 2.0 } else { 1.0 });
        Self {
            state,
            forecast,
            worker,
            outlook,
            end,
            // A share below the clock's last digit rounds to 0, and would go out block by block.
            work: seconds.max(f64::EPSILON * state.now) / rate,
            is_last,
            most_load,
        }
    }

    fn pick(&self) -> Option<Pick> {
        let state = self.state;
        let resend = |is_repeat: bool| {
            let resends = state.ledger.resends.iter().enumerate();
            let mut suitable = resends.filter(|(_, resend)| {
                resend.original.is_some() == is_repeat && state.suits(resend, self.worker)
            });
            // The fewer workers are left for some records, the sooner they must go.
            let (place, resend) = match is_repeat {
                true => suitable.next(),
                false => suitable.min_by_key(|(_, resend)| Reverse(resend.failed_on.len())),
            }?;
            Some(Pick {
                range: self.head_of(&resend.range)?,
                origin: Origin::Resend(place),
                is_sample: false,
            })
        };
        let unsent = || {
            Some(Pick {
                range: self.head_of(&self.best_stretch()?)?,
                origin: Origin::Unsent,
                is_sample: false,
            })
        };
        let again = || {
            let (place, resend) = recovery::second_chance(state, self.worker)?;
            Some(Pick {
                range: self.head_of(&resend.range)?,
                origin: Origin::Resend(place),
                is_sample: false,
            })
        };
        // A repeat comes last, since its original may yet come back.
        resend(false)
            .or_else(|| self.heavy())
            .or_else(|| self.sample())
            .or_else(unsent)
            .or_else(again)
            .or_else(|| resend(true))
    }

    /// Heavy blocks go first, each to a worker that can end it in time.
    fn heavy(&self) -> Option<Pick> {
        let heavy = &self.state.heavy;
        let candidates =
            heavy.range(heavy.partition_point(|block| self.head_of(block).is_none())..);
        let mut unsent =
            candidates.filter(|block| self.state.ledger.unsent.around(block.start).is_some());
        Some(Pick {
            range: self.head_of(unsent.next()?)?,
            origin: Origin::Unsent,
            is_sample: false,
        })
    }

    fn sample(&self) -> Option<Pick> {
        let (state, estimate) = (self.state, &self.state.workers[self.worker].estimate);
        let is_cheap = estimate.largest > 0.0
            && self.outlook.compute.offset <= 2.0 * self.forecast.typical.offset;
        let start = state.scale.block_at(state.costs.next_sample().filter(|_| is_cheap)?);
        let stretch = start..state.ledger.unsent.around(start)?.end;
        let load =
            (0.005 * state.length).max(self.outlook.compute.offset) / self.outlook.compute.rate;
        let range = state.fitting(
            self.worker,
            &stretch,
            load.min(self.work).min(state.scale.total() / 256.0),
        )?;
        Some(Pick { range, origin: Origin::Unsent, is_sample: true })
    }

    /// In an uneven input the dearest, so that the run ends on records that are cheap and known. Otherwise
    /// the shortest that is long enough, which keeps the long ones whole.
    fn best_stretch(&self) -> Option<Range<u64>> {
        let state = self.state;
        let wanted = self.work.min(self.most_load);
        let unfitness = |range: &Range<u64>| match state.scale.load(range) {
            load if !state.costs.is_even() && !state.costs.is_surveying() => {
                -state.costs.feared_work(state.positions(range)) / load
            }
            _ if state.costs.is_surveying() => 0.0,
            load if load >= 0.7 * wanted => -1.0 / load,
            load => 1.0 / load,
        };
        state
            .ledger
            .unsent
            .iter()
            .take(MOST_COMPARED)
            .min_by(|a, b| unfitness(a).total_cmp(&unfitness(b)))
    }

    /// `None` if even one block would hold up the end.
    fn head_of(&self, stretch: &Range<u64>) -> Option<Range<u64>> {
        let (state, estimate) = (self.state, &self.state.workers[self.worker].estimate);
        let load = state
            .costs
            .load_for(state.scale.position(stretch.start), self.work)
            .min(self.most_load);
        // Past 2^53 records, the costs cannot tell a shorter range from none.
        let load = load.max(f64::EPSILON * state.scale.total());
        // A small remnant would cost somebody an overhead of its own.
        let leeway = if self.is_last { 1.1 } else { 1.3 };
        let load = if state.scale.load(stretch) <= leeway * load { f64::INFINITY } else { load };
        let range = state.fitting(self.worker, stretch, load)?;
        if state.scale.load(&range) <= load {
            return Some(range);
        }
        let seconds = self.outlook.compute.seconds(state.work(&range));
        let back = self.outlook.next_start(state, estimate) + seconds + estimate.latency();
        let Forecast { soonest_block, quickest_block, quickest_from, .. } = *self.forecast;
        let blocks = state.work(&range) / (state.costs.mean() * state.scale.usual_block());
        let elsewhere =
            if blocks > 1.001 { quickest_from + blocks * quickest_block } else { soonest_block };
        let in_time = elsewhere.max(self.end + quickest_block);
        (back - state.now <= 1.001 * (in_time - state.now)).then_some(range)
    }
}
