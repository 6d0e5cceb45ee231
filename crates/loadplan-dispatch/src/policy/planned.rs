use std::collections::VecDeque;
use std::ops::Range;

use loadplan_core::solver::Ranges;

use super::adaptive::Adaptive;
use super::request::Request;
use super::rule::{Decision, Policy, Timing};

/// Gives each worker its ranges of a plan, two at a time. What cannot go as planned is shared out like any
/// other job.
pub(crate) struct Planned {
    by_worker: Vec<VecDeque<Range<u64>>>,
    otherwise: Adaptive,
}

impl Planned {
    pub fn new(ranges: &Ranges, workers: usize) -> Self {
        let mut by_worker = vec![VecDeque::new(); workers];
        ranges.iter().for_each(|(worker, range)| by_worker[worker].push_back(range));
        Self { by_worker, otherwise: Adaptive::default() }
    }

    fn next_range(&mut self, request: &Request) -> Option<Range<u64>> {
        let ranges = self.by_worker.get_mut(request.worker())?;
        loop {
            let planned = ranges.front()?;
            match request.fresh_from(planned.start).filter(|fresh| fresh.start < planned.end) {
                Some(fresh) => {
                    return Some(fresh.start.max(planned.start)..fresh.end.min(planned.end));
                }
                None => ranges.pop_front(),
            };
        }
    }
}

impl Policy for Planned {
    fn chunk_size(&mut self, request: &Request) -> u64 {
        self.otherwise.chunk_size(request)
    }

    fn decide(&mut self, request: &Request) -> Decision {
        match self.next_range(request) {
            Some(range) if request.chunks_in_hand() < 2 => Decision::Send(range),
            None if request.has_had_trouble() || request.fresh_from(0).is_none() => {
                self.otherwise.decide(request)
            }
            _ => Decision::Wait,
        }
    }

    fn learn(&mut self, timing: &Timing) {
        self.otherwise.learn(timing);
    }
}
