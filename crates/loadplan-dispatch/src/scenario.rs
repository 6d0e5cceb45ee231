//! Describes a fleet that does not behave as planned, and what one chunk takes on it.

use std::fmt::{self, Display};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use loadplan_cluster::{Fleet, MAX_WORKERS, Machine, Worker};
use loadplan_core::InputError;
use loadplan_core::solver::guard;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::error::Error;
use crate::job::Job;
use crate::report::Report;

/// A fleet that does not behave as planned. The same scenario always gives the same run.
///
/// A worker pays its compute start-up once and its batch overhead for each chunk, and refuses a chunk above
/// its largest batch without saying why. It receives, computes and returns one chunk at a time each, all
/// three at once. A source with a limit handles its messages in the order of sending; the
/// results have that limit apart. [`Policy`](crate::policy::Policy) has an example.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Scenario {
    pub(crate) fleet: Fleet,
    records: u64,
    noise: f64,
    pub(crate) seed: u64,
    /// (worker, time, factor on its speed from then on); at a factor of 0 it is lost.
    pub(crate) changes: Vec<(usize, f64, f64)>,
    costs: Vec<f64>,
    troubles: Vec<Trouble>,
}

/// Something that goes wrong in a [`Scenario`], of which the dispatcher is not told.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Trouble {
    /// The first range of workers fail every chunk that is under way in the second range of times.
    Outage(Range<usize>, Range<f64>),
    /// Any chunk fails with this chance, at a random moment.
    RandomFailures(f64),
    /// A chunk fails after these seconds.
    Timeout(f64),
    /// Every chunk with this record fails.
    BadRecord(u64),
    /// A chunk takes as long as the next multiple of this many records.
    WholeBatches(u64),
    /// Past this many records in one chunk, the rest take three times as long.
    Swapping(u64),
    /// Overheads have a long tail: one in `n` is over `n` to this power times as long, for a power up to 1.
    NoisyOverheads(f64),
}

impl Scenario {
    /// These workers, which take a record as their unit of load, and as yet behave as planned.
    pub fn new(fleet: Fleet, records: u64) -> Self {
        Self {
            fleet,
            records,
            noise: 0.0,
            seed: 0,
            changes: Vec::new(),
            costs: vec![1.0],
            troubles: Vec::new(),
        }
    }

    /// About a minute's work for workers whose speeds differ up to tenfold, with overheads, links and noise.
    /// One slows down, and of four or more one is lost.
    ///
    /// # Errors
    /// If there is no worker, or there are over [`MAX_WORKERS`].
    pub fn random(workers: usize, seed: u64) -> Result<Self, Error> {
        guard::count("workers", workers, 1..=MAX_WORKERS)?;
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut between = |low: f64, high: f64| low + (high - low) * rng.random::<f64>().powi(2);
        let speeds: Vec<f64> = (0..workers).map(|_| between(1e3, 1e4)).collect();
        let draw = |&speed: &f64| {
            let machine = Machine::builder().throughput(speed).latency(between(1e-4, 0.02));
            Worker::new(machine.transfer_rate(between(1e-6, 5e-5)).build()?)
                .with_batch_overhead(between(0.01, 0.2))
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

    /// Adds a kind of trouble. What is random follows the seed of [`with_noise`](Self::with_noise).
    ///
    /// # Errors
    /// If a number is out of range, or names a worker or record that is not there.
    pub fn with_trouble(mut self, trouble: Trouble) -> Result<Self, InputError> {
        match &trouble {
            Trouble::Outage(workers, times) => {
                guard::count(
                    "workers.end",
                    workers.end,
                    workers.start.saturating_add(1)..=self.fleet.workers().len(),
                )?;
                guard::non_negative("times.start", times.start, "time")?;
                guard::positive("the length of the outage", times.end - times.start, "time")?;
            }
            Trouble::RandomFailures(chance) => _ = guard::probability("chance", *chance)?,
            Trouble::NoisyOverheads(power) => _ = guard::probability("power", *power)?,
            Trouble::Timeout(seconds) => _ = guard::positive("timeout", *seconds, "time")?,
            Trouble::BadRecord(record) if *record >= self.records => {
                return Err(InputError::new(
                    "record",
                    record,
                    format!("give one below {}", self.records),
                ));
            }
            Trouble::WholeBatches(0) => {
                return Err(InputError::new("batch", 0, "give 1 record or more"));
            }
            _ => {}
        }
        self.troubles.push(trouble);
        Ok(self)
    }

    /// A job of its records that allows repeats, and knows nothing else.
    pub fn job(&self) -> Job {
        Job::new(self.records).with_repeats()
    }

    /// The workers as they were planned.
    pub fn fleet(&self) -> &Fleet {
        &self.fleet
    }

    /// The same scenario on other workers.
    ///
    /// # Errors
    /// If a change of speed, a loss or an outage names a worker that the fleet lacks.
    pub fn with_fleet(self, fleet: Fleet) -> Result<Self, InputError> {
        let in_outages = self.troubles.iter().filter_map(|trouble| match trouble {
            Trouble::Outage(workers, _) => Some(workers.end - 1),
            _ => None,
        });
        let last = self.changes.iter().map(|change| change.0).chain(in_outages).max();
        guard::count("worker", last.unwrap_or(0), 0..=fleet.workers().len() - 1)?;
        Ok(Self { fleet, ..self })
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

    /// Whether this very report came from [`run`](Self::run) on an equal scenario, from its start. It is
    /// public only for the lab.
    #[doc(hidden)]
    pub fn has_made(&self, report: &Report) -> bool {
        report.seal.0 == Some(self.fingerprint()) && report.resumed == 0
    }

    pub(crate) fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        format!("{self:?}").hash(&mut hasher);
        hasher.finish()
    }

    /// When a worker that starts on these records at `start` is done with them, and whether it has failed.
    pub(crate) fn compute(
        &self,
        index: usize,
        records: &Range<u64>,
        start: f64,
        rng: &mut Xoshiro256PlusPlus,
    ) -> (f64, bool) {
        let (worker, count) = (&self.fleet.workers()[index], (records.end - records.start) as f64);
        let (mut overhead, mut paid) = (worker.batch_overhead(), count);
        for trouble in &self.troubles {
            match *trouble {
                Trouble::WholeBatches(batch) => paid = (paid / batch as f64).ceil() * batch as f64,
                Trouble::Swapping(most) => paid += 2.0 * (count - most as f64).max(0.0),
                Trouble::NoisyOverheads(power) => {
                    overhead /= (1.0 - rng.random::<f64>()).powf(power);
                }
                _ => {}
            }
        }
        let noise = 1.0 + self.noise * (2.0 * rng.random::<f64>() - 1.0);
        let at_once = start + overhead;
        let end = self.end_of(index, at_once, self.work(records) * noise * paid / count);
        let fails_at = |trouble: &Trouble| match trouble {
            Trouble::Outage(workers, times) => {
                (workers.contains(&index) && start < times.end && times.start <= end)
                    .then(|| at_once.max(times.start))
            }
            Trouble::RandomFailures(chance) => rng
                .random_bool(*chance)
                .then(|| start + rng.random_range(f64::EPSILON..1.0) * (end - start)),
            Trouble::Timeout(seconds) => (end > start + seconds).then_some(start + seconds),
            Trouble::BadRecord(record) => records.contains(record).then_some(at_once),
            _ => None,
        };
        let refusal = worker.largest_batch().filter(|&largest| count > largest).map(|_| at_once);
        let failure = self.troubles.iter().filter_map(fails_at).chain(refusal).reduce(f64::min);
        (failure.unwrap_or(end), failure.is_some())
    }

    fn work(&self, records: &Range<u64>) -> f64 {
        let width = self.records as f64 / self.costs.len() as f64;
        let (start, end) = (records.start as f64, records.end as f64);
        let within = |(part, cost): (usize, &f64)| {
            cost * (end.min((part + 1) as f64 * width) - start.max(part as f64 * width)).max(0.0)
        };
        let parts = self.costs.iter().enumerate().skip((start / width) as usize);
        // Past 2^53 records, the ends of a short range are equal.
        let least = f64::EPSILON * (records.end - records.start) as f64;
        parts.take_while(|&(part, _)| part as f64 * width < end).map(within).sum::<f64>().max(least)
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
        let faults = self.changes.len() + self.troubles.len();
        write!(f, "{} records for {}; {faults} faults", self.records, self.fleet)
    }
}
