//! What a dispatcher tells of its run so far.

use std::ops::Range;

use super::Dispatcher;
use crate::checkpoint::Checkpoint;
use crate::forecast::Forecast;
use crate::progress::Progress;
use crate::range_set::without;
use crate::report::Report;

impl Dispatcher {
    /// How far the run has come. It takes time in proportion to the workers.
    pub fn progress(&self) -> Progress {
        let state = &self.run.state;
        let forecast =
            Forecast::new(state).filter(|forecast| forecast.is_sound && !state.is_open_ended);
        let end = forecast.map(|forecast| forecast.end_of_run(state));
        let seconds_left =
            if self.is_complete() { Some(0.0) } else { end.map(|end| end - state.now) };
        let (done, is_open_ended) = (state.records_done(), state.is_open_ended);
        Progress { done, records: state.scale.records.max(done), is_open_ended, seconds_left }
    }

    /// What has been done and learned, for [`Job::resuming`](crate::Job::resuming). Bad records that were skipped are not done.
    /// In a job that is in order, only what was [consumed](Self::consume) is done, with the bad records in it.
    pub fn checkpoint(&self) -> Checkpoint {
        let state = &self.run.state;
        let settled = Vec::from_iter(state.ledger.settled.starting_at(0));
        let records = state.scale.records.max(settled.last().map_or(0, |last| last.end));
        let earlier = self.resumed.as_ref().map_or(&[][..], Checkpoint::done);
        let missing = match self.consumed() {
            // A block is done whole or not at all, since a chunk cannot start inside one.
            Some(until) if until < records || state.is_open_ended => {
                without(state.scale.block_start(until)..records, earlier.to_vec())
            }
            Some(_) => Vec::new(),
            None => {
                let bad = state.bad_blocks.iter().map(|(block, _)| block.clone());
                without(0..records, settled).into_iter().chain(bad).collect()
            }
        };
        Checkpoint {
            records,
            is_open_ended: state.is_open_ended,
            done: without(0..records, missing),
            learned: state.measured_fleet(),
            weights_hash: Some(self.weights_hash),
        }
    }

    /// The run so far.
    pub fn report(&self) -> Report {
        Report::new(
            &self.run.state,
            if self.is_complete() { self.run.settled_at } else { self.run.state.now },
        )
    }

    /// The blocks that were left out as bad, with the causes, in the order in which that happened.
    pub(crate) fn bad_blocks(&self) -> &[(Range<u64>, String)] {
        &self.run.state.bad_blocks
    }
}
