//! A run's records and workers, and what has been learned of them. Every way of sizing chunks works on this.

use std::collections::VecDeque;
use std::ops::Range;

use crate::costs::Costs;
use crate::estimate::{Estimate, SHORTEST_TIME};
use crate::ledger::{Flight, Ledger, Origin, Resend};
use crate::report::Log;
use crate::scale::Scale;

/// A worker that has failed this often in a row gets only a rare probe while another is sound.
pub(crate) const MOST_FAILURES_IN_A_ROW: usize = 3;

pub(crate) struct Worker {
    pub name: Option<String>,
    pub estimate: Estimate,
    /// Its chunks under way, oldest first, and their load.
    pub chunks: VecDeque<u64>,
    pub held: f64,
    pub memory: f64,
    pub is_present: bool,
    pub failures_in_a_row: usize,
    /// From the sending of its latest failed chunk until that failed.
    pub last_failure: Range<f64>,
    pub chunks_sent: u64,
    pub log: Log,
}

impl Worker {
    pub fn is_sound(&self) -> bool {
        self.is_present && self.failures_in_a_row < MOST_FAILURES_IN_A_ROW
    }
}

/// Records to send.
pub(crate) struct Pick {
    pub range: Range<u64>,
    pub origin: Origin,
    pub is_sample: bool,
}

pub(crate) struct State {
    pub scale: Scale,
    /// Of the scale's heavy blocks, at least those that are unsent.
    pub heavy: VecDeque<Range<u64>>,
    pub ledger: Ledger,
    pub costs: Costs,
    pub workers: Vec<Worker>,
    /// How many of them have not left.
    pub present: usize,
    pub may_repeat: bool,
    /// How often some records may fail, and how many chunks have.
    pub most_failures: usize,
    pub failures: u64,
    /// The records that were done before this run.
    pub resumed: u64,
    pub result_ratio: f64,
    pub sender_overhead: f64,
    pub sender_free_at: f64,
    /// In seconds from the first call, as are all times here.
    pub now: f64,
    /// The typical share by which a chunk's time is off its forecast.
    pub error: f64,
    /// How long the whole run is expected to take; 0 until that is known.
    pub length: f64,
}

impl State {
    pub fn add_worker(&mut self, hint: Option<&dlt_fleet::Worker>, memory: f64) {
        self.present += 1;
        self.workers.push(Worker {
            name: hint.and_then(|hint| hint.machine().name()).map(Into::into),
            estimate: Estimate::new(hint, self.result_ratio, self.now),
            chunks: VecDeque::new(),
            held: 0.0,
            memory,
            is_present: true,
            failures_in_a_row: 0,
            last_failure: 0.0..0.0,
            chunks_sent: 0,
            log: Log::new(self.now),
        });
    }

    pub fn positions(&self, range: &Range<u64>) -> Range<f64> {
        self.scale.position(range.start)..self.scale.position(range.end)
    }

    pub fn work(&self, range: &Range<u64>) -> f64 {
        let load = self.scale.load(range);
        // Past 2^53 records, the positions of a short range are equal.
        if self.costs.is_even() {
            load
        } else {
            self.costs.work(self.positions(range)).max(1e-7 * load)
        }
    }

    /// The work that waits to be sent.
    pub fn waiting_work(&self) -> f64 {
        let resends = self.ledger.resends.iter().map(|resend| resend.range.clone());
        self.ledger.unsent.iter().chain(resends).map(|range| self.work(&range)).sum()
    }

    /// Whether these records should go to `worker`, as long as there is a choice.
    pub fn suits(&self, resend: &Resend, worker: usize) -> bool {
        let holder = resend.original.map(|original| self.ledger.flights[&original].worker);
        holder != Some(worker) && !resend.failed_on.contains(&worker)
    }

    /// The start of `range` within `load`, but at least a block, if the worker has room for that.
    pub fn fitting(&self, worker: usize, range: &Range<u64>, load: f64) -> Option<Range<u64>> {
        let Worker { memory, held, .. } = self.workers[worker];
        let head = self.scale.head(range, load.min(memory - held));
        let head = if head.is_empty() { self.scale.first_block(range) } else { head };
        (self.scale.load(&head) <= (memory - held) * (1.0 + 1e-9)).then_some(head)
    }

    /// Up to `records` for a worker: failed ones first. With `is_last_resort`, even some that have failed there.
    pub fn next_records(&self, worker: usize, records: u64, is_last_resort: bool) -> Option<Pick> {
        let resends = self.ledger.resends.iter().enumerate();
        let resends = resends.filter(|(_, resend)| {
            self.suits(resend, worker) || (is_last_resort && resend.original.is_none())
        });
        let resends = resends.map(|(place, resend)| (resend.range.clone(), Origin::Resend(place)));
        resends.chain(self.ledger.unsent.iter().map(|range| (range, Origin::Unsent))).find_map(
            |(range, origin)| {
                let wanted = range.start..range.end.min(range.start.saturating_add(records));
                let load = if wanted == range { f64::INFINITY } else { self.scale.load(&wanted) };
                Some(Pick { range: self.fitting(worker, &range, load)?, origin, is_sample: false })
            },
        )
    }

    /// Returns the chunk's id.
    pub fn send(&mut self, worker: usize, Pick { range, origin, is_sample }: Pick) -> u64 {
        self.sender_free_at = self.sender_free_at.max(self.now) + self.sender_overhead;
        let receiver = &mut self.workers[worker];
        receiver.held += self.scale.load(&range);
        receiver.chunks_sent += 1;
        let id = self.ledger.send(worker, range, origin, self.sender_free_at, is_sample);
        receiver.chunks.push_back(id);
        id
    }

    /// Takes a chunk that is no longer under way off its worker.
    pub fn release(&mut self, id: u64, flight: &Flight) {
        let worker = &mut self.workers[flight.worker];
        worker.chunks.retain(|&other| other != id);
        worker.held = if worker.chunks.is_empty() {
            0.0
        } else {
            worker.held - self.scale.load(&flight.range)
        };
        if flight.is_sample {
            self.costs.sample_back();
        }
    }

    /// Learns from a chunk that has just come back.
    pub fn learn(&mut self, flight: &Flight, compute_seconds: f64) {
        let (load, mut work, positions) = (
            self.scale.load(&flight.range),
            self.work(&flight.range),
            self.positions(&flight.range),
        );
        let seconds = compute_seconds.max(SHORTEST_TIME);
        let Estimate { compute, largest, .. } = self.workers[flight.worker].estimate;
        let expected = compute.rate * work;
        // A time that is mostly overhead says little about the rest.
        if compute.is_known && expected.max(seconds - compute.offset) > 0.3 * compute.offset {
            let factor = (seconds - compute.offset).max(0.05 * seconds) / expected;
            if !self.costs.is_even() && largest > 0.0 {
                self.costs.observe(positions, factor);
                work = self.work(&flight.range);
            }
            let weight = (1.5 / self.workers.len() as f64).min(0.3);
            self.error += weight * (factor.ln().abs().min(1.0) - self.error);
        }
        let estimate = &mut self.workers[flight.worker].estimate;
        estimate.compute.observe(work, seconds, self.length);
        estimate.observe_trip(load, flight, seconds, self.now, self.length);
    }
}
