//! A run's records and workers, and what has been learned of them.

use std::ops::Range;

use loadplan_cluster::{Fleet, Worker};

use crate::activity::Fate;
use crate::fit::{Conditions, SHORTEST_TIME};
use crate::ledger::{Flight, Ledger, Origin};
use crate::scale::Scale;
use crate::server::Server;
use crate::tuning;
use crate::window::Window;
use crate::worker::WorkerState;

pub(crate) struct State {
    pub scale: Scale,
    /// Whether more records may come than `scale` has.
    pub is_open_ended: bool,
    pub ledger: Ledger,
    /// `None` if all records are admitted from the start.
    pub window: Option<Window>,
    pub is_on_servers: bool,
    /// The seconds that a chunk should not pass, which may be infinite.
    pub longest_chunk: f64,
    /// The blocks that are heavy enough to hold up the end. Each review drops those that have been sent.
    pub heavy_blocks: Vec<Range<u64>>,
    /// Whether the job goes on past bad records.
    pub skips_bad_records: bool,
    /// The blocks that were left out, with the causes.
    pub bad_blocks: Vec<(Range<u64>, String)>,
    /// Whether the remaining records are a likelier cause of the failures than an outage. They are then *sifted*: each
    /// block is tried alone until it succeeds or is blamed, and its failures no longer make a worker rest.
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
        let block = self.scale.block;
        let worker = WorkerState::new(hint, memory, block, self.result_ratio, self.now);
        let server = self.is_on_servers.then(|| Server::new(self.scale.mean_load(block), self.now));
        self.workers.push(WorkerState { server, ..worker });
    }

    /// A guess at the records that a stream has still to give; 0 once the end is known.
    pub fn unread(&self) -> u64 {
        let least = self.scale.block.saturating_mul(tuning::LEAST_UNREAD * self.present as u64);
        let guess = self.scale.records.max(least).min(u64::MAX - self.scale.records);
        if self.is_open_ended { guess } else { 0 }
    }

    /// The records that are still to be admitted before `end`, with those that a stream is expected to give.
    pub fn upcoming_before(&self, end: u64) -> Vec<Range<u64>> {
        self.ledger.unadmitted_before(end.min(self.scale.records + self.unread()))
    }

    /// The number of all records that are still to be admitted.
    pub fn upcoming(&self) -> u64 {
        self.upcoming_before(u64::MAX).iter().map(|range| range.end - range.start).sum()
    }

    /// Fits the window to what the workers hold. The argument is the load that they all do during the slowest chunk.
    pub fn resize_window(&mut self, load_per_slowest_chunk: f64) {
        let (Some(window), scale) = (&mut self.window, &self.scale) else { return };
        let need_of = |worker: &WorkerState| {
            let batch = scale.mean_load(worker.preferred_batch);
            let planned = worker.server.as_ref().map_or(tuning::GROWTH * batch, |server| {
                server.slots() as f64 * server.search.setting.batch.max(batch)
            });
            planned.max(worker.recently_held)
        };
        let present = || self.workers.iter().filter(|worker| worker.is_present);
        let need: f64 = present().map(need_of).sum();
        let records = |load: f64| (load / scale.mean_load(1)).ceil() as u64;

        let trip = self.workers.iter().map(WorkerState::shortest_trip).fold(0.0, f64::max);
        let part = if self.is_open_ended { trip / tuning::FULL_WINDOW_TRIP } else { 1.0 };
        let per_worker =
            part.clamp(tuning::LEAST_WINDOW_PART, 1.0) * tuning::WINDOW_PER_WORKER as f64;
        let per_worker = (per_worker as u64).max(scale.block.saturating_mul(tuning::WINDOW));
        // However large the records are, the window has room for the batches and requests that the user has set.
        let least = present().map(WorkerState::given_need).fold(scale.block, u64::saturating_add);
        let affordable = window.affordable.max(least.saturating_mul(tuning::WINDOW));
        let default_length = per_worker.saturating_mul(self.present.max(1) as u64).min(affordable);
        // If no chunk has ever worked, the input may start with bad records. The workers are then probed further on.
        let is_stuck = self.skips_bad_records
            && self.ledger.settled.count == self.resumed
            && present().all(|worker| worker.health.is_down());
        let least_need = if is_stuck { tuning::LEAST_STRETCHED_WINDOW / tuning::WINDOW } else { 0 };
        window.resize(
            default_length,
            records(need).max(least_need),
            records(load_per_slowest_chunk),
        );
    }

    /// Admits the records that the window allows, and that have been read.
    pub fn move_window(&mut self) {
        // Records of an earlier run take up no room, so passing them may allow a further move.
        while let Some(window) = &mut self.window {
            window.advance(&self.ledger);
            let end = window.end;
            if !self.admit(end) {
                break;
            }
        }
    }

    /// Admits one more block, from those that the window keeps back.
    pub fn admit_reserve(&mut self) {
        if let Some(window) = &self.window {
            let next = self.ledger.admitted_until.saturating_add(self.scale.block);
            self.admit(next.min(window.hard_end(&self.ledger)));
        }
    }

    /// Admits the whole blocks before `end` that have been read, and says whether there were any.
    fn admit(&mut self, end: u64) -> bool {
        let records = self.scale.records;
        let is_all = end >= records && !self.is_open_ended;
        let end = if is_all { records } else { self.scale.block_start(end.min(records)) };
        let is_new = end > self.ledger.admitted_until;
        self.ledger.admit(end);
        // New records are not under suspicion, and can show whether the workers work.
        self.is_sifting &= !is_new;
        is_new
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
        let fading = 1.0 - 0.5 / worker.slots() as f64;
        worker.recently_held = worker.held.max(fading * worker.recently_held);
        let in_flight = worker.chunks.len();
        if let Some(server) = &mut worker.server {
            server.search.pass_time(self.now, in_flight);
        }
        let id = self.ledger.send(index, in_flight + 1, range, origin, self.sender_free_at);
        worker.chunks.push_back(id);
        id
    }

    /// Takes a chunk off its worker and out of the ledger.
    pub fn land(&mut self, id: u64) -> Option<Flight> {
        let flight = self.ledger.land(id)?;
        let worker = &mut self.workers[flight.worker];
        if let Some(server) = &mut worker.server {
            server.search.pass_time(self.now, worker.chunks.len());
        }
        worker.chunks.retain(|&other| other != id);
        worker.held = if worker.chunks.is_empty() {
            0.0
        } else {
            worker.held - self.scale.load(&flight.range)
        };
        Some(flight)
    }

    /// Stops waiting for a chunk that may yet be reported. The caller must put its records back.
    pub fn give_up(&mut self, id: u64) -> Option<Flight> {
        let flight = self.land(id)?;
        self.ledger.given_up.insert(id, flight.worker);
        self.ledger.unwanted.insert(id);
        Some(flight)
    }

    /// Learns from a chunk that has just come back.
    pub fn learn(&mut self, id: u64, flight: &Flight, compute_seconds: f64) {
        let (load, seconds) = (self.scale.load(&flight.range), compute_seconds.max(SHORTEST_TIME));
        let is_first_block = self.quickest_block == 0.0 && self.scale.is_one_block(&flight.range);
        if is_first_block || seconds < self.quickest_block {
            self.quickest_block = seconds;
        }
        let worker = &mut self.workers[flight.worker];
        let fate = if flight.is_live { Fate::Kept } else { Fate::Discarded };
        if let Some(server) = &mut worker.server {
            let latency = (self.now - flight.sent_at).max(SHORTEST_TIME);
            let expected = server.latency.map_or(latency, |known| known.line().seconds(load));
            server.succeed(id, load, latency, self.now);
            if worker.health.is_probed() {
                server.search.forget_outage();
            }
            server.search.answer(id, load, latency, self.ledger.next_id);
            let in_flight = flight.in_flight.max(worker.chunks.len() + 1);
            worker.compute.observe(load, latency / in_flight as f64, &self.run);
            worker.activity.add(flight.sent_at.min(self.now)..self.now, fate);
            return self.score((latency / expected).ln().abs());
        }
        let was_known = worker.compute.is_known();
        let miss = worker.compute.observe(load, seconds, &self.run);
        worker.link.observe(flight, load, seconds, self.now, &self.run);
        let end = worker.link.computed_at.max(0.0);
        worker.activity.add(end - compute_seconds..end, fate);
        if was_known {
            self.score(miss);
        }
    }

    /// Notes that a chunk has kept its worker busy for nothing until now.
    pub fn write_off(&mut self, flight: &Flight, fate: Fate) {
        let worker = &mut self.workers[flight.worker];
        let free_at = if worker.server.is_some() { 0.0 } else { worker.link.computed_at };
        let started = flight.sent_at.max(free_at).min(self.now);
        worker.activity.add(started..self.now, fate);
        worker.link.computed_at = self.now;
        worker.health.seconds_to_fail = self.now - started;
        let has_lost_time = self.now - started > tuning::NEGLIGIBLE * self.run.length;
        if has_lost_time && worker.compute.is_known() && worker.server.is_none() {
            self.score(tuning::MISS_OF_FAILURE);
        }
    }

    /// Adds a forecast's miss to the run's error, which is a running mean over about one chunk of each worker.
    fn score(&mut self, miss: f64) {
        self.run.error += (miss.min(1.0) - self.run.error) / (self.present + 2) as f64;
    }

    /// Measures the noise in overheads from how each worker's second overhead differs from its first.
    /// Warm-ups only cause falls, and costly records only rises, but noise causes both. So the jitter is the mean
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
