//! Decides when a block has failed so often that it must be bad.
//!
//! A failure is a *strike* against a block only if the block was alone in its chunk, and its worker has
//! succeeded at other records since the block last failed. The worker is then said to *vouch* for the
//! failure. So a broken worker gives no strikes, and an outage gives few.

use super::patience::{Patience, hopeful_chunks, is_last_block};
use super::suspects::Suspects;
use crate::ledger::{Flight, History};
use crate::state::State;
use crate::tuning;

#[derive(Default)]
struct Tally {
    successes: usize,
    failures: usize,
}

impl Tally {
    /// The chance that the next try fails, by Laplace's rule of succession.
    fn chance_of_failure(&self) -> f64 {
        (self.failures + 1) as f64 / (self.failures + self.successes + 2) as f64
    }
}

/// How often blocks fail by chance in this run.
#[derive(Default)]
pub(super) struct Guilt {
    /// The number of strikes that the job has set.
    most_failures: Option<usize>,
    /// The latest time at which a chunk was sent that has succeeded.
    newest_success: f64,
    /// The tries of single blocks that have succeeded in the end.
    good_blocks: Tally,
    /// The first tries of single blocks, on workers that were steady.
    first_tries: Tally,
}

impl Guilt {
    pub fn new(most_failures: Option<usize>) -> Self {
        Self { most_failures, ..Self::default() }
    }

    pub fn note_success(&mut self, state: &State, flight: &Flight) {
        self.newest_success = self.newest_success.max(flight.sent_at);
        if state.scale.is_one_block(&flight.range) {
            self.good_blocks.successes += 1;
            self.good_blocks.failures += flight.history.lone_failures;
        }
        self.first_tries.successes += usize::from(is_first_try(state, flight));
    }

    pub fn note_failure(&mut self, state: &State, flight: &Flight) {
        self.first_tries.failures += usize::from(is_first_try(state, flight));
    }

    /// Whether a block that has just failed alone is bad. `history` includes that failure.
    pub fn is_bad(
        &self,
        state: &State,
        flight: &Flight,
        history: History,
        suspects: &Suspects,
        patience: &Patience,
    ) -> bool {
        let fewest = self.most_failures.unwrap_or(tuning::FEWEST_FAILURES);
        let is_enough = |count: usize| {
            let is_beyond_chance =
                self.chance_that_a_good_block_fails().powf(count as f64) < tuning::FALSE_BLAME;
            count >= fewest && (is_beyond_chance || self.most_failures.is_some())
        };
        // Chunks that began before an outage still succeed during it, and so lead to strikes. Only a chunk
        // that was sent after the block had failed alone shows that this was no outage.
        let is_confirmed =
            history.first_lone_failure.is_some_and(|time| time <= self.newest_success);
        let worker = &state.workers[flight.worker];
        if is_enough(history.strikes)
            && (is_confirmed || !worker.is_present || self.most_failures.is_some())
        {
            return true;
        }
        if history.lone_failures < fewest || !worker.health.has_worked() {
            return false;
        }
        if state.is_sifting {
            return self.good_blocks.failures == 0 || is_enough(history.lone_failures);
        }
        // With no fresh records left, no more strikes can come. A block that already stands out is then
        // blamed after the short patience.
        let is_one_of_many = !state.bad_blocks.is_empty() && suspects.contains(flight.range.start);
        (is_confirmed || is_one_of_many)
            && state.ledger.fresh.count == 0
            && patience.short_deadline().is_some_and(|deadline| flight.sent_at >= deadline)
            && !hopeful_chunks(state, flight).any(|chunk| chunk.is_live)
            && (history.strikes >= 2 || is_last_block(state, flight))
    }

    /// A good block's failures are counted only when it succeeds, so `good_blocks` lags behind. Once any good block
    /// has failed, the first tries count too, although bad blocks are among them.
    fn chance_that_a_good_block_fails(&self) -> f64 {
        let chance = self.good_blocks.chance_of_failure();
        if self.good_blocks.failures == 0 {
            chance
        } else {
            chance.max(self.first_tries.chance_of_failure())
        }
    }
}

fn is_first_try(state: &State, flight: &Flight) -> bool {
    state.scale.is_one_block(&flight.range)
        && flight.history.failures == 0
        && state.workers[flight.worker].health.is_steady()
}
