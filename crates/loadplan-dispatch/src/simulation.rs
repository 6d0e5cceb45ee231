//! A small simulator, for tests of policies.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::ops::Range;

use dlt_fleet::{Fleet, Source};
use loadplan_core::InputError;
use loadplan_core::solver::guard;
use ordered_float::OrderedFloat;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::{Chunk, Dispatcher, Error, Job, Report};

/// A fleet that does not behave as planned. The same scenario always gives the same run.
///
/// A worker pays its compute start-up for each chunk, and receives, computes and returns one chunk at a
/// time each, all three at once. A source with a limit handles its messages in the order of sending; the
/// results have that limit apart. [`Policy`](crate::policy::Policy) has an example.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Scenario {
    fleet: Fleet,
    records: u64,
    noise: f64,
    seed: u64,
    /// (worker, time, factor on its speed from then on); at a factor of 0 it is lost.
    changes: Vec<(usize, f64, f64)>,
    costs: Vec<f64>,
}

enum Event {
    Computed(Chunk, f64),
    Returned(Chunk, f64),
    Lost(usize),
}

impl Scenario {
    /// These workers, which take a record as their unit of load, and as yet behave as planned.
    pub fn new(fleet: Fleet, records: u64) -> Self {
        Self { fleet, records, noise: 0.0, seed: 0, changes: Vec::new(), costs: vec![1.0] }
    }

    /// About a minute's work for workers whose speeds differ up to tenfold, with overheads, links and noise.
    /// One slows down, and of four or more one is lost.
    ///
    /// # Errors
    /// If there is no worker, or there are over [`MAX_WORKERS`](crate::MAX_WORKERS).
    pub fn random(workers: usize, seed: u64) -> Result<Self, Error> {
        guard::count("workers", workers, 1..=crate::MAX_WORKERS)?;
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut between = |low: f64, high: f64| low + (high - low) * rng.random::<f64>().powi(2);
        let speeds: Vec<f64> = (0..workers).map(|_| between(1e3, 1e4)).collect();
        let draw = |&speed: &f64| {
            let machine =
                dlt_star::Worker::builder().throughput(speed).latency(between(1e-4, 0.02));
            dlt_fleet::Worker::new(machine.transfer_rate(between(1e-6, 5e-5)).build()?)
                .with_compute_startup(between(0.01, 0.2))
        };
        let fleet = Fleet::new(speeds.iter().map(draw).collect::<Result<Vec<_>, _>>()?)?;
        let scenario =
            Self::new(fleet, (60.0 * speeds.iter().sum::<f64>()) as u64).with_noise(0.1, seed)?;
        let scenario = scenario.with_speed_change(0, between(5.0, 50.0), 0.2)?;
        Ok(if workers >= 4 { scenario.with_loss(1, between(5.0, 50.0))? } else { scenario })
    }

    /// Makes each chunk's computing longer or shorter by up to this share, at random.
    ///
    /// # Errors
    /// Unless the share is from 0 to 1.
    pub fn with_noise(self, share: f64, seed: u64) -> Result<Self, InputError> {
        Ok(Self { noise: guard::probability("noise", share)?, seed, ..self })
    }

    /// Multiplies a worker's speed by `factor` from `time` on. Nobody is told.
    ///
    /// # Errors
    /// If there is no such worker, the time is negative, or the factor is not above 0.
    pub fn with_speed_change(
        self,
        worker: usize,
        time: f64,
        factor: f64,
    ) -> Result<Self, InputError> {
        self.with_change(worker, time, guard::positive("factor", factor, "number")?)
    }

    /// Loses a worker at `time`, which the dispatcher is told.
    ///
    /// # Errors
    /// If there is no such worker, or the time is negative.
    pub fn with_loss(self, worker: usize, time: f64) -> Result<Self, InputError> {
        self.with_change(worker, time, 0.0)
    }

    fn with_change(mut self, worker: usize, time: f64, factor: f64) -> Result<Self, InputError> {
        guard::count("worker", worker, 0..=self.fleet.workers().len() - 1)?;
        self.changes.push((worker, guard::non_negative("time", time, "time")?, factor));
        self.changes.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        Ok(self)
    }

    /// Cuts the input into equal parts, whose records take these multiples of the usual time.
    ///
    /// # Errors
    /// If there is no part or over 10,000, or a cost is not above 0.
    pub fn with_costs(self, costs: impl Into<Vec<f64>>) -> Result<Self, InputError> {
        let costs = costs.into();
        guard::count("costs.len()", costs.len(), 1..=10_000)?;
        costs.iter().try_for_each(|&cost| guard::positive("cost", cost, "number").map(drop))?;
        Ok(Self { costs, ..self })
    }

    /// A job of its records, which knows nothing else.
    pub fn job(&self) -> Job {
        Job::new(self.records)
    }

    /// The number of records.
    pub fn records(&self) -> u64 {
        self.records
    }

    /// No run without noise ends sooner: the time if every worker computed all the time. With noise, that
    /// of the luckiest run.
    pub fn floor(&self) -> f64 {
        let work = self.work(&(0..self.records)) * (1.0 - self.noise);
        let work_by = |time: f64| {
            (0..self.fleet.workers().len())
                .map(|worker| self.work_between(worker, 0.0, time))
                .sum::<f64>()
        };
        let (mut early, mut late) = (0.0, 1.0);
        while work_by(late) < work && late < 1e200 {
            late *= 2.0;
        }
        for _ in 0..60 {
            let middle = 0.5 * (early + late);
            *(if work_by(middle) < work { &mut early } else { &mut late }) = middle;
        }
        early
    }

    /// Runs a job of its records, such as [`job`](Self::job) with repeats or with a policy.
    ///
    /// # Errors
    /// If the job does not fit the scenario, or [`Error::NoWorkerLeft`].
    pub fn run(&self, job: Job) -> Result<Report, Error> {
        if job.records != self.records {
            return Err(InputError::new(
                "records",
                job.records,
                format!("give the scenario's {}", self.records),
            )
            .into());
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
        let mut free_at: Vec<f64> = workers.iter().map(dlt_fleet::Worker::available_at).collect();
        let (mut down, mut up) = (
            Links { source: 0.0, workers: free_at.clone() },
            Links { source: 0.0, workers: free_at.clone() },
        );
        let (mut now, mut is_lost) = (0.0, vec![false; workers.len()]);
        loop {
            while let Some(chunk) = dispatcher.next_chunk(now)? {
                let (worker, records) = (chunk.worker(), chunk.records());
                let start = free_at[worker].max(down.carry(
                    &self.fleet,
                    worker,
                    now,
                    (records.end - records.start) as f64,
                ));
                let work =
                    self.work(&records) * (1.0 + self.noise * (2.0 * rng.random::<f64>() - 1.0));
                free_at[worker] =
                    self.end_of(worker, start + workers[worker].compute_startup(), work);
                post(&mut events, free_at[worker], Event::Computed(chunk, free_at[worker] - start));
            }
            let wake_at = dispatcher.wake_at().unwrap_or(f64::INFINITY);
            let Some(next) = events.first_entry().filter(|_| !dispatcher.is_complete()) else {
                return Ok(dispatcher.report());
            };
            now = wake_at.min(*next.key().0);
            if now < *next.key().0 {
                continue;
            }
            match next.remove() {
                Event::Computed(chunk, seconds) => {
                    let results = ratio * (chunk.records().end - chunk.records().start) as f64;
                    let back = if ratio > 0.0 {
                        up.carry(&self.fleet, chunk.worker(), now, results)
                    } else {
                        now
                    };
                    post(&mut events, back, Event::Returned(chunk, seconds));
                }
                Event::Returned(chunk, seconds) if !is_lost[chunk.worker()] => {
                    _ = dispatcher.finish(now, chunk.id(), seconds)?;
                }
                Event::Lost(worker) if !std::mem::replace(&mut is_lost[worker], true) => {
                    dispatcher.lose(now, worker)?;
                }
                _ => {}
            }
        }
    }

    fn work(&self, records: &Range<u64>) -> f64 {
        let width = self.records as f64 / self.costs.len() as f64;
        let (start, end) = (records.start as f64, records.end as f64);
        let within = |(part, cost): (usize, &f64)| {
            cost * (end.min((part + 1) as f64 * width) - start.max(part as f64 * width)).max(0.0)
        };
        self.costs.iter().enumerate().map(within).sum()
    }

    /// A worker's speeds, as (from, until, records for each second).
    fn speeds(&self, worker: usize) -> impl Iterator<Item = (f64, f64, f64)> + '_ {
        let first = self.changes.partition_point(|change| change.0 < worker);
        let changes = self.changes[first..].iter().take_while(move |change| change.0 == worker);
        let ends = changes.map(|change| (change.1, change.2)).chain([(f64::INFINITY, 0.0)]);
        ends.scan(
            (0.0, 1.0 / self.fleet.workers()[worker].machine().compute_rate()),
            |(from, speed), (until, factor)| {
                Some((
                    std::mem::replace(from, until),
                    until,
                    std::mem::replace(speed, *speed * factor),
                ))
            },
        )
    }

    fn work_between(&self, worker: usize, start: f64, end: f64) -> f64 {
        self.speeds(worker)
            .map(|(from, until, speed)| speed * (until.min(end) - from.max(start)).max(0.0))
            .sum()
    }

    /// Infinite if the worker is lost first.
    fn end_of(&self, worker: usize, start: f64, mut work: f64) -> f64 {
        for (from, until, speed) in
            self.speeds(worker).filter(|stretch| stretch.1 > start && stretch.2 > 0.0)
        {
            let from = from.max(start);
            if work <= speed * (until - from) {
                return from + work / speed;
            }
            work -= speed * (until - from);
        }
        f64::INFINITY
    }
}

impl Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} records for {}; {} faults", self.records, self.fleet, self.changes.len())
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
