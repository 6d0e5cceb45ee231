//! What wrong rates do to a schedule.

use std::fmt::{self, Display};

use loadplan_core::solver::{Figure, guard};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::{Error, Schedule, Worker, check};

/// The limit on trials times the number of workers and chunks. It takes about a minute.
const MAX_STEPS: usize = 1_000_000_000;

/// How wrong the workers' numbers may be.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Noise {
    error: f64,
    trials: usize,
    seed: u64,
}

/// The makespans of one schedule over many trials.
#[derive(Clone, Debug, PartialEq)]
pub struct Spread {
    pub(crate) nominal: f64,
    /// Sorted, and not empty.
    pub(crate) makespans: Vec<f64>,
}

impl Noise {
    /// In each trial, every start-up and rate is off by a log-normal factor of its own, with a
    /// median of 1. `error`, from 0 to 1, is the deviation of its log: 0.1 is about 10%.
    ///
    /// It makes 200 trials from seed 1. The call that takes it checks its numbers.
    pub fn new(error: f64) -> Self {
        Self { error, trials: 200, seed: 1 }
    }

    /// Sets the number of trials.
    pub fn with_trials(self, trials: usize) -> Self {
        Self { trials, ..self }
    }

    /// Sets the seed.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Runs the trials, for this crate and for dlt-memory. `makespan` times the schedule, less its fixed
    /// send times, on one trial's workers.
    #[doc(hidden)]
    pub fn spread<E: From<Error>>(
        &self,
        workers: &[Worker],
        schedule: &Schedule,
        makespan: impl Fn(&[Worker], &Schedule) -> Result<f64, E>,
    ) -> Result<Spread, E> {
        self.validate(workers.len() + schedule.chunks().len())?;
        let untimed =
            Schedule::new(schedule.chunks().iter().map(|chunk| (chunk.worker(), chunk.load())));
        let (nominal, mut rng) =
            (makespan(workers, &untimed)?, Xoshiro256PlusPlus::seed_from_u64(self.seed));
        let mut trial = || {
            let mut perturbed = |value: f64| {
                let factor = (self.error * rng.sample::<f64, _>(StandardNormal)).exp();
                let least = if value > 0.0 { guard::SMALLEST } else { 0.0 };
                (value * factor).clamp(least, guard::LARGEST)
            };
            let wrong = workers.iter().map(|worker| {
                let link = Worker::builder()
                    .startup(perturbed(worker.startup()))
                    .transfer_rate(perturbed(worker.transfer_rate()));
                link.compute_rate(perturbed(worker.compute_rate())).build()
            });
            makespan(&wrong.collect::<Result<Vec<_>, _>>().map_err(Error::from)?, &untimed)
        };
        let mut makespans = (0..self.trials).map(|_| trial()).collect::<Result<Vec<_>, _>>()?;
        makespans.sort_by(f64::total_cmp);
        Ok(Spread { nominal, makespans })
    }

    fn validate(&self, size: usize) -> Result<(), Error> {
        if !(0.0..=1.0).contains(&self.error) {
            let remedy = "give a share from 0 to 1, such as 0.1 for 10%";
            return Err(guard::refuse("error", self.error, remedy).into());
        }
        Ok(guard::count("trials", self.trials, 1..=MAX_STEPS / size.max(100))?)
    }
}

/// Replays a schedule with every worker's numbers off by a random error.
///
/// The chunks keep their order and sizes, and each is sent as soon as it can be.
///
/// # Errors
/// If the schedule is invalid, the error is not from 0 to 1, or the trials times the workers and
/// chunks pass a billion.
///
/// # Example
/// ```
/// # use dlt_star::*;
/// let workers = vec![Worker::builder().compute_rate(1.0).build()?; 10];
/// let plan = min_makespan(&workers, 100.0, &Budget::default())?.into_plan();
/// // The slowest of ten decides, so errors that are as often good as bad still cost time.
/// let spread = sensitivity(&workers, &plan, &Noise::new(0.1))?;
/// assert!(spread.mean() > 1.1 * spread.nominal());
/// # Ok::<(), Error>(())
/// ```
pub fn sensitivity(
    workers: &[Worker],
    schedule: impl AsRef<Schedule>,
    noise: &Noise,
) -> Result<Spread, Error> {
    let (schedule, load) = (schedule.as_ref(), schedule.as_ref().load());
    crate::check::check_rules(workers, schedule)?;
    noise.spread(workers, schedule, |workers, schedule| check(workers, load, schedule))
}

impl Spread {
    /// The makespan if the numbers are right.
    pub fn nominal(&self) -> f64 {
        self.nominal
    }

    /// The makespan of each trial, from the shortest to the longest.
    pub fn makespans(&self) -> &[f64] {
        &self.makespans
    }

    /// The mean makespan of the trials.
    pub fn mean(&self) -> f64 {
        self.makespans.iter().sum::<f64>() / self.makespans.len() as f64
    }

    /// The makespan that this share of the trials stays within.
    ///
    /// # Errors
    /// Unless `share` is from 0 to 1.
    pub fn quantile(&self, share: f64) -> Result<f64, Error> {
        Ok(self.at(guard::probability("share", share)?))
    }

    fn at(&self, share: f64) -> f64 {
        self.makespans[((share * self.makespans.len() as f64).ceil() as usize).saturating_sub(1)]
    }
}

impl Display for Spread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [nominal, mean, low, high] =
            [self.nominal, self.mean(), self.at(0.05), self.at(0.95)].map(Figure);
        write!(
            f,
            "{nominal:.4} as planned, {mean:.4} on average, and 90% of trials within {low:.4} to {high:.4}"
        )
    }
}
