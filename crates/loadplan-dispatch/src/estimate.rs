//! What is known of one worker's times.
//!
//! Computing takes `overhead + rate * work`. The quickest chunk seen pins the overhead, and the
//! others give the rate, the recent ones most. The rest of a round trip is `latency + link * load`.

use loadplan_core::InputError;
use loadplan_core::solver::guard;

use crate::ledger::Flight;

/// No time counts as shorter, so that every speed is finite.
pub(crate) const SHORTEST_TIME: f64 = 1e-9;

/// A chunk that is off by this factor shows that the worker has changed.
const SURPRISE: f64 = 2.0;

/// Evidence halves with a sample that takes the run's length over this.
const FADING: f64 = 10.0;
const FADING_ON_SURPRISE: f64 = 200.0;

/// Seconds as an offset plus a rate times an amount.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TimeLine {
    pub offset: f64,
    pub rate: f64,
    /// The (amount, seconds) of the quickest sample.
    quickest: Option<(f64, f64)>,
    /// The amount that the rate rests on.
    evidence: f64,
    /// Whether two samples, or a hint, have told the offset from the rate.
    pub is_known: bool,
}

impl TimeLine {
    fn hinted(offset: f64, rate: f64) -> Self {
        Self { offset, rate, quickest: Some((0.0, offset)), evidence: 0.0, is_known: true }
    }

    pub fn seconds(&self, amount: f64) -> f64 {
        self.offset + self.rate * amount
    }

    /// Earlier samples fade with the share of the run's `length` that this one took, so that the noise of
    /// a tiny one upsets nothing.
    pub fn observe(&mut self, amount: f64, seconds: f64, length: f64) {
        let Some((least_amount, least_seconds)) = self.quickest else {
            (self.quickest, self.rate) = (Some((amount, seconds)), seconds / amount);
            return;
        };
        let slope = if amount >= 2.0 * least_amount {
            (seconds - least_seconds) / (amount - least_amount)
        } else {
            (seconds - self.offset) / amount
        };
        // A rate that is lost in the overhead's noise must not pass for 0.
        let slope = slope.max(0.005 * seconds / amount);
        let is_surprise = !(1.0 / SURPRISE..SURPRISE).contains(&(seconds / self.seconds(amount)));
        let fading = if is_surprise { FADING_ON_SURPRISE } else { FADING };
        self.evidence = amount + self.evidence / (1.0 + fading * seconds / length.max(seconds));
        self.rate += (slope - self.rate) * amount / self.evidence;
        self.is_known = true;
        self.note_at_most(amount, seconds);
    }

    /// Takes note of a time that may include waiting.
    fn note_at_most(&mut self, amount: f64, seconds: f64) {
        if self.quickest.is_none_or(|(_, least)| seconds < least) {
            self.quickest = Some((amount, seconds));
        }
        let (least_amount, least_seconds) = self.quickest.unwrap_or_default();
        self.offset = (least_seconds - self.rate * least_amount).max(0.0);
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Estimate {
    /// By work.
    pub compute: TimeLine,
    /// By load, there and back.
    pub trip: TimeLine,
    /// By how much a round trip is usually off.
    pub jitter: f64,
    /// The part of the link's time that the results take.
    return_share: f64,
    /// When its latest chunk had arrived, and had been computed.
    pub arrived_at: f64,
    pub free_at: f64,
    /// The largest load that it has returned.
    pub largest: f64,
    pub is_hinted: bool,
}

impl Estimate {
    pub fn new(hint: Option<&dlt_fleet::Worker>, result_ratio: f64, now: f64) -> Self {
        let return_share = result_ratio / (1.0 + result_ratio);
        let blank = Self { return_share, arrived_at: now, free_at: now, ..Self::default() };
        let Some(hint) = hint else { return blank };
        let machine = hint.machine();
        let messages = if result_ratio > 0.0 { 2.0 } else { 1.0 };
        Self {
            compute: TimeLine::hinted(hint.compute_startup(), machine.compute_rate()),
            trip: TimeLine::hinted(
                messages * machine.startup(),
                machine.transfer_rate() * (1.0 + result_ratio),
            ),
            arrived_at: now + hint.available_at(),
            is_hinted: true,
            ..blank
        }
    }

    /// The seconds for sending one unit of load.
    pub fn sending_rate(&self) -> f64 {
        if self.trip.is_known { self.trip.rate * (1.0 - self.return_share) } else { 0.0 }
    }

    /// One way.
    pub fn latency(&self) -> f64 {
        0.5 * if self.trip.is_known {
            self.trip.offset
        } else {
            self.trip.quickest.unwrap_or_default().1
        }
    }

    pub fn return_seconds(&self, load: f64) -> f64 {
        self.latency()
            + if self.trip.is_known { self.trip.rate * self.return_share * load } else { 0.0 }
    }

    /// Learns the link from a chunk that came back at `now`. If the chunk had to wait for the one before
    /// it, and nobody has said how long, its round trip only limits the link's time.
    pub fn observe_trip(
        &mut self,
        load: f64,
        flight: &Flight,
        compute_seconds: f64,
        now: f64,
        length: f64,
    ) {
        let departed = flight.sent_at.min(now).max(self.arrived_at - self.latency());
        let waited = flight.waited.unwrap_or(0.0);
        let trip = (now - departed - compute_seconds - waited).max(SHORTEST_TIME);
        let started = now - self.return_seconds(load) - compute_seconds;
        let is_blurred = flight.waited.is_none()
            && self.trip.quickest.is_some()
            && started - self.free_at < 0.02 * trip;
        let delay = trip - self.trip.seconds(load);
        if !is_blurred || delay < 0.0 && self.trip.is_known {
            if self.trip.is_known {
                // Beyond some latencies, it is more likely that the rate has changed.
                self.jitter += 0.25
                    * (delay.abs().min(8.0 * self.trip.quickest.unwrap_or_default().1)
                        - self.jitter);
            }
            self.trip.observe(load, trip, length);
        }
        self.free_at = now - self.return_seconds(load);
        let expected = departed + self.latency() + self.sending_rate() * load;
        let arrived = self.free_at - compute_seconds - waited;
        self.arrived_at = if is_blurred { expected.min(arrived) } else { arrived };
        self.largest = self.largest.max(load);
    }

    /// As a fleet's worker, for records whose work is `mean_cost` times their load.
    pub fn to_worker(
        self,
        name: Option<&str>,
        mean_cost: f64,
    ) -> Result<dlt_fleet::Worker, InputError> {
        let accepted =
            |time: f64| if time < guard::SMALLEST { 0.0 } else { time.min(guard::LARGEST) };
        let messages = if self.return_share > 0.0 { 2.0 } else { 1.0 };
        // Round trips that took no time were counted as the shortest.
        let has_link =
            self.largest == 0.0 || self.trip.seconds(self.largest) > 100.0 * SHORTEST_TIME;
        let (latency, sending_rate) =
            if has_link { (self.latency(), self.sending_rate()) } else { (0.0, 0.0) };
        let machine = (name
            .into_iter()
            .fold(dlt_star::Worker::builder(), |builder, name| builder.name(name)))
        .startup(accepted(2.0 * latency / messages))
        .transfer_rate(accepted(sending_rate))
        .compute_rate(accepted(self.compute.rate * mean_cost).max(guard::SMALLEST));
        dlt_fleet::Worker::new(machine.build()?).with_compute_startup(accepted(self.compute.offset))
    }
}
