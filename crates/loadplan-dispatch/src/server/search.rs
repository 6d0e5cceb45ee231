//! Finds the number of requests in flight, and their size, at which a server does the most.
//!
//! At the start both grow together for as long as the latency stays low, like TCP's slow start. After that
//! the search tries one step at a time, and keeps the step if the throughput pays for it. So it needs no model
//! of slots, batching, padding or quotas. A step that was undone waits in proportion to what it lost.

use super::round::Round;
pub(crate) use super::round::Setting;
use crate::tuning;

/// In the order in which they are tried. Steps in the number come first, since they are quick to judge while
/// requests are small.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    More,
    Larger,
    Fewer,
    Smaller,
}

impl Step {
    const ALL: [Self; 4] = [Self::More, Self::Larger, Self::Fewer, Self::Smaller];

    fn opposite(self) -> Self {
        Self::ALL[(self as usize + 2) % 4]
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

#[derive(Clone, Copy)]
enum Phase {
    SlowStart,
    /// The best setting is measured. The round before this one is kept, to see whether the server changes.
    Steady(Option<Round>),
    /// A step is compared with a round of the best setting.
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
    /// The most requests that the server took without refusing, when more were last tried.
    refuses_above: Option<usize>,
    /// The least mean latency of any round, and the running mean of the rounds' scatter.
    least_latency: f64,
    scatter: f64,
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
            phase: Phase::SlowStart,
            round: Round::new(setting),
            first_chunk: 0,
            unsettled: 0,
            has_restarted: false,
            backoffs: [Backoff::default(); 4],
            refuses_above: None,
            least_latency: f64::INFINITY,
            scatter: 0.0,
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

    pub fn give_requests(&mut self, requests: usize) {
        self.given_requests = Some(requests);
        self.setting = Setting { requests, ..self.best() };
        self.round = Round::new(self.setting);
        if let Phase::Trial(..) | Phase::Steady(_) = self.phase {
            self.phase = Phase::Steady(None);
        }
    }

    /// Starts from the best setting of an earlier run.
    pub fn recall(&mut self, setting: Setting) {
        let requests = self.given_requests.unwrap_or(setting.requests);
        self.setting = Setting { requests, batch: setting.batch.max(self.block_load) };
        (self.phase, self.round) = (Phase::Steady(None), Round::new(self.setting));
        self.unsettled = requests;
        self.postpone(Step::Fewer, 1.0, tuning::MOST_BACKOFFS / 2);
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
    pub fn forget_outage(&mut self, next_chunk: u64) {
        if !self.has_restarted {
            self.begin_round(self.setting, next_chunk);
            self.has_restarted = true;
        }
    }

    /// Notes a request that has ended after these seconds: with its load if it was answered, or with `None`.
    /// `next_chunk` is the id that the next chunk will get.
    pub fn observe(&mut self, chunk: u64, answered: Option<f64>, seconds: f64, next_chunk: u64) {
        if chunk < self.first_chunk {
            return;
        }
        match answered {
            Some(_) if self.unsettled > 0 => return self.unsettled -= 1,
            Some(load) => self.round.answer(load, seconds),
            None => {
                self.round.fail(seconds);
                self.unsettled = 0;
            }
        }
        let next = match self.phase {
            _ if self.round.answers == 0 || self.round.seconds() <= 0.0 => None,
            Phase::SlowStart => self.after_slow_start_round(),
            Phase::Steady(previous) => self.after_steady_round(previous),
            Phase::Trial(step, best) => self.after_trial(step, best),
        };
        if let Some((phase, setting)) = next {
            self.least_latency = self.least_latency.min(self.round.latency());
            self.scatter = 0.5 * (self.scatter + self.round.scatter());
            self.phase = phase;
            self.begin_round(setting, next_chunk);
        }
    }

    fn begin_round(&mut self, setting: Setting, next_chunk: u64) {
        self.unsettled = match self.phase {
            Phase::SlowStart => 0,
            _ if setting.batch != self.setting.batch => setting.requests,
            _ => setting.requests.saturating_sub(self.setting.requests),
        };
        if setting != self.setting {
            self.first_chunk = next_chunk;
        }
        (self.setting, self.round, self.has_restarted) = (setting, Round::new(setting), false);
    }

    fn after_slow_start_round(&mut self) -> Option<(Phase, Setting)> {
        let (round, Setting { requests, batch }) = (self.round, self.setting);
        if round.failures > 0 {
            let accepted = self.given_requests.unwrap_or(requests.div_ceil(2));
            return Some((Phase::Steady(None), Setting { requests: accepted, batch }));
        }
        if 2 * round.answers < requests {
            return None;
        }
        if round.latency() > tuning::SLOW_START_LATENCY * self.least_latency {
            // The round goes on, as the first measurement of this setting.
            self.phase = Phase::Steady(None);
            return None;
        }
        let more = self.setting_after(Step::More, &round).unwrap_or(self.setting);
        let larger = self.setting_after(Step::Larger, &round).unwrap_or(self.setting);
        Some((Phase::SlowStart, Setting { requests: more.requests, batch: larger.batch }))
    }

    fn after_steady_round(&mut self, previous: Option<Round>) -> Option<(Phase, Setting)> {
        let round = self.round;
        let is_precise = self.uncertainty(&round) < tuning::ROUND_PRECISION;
        if !self.is_long_enough() || !(is_precise || self.is_too_long()) {
            return None;
        }
        let has_changed = previous.is_some_and(|previous| {
            let change = (round.throughput() / previous.throughput()).ln().abs();
            change > tuning::CHANGE_OF_SERVER.ln() + 2.0 * self.uncertainty_between(&previous)
        });
        if has_changed {
            // This round may be partly from before the change, so no trial is compared with it.
            self.backoffs = [Backoff::default(); 4];
            return Some((Phase::Steady(None), self.setting));
        }
        Some(self.next_trial(round, None))
    }

    fn after_trial(&mut self, step: Step, best: Round) -> Option<(Phase, Setting)> {
        let (round, uncertainty) = (self.round, self.uncertainty_between(&best));
        let gain = worth(&round) - worth(&best);
        let is_clear = gain.abs() > 2.0 * uncertainty;
        if !self.is_long_enough() || !(is_clear || self.is_too_long()) {
            return None;
        }
        if step == Step::More {
            let is_refused = round.failed_share() > best.failed_share() + tuning::REFUSED_SHARE;
            self.refuses_above = is_refused.then_some(best.setting.requests);
        }
        let (winner, loser, undone) = if gain > if self.is_likely(step) { 0.0 } else { uncertainty }
        {
            (round, best, step.opposite())
        } else {
            (best, round, step)
        };
        let lost_share = (1.0 - loser.throughput() / winner.throughput()).max(tuning::LEAST_LOSS);
        let lost_latencies = lost_share * round.seconds() / winner.latency();
        if undone == step {
            self.postpone(step, lost_latencies, self.backoffs[step as usize].rejections);
            return Some(self.next_trial(best, None));
        }
        self.backoffs[step as usize] = Backoff::default();
        self.postpone(undone, lost_latencies, if is_clear { tuning::MOST_BACKOFFS / 2 } else { 0 });
        if step == Step::Larger && best.failures > 0 {
            // A quota on calls allows more requests in flight once each takes longer.
            (self.backoffs[Step::More as usize], self.refuses_above) = (Backoff::default(), None);
        }
        Some(self.next_trial(round, Some(step)))
    }

    /// Whether a step is kept when its gain is lost in the noise.
    fn is_likely(&self, step: Step) -> bool {
        let is_overhead_large = self.round.latency() < tuning::LONG_REQUEST * self.least_latency;
        match step {
            Step::More => false,
            Step::Fewer => true,
            Step::Larger => is_overhead_large,
            Step::Smaller => !is_overhead_large,
        }
    }

    /// What follows a round of the best setting. A step that has just gained is taken again.
    fn next_trial(&self, best: Round, gained: Option<Step>) -> (Phase, Setting) {
        let is_due = |&step: &Step| {
            let backoff = self.backoffs[step as usize];
            self.now >= backoff.since + backoff.latencies * best.latency()
        };
        let against_failures = (best.failed_share() > tuning::REFUSED_SHARE).then_some(Step::Fewer);
        let mut steps = against_failures.into_iter().chain(gained).chain(Step::ALL).filter(is_due);
        steps
            .find_map(|step| Some((Phase::Trial(step, best), self.setting_after(step, &best)?)))
            .unwrap_or((Phase::Steady(Some(best)), best.setting))
    }

    /// `None` if the step is not allowed, or would change nothing since other limits are tighter.
    fn setting_after(&self, step: Step, round: &Round) -> Option<Setting> {
        let Setting { mut requests, mut batch } = round.setting;
        let most_requests = self.given_requests.unwrap_or(tuning::MOST_REQUESTS);
        // A trial of less can halve the throughput, so it waits until the run is long enough to afford that.
        let is_affordable = |seconds: f64| {
            tuning::RETRIAL_WAIT * seconds <= self.now - self.started_at + tuning::SHORTEST_RUN
        };
        match step {
            Step::More if round.was_full => {
                let is_near_limit = self.refuses_above.is_some_and(|limit| requests >= limit);
                requests += if is_near_limit { requests.div_ceil(8) } else { requests };
                requests = requests.min(most_requests);
            }
            Step::Larger if round.has_used_batch() => {
                let is_first_try = self.backoffs[step as usize].rejections == 0;
                batch *= if is_first_try { tuning::GROWTH } else { 2.0 };
            }
            Step::Fewer if round.failed_share() > tuning::REFUSED_SHARE => {
                let useful = round.useful_slots().round() as usize;
                requests = useful.min(requests - 1).max(requests.div_ceil(2));
            }
            Step::Fewer
                if self.given_requests.is_none() && is_affordable(4.0 * round.latency()) =>
            {
                requests = requests.div_ceil(2);
            }
            Step::Smaller if is_affordable(4.0 * self.least_latency) => {
                batch = (0.5 * batch.min(round.largest_load)).max(self.block_load);
            }
            _ => {}
        }
        Some(Setting { requests, batch }).filter(|&setting| setting != round.setting)
    }

    fn postpone(&mut self, step: Step, lost_latencies: f64, rejections: i32) {
        let factor = tuning::RETRIAL_WAIT * f64::from(rejections.min(tuning::MOST_BACKOFFS)).exp2();
        self.backoffs[step as usize] = Backoff {
            since: self.now,
            latencies: factor * lost_latencies,
            rejections: rejections + 1,
        };
    }

    fn is_long_enough(&self) -> bool {
        let ended = self.round.answers + self.round.failures;
        ended >= self.setting.requests.max(tuning::FEWEST_ANSWERS)
    }

    fn is_too_long(&self) -> bool {
        self.round.answers >= tuning::MANY_ANSWERS
            && self.round.seconds() >= tuning::ROUND_SHARE * (self.now - self.started_at)
    }

    /// The relative standard error of a round's throughput.
    fn uncertainty(&self, round: &Round) -> f64 {
        let scatter = self.scatter.max(round.scatter()) + round.failed_share();
        (scatter / round.answers as f64).sqrt()
    }

    fn uncertainty_between(&self, other: &Round) -> f64 {
        self.uncertainty(&self.round).hypot(self.uncertainty(other))
    }
}

/// The logarithm of the throughput, less what it must gain to justify the setting and its failures.
fn worth(round: &Round) -> f64 {
    round.throughput().ln()
        - tuning::PRICE_OF_REQUESTS * (round.setting.requests as f64).log2()
        - tuning::PRICE_OF_BATCH * round.setting.batch.log2()
        - tuning::PRICE_OF_FAILURES * round.failed_share()
}
