//! Tells a chunk that was too large from a worker that is down.
//!
//! After one failure a worker goes on with a chunk under its ceiling, and after two with a single block.
//! If that fails too, the size was not the cause: the ceiling is restored and the worker rests.

use crate::ceiling::Ceiling;
use crate::tuning;

#[derive(Default)]
pub(crate) struct Health {
    /// The number of its latest success, among all successes of the run; 0 if it has had none.
    pub last_success: u64,
    pub failures_in_a_row: usize,
    /// The failures since its latest success that were put down to the records instead.
    pub excuses: usize,
    pub rests_in_a_row: i32,
    /// The rests that it has lately needed to recover, less one for each success since.
    usual_rests: i32,
    pub resting_until: f64,
    /// The time until which it has asked to be left alone. A result that was under way does not end that rest.
    pub asked_until: f64,
    /// The length of its latest rest. It shrinks with each success, so a worker that keeps relapsing,
    /// as under a limit on calls, does not start from the shortest rest every time.
    rest: f64,
    /// When its latest run of rests began, and how long that lasted.
    down_since: f64,
    downtime: f64,
    /// Its successes since its latest run of rests, and between the two latest runs.
    successes_since_rest: Option<f64>,
    successes_between_rests: Option<f64>,
    /// Whether its latest failure was a request to wait, which says nothing against the next chunk.
    pub is_busy: bool,
    /// How long its latest failure took.
    pub seconds_to_fail: f64,
    pub ceiling: Ceiling,
    pub ceiling_at_last_success: Ceiling,
    /// A load that has just failed once, although it had worked before. A second failure lowers the ceiling.
    doubted_load: Option<f64>,
    /// The smallest load that has failed for an unknown cause since its latest success.
    smallest_failure: Option<f64>,
    /// Whether its next chunk is to be of a size that it has done.
    keeps_to_proven: bool,
}

impl Health {
    pub fn succeed(&mut self, successes: u64, load: f64, overhead: f64) {
        self.successes_since_rest = self.successes_since_rest.map(|count| count + 1.0);
        self.usual_rests = self.rests_in_a_row.max(self.usual_rests - 1);
        (self.last_success, self.failures_in_a_row, self.rests_in_a_row) = (successes, 0, 0);
        (self.resting_until, self.is_busy, self.excuses) = (self.asked_until, false, 0);
        (self.rest, self.keeps_to_proven) = (self.rest / 2.0, false);
        self.smallest_failure = None;
        self.doubted_load.take_if(|doubted| 2.0 * load > *doubted);
        self.ceiling.accept(load, overhead);
        self.ceiling_at_last_success = self.ceiling;
    }

    pub fn note_failed_load(&mut self, load: f64) {
        self.smallest_failure =
            Some(self.smallest_failure.map_or(load, |smallest| smallest.min(load)));
    }

    /// Whether a server that succeeds at this load may have been down only for larger requests. If one as small has
    /// failed too, the cause was an outage or a quota, and the sizes that have worked still hold.
    pub fn has_recovered_by_shrinking(&self, load: f64) -> bool {
        self.rests_in_a_row > 0
            && self.has_shrunk_probes(true)
            && self.smallest_failure.is_none_or(|smallest| load < smallest)
    }

    /// Notes that a chunk of several blocks has failed, for which its size may be to blame.
    pub fn doubt_size(&mut self, load: f64) {
        // One failure of a size that has worked before is more likely chance.
        if load <= self.ceiling.proven && self.doubted_load.replace(load).is_none() {
            return;
        }
        self.doubted_load = None;
        let is_first = self.ceiling.refusals == 0;
        self.ceiling.refuse(load, if is_first { 0.0 } else { self.seconds_to_fail });
    }

    /// As [`doubt_size`](Self::doubt_size), and keeps to proven sizes until the next success or rest.
    pub fn doubt_untried_size(&mut self, load: f64) {
        self.doubt_size(load);
        self.keeps_to_proven = true;
    }

    /// Starts a rest of at least `first_rest` seconds, and `growth` times as long as the one just before.
    pub fn rest(&mut self, now: f64, first_rest: f64, growth: f64) {
        (self.ceiling, self.keeps_to_proven) = (self.ceiling_at_last_success, false);
        // Chunks that were sent before the rest began say nothing new.
        if now >= self.resting_until {
            if self.rests_in_a_row == 0 {
                self.down_since = now;
                self.successes_between_rests = self.successes_since_rest.replace(0.0);
            }
            let longer = if self.rests_in_a_row > 0 { growth * self.rest } else { self.rest };
            self.rest = longer.max(first_rest).min(tuning::LONGEST_REST);
            self.resting_until = now + self.rest;
            self.downtime = self.resting_until - self.down_since;
            self.rests_in_a_row = self.rests_in_a_row.saturating_add(1);
        }
    }

    /// Shortens the present rest of a server, which can be probed at next to no cost.
    pub fn limit_rest(&mut self, now: f64) {
        let share_of_downtime = tuning::SERVER_REST_SHARE * (now - self.down_since);
        self.rest = self.rest.min(tuning::SERVER_REST.max(share_of_downtime));
        self.resting_until = self.resting_until.min(now + self.rest).max(self.asked_until);
        self.downtime = self.downtime.min((self.resting_until - self.down_since).max(0.0));
    }

    /// Ends a rest early. If the worker then fails, its next rest is no longer than this one was to be.
    pub fn wake(&mut self) {
        self.resting_until = self.asked_until;
        self.rest /= tuning::REST_GROWTH;
    }

    /// The seconds of rest for each of its successes, which is what a limit on calls costs a chunk.
    /// 0 until it has been down twice.
    pub fn refusal_delay(&self) -> f64 {
        let successes = self.successes_between_rests.zip(self.successes_since_rest);
        successes.map_or(0.0, |(between, since)| self.downtime / (between + since))
    }

    pub fn is_down(&self) -> bool {
        self.rests_in_a_row >= tuning::RESTS_UNTIL_DOWN
    }

    pub fn has_worked(&self) -> bool {
        self.last_success > 0
    }

    /// Whether it is up, and has shown that it takes one chunk right after another.
    pub fn is_steady(&self) -> bool {
        !self.is_probed() && self.successes_since_rest.is_none_or(|count| count >= 2.0)
    }

    /// Whether it is steady, and has succeeded since the time when the run had this many successes.
    pub fn can_vouch(&self, successes_before: u64) -> bool {
        self.is_steady() && self.last_success > successes_before
    }

    /// Whether its next chunk is to find out if it works at all.
    pub fn is_probed(&self) -> bool {
        !self.is_busy && (self.failures_in_a_row >= 2 || self.rests_in_a_row > 0)
    }

    /// Whether it has been down for so long that its probes are smaller than its usual chunks.
    pub fn has_shrunk_probes(&self, is_server: bool) -> bool {
        self.is_probed()
            && (self.rests_in_a_row == 0 || self.rests_in_a_row > self.full_probes(is_server))
    }

    /// The most load for its next chunk, if the policy asks for `wanted`.
    pub fn most_load(&self, wanted: f64, block_load: f64, is_server: bool) -> f64 {
        let load = wanted.min(if self.keeps_to_proven {
            self.ceiling.proven
        } else {
            self.ceiling.limit(block_load)
        });
        match self.rests_in_a_row {
            _ if !self.has_shrunk_probes(is_server) => load,
            0 => 0.0,
            rests => load / f64::from(rests - self.full_probes(is_server)).powi(2).exp2(),
        }
    }

    fn full_probes(&self, is_server: bool) -> i32 {
        if is_server {
            tuning::FULL_PROBES_OF_SERVER.saturating_add(self.usual_rests)
        } else {
            tuning::FULL_PROBES
        }
    }
}
