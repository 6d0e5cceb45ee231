use std::collections::VecDeque;
use std::ops::Range;

use crate::dispatcher::Dispatcher;
use crate::job::Job;

/// Some records with their result, or with the cause for which they were skipped as bad.
pub(super) type Settled<T> = (Range<u64>, Result<T, String>);

/// The results that wait for the sink. It is public only for `loadplan-mpi` and `dispatch_json`.
#[doc(hidden)]
#[derive(Debug)]
pub struct Backlog<T> {
    is_in_order: bool,
    waiting: VecDeque<Settled<T>>,
    bad_blocks_seen: usize,
}

impl<T> Backlog<T> {
    /// The results leave in the records' order if the job asks for that, and otherwise as they came.
    pub fn new(job: &Job) -> Self {
        Self { is_in_order: job.is_in_order, waiting: VecDeque::new(), bad_blocks_seen: 0 }
    }

    /// Adds a result that the dispatcher has said to keep.
    pub fn push(&mut self, records: Range<u64>, result: T) {
        self.insert((records, Ok(result)));
    }

    /// The next result or skipped block that is due.
    pub fn pop(&mut self, dispatcher: &Dispatcher) -> Option<Settled<T>> {
        self.has_due(dispatcher).then(|| self.waiting.pop_front())?
    }

    pub(super) fn has_due(&mut self, dispatcher: &Dispatcher) -> bool {
        for (block, cause) in &dispatcher.bad_blocks()[self.bad_blocks_seen..] {
            self.insert((block.clone(), Err(cause.clone())));
            self.bad_blocks_seen += 1;
        }
        let is_due = |first| !self.is_in_order || first < dispatcher.settled_until();
        self.waiting.front().is_some_and(|(records, _)| is_due(records.start))
    }

    pub(super) fn first_record(&self) -> Option<u64> {
        self.waiting.front().map(|(records, _)| records.start)
    }

    pub(super) fn len(&self) -> usize {
        self.waiting.len()
    }

    fn insert(&mut self, settled: Settled<T>) {
        let goes_before = |other: &Settled<T>| !self.is_in_order || other.0.start < settled.0.start;
        self.waiting.insert(self.waiting.partition_point(goes_before), settled);
    }
}
