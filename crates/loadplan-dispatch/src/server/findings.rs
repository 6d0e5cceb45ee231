//! What the rounds so far have shown about a server, which says how far a step should go.

use super::round::{Round, Setting};
use super::step::Step;
use crate::tuning;

pub(crate) struct Findings {
    /// The number of requests that the user has given.
    pub given_requests: Option<usize>,
    /// The least latency of any answer.
    pub least_latency: f64,
    /// The seconds of a request that do not grow with its load, and the inverse of that figure's variance.
    overhead: f64,
    overhead_weight: f64,
    /// A number of requests in flight that was refused.
    pub(super) refused_requests: Option<usize>,
    /// The requests that it answered in a second while it refused others.
    pub(super) quota: Option<f64>,
    /// Running means over the rounds: of their scatter, and of their share of refusals.
    pub(super) scatter: f64,
    refused_share: f64,
    pub(super) block_load: f64,
}

impl Findings {
    pub fn new(block_load: f64) -> Self {
        Self {
            given_requests: None,
            least_latency: f64::INFINITY,
            overhead: 0.0,
            overhead_weight: 0.0,
            refused_requests: None,
            quota: None,
            scatter: 0.0,
            refused_share: 0.0,
            block_load,
        }
    }

    /// Learns from a round that has ended, and from the round with which it was compared.
    pub(super) fn learn(&mut self, round: &Round, other: Option<&Round>) {
        self.least_latency = self.least_latency.min(round.least_latency);
        self.scatter = self.scatter.midpoint(round.scatter());
        if let Some(other) = other.filter(|other| {
            other.setting.batch != round.setting.batch && !round.has_like_loads(other)
        }) {
            self.learn_overhead(round, other);
        }
        if !round.is_long_enough() {
            return;
        }
        self.refused_share = self.refused_share
            + (round.refused_share() - self.refused_share) / tuning::FEWEST_ANSWERS as f64;
        let calls = round.answers as f64 / round.seconds();
        if round.refused_time() > tuning::LARGE_OVERHEAD {
            self.quota = Some(calls);
        } else {
            self.quota.take_if(|quota| calls > tuning::CHANGE_OF_SERVER * *quota);
        }
    }

    /// The line through two rounds of different sizes gives an estimate of the overhead. Estimates are averaged by
    /// their precision. One that is clearly higher replaces the others, which may have met cached records.
    fn learn_overhead(&mut self, round: &Round, other: &Round) {
        let span = round.mean_load() - other.mean_load();
        let (of_other, of_round) = (
            other.latency() * round.mean_load() / span,
            round.latency() * other.mean_load() / span,
        );
        let error = |part: f64, round: &Round| {
            part * round.uncertainty(self.scatter).max(tuning::ROUND_PRECISION)
        };
        let (overhead, error) =
            (of_other - of_round, error(of_other, other).hypot(error(of_round, round)));
        let (weight, is_higher) = (error.powi(-2), overhead - 3.0 * error > self.overhead.max(0.0));
        self.overhead_weight = if is_higher { weight } else { self.overhead_weight + weight };
        self.overhead += (overhead - self.overhead) * weight / self.overhead_weight;
    }

    /// Whether a round has had more refusals than chance explains.
    pub(super) fn has_refused_unusually(&self, round: &Round) -> bool {
        let usual = self.refused_share * (round.setting.requests + round.answers) as f64;
        round.refusals as f64 > 2.0 * usual + 3.0 * usual.sqrt()
    }

    /// The part of the latency that larger requests could save. Under a quota on calls, that is the
    /// wait between calls that the quota would force on twice the requests.
    pub(super) fn overhead_share(&self, round: &Round) -> f64 {
        let doubled_calls = 2.0 * round.setting.requests as f64 / round.latency();
        let waiting = self.quota.map_or(f64::NEG_INFINITY, |quota| 1.0 - quota / doubled_calls);
        // The measured overhead errs on the low side, so where it matters the least latency stands in for it.
        let (measured, least) =
            (self.overhead / round.latency(), self.least_latency / round.latency());
        let matters = measured > tuning::SMALL_OVERHEAD || self.overhead_weight == 0.0;
        waiting.max(if matters { measured.max(least) } else { measured })
    }

    /// Whether larger requests would save time beyond doubt. Otherwise they must prove it.
    pub(super) fn has_evident_overhead(&self, round: &Round) -> bool {
        let is_measured = self.overhead * self.overhead_weight.sqrt() > 3.0;
        (is_measured || self.quota.is_some()) && self.overhead_share(round) > tuning::SMALL_OVERHEAD
    }

    /// Whether there is a reason to expect a gain from a step. Any step is tried now and then all the same.
    pub(super) fn is_promising(&self, step: Step, round: &Round) -> bool {
        let saves_overhead = self.overhead_share(round) > tuning::SMALL_OVERHEAD;
        match step {
            Step::More => true,
            Step::Fewer => round.is_refused(),
            Step::Larger => saves_overhead,
            // Under a quota on records, a large request leaves a part of the quota unused.
            Step::Smaller => {
                !self.has_evident_overhead(round) || round.refused_time() > tuning::LARGE_OVERHEAD
            }
        }
    }

    /// The setting after a step from that of `round`. `None` if the step is not allowed, or would
    /// change nothing since other limits are tighter.
    pub(super) fn setting_after(
        &self,
        step: Step,
        round: &Round,
        was_rejected: bool,
    ) -> Option<Setting> {
        let Setting { mut requests, mut batch } = round.setting;
        let overhead = self.overhead_share(round);
        match step {
            Step::More if round.was_full && round.refused_time() < tuning::LARGE_OVERHEAD => {
                let doubled = self
                    .refused_requests
                    .map_or(2 * requests, |refused| requests.midpoint(refused));
                let within_quota =
                    self.quota.map_or(usize::MAX, |quota| (quota * round.latency()) as usize);
                let most = self.given_requests.unwrap_or(tuning::MOST_REQUESTS);
                requests = doubled.min(within_quota).max(requests + requests.div_ceil(8)).min(most);
            }
            Step::Fewer if round.is_refused() => {
                let useful = round.useful_slots().round() as usize;
                requests = useful.min(requests - 1).max(requests.div_ceil(2));
            }
            Step::Fewer if self.given_requests.is_none() => {
                requests = requests.div_ceil(2).max(tuning::FIRST_REQUESTS).min(requests);
            }
            Step::Larger if round.has_used_batch() => {
                let is_safe = !was_rejected
                    && self.has_evident_overhead(round)
                    && overhead > 2.0 * tuning::SMALL_OVERHEAD
                    && (self.quota.is_none() || round.is_refused());
                batch *= if is_safe { tuning::GROWTH } else { 2.0 };
            }
            Step::Smaller => {
                batch = (0.5 * batch.min(round.largest_load)).max(self.block_load);
            }
            _ => {}
        }
        Some(Setting { requests, batch }).filter(|&setting| setting != round.setting)
    }
}
