//! Runs a dispatcher on a scenario, with a simulated clock.

use std::collections::BTreeMap;

use loadplan_cluster::{Fleet, Source, Worker};
use loadplan_core::InputError;
use ordered_float::OrderedFloat;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use crate::dispatcher::{Chunk, Dispatcher};
use crate::error::Error;
use crate::job::Job;
use crate::report::{Report, Seal};
use crate::scenario::Scenario;

/// A chunk comes with its time of computing, or with `None` if it has failed.
enum Event {
    Computed(Chunk, Option<f64>),
    Returned(Chunk, Option<f64>),
    Lost(usize),
}

impl Scenario {
    /// Runs a job of its records, such as [`job`](Self::job) with a policy.
    ///
    /// # Errors
    /// If the job does not fit the scenario, or the run ends early.
    pub fn run(&self, job: Job) -> Result<Report, Error> {
        if job.records != self.records() {
            let remedy = format!("give the scenario's {}", self.records());
            return Err(InputError::new("records", job.records, remedy).into());
        }
        let (workers, ratio) = (self.fleet.workers(), self.fleet.result_ratio());
        let mut dispatcher = Dispatcher::new(job, workers.len())?;
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        let (mut events, mut serials) = (BTreeMap::new(), 0_u64..);
        let mut post = |events: &mut BTreeMap<_, _>, time: f64, event| {
            events.insert((OrderedFloat(time), serials.next()), event)
        };
        for &(worker, time, _) in self.changes.iter().filter(|change| change.2 == 0.0) {
            post(&mut events, time, Event::Lost(worker));
        }
        let mut free_at = Vec::from_iter(workers.iter().map(Worker::available_at));
        let mut warm_ups = Vec::from_iter(workers.iter().map(Worker::compute_startup));
        let [mut down, mut up] = [(); 2].map(|()| Links { source: 0.0, workers: free_at.clone() });
        let (mut now, mut is_lost) = (0.0, vec![false; workers.len()]);
        let load = |chunk: &Chunk| (chunk.records().end - chunk.records().start) as f64;
        while !dispatcher.is_complete() {
            while let Some(chunk) = dispatcher.next_chunk(now)? {
                let worker = chunk.worker();
                let start = free_at[worker].max(down.carry(&self.fleet, worker, now, load(&chunk)));
                let warm_at = start + std::mem::take(&mut warm_ups[worker]);
                let (end, has_failed) = self.compute(worker, &chunk.records(), warm_at, &mut rng);
                free_at[worker] = end;
                post(
                    &mut events,
                    end,
                    Event::Computed(chunk, (!has_failed).then_some(end - start)),
                );
            }
            let wake_at = dispatcher.wake_at().unwrap_or(f64::INFINITY);
            let Some(next) = events.first_entry().filter(|next| *next.key().0 <= wake_at) else {
                now = wake_at;
                continue;
            };
            now = *next.key().0;
            match next.remove() {
                Event::Computed(chunk, seconds) => {
                    let results = ratio * load(&chunk);
                    let back = if ratio > 0.0 {
                        up.carry(&self.fleet, chunk.worker(), now, results)
                    } else {
                        now
                    };
                    post(&mut events, back, Event::Returned(chunk, seconds));
                }
                Event::Returned(chunk, _) if is_lost[chunk.worker()] => {}
                Event::Returned(chunk, Some(seconds)) => {
                    _ = dispatcher.finish(now, chunk.id(), seconds)?;
                }
                Event::Returned(chunk, None) => {
                    dispatcher.fail(now, chunk.id(), "a simulated failure")?;
                }
                Event::Lost(worker) if std::mem::replace(&mut is_lost[worker], true) => {}
                Event::Lost(worker) => dispatcher.lose(now, worker)?,
            }
        }
        Ok(Report { seal: Seal(Some(self.fingerprint())), ..dispatcher.report() })
    }
}

/// When the source and each link are free, in one direction.
struct Links {
    source: f64,
    workers: Vec<f64>,
}

impl Links {
    /// When a message that is ready at `now` has arrived.
    fn carry(&mut self, fleet: &Fleet, worker: usize, now: f64, load: f64) -> f64 {
        let machine = fleet.workers()[worker].machine();
        let (start, data) = (now.max(self.workers[worker]), machine.transfer_rate() * load);
        self.workers[worker] = start + data;
        let occupied = match fleet.source() {
            Source::Shared { transfer_rate } => transfer_rate * load,
            Source::OneAtATime => machine.startup() + data,
            _ => 0.0,
        };
        self.source = self.source.max(now) + occupied;
        (self.workers[worker] + machine.startup()).max(self.source)
    }
}
