//! Order and journals. The results stay with the caller, who is told when to store each and says when it has.

use std::collections::VecDeque;
use std::ops::Range;

use loadplan::dispatch::{Backlog, Delivery, Dispatcher, Outcome};

pub struct Handover {
    pub backlog: Backlog<()>,
    pub delivery: Delivery,
    /// The records that are due and not yet accepted, oldest first, with the cause if they were skipped as bad.
    pub due: VecDeque<(Range<u64>, Result<(), String>)>,
    pub started_at: f64,
}

impl Handover {
    pub fn accept(&mut self, records: Range<u64>) -> Outcome<()> {
        if self.due.pop_front_if(|(next, _)| *next == records).is_none() {
            return Err(format!("the records {records:?} are not the next to be accepted").into());
        }
        Ok(self.delivery.accept(records)?)
    }

    /// Adds the results that have become due to `deliver`, and moves the window and the journal on.
    pub fn advance(
        &mut self,
        time: f64,
        dispatcher: &mut Dispatcher,
        deliver: &mut Vec<(u64, u64)>,
    ) -> Outcome<()> {
        while let Some((records, result)) = self.backlog.pop(dispatcher) {
            deliver.extend(result.is_ok().then_some((records.start, records.end)));
            self.due.push_back((records, result));
        }
        while let Some((block, Err(cause))) = self.due.pop_front_if(|(_, result)| result.is_err()) {
            self.delivery.skip(block, cause)?;
        }
        if dispatcher.is_in_order() {
            let until = self.due.front().map_or(dispatcher.settled_until(), |(next, _)| next.start);
            dispatcher.consume(time, until)?;
        }
        Ok(self.delivery.tick(time - self.started_at)?)
    }
}
