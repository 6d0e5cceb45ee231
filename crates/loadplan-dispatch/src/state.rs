//! A run's records and workers, and what has been learned of them.

use std::ops::Range;

use loadplan_cluster::{Fleet, Worker};

use crate::activity::Fate;
use crate::fit::{Conditions, SHORTEST_TIME};
use crate::ledger::{Flight, Ledger, Origin};
use crate::scale::Scale;
use crate::tuning;
use crate::worker::WorkerState;

pub(crate) struct State {
    pub scale: Scale,
    pub ledger: Ledger,
    /// The blocks that are heavy enough to hold up the end. Each review drops those that have been sent.
    pub heavy_blocks: Vec<Range<u64>>,
    /// The blocks that were left out, with the causes.
    pub bad_blocks: Vec<(Range<u64>, String)>,
    /// Whether the records that are left have been found at fault as a group. Each block is then tried
    /// alone until it succeeds or is blamed, and its failures no longer make a worker rest.
    pub is_sifting: bool,
    pub workers: Vec<WorkerState>,
    /// How many of them have not left.
    pub present: usize,
    /// How many chunks have failed.
    pub failures: u64,
    /// The records that were done before this run.
    pub resumed: u64,
    pub result_ratio: f64,
    pub sender_overhead: f64,
    pub sender_free_at: f64,
    /// In seconds from the first call, as are all times here.
    pub now: f64,
    pub run: Conditions,
    /// The least time that any worker needs for a block, as far as seen; 0 until one has had a single block.
    pub quickest_block: f64,
}

impl State {
    pub fn add_worker(&mut self, hint: Option<&Worker>, memory: f64) {
        self.present += 1;
        self.workers.push(WorkerState::new(
            hint,
            memory,
            self.scale.block,
            self.result_ratio,
            self.now,
        ));
    }

    pub fn records_done(&self) -> u64 {
        let left_out: u64 = self.bad_blocks.iter().map(|(block, _)| block.end - block.start).sum();
        self.ledger.settled.count - left_out
    }

    /// Returns the chunk's id.
    pub fn send(&mut self, index: usize, range: Range<u64>, origin: Origin) -> u64 {
        self.sender_free_at = self.sender_free_at.max(self.now) + self.sender_overhead;
        let worker = &mut self.workers[index];
        worker.held += self.scale.load(&range);
        let id = self.ledger.send(index, range, origin, self.sender_free_at);
        worker.chunks.push_back(id);
        id
    }

    /// Takes a chunk off its worker and out of the ledger.
    pub fn land(&mut self, id: u64) -> Option<Flight> {
        let flight = self.ledger.land(id)?;
        let worker = &mut self.workers[flight.worker];
        worker.chunks.retain(|&other| other != id);
        worker.held = if worker.chunks.is_empty() {
            0.0
        } else {
            worker.held - self.scale.load(&flight.range)
        };
        Some(flight)
    }

    /// Learns from a chunk that has just come back.
    pub fn learn(&mut self, flight: &Flight, compute_seconds: f64) {
        let (load, seconds) = (self.scale.load(&flight.range), compute_seconds.max(SHORTEST_TIME));
        let is_first_block = self.quickest_block == 0.0 && self.scale.is_one_block(&flight.range);
        if is_first_block || seconds < self.quickest_block {
            self.quickest_block = seconds;
        }
        let worker = &mut self.workers[flight.worker];
        let was_known = worker.compute.is_known();
        let miss = worker.compute.observe(load, seconds, &self.run);
        worker.link.observe(flight, load, seconds, self.now, &self.run);
        let end = worker.link.computed_at.max(0.0);
        let fate = if flight.is_live { Fate::Kept } else { Fate::Discarded };
        worker.activity.add(end - compute_seconds..end, fate);
        if was_known {
            self.score(miss);
        }
    }

    /// Notes that a chunk has kept its worker busy for nothing until now.
    pub fn write_off(&mut self, flight: &Flight) {
        let worker = &mut self.workers[flight.worker];
        let started = flight.sent_at.max(worker.link.computed_at).min(self.now);
        worker.activity.add(started..self.now, Fate::Failed);
        worker.link.computed_at = self.now;
        worker.health.seconds_to_fail = self.now - started;
        if self.now - started > tuning::NEGLIGIBLE * self.run.length && worker.compute.is_known() {
            self.score(tuning::MISS_OF_FAILURE);
        }
    }

    /// The error is a running mean over about one chunk of each worker. No miss counts as more than 1.
    fn score(&mut self, miss: f64) {
        self.run.error += (miss.min(1.0) - self.run.error) / (self.present + 2) as f64;
    }

    /// Measures the noise in overheads from how each worker's second overhead differs from its first.
    /// Warm-ups only cause falls, and dear records only rises, but noise causes both. So the jitter is the mean
    /// rise or the mean fall, whichever is smaller.
    pub fn measure_jitter(&mut self) {
        let changes = self.workers.iter().filter_map(|worker| worker.compute.change_of_overhead());
        let (count, rises, falls) = changes.fold((0.0, 0.0, 0.0), |sums, change: f64| {
            (sums.0 + 1.0, sums.1 + change.max(0.0), sums.2 - change.min(0.0))
        });
        self.run.jitter = f64::min(rises, falls) / f64::max(count, 1.0);
    }

    pub fn measured_workers(&self) -> impl Iterator<Item = Option<Worker>> + '_ {
        self.workers
            .iter()
            .map(|worker| worker.measured(self.scale.mean_load(1), self.result_ratio))
    }

    /// `None` unless the rate of every worker is known.
    pub fn measured_fleet(&self) -> Option<Fleet> {
        let workers = self.measured_workers().collect::<Option<Vec<_>>>()?;
        Fleet::new(workers).and_then(|fleet| fleet.with_result_ratio(self.result_ratio)).ok()
    }
}
