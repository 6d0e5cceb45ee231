//! Hands out chunks by a policy or by a plan, to each worker as soon as it has room.

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;

use crate::ledger::Origin;
use crate::policy::{Policy, Request};
use crate::state::{Pick, State};

pub(crate) struct ByPolicy {
    pub policy: Box<dyn Policy>,
    /// (chunks in hand, worker) for those that may have room.
    asking: BTreeSet<(usize, usize)>,
    /// Those that found nothing for them.
    refused: BTreeSet<usize>,
}

impl ByPolicy {
    pub fn new(policy: Box<dyn Policy>) -> Self {
        Self { policy, asking: BTreeSet::new(), refused: BTreeSet::new() }
    }

    pub fn notice(&mut self, state: &State, worker: usize) {
        self.asking.insert((state.workers[worker].chunks.len(), worker));
    }

    /// After records have come back to wait.
    pub fn ask_again(&mut self, state: &State) {
        std::mem::take(&mut self.refused).into_iter().for_each(|worker| self.notice(state, worker));
    }

    pub fn next(&mut self, state: &State) -> Option<(usize, Pick)> {
        while let Some((_, worker)) = self.asking.pop_first() {
            let receiver = &state.workers[worker];
            if !receiver.is_sound() || receiver.chunks.len() >= self.policy.chunks_in_hand().max(1)
            {
                continue;
            }
            let (records, records_left) = (state.scale.records, state.ledger.unsent.count);
            let request = Request { worker, workers: state.present.max(1), records, records_left };
            let size = state.ledger.has_waiting().then(|| self.policy.chunk_size(&request));
            match size.and_then(|size| state.next_records(worker, size, false)) {
                Some(pick) => return Some((worker, pick)),
                None => _ = self.refused.insert(worker),
            }
        }
        None
    }
}

/// A plan's ranges in their order. A worker with several has two in hand at most.
pub(crate) struct ByPlan {
    pub ranges: VecDeque<(usize, Range<u64>)>,
}

impl ByPlan {
    pub fn next(&mut self, state: &State) -> Option<(usize, Pick)> {
        loop {
            let (worker, planned) = self.ranges.front_mut()?;
            let receiver = &state.workers[*worker];
            let Some(unsent) = state
                .ledger
                .unsent
                .within(planned)
                .into_iter()
                .next()
                .filter(|_| receiver.is_sound())
            else {
                self.ranges.pop_front();
                continue;
            };
            let is_too_large = state.scale.load(&unsent) > receiver.memory - receiver.held;
            if receiver.chunks.len() >= 2 || (is_too_large && !receiver.chunks.is_empty()) {
                return None;
            }
            let Some(range) = state.fitting(*worker, &unsent, f64::INFINITY) else {
                self.ranges.pop_front();
                continue;
            };
            let worker = *worker;
            planned.start = range.end;
            if planned.is_empty() {
                self.ranges.pop_front();
            }
            return Some((worker, Pick { range, origin: Origin::Unsent, is_sample: false }));
        }
    }
}
