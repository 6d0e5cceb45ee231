//! Decides how far into the input records may be sent, when the input is a stream or the results go out
//! in order.
//!
//! The window starts at the oldest record that the consumer has not taken. It holds a few times as many
//! unfinished or untaken records as the workers need to stay busy, which gives back-pressure. Records that
//! are done and only wait for an older one do not count, so the window stretches while a chunk is late.

use crate::ledger::Ledger;
use crate::tuning;

pub(crate) struct Window {
    /// The oldest record that the consumer has not taken. `None` if results are taken in any order.
    pub consumed: Option<u64>,
    /// The records before this one may be sent.
    pub end: u64,
    /// The most records that the user allows in the window.
    given_length: Option<u64>,
    /// The most records that fit in memory, as far as the runner can tell. It limits only the default length.
    pub affordable: u64,
    /// The length that is never passed.
    pub longest: u64,
    /// The length to which it stretches at present.
    stretched: u64,
    /// The records that the workers hold when all are busy.
    need: u64,
    block: u64,
}

impl Window {
    pub fn new(consumed: Option<u64>, given_length: Option<u64>, block: u64) -> Self {
        let (longest, stretched, affordable) = (block, block, u64::MAX);
        Self { consumed, end: 0, given_length, affordable, longest, stretched, need: 0, block }
    }

    /// `default_length` applies unless the user has given a length. `need` is the records that the workers hold when
    /// all are busy, and `per_slowest_chunk` is the records that they do while the slowest of them does one chunk.
    pub fn resize(&mut self, default_length: u64, need: u64, per_slowest_chunk: u64) {
        self.longest = self.given_length.unwrap_or(default_length);
        // The last records are kept back, for workers that must show that they work while a record fails.
        let reserve = (self.longest / 4).min(self.block.saturating_mul(tuning::WINDOW_RESERVE));
        let wanted = need.max(per_slowest_chunk).saturating_mul(tuning::STRETCHED_WINDOW);
        self.stretched =
            wanted.max(tuning::LEAST_STRETCHED_WINDOW).min(self.longest - reserve).max(self.block);
        self.need = need.max(self.block);
    }

    /// Where the window would end if its oldest record never came back.
    pub fn stretched_end(&self, ledger: &Ledger) -> u64 {
        self.start(ledger).saturating_add(self.stretched)
    }

    /// The end of the window with the records that are kept back.
    pub fn hard_end(&self, ledger: &Ledger) -> u64 {
        self.start(ledger).saturating_add(self.longest)
    }

    /// Moves the end on as far as is allowed now.
    pub fn advance(&mut self, ledger: &Ledger) {
        let untaken = ledger.settled_until() - self.start(ledger);
        let room = self.need.saturating_mul(tuning::WINDOW).saturating_sub(ledger.open + untaken);
        let end = ledger.admitted_until.max(ledger.settled_until()).saturating_add(room);
        let end = end.min(self.stretched_end(ledger));
        // A consumer that takes its results one by one would otherwise have records sent one by one.
        let least_step =
            if untaken > 0 { self.need.min(self.stretched / tuning::WINDOW) } else { 0 };
        if end >= self.end.saturating_add(least_step) {
            self.end = end;
        }
    }

    fn start(&self, ledger: &Ledger) -> u64 {
        self.consumed.unwrap_or_else(|| ledger.settled_until())
    }
}
