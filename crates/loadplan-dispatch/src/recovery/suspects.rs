//! Tells bad records from an outage once no good records are left to test the workers with.
//!
//! A lasting outage begins after the last success. Records that were failing before that success are not
//! explained by it. If that is true of all the records that are left, they are the likelier cause.

use std::collections::VecDeque;
use std::ops::Range;

use crate::ledger::{Flight, History};
use crate::range_set::{RangeSet, without};
use crate::state::State;

#[derive(Default)]
pub(super) struct Suspects {
    /// The time, worker and records of each failure that no success has followed yet, the oldest first.
    recent_failures: VecDeque<(f64, usize, Range<u64>)>,
    /// The largest load that has succeeded. A larger chunk may have failed for its size.
    largest_success: f64,
    /// The suspects: records that failed before a later chunk succeeded, or lie beside a bad block. Records
    /// that are done fill the gaps, which keeps the set small.
    suspect_or_done: RangeSet,
}

impl Suspects {
    pub fn note_failure(&mut self, now: f64, flight: &Flight) {
        self.recent_failures.push_back((now, flight.worker, flight.range.clone()));
    }

    pub fn note_success(&mut self, state: &State, flight: &Flight) {
        self.largest_success = self.largest_success.max(state.scale.load(&flight.range));
        self.suspect_or_done.cover(flight.range.clone());
        while let Some((_, worker, range)) =
            self.recent_failures.pop_front_if(|(time, ..)| *time <= flight.sent_at)
        {
            let is_small = state.scale.is_one_block(&range)
                || state.scale.load(&range) <= self.largest_success;
            if is_small && state.workers[worker].health.has_worked() {
                self.suspect_or_done.cover(range);
            }
        }
    }

    /// Bad records come in runs, and can be told from an outage only while good ones are left. So the fresh records
    /// on both sides of a bad block become suspects, and are tried soon. The more bad blocks, the further this reaches.
    pub fn add_neighbours(&mut self, state: &mut State, block: &Range<u64>) {
        let (ledger, scale) = (&mut state.ledger, &state.scale);
        let reach = scale.block.saturating_mul(state.bad_blocks.len() as u64 + 1);
        let last_records =
            |stretch: Range<u64>| stretch.start.max(stretch.end.saturating_sub(reach))..stretch.end;
        let before = ledger.fresh.around(block.start.saturating_sub(1)).map(last_records);
        let after =
            ledger.fresh.around(block.end).map(|stretch| scale.first_records(&stretch, reach));
        for range in before.into_iter().chain(after) {
            ledger.fresh.remove(&range);
            ledger.wait(range, History { failures: 1, ..History::default() });
        }
        let end = block.end.saturating_add(reach).min(scale.records);
        self.suspect_or_done.cover(block.start.saturating_sub(reach)..end);
    }

    pub fn contains(&self, record: u64) -> bool {
        self.suspect_or_done.around(record).is_some()
    }

    /// Whether every admitted record that is not settled is a suspect.
    pub fn are_all_that_is_left(&self, state: &State) -> bool {
        let covered =
            self.suspect_or_done.starting_at(0).chain(state.ledger.settled.starting_at(0));
        without(0..state.ledger.admitted_until, covered.collect()).is_empty()
    }
}
