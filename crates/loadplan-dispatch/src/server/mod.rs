//! A worker that takes several requests at once, and answers them in any order.
//!
//! Nothing is assumed about its inside. The [`search`] finds the number of requests and their size by
//! trial, and the latency of a request is expected to be like that of the recent ones.

mod findings;
pub(crate) mod round;
mod search;
mod step;

use std::ops::Range;

use self::search::Search;
use crate::fit::Line;
use crate::tuning;

/// Running means over about one round of requests.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Latency {
    pub seconds: f64,
    pub load: f64,
    /// The quickest answer so far.
    least: f64,
    /// The mean logarithm of the factor by which an answer was later or sooner than expected.
    spread: f64,
}

impl Latency {
    /// The time of one request by its load, with its wait inside the server.
    pub fn line(&self) -> Line {
        let work = (self.seconds - self.least).max(tuning::LEAST_WORK * self.seconds);
        Line { offset: self.least, rate: work / self.load }
    }

    /// After how long a request of this load is overdue.
    pub fn overdue_after(&self, load: f64) -> f64 {
        let longest_expected = self.seconds * (load / self.load).max(1.0);
        tuning::OVERDUE_REQUEST * (2.0 * self.spread).exp() * longest_expected
    }

    fn observe(&mut self, load: f64, seconds: f64, weight: f64) {
        self.spread += weight * ((seconds / self.line().seconds(load)).ln().abs() - self.spread);
        self.seconds += weight * (seconds - self.seconds);
        self.load += weight * (load - self.load);
        self.least = self.least.min(seconds);
    }
}

pub(crate) struct Server {
    pub search: Search,
    /// `None` until it has answered.
    pub latency: Option<Latency>,
    /// How many slots are left empty for now, because of failures.
    withheld: usize,
    /// The highest id among the chunks that it has answered, and when it last answered.
    newest_answer: u64,
    pub answered_at: f64,
    /// The id of the first chunk that was sent after the latest failure that counted against its health.
    first_after_failure: u64,
    /// The records of its latest failure, if it has not answered since.
    just_failed: Option<Range<u64>>,
    /// Its answers since it last failed two requests in a row, of different records.
    calm_answers: usize,
}

impl Server {
    pub fn new(block_load: f64, now: f64) -> Self {
        Self {
            search: Search::new(block_load, now),
            latency: None,
            withheld: 0,
            newest_answer: 0,
            answered_at: now,
            first_after_failure: 0,
            just_failed: None,
            calm_answers: tuning::CALM_ANSWERS,
        }
    }

    /// How many requests it may have now.
    pub fn slots(&self) -> usize {
        self.search.setting.requests.saturating_sub(self.withheld).max(1)
    }

    /// Whether it has answered a chunk that was sent after this one.
    pub fn has_overtaken(&self, chunk: u64) -> bool {
        chunk < self.newest_answer
    }

    /// Notes an answer, which gives back half of the withheld slots, and at least two.
    pub fn succeed(&mut self, chunk: u64, load: f64, seconds: f64, now: f64) {
        (self.newest_answer, self.answered_at) = (self.newest_answer.max(chunk), now);
        self.withheld = self.withheld.saturating_sub(2).min(self.withheld / 2);
        (self.just_failed, self.calm_answers) = (None, self.calm_answers + 1);
        let weight = 1.0 / self.search.setting.requests.max(tuning::FEWEST_ANSWERS) as f64;
        let first = Latency { seconds, load, least: seconds, spread: 0.0 };
        let latency = self.latency.get_or_insert(first);
        // Answers from before a warm-up ended, or from before the load grew, say little about the next.
        if seconds * tuning::GROWTH < latency.least || load > tuning::SURPRISE * latency.load {
            (latency.seconds, latency.load) = (seconds, load);
        }
        latency.observe(load, seconds, weight);
    }

    /// Whether it has lately failed whatever it was sent. A failure then says little about the records or their size.
    pub fn is_refusing(&self) -> bool {
        self.calm_answers < tuning::CALM_ANSWERS
    }

    /// Notes a refusal. Two in a row, of different records, show that the server is refusing. `is_fair_test` is false
    /// if these records may be the cause.
    pub fn note_refused_records(&mut self, records: &Range<u64>, is_fair_test: bool) {
        let is_apart =
            |earlier: Range<u64>| earlier.end <= records.start || records.end <= earlier.start;
        if self.just_failed.replace(records.clone()).is_some_and(is_apart) && is_fair_test {
            self.calm_answers = 0;
        }
    }

    /// Leaves the slot of a failed request empty, so that a server that refuses is not asked again at once.
    pub fn withhold_slot(&mut self, in_flight: usize) {
        let most = self.search.setting.requests - 1;
        self.withheld = self.withheld.max(most.saturating_sub(in_flight.saturating_sub(1)));
    }

    /// Whether the failure of this chunk is a new event. It is not if the chunk was already under way at the
    /// previous event. `next_chunk` is the id that the next chunk will get.
    pub fn counts_failure(&mut self, chunk: u64, next_chunk: u64) -> bool {
        let is_new = chunk >= self.first_after_failure;
        if is_new {
            self.first_after_failure = next_chunk;
        }
        is_new
    }
}
