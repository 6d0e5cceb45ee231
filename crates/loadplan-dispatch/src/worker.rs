//! What the dispatcher knows of one worker.

use std::collections::VecDeque;

use loadplan_cluster::{Machine, Worker};
use loadplan_core::RELATIVE_TOLERANCE;
use loadplan_core::solver::guard;

use crate::activity::Activity;
use crate::fit::{Fit, Line, SHORTEST_TIME};
use crate::link::Link;
use crate::recovery::health::Health;
use crate::server::Server;
use crate::tuning;

/// A round trip below these seconds is rounding, and not a link.
const LEAST_TRIP: f64 = 100.0 * SHORTEST_TIME;

pub(crate) struct WorkerState {
    pub hint: Option<Worker>,
    pub is_present: bool,
    /// For a server, this is fitted to each request's share of the time, as if they came one after another.
    pub compute: Fit,
    pub server: Option<Server>,
    pub link: Link,
    pub health: Health,
    pub activity: Activity,
    /// The ids of its chunks under way, oldest first.
    pub chunks: VecDeque<u64>,
    /// The load of those chunks, and the most load that it may hold.
    pub held: f64,
    pub memory: f64,
    /// The most load that it has held lately.
    pub recently_held: f64,
    /// The most records in a chunk, as the job has set it.
    pub largest_batch: u64,
    /// The most load in a chunk, as its hint has set it.
    pub largest_load: f64,
    /// Its chunks are multiples of this many records.
    pub preferred_batch: u64,
}

impl WorkerState {
    pub fn new(
        hint: Option<&Worker>,
        memory: f64,
        block: u64,
        result_ratio: f64,
        now: f64,
    ) -> Self {
        let compute = hint.map_or_else(Fit::default, |hint| {
            // If a hint has a start-up but no overhead, each chunk may well pay that start-up.
            let offset = if hint.batch_overhead() > 0.0 {
                hint.batch_overhead()
            } else {
                hint.compute_startup()
            };
            Fit::hinted(Line { offset, rate: hint.machine().compute_rate() })
        });
        Self {
            hint: hint.cloned(),
            is_present: true,
            compute,
            server: None,
            link: Link::new(hint, result_ratio, now),
            health: Health::default(),
            activity: Activity::new(now),
            chunks: VecDeque::new(),
            held: 0.0,
            memory,
            recently_held: 0.0,
            largest_batch: u64::MAX,
            largest_load: hint.and_then(Worker::largest_batch).unwrap_or(f64::INFINITY),
            preferred_batch: block,
        }
    }

    pub fn name(&self) -> Option<&str> {
        self.hint.as_ref()?.name()
    }

    pub fn has_room_for(&self, load: f64) -> bool {
        load <= (self.memory - self.held) * (1.0 + RELATIVE_TOLERANCE)
    }

    /// How many chunks it works on at once.
    pub fn slots(&self) -> usize {
        self.server.as_ref().map_or(1, Server::slots)
    }

    /// The records of one preferred batch in each of the requests that the user has set.
    pub fn given_need(&self) -> u64 {
        let requests =
            self.server.as_ref().and_then(|server| server.search.findings.given_requests);
        self.preferred_batch.saturating_mul(requests.unwrap_or(1) as u64)
    }

    /// Whether it would start on a further chunk at once.
    pub fn has_free_slot(&self) -> bool {
        self.chunks.len() < if self.health.is_probed() { 1 } else { self.slots() }
    }

    /// The seconds from sending a small chunk to having its result; 0 until that is known.
    pub fn shortest_trip(&self) -> f64 {
        let latency = self.server.as_ref().and_then(|server| server.latency);
        latency.map_or(self.compute.least_seconds() + self.link.trip.line.offset, |latency| {
            latency.line().offset
        })
    }

    pub fn is_failing(&self) -> bool {
        self.is_present && (self.health.failures_in_a_row > 0 || self.health.is_busy)
    }

    /// The most load in a chunk by the job and the hint, for records of this mean load.
    pub fn declared_limit(&self, record_load: f64) -> f64 {
        match self.largest_batch {
            u64::MAX => self.largest_load,
            records => self.largest_load.min(records as f64 * record_load),
        }
    }

    /// The worker as it was measured, or else as it was hinted. `None` if neither tells its rate.
    pub fn measured(&self, record_load: f64, result_ratio: f64) -> Option<Worker> {
        let ceiling = self.health.ceiling;
        let found = if ceiling.refusals >= 2 { ceiling.proven } else { f64::INFINITY };
        let limit = self.declared_limit(record_load).min(found);
        // If chunks cannot grow, the time of a full one is all that a plan needs.
        let is_at_limit = tuning::CEILING_PRECISION * ceiling.proven >= limit;
        let overall = self
            .compute
            .overall()
            .filter(|&(_, work)| work >= tuning::MEASURABLE_WORK || is_at_limit);
        let Some((compute, _)) = overall else { return self.hint.clone() };

        let link = self.link.measured(result_ratio);
        let link = if link.seconds(ceiling.proven) > LEAST_TRIP { link } else { Line::default() };
        let accepted =
            |time: f64| if time < guard::SMALLEST { 0.0 } else { time.min(guard::LARGEST) };
        let machine =
            (self.name().into_iter().fold(Machine::builder(), |builder, name| builder.name(name)))
                .startup(accepted(link.offset))
                .transfer_rate(accepted(link.rate))
                .compute_rate(accepted(compute.rate).max(guard::SMALLEST));
        Worker::new(machine.build().ok()?)
            .with_compute_startup(accepted(self.compute.warm_up(compute)))
            .and_then(|worker| worker.with_batch_overhead(accepted(compute.offset)))
            .and_then(|worker| worker.with_largest_batch(limit))
            .ok()
    }
}
