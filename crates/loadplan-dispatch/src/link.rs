//! What is known of the way to one worker and back: the part of a round trip that is not computing.

use crate::fit::{Conditions, Fit, Line, SHORTEST_TIME};
use crate::ledger::Flight;

/// A chunk has probably waited at its worker if it starts right after the previous chunk: within this part of its trip.
const BACK_TO_BACK: f64 = 0.02;

#[derive(Clone, Copy)]
pub(crate) struct Link {
    /// There and back.
    pub trip: Fit,
    /// The seconds and the load of all round trips. Their ratio is an upper limit on the link's rate. The quickest
    /// single trip gives no such limit, since links let a short burst through far above their lasting speed.
    total_seconds: f64,
    total_load: f64,
    /// The part of the transfers' time that the results take.
    return_share: f64,
    /// When the latest chunk that has come back had arrived, and had been computed.
    pub arrived_at: f64,
    pub computed_at: f64,
}

impl Link {
    pub fn new(hint: Option<&loadplan_cluster::Worker>, result_ratio: f64, now: f64) -> Self {
        let trip = hint.map_or_else(Fit::default, |hint| {
            let offset = messages(result_ratio) * hint.machine().startup();
            Fit::hinted(Line {
                offset,
                rate: hint.machine().transfer_rate() * (1.0 + result_ratio),
            })
        });
        Self {
            trip,
            total_seconds: 0.0,
            total_load: 0.0,
            return_share: result_ratio / (1.0 + result_ratio),
            arrived_at: now + hint.map_or(0.0, loadplan_cluster::Worker::available_at),
            computed_at: now,
        }
    }

    pub fn sending(&self) -> Line {
        self.one_way(1.0 - self.return_share)
    }

    pub fn returning(&self) -> Line {
        self.one_way(self.return_share)
    }

    fn one_way(&self, share: f64) -> Line {
        let Line { offset, rate } = self.trip.line;
        Line { offset: 0.5 * offset, rate: if self.trip.is_known() { share * rate } else { 0.0 } }
    }

    /// Learns from a chunk that came back at `now`. If the chunk had to wait for the one before it, and
    /// nobody has said how long, its round trip is only an upper limit on the link's time.
    pub fn observe(
        &mut self,
        flight: &Flight,
        load: f64,
        compute_seconds: f64,
        now: f64,
        run: &Conditions,
    ) {
        let departed = flight.sent_at.min(now).max(self.arrived_at - self.sending().offset);
        let at_worker = compute_seconds + flight.waited.unwrap_or(0.0);
        let trip = (now - departed - at_worker).max(SHORTEST_TIME);
        self.total_seconds += trip;
        self.total_load += load;
        let started = now - self.returning().seconds(load) - compute_seconds;
        let may_have_waited = flight.waited.is_none()
            && self.trip.is_timed()
            && started - self.computed_at < BACK_TO_BACK * trip;
        if !may_have_waited || (self.trip.is_known() && trip < self.trip.line.seconds(load)) {
            self.trip.observe(load, trip, &Conditions { jitter: 0.0, many_blocks: 0.0, ..*run });
        }
        if !self.trip.is_known() {
            // Until sizes can be compared, the whole trip counts as latency.
            self.trip.line.offset =
                self.trip.line.offset.max(if may_have_waited { 0.0 } else { trip });
        }
        self.computed_at = now - self.returning().seconds(load);
        self.arrived_at = self.computed_at - at_worker;
        if may_have_waited {
            self.arrived_at = self.arrived_at.min(departed + self.sending().seconds(load));
        }
    }

    /// The start-up and transfer rate of a machine with this link.
    pub fn measured(&self, result_ratio: f64) -> Line {
        let known = Line { rate: 2.0 * self.one_way(0.5).rate, ..self.trip.line };
        let most_rate = if self.total_load > 0.0 {
            self.total_seconds / self.total_load
        } else {
            f64::INFINITY
        };
        let trip = self.trip.overall().map_or(known, |(line, _)| line);
        Line {
            offset: trip.offset / messages(result_ratio),
            rate: trip.rate.min(most_rate) / (1.0 + result_ratio),
        }
    }
}

/// How many start-ups a fleet's planner counts in a round trip.
fn messages(result_ratio: f64) -> f64 {
    if result_ratio > 0.0 { 2.0 } else { 1.0 }
}
