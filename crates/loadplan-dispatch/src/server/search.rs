//! Finds the number of requests in flight, and their size, at which a server does the most.
//!
//! At the start both grow together for as long as the latency stays the same, like TCP's slow start. After
//! that the search tries one step at a time, and keeps the step if the throughput pays for it. So it needs no
//! model of slots, batching, padding or quotas. A step that was undone waits in proportion to what it lost.

use super::round::{Round, Setting};
use crate::tuning;

/// In the order in which they are tried. Steps in the number come first, since they are quick to judge while
/// requests are small.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    More,
    Fewer,
    Larger,
    Smaller,
}

impl Step {
    const ALL: [Self; 4] = [Self::More, Self::Fewer, Self::Larger, Self::Smaller];

    fn opposite(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }
}

/// When a step may be tried again.
#[derive(Clone, Copy, Default)]
struct Backoff {
    since: f64,
    /// The wait is counted in latencies, since a trial costs more the longer requests take.
    latencies: f64,
    rejections: i32,
}

/// A number of requests that the server has refused, and its latency before that.
#[derive(Clone, Copy)]
struct Refusal {
    requests: usize,
    latency: f64,
}

/// What the present round is for. Each holds the round with which the present one is compared.
#[derive(Clone, Copy)]
enum Phase {
    SlowStart(Option<Round>),
    /// The best setting is measured, to see whether the server changes.
    Steady(Option<Round>),
    Trial(Step, Round),
}

pub(crate) struct Search {
    /// The setting that is in force, which may be on trial.
    pub setting: Setting,
    /// The number of requests that the user has given.
    pub given_requests: Option<usize>,
    phase: Phase,
    round: Round,
    /// The round leaves out the chunks before this id, and then so many more as still wait behind those.
    first_chunk: u64,
    unsettled: usize,
    /// Whether the round has been begun again after an outage.
    has_restarted: bool,
    backoffs: [Backoff; 4],
    refusal: Option<Refusal>,
    /// The mean latency and load of the round with the least latency.
    quickest: (f64, f64),
    /// The seconds of a request that do not grow with its load, by the latest round of larger requests.
    overhead: f64,
    /// Running means over the rounds: of their scatter, and of their share of failures.
    scatter: f64,
    failed_share: f64,
    block_load: f64,
    started_at: f64,
    now: f64,
}

impl Search {
    pub fn new(block_load: f64, now: f64) -> Self {
        let setting = Setting { requests: tuning::FIRST_REQUESTS, batch: block_load };
        Self {
            setting,
            given_requests: None,
            phase: Phase::SlowStart(None),
            round: Round::new(setting),
            first_chunk: 0,
            unsettled: 0,
            has_restarted: false,
            backoffs: [Backoff::default(); 4],
            refusal: None,
            quickest: (f64::INFINITY, block_load),
            overhead: f64::INFINITY,
            scatter: 0.0,
            failed_share: 0.0,
            block_load,
            started_at: now,
            now,
        }
    }

    /// The best setting so far.
    pub fn best(&self) -> Setting {
        match self.phase {
            Phase::Trial(_, best) => best.setting,
            _ => self.setting,
        }
    }

    /// The number of requests without those that are on trial.
    pub fn proven_requests(&self) -> usize {
        match self.phase {
            Phase::SlowStart(Some(previous)) => previous.setting.requests,
            _ => self.best().requests,
        }
    }

    pub fn give_requests(&mut self, requests: usize) {
        self.given_requests = Some(requests);
        self.setting = Setting { requests, ..self.best() };
        self.round = Round::new(self.setting);
        if !matches!(self.phase, Phase::SlowStart(None)) {
            self.phase = Phase::Steady(None);
        }
    }

    /// Starts from the best setting of an earlier run, in which a single block took these seconds.
    pub fn recall(&mut self, setting: Setting, least_latency: f64) {
        let requests = self.given_requests.unwrap_or(setting.requests);
        self.setting = Setting { requests, batch: setting.batch.max(self.block_load) };
        (self.phase, self.round) = (Phase::Steady(None), Round::new(self.setting));
        (self.unsettled, self.quickest.0) = (requests, least_latency);
        self.postpone(Step::Fewer, 0.5, true);
    }

    /// Notes that so many requests have been in flight from the previous call until now.
    pub fn pass_time(&mut self, now: f64, in_flight: usize) {
        let empty_slots = self.setting.requests.saturating_sub(in_flight);
        self.round.was_full |= empty_slots == 0;
        if self.unsettled == 0 {
            self.round.wasted_seconds += empty_slots as f64 * (now - self.now);
        }
        self.now = now;
    }

    /// Leaves an outage out of the measurement. A quota also looks like an outage, but comes again and
    /// must count, so a round is begun again only once.
    pub fn forget_outage(&mut self) {
        if !self.has_restarted {
            (self.round, self.has_restarted) = (Round::new(self.setting), true);
        }
    }

    /// Notes an answer. `next_chunk` is the id that the next chunk will get.
    pub fn answer(&mut self, chunk: u64, load: f64, seconds: f64, next_chunk: u64) {
        if chunk < self.first_chunk {
            return;
        }
        self.round.answer(load, seconds);
        if self.unsettled > 0 {
            self.unsettled -= 1;
            if self.unsettled > 0 {
                return;
            }
            if !self.has_added_for_free() {
                return self.round = Round::new(self.setting);
            }
        }
        let (least, small) = self.quickest;
        if self.round.mean_load() > 2.0 * small && least.is_finite() {
            let rate = (self.round.latency() - least) / (self.round.mean_load() - small);
            self.overhead = (least - rate * small).max(0.0);
        }
        let next = match self.phase {
            Phase::SlowStart(previous) => self.after_slow_start_round(previous),
            Phase::Steady(previous) => self.after_steady_round(previous),
            Phase::Trial(step, best) => self.after_trial(step, best),
        };
        if let Some((phase, setting)) = next {
            if self.round.latency() < self.quickest.0 {
                self.quickest = (self.round.latency(), self.round.mean_load());
            }
            self.scatter = self.scatter.midpoint(self.round.scatter());
            self.failed_share = self.failed_share.midpoint(self.round.failed_share());
            self.begin_round(phase, setting, next_chunk);
        }
    }

    /// Notes a request that has failed after `seconds`, and has asked for `rest` seconds without requests.
    /// Requests that were added are taken back at once if they fail more often than usual.
    pub fn fail(&mut self, chunk: u64, seconds: f64, rest: f64, next_chunk: u64) {
        if chunk < self.first_chunk {
            return;
        }
        self.round.fail(seconds);
        let (Phase::SlowStart(Some(best)) | Phase::Trial(Step::More, best)) = self.phase else {
            return;
        };
        if self.setting.requests == best.setting.requests {
            return;
        }
        let usual_failures =
            self.failed_share * (self.setting.requests + self.round.answers) as f64;
        if self.round.failures as f64 > 2.0 * usual_failures + 3.0 * usual_failures.sqrt() {
            self.refusal =
                Some(Refusal { requests: self.setting.requests, latency: best.latency() });
            self.postpone(Step::More, tuning::LEAST_LOSS + rest / best.latency(), false);
            self.postpone(Step::Fewer, 0.5, true);
            let setting = Setting { requests: best.setting.requests, ..self.setting };
            self.begin_round(Phase::Steady(None), setting, next_chunk);
        }
    }

    fn begin_round(&mut self, phase: Phase, setting: Setting, next_chunk: u64) {
        self.unsettled = match phase {
            Phase::SlowStart(_) | Phase::Trial(Step::Larger, _) => 0,
            _ if setting.batch != self.setting.batch => setting.requests,
            // The rest that follows a refusal belongs to the round before.
            _ if self.round.failures > 0 && setting != self.setting => setting.requests,
            _ => setting.requests.saturating_sub(self.setting.requests),
        };
        if setting != self.setting {
            self.first_chunk = next_chunk;
        }
        (self.phase, self.setting) = (phase, setting);
        (self.round, self.has_restarted) = (Round::new(setting), false);
    }

    fn after_slow_start_round(&mut self, previous: Option<Round>) -> Option<(Phase, Setting)> {
        let round = self.round;
        if 2 * round.answers < self.setting.requests {
            return None;
        }
        let has_slowed =
            |previous: &Round| round.latency() > tuning::SAME_LATENCY * previous.latency();
        let is_refused = round.failures > 0;
        if let Some(last_good) = previous.filter(has_slowed).or(is_refused.then_some(round)) {
            self.postpone(Step::Fewer, 0.5, true);
            let is_size_sound = self.overhead_share(&round) > tuning::SMALL_OVERHEAD;
            let batch = if is_size_sound { self.setting.batch } else { last_good.setting.batch };
            return Some((Phase::Steady(None), Setting { batch, ..last_good.setting }));
        }
        let more = self.setting_after(Step::More, &round);
        let (slow_seconds, enough_requests) = tuning::SLOW_BLOCK;
        let may_wait = more.is_some_and(|more| more.requests <= enough_requests);
        let larger = round.has_used_batch() && !(may_wait && round.latency() > slow_seconds);
        let batch = self.setting.batch * if larger { tuning::GROWTH } else { 1.0 };
        Some((Phase::SlowStart(Some(round)), Setting { batch, ..more.unwrap_or(self.setting) }))
    }

    fn after_steady_round(&mut self, previous: Option<Round>) -> Option<(Phase, Setting)> {
        let round = self.round;
        let is_precise = round.uncertainty(self.scatter) < tuning::ROUND_PRECISION;
        let is_urgent = self.overhead_share(&round) > tuning::LARGE_OVERHEAD && previous.is_none();
        if !round.is_long_enough() || !(is_precise || is_urgent || self.is_too_long()) {
            return None;
        }
        let has_changed = previous.is_some_and(|previous| {
            let change = (round.throughput() / previous.throughput()).ln().abs();
            change > tuning::CHANGE_OF_SERVER.ln() + 2.0 * self.uncertainty_against(&previous)
        });
        if has_changed {
            // This round may be partly from before the change, so no trial is compared with it.
            self.backoffs = [Backoff::default(); 4];
            return Some((Phase::Steady(None), self.setting));
        }
        Some(self.next_trial(round))
    }

    fn after_trial(&mut self, step: Step, best: Round) -> Option<(Phase, Setting)> {
        let (round, uncertainty) = (self.round, self.uncertainty_against(&best));
        let gain = round.worth() - best.worth();
        let is_clear = gain.abs() > 2.0 * uncertainty;
        // Where the gain is lost in the noise, what is likely decides. Further requests that are of use bring
        // a large gain, and so do larger ones under a quota on calls. Otherwise the overhead tells.
        let saves_overhead = self.overhead_share(&best) > tuning::SMALL_OVERHEAD;
        let least_gain = match step {
            Step::More => uncertainty,
            Step::Larger
                if best.is_refused()
                    && round.is_refused()
                    && best.refused_time() > tuning::LARGE_OVERHEAD =>
            {
                tuning::SAME_LATENCY.ln()
            }
            Step::Larger if saves_overhead => -2.0 * uncertainty,
            Step::Larger => uncertainty,
            Step::Smaller if !saves_overhead => -uncertainty,
            Step::Fewer | Step::Smaller => 0.0,
        };
        let is_decided = is_clear || (step == Step::Larger && saves_overhead) || self.is_too_long();
        if !(round.is_long_enough() && is_decided || self.has_added_for_free()) {
            return None;
        }
        let is_kept = gain > least_gain || self.has_added_for_free();
        let (winner, loser) = if is_kept { (round, best) } else { (best, round) };
        let lost_share = (1.0 - loser.throughput() / winner.throughput()).max(tuning::LEAST_LOSS);
        let lost_latencies = lost_share * round.seconds() / winner.latency();
        if !is_kept {
            self.postpone(step, lost_latencies, is_clear);
            return Some(self.next_trial(best));
        }
        self.backoffs[step as usize] = Backoff::default();
        self.backoffs[step.opposite() as usize] = Backoff::default();
        self.postpone(step.opposite(), lost_latencies, is_clear);
        self.refusal.take_if(|refusal| round.setting.requests >= refusal.requests);
        if step != Step::Larger {
            let again =
                self.setting_after(step, &round).map(|next| (Phase::Trial(step, round), next));
            return again.or_else(|| Some(self.next_trial(round)));
        }
        let least = self.quickest.0.min(best.latency());
        let expected = least + (best.latency() - least) * round.mean_load() / best.mean_load();
        if round.latency() > tuning::SAME_LATENCY * expected + uncertainty * round.latency() {
            // Requests now wait inside the server, since the network takes a smaller part of their time.
            self.backoffs[Step::Fewer as usize] = Backoff::default();
        }
        // The first larger requests have waited behind smaller ones, so only a like round compares with this one.
        Some(match self.next_trial(round) {
            larger @ (Phase::Trial(Step::Larger, _), _) => larger,
            _ => (Phase::Steady(None), round.setting),
        })
    }

    /// Whether the requests that a trial has added were answered as quickly as those before.
    fn has_added_for_free(&self) -> bool {
        let Phase::Trial(Step::More, best) = self.phase else { return false };
        let factor = self.setting.requests as f64 / best.setting.requests as f64;
        self.round.answers >= best.setting.requests
            && self.round.failures == 0
            && self.round.was_full
            && self.round.latency() / self.round.mean_load()
                < factor.powf(0.25) * best.latency() / best.mean_load()
    }

    /// What follows a round of the best setting.
    fn next_trial(&self, best: Round) -> (Phase, Setting) {
        let is_due = |&step: &Step| {
            let backoff = self.backoffs[step as usize];
            // A quota on calls allows more requests in flight once each takes much longer.
            let calls_less = self
                .refusal
                .is_some_and(|refusal| best.latency() > tuning::GROWTH.powi(2) * refusal.latency);
            (step == Step::More
                && calls_less
                && backoff.since < self.now
                && backoff.rejections == 1)
                || self.now >= backoff.since + backoff.latencies * best.latency()
        };
        // Fewer calls are the first answer to overheads and refusals, and fewer in flight the second.
        let larger = (self.overhead_share(&best) > tuning::LARGE_OVERHEAD).then_some(Step::Larger);
        let fewer = best.is_refused().then_some(Step::Fewer);
        let mut steps = larger.into_iter().chain(fewer).chain(Step::ALL).filter(is_due);
        steps
            .find_map(|step| Some((Phase::Trial(step, best), self.setting_after(step, &best)?)))
            .unwrap_or((Phase::Steady(Some(best)), best.setting))
    }

    /// `None` if the step is not allowed, promises nothing, or would change nothing since other limits are tighter.
    fn setting_after(&self, step: Step, round: &Round) -> Option<Setting> {
        let Setting { mut requests, mut batch } = round.setting;
        let overhead = self.overhead_share(round);
        // The overhead may have been measured in an odd moment, but it cannot pass the least latency.
        let most_overhead = overhead.max(self.quickest.0 / round.latency());
        match step {
            Step::More if round.was_full => {
                let doubled = self
                    .refusal
                    .map_or(2 * requests, |refusal| requests.midpoint(refusal.requests));
                let most = self.given_requests.unwrap_or(tuning::MOST_REQUESTS);
                requests = doubled.max(requests + requests.div_ceil(8)).min(most);
            }
            Step::Fewer if round.is_refused() => {
                let useful = round.useful_slots().round() as usize;
                requests = useful.min(requests - 1).max(requests.div_ceil(2));
            }
            Step::Fewer if self.given_requests.is_none() => requests = requests.div_ceil(2),
            Step::Larger if round.has_used_batch() && most_overhead > tuning::SMALL_OVERHEAD => {
                let is_first_try = self.backoffs[step as usize].rejections == 0;
                batch *= if is_first_try && overhead > 2.0 * tuning::SMALL_OVERHEAD {
                    tuning::GROWTH
                } else {
                    2.0
                };
            }
            Step::Smaller if overhead < 1.5 * tuning::SMALL_OVERHEAD => {
                batch = (0.5 * batch.min(round.largest_load)).max(self.block_load);
            }
            _ => {}
        }
        Some(Setting { requests, batch }).filter(|&setting| setting != round.setting)
    }

    /// The part of a slot's time that larger requests could save.
    fn overhead_share(&self, round: &Round) -> f64 {
        (self.overhead.min(self.quickest.0) / round.latency()).max(round.refused_time())
    }

    fn postpone(&mut self, step: Step, lost_latencies: f64, is_clear: bool) {
        let backoff = &mut self.backoffs[step as usize];
        let least = if is_clear { tuning::MOST_BACKOFFS / 2 } else { 0 };
        let doublings = backoff.rejections.clamp(least, tuning::MOST_BACKOFFS);
        let latencies = tuning::RETRIAL_WAIT * f64::from(doublings).exp2() * lost_latencies;
        *backoff = Backoff { since: self.now, latencies, rejections: doublings + 1 };
    }

    fn is_too_long(&self) -> bool {
        self.round.answers >= 2 * tuning::FEWEST_ANSWERS
            && self.round.seconds() >= tuning::ROUND_SHARE * (self.now - self.started_at)
    }

    fn uncertainty_against(&self, other: &Round) -> f64 {
        self.round.uncertainty(self.scatter).hypot(other.uncertainty(self.scatter))
    }
}
