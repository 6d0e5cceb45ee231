//! Finds the number of requests in flight, and their size, at which a server does the most.
//!
//! At the start both grow together for as long as the latency stays the same, like TCP's slow start. After
//! that the search tries one step at a time, and keeps the step if the throughput pays for it. So it needs no
//! model of slots, batching, padding or quotas. A step that was undone waits in proportion to what it lost.

use super::findings::Findings;
use super::round::{Round, Setting};
use super::step::{Backoff, Step};
use crate::tuning;

/// What the present round is for. Each phase holds the round with which the present one is compared.
#[derive(Clone, Copy)]
enum Phase {
    SlowStart(Option<Round>),
    /// The best setting is measured, to see whether the server changes.
    Steady(Option<Round>),
    Trial(Step, Round),
}

/// How a round has ended.
enum Verdict {
    GrowBoth,
    /// Holds the last setting that did well.
    EndSlowStart(Setting),
    /// The server has changed, so this setting is to be measured anew.
    Measure(Setting),
    /// A round of the best setting, and the step that has just led to it.
    Best(Round, Option<Step>),
}

pub(crate) struct Search {
    /// The setting that is in force, which may be on trial.
    pub setting: Setting,
    pub findings: Findings,
    phase: Phase,
    round: Round,
    /// The chunks before this id were sent under another setting, so the round leaves them out.
    first_chunk: u64,
    /// The first answers under a new setting have waited behind the old requests. So many are still to be left out.
    answers_to_skip: usize,
    /// Whether the round has been begun again after an outage.
    has_restarted: bool,
    backoffs: [Backoff; Step::ALL.len()],
    /// The length and the end of the latest rest that the server has asked for.
    rest: f64,
    resting_until: f64,
    started_at: f64,
    now: f64,
}

impl Search {
    pub fn new(block_load: f64, now: f64) -> Self {
        let setting = Setting { requests: tuning::FIRST_REQUESTS, batch: block_load };
        Self {
            setting,
            findings: Findings::new(block_load),
            phase: Phase::SlowStart(None),
            round: Round::new(setting),
            first_chunk: 0,
            answers_to_skip: 0,
            has_restarted: false,
            backoffs: [Backoff::new(now, 0.0, false, 0); Step::ALL.len()],
            rest: 0.0,
            resting_until: now,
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

    pub fn give_requests(&mut self, requests: usize) {
        self.findings.given_requests = Some(requests);
        let is_new = matches!(self.phase, Phase::SlowStart(None));
        let phase = if is_new { self.phase } else { Phase::Steady(None) };
        self.begin_round(phase, Setting { requests, ..self.best() }, self.first_chunk);
    }

    /// Starts from the best setting of an earlier run, in which a single block took these seconds.
    pub fn recall(&mut self, setting: Setting, least_latency: f64) {
        let requests = self.findings.given_requests.unwrap_or(setting.requests);
        let setting = Setting { requests, batch: setting.batch.max(self.findings.block_load) };
        self.findings.least_latency = least_latency;
        self.backoffs = [Backoff::new(self.now, least_latency, false, 0); Step::ALL.len()];
        self.begin_round(Phase::Steady(None), setting, self.first_chunk);
    }

    /// Notes that so many requests have been in flight from the previous call until now.
    pub fn pass_time(&mut self, now: f64, in_flight: usize) {
        let empty_slots = self.setting.requests.saturating_sub(in_flight);
        self.round.was_full |= empty_slots == 0;
        if self.answers_to_skip == 0 {
            let seconds = (now - self.now.max(self.resting_until)).max(0.0);
            self.round.empty_seconds += empty_slots as f64 * seconds;
        }
        self.now = now;
    }

    /// Leaves an outage out of the measurement. A quota also looks like an outage, but comes again and
    /// must count, so a round is begun again only once.
    pub fn forget_outage(&mut self) {
        if !self.has_restarted && self.findings.quota.is_none() {
            (self.round, self.has_restarted) = (Round::new(self.setting), true);
        }
    }

    /// Notes an answer. `next_chunk` is the id that the next chunk will get.
    pub fn answer(&mut self, chunk: u64, load: f64, seconds: f64, next_chunk: u64) {
        if chunk < self.first_chunk {
            return;
        }
        self.round.answer(load, seconds);
        let (compared, is_skipped) = (self.compared_round(), self.answers_to_skip > 0);
        self.answers_to_skip = self.answers_to_skip.saturating_sub(1);
        let next = match self.phase {
            Phase::SlowStart(previous) => self.after_slow_start_round(previous),
            _ if self.has_slowed_down() => Some(self.after_slowdown()),
            Phase::Trial(Step::More, best) if self.round.has_added_for_free(&best) => {
                Some(self.keep(Step::More, best, true))
            }
            _ if is_skipped => None,
            Phase::Steady(previous) => self.after_steady_round(previous),
            Phase::Trial(step, best) => self.after_trial(step, best),
        };
        if let Some(next) = next {
            if !matches!(next, Verdict::Measure(_)) {
                self.findings.learn(&self.round, compared.as_ref());
            }
            let (phase, setting) = self.resolve(next);
            self.begin_round(phase, setting, next_chunk);
        } else if is_skipped && self.answers_to_skip == 0 {
            self.round = Round::new(self.setting);
        }
    }

    /// Notes a request that has failed after it was worked on for these seconds.
    pub fn fail(&mut self, chunk: u64, seconds: f64) {
        if chunk >= self.first_chunk {
            self.round.fail(seconds, false);
        }
    }

    /// Notes a request that was refused after `seconds`, with a demand for `rest` seconds without requests.
    /// Requests that were just added are taken back at once if more are refused than usual.
    pub fn refuse(&mut self, chunk: u64, seconds: f64, rest: f64, next_chunk: u64) {
        // The whole rest counts against this round, even if the round ends first.
        let added_rest = (self.now + rest - self.resting_until.max(self.now)).max(0.0);
        self.round.empty_seconds += self.setting.requests as f64 * added_rest;
        (self.rest, self.resting_until) = (rest, self.resting_until.max(self.now + rest));
        if chunk < self.first_chunk {
            return;
        }
        self.round.fail(seconds, true);
        let (Phase::SlowStart(Some(best)) | Phase::Trial(Step::More, best)) = self.phase else {
            return;
        };
        let requests = best.setting.requests;
        // A single refusal may be chance, but one that demands a rest is too costly to see again.
        let is_certain = self.round.refusals > 1 || rest > 0.0;
        if requests < self.setting.requests
            && is_certain
            && self.findings.has_refused_unusually(&self.round)
        {
            self.findings.refused_requests = Some(self.setting.requests);
            // One further try may find the limit, but each costs a rest.
            let rejections = self.backoffs[Step::More as usize].rejections + 1;
            let lost = if rejections > 1 { rest.max(best.latency()) } else { seconds };
            self.postpone(Step::More, lost, false, rejections);
            self.postpone(Step::Fewer, 0.0, false, 0);
            self.begin_round(Phase::Steady(None), Setting { requests, ..self.setting }, next_chunk);
        }
    }

    fn compared_round(&self) -> Option<Round> {
        match self.phase {
            Phase::SlowStart(round) | Phase::Steady(round) => round,
            Phase::Trial(_, best) => Some(best),
        }
    }

    fn begin_round(&mut self, phase: Phase, setting: Setting, next_chunk: u64) {
        self.answers_to_skip = match phase {
            Phase::SlowStart(_) => 0,
            Phase::Trial(Step::Larger, best) if self.findings.has_evident_overhead(&best) => 0,
            _ if setting.batch != self.setting.batch => setting.requests,
            _ => setting.requests.saturating_sub(self.setting.requests) * 3 / 2,
        };
        if setting != self.setting {
            self.first_chunk = next_chunk;
        }
        (self.phase, self.setting) = (phase, setting);
        (self.round, self.has_restarted) = (Round::new(setting), false);
    }

    fn after_slow_start_round(&self, previous: Option<Round>) -> Option<Verdict> {
        let round = self.round;
        // Before half of the answers are in, only a large slowing counts. The latency is also compared with the round's
        // own quickest answer, since the previous round may have been slow from a warm-up.
        let enough =
            (self.setting.requests / 2).max(self.setting.requests.min(tuning::FEWEST_ANSWERS));
        let is_over = previous.is_none() || round.answers >= enough;
        let tolerance = if is_over { tuning::SAME_LATENCY } else { tuning::GROWTH };
        let has_slowed = |previous: &Round| {
            round.latency() > tolerance * previous.latency().min(round.least_latency)
        };
        Some(match previous.filter(has_slowed) {
            Some(last_good) => Verdict::EndSlowStart(last_good.setting),
            None if !is_over => return None,
            None if round.refusals > 1 => {
                let requests =
                    self.findings.given_requests.unwrap_or(self.setting.requests.div_ceil(2));
                Verdict::EndSlowStart(Setting { requests, ..self.setting })
            }
            None => Verdict::GrowBoth,
        })
    }

    fn after_steady_round(&mut self, previous: Option<Round>) -> Option<Verdict> {
        let round = self.round;
        let is_precise = round.uncertainty(self.findings.scatter) < tuning::ROUND_PRECISION;
        let is_urgent =
            previous.is_none() && self.findings.overhead_share(&round) > tuning::LARGE_OVERHEAD;
        if !self.is_long_enough() || !(is_precise || is_urgent || self.is_too_long()) {
            return None;
        }
        let change =
            previous.filter(|previous| round.has_like_loads(previous)).map_or(0.0, |previous| {
                let change = (round.throughput() / previous.throughput()).ln();
                let is_clear = change.abs()
                    > tuning::CHANGE_OF_SERVER.ln() + 2.0 * self.uncertainty_against(&previous);
                if is_clear { change } else { 0.0 }
            });
        Some(if change < 0.0 {
            self.after_slowdown()
        } else if change > 0.0 {
            self.backoffs = [Backoff::new(self.now, 0.0, false, 0); Step::ALL.len()];
            Verdict::Measure(self.setting)
        } else {
            Verdict::Best(round, None)
        })
    }

    /// Whether requests take much longer than in the compared round, by more than the setting explains.
    fn has_slowed_down(&self) -> bool {
        let (round, Some(earlier)) = (self.round, self.compared_round()) else { return false };
        let more = (self.setting.requests as f64 / earlier.setting.requests as f64).max(1.0);
        let larger = (round.mean_load() / earlier.mean_load()).max(1.0);
        let slowing = (round.latency() / (earlier.latency() * more * larger)).ln();
        // Larger requests may be slower for each record, which their trial judges.
        !matches!(self.phase, Phase::Trial(Step::Larger, _))
            && round.answers >= tuning::FEWEST_ANSWERS
            && slowing
                > tuning::CHANGE_OF_SERVER.ln() + 3.0 * earlier.uncertainty(self.findings.scatter)
    }

    /// A server that has slowed down may be overloaded, so the steps down are tried first.
    fn after_slowdown(&mut self) -> Verdict {
        self.backoffs = Default::default();
        self.postpone(Step::More, 2.0 * self.round.latency(), false, 0);
        // If added requests were the cause, nothing speaks against larger ones.
        let is_own_doing = matches!(self.phase, Phase::Trial(Step::More, _));
        self.postpone(
            Step::Larger,
            if is_own_doing { 0.0 } else { self.round.latency() },
            false,
            0,
        );
        Verdict::Measure(self.best())
    }

    fn after_trial(&mut self, step: Step, best: Round) -> Option<Verdict> {
        let (round, uncertainty) = (self.round, self.uncertainty_against(&best));
        let gain = round.worth() - best.worth();
        let is_clear = gain.abs() > 2.0 * uncertainty;
        // The gain is noisy, so a step that is unlikely to help must show more of it. Added requests that are of use
        // bring a large gain, and so do larger requests under a quota on calls. Other changes of size are likely to
        // help or not according to the overhead.
        let saves_overhead = self.findings.has_evident_overhead(&best);
        let is_under_quota = round.refused_time().min(best.refused_time()) > tuning::LARGE_OVERHEAD;
        let least_gain = match step {
            Step::More => uncertainty,
            Step::Larger if is_under_quota => tuning::SAME_LATENCY.ln(),
            // The quota was there before, but a burst had hidden it.
            Step::Larger if round.is_refused() && !best.is_refused() => f64::NEG_INFINITY,
            Step::Larger if saves_overhead => -2.0 * uncertainty,
            Step::Larger => uncertainty,
            Step::Smaller
                if self.findings.overhead_share(&round) < tuning::SMALL_OVERHEAD / 2.0 =>
            {
                -uncertainty
            }
            // Too few requests lose far more than too many.
            Step::Fewer => (uncertainty - tuning::ROUND_PRECISION).max(0.0),
            Step::Smaller => 0.0,
        };
        let is_useless = step == Step::More && gain < 0.0;
        let is_decided = is_clear
            || is_useless
            || (step == Step::Larger && saves_overhead)
            || self.is_too_long();
        if !(self.is_long_enough() && is_decided) {
            return None;
        }
        // Near the end of a job the requests shrink, which would pass for an effect of their number.
        let is_fair = matches!(step, Step::Larger | Step::Smaller) || round.has_like_loads(&best);
        if is_fair && gain > least_gain {
            return Some(self.keep(step, best, is_clear));
        }
        if step == Step::More && !round.is_refused() {
            // The step was too short to show a gain, so the next one is a full one.
            self.findings.refused_requests = None;
        }
        let rejections = self.backoffs[step as usize].rejections + 1;
        self.postpone(step, round.lost_seconds(&best), is_clear, rejections);
        Some(Verdict::Best(best, None))
    }

    /// Makes the setting on trial the best one, in place of that of `beaten`.
    fn keep(&mut self, step: Step, beaten: Round, is_clear: bool) -> Verdict {
        let round = self.round;
        let has_gained_much = round.worth() - beaten.worth() > tuning::SAME_LATENCY.ln();
        self.postpone(step, 0.0, false, 0);
        if has_gained_much || step == Step::Fewer {
            self.backoffs[step as usize] = Backoff::default();
        }
        self.postpone(step.opposite(), beaten.lost_seconds(&round), is_clear, 0);
        self.findings.refused_requests.take_if(|refused| round.setting.requests >= *refused);
        if step == Step::Larger {
            let least = self.findings.least_latency.min(beaten.latency());
            let expected =
                least + (beaten.latency() - least) * round.mean_load() / beaten.mean_load();
            if round.latency()
                > (tuning::SAME_LATENCY + self.uncertainty_against(&beaten)) * expected
            {
                // Requests now wait inside the server, since the network takes a smaller part of their time.
                self.backoffs[Step::Fewer as usize] = Backoff::default();
            }
            if self.findings.quota.is_some() {
                // A quota on calls allows more requests in flight once each takes longer.
                self.backoffs[Step::More as usize] = Backoff::default();
                self.findings.refused_requests = None;
            }
        }
        Verdict::Best(round, Some(step))
    }

    fn postpone(&mut self, step: Step, lost_seconds: f64, is_clear: bool, rejections: i32) {
        self.backoffs[step as usize] = Backoff::new(self.now, lost_seconds, is_clear, rejections);
    }

    /// The phase and the setting that follow a round.
    fn resolve(&mut self, verdict: Verdict) -> (Phase, Setting) {
        let round = self.round;
        match verdict {
            Verdict::GrowBoth => {
                let more = self.findings.setting_after(Step::More, &round, false);
                // The first answer may include a warm-up, which would pass for an overhead.
                let is_first = self.compared_round().is_none();
                let is_slow = round.latency() > tuning::SLOW_REQUEST
                    && more.is_some_and(|more| more.requests <= tuning::MOST_SLOW_REQUESTS);
                let adds_only = is_first || is_slow;
                let growth =
                    if round.has_used_batch() && !adds_only { tuning::GROWTH } else { 1.0 };
                let batch = growth * self.setting.batch;
                (Phase::SlowStart(Some(round)), Setting { batch, ..more.unwrap_or(self.setting) })
            }
            Verdict::EndSlowStart(last_good) => {
                let is_size_sound = self.findings.has_evident_overhead(&round);
                let batch = if is_size_sound { self.setting.batch } else { last_good.batch };
                (Phase::Steady(None), Setting { batch, ..last_good })
            }
            Verdict::Measure(setting) => (Phase::Steady(None), setting),
            Verdict::Best(best, kept) => match self.next_trial(&best, kept) {
                // The first larger requests have waited only behind small ones, and so look too quick to compare with.
                Some((Step::Fewer | Step::Smaller, _)) if kept == Some(Step::Larger) => {
                    (Phase::Steady(Some(best)), best.setting)
                }
                Some((step, setting)) => (Phase::Trial(step, best), setting),
                None => (Phase::Steady(Some(best)), best.setting),
            },
        }
    }

    /// The first step that is due, in this order: larger requests if the overhead is large, fewer if some are refused,
    /// the step that was just kept unless it was to larger requests, and then any step.
    fn next_trial(&self, best: &Round, kept: Option<Step>) -> Option<(Step, Setting)> {
        let is_quick = best.latency() < tuning::SLOW_REQUEST;
        let is_urgent = self.findings.overhead_share(best) > tuning::LARGE_OVERHEAD
            && (is_quick || self.findings.has_evident_overhead(best));
        let larger = is_urgent.then_some(Step::Larger);
        let fewer = best.is_refused().then_some(Step::Fewer);
        let again = kept.filter(|&step| step != Step::Larger);
        [larger, fewer, again].into_iter().flatten().chain(Step::ALL).find_map(|step| {
            let backoff = self.backoffs[step as usize];
            let was_rejected = backoff.rejections > 0;
            let answers_refusals = best.is_refused() && !was_rejected && step != Step::More;
            let is_due = answers_refusals
                || backoff.is_over(
                    self.now,
                    best.latency(),
                    self.findings.is_promising(step, best),
                );
            let setting =
                self.findings.setting_after(step, best, was_rejected).filter(|_| is_due)?;
            Some((step, setting))
        })
    }

    /// A quota may let a burst through, so a round under one lasts as long as a rest.
    fn is_long_enough(&self) -> bool {
        self.round.is_long_enough()
            && (self.findings.quota.is_none() || self.round.seconds() >= self.rest)
    }

    fn is_too_long(&self) -> bool {
        self.round.answers >= 2 * tuning::FEWEST_ANSWERS
            && self.round.seconds() >= tuning::ROUND_SHARE * (self.now - self.started_at)
    }

    fn uncertainty_against(&self, other: &Round) -> f64 {
        let scatter = self.findings.scatter;
        self.round.uncertainty(scatter).hypot(other.uncertainty(scatter))
    }
}
