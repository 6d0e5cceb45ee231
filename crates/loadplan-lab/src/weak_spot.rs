//! The instance on which one scheduler loses most to another.

use std::fmt::{self, Display};

use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::problem::numbers;
use crate::report::gap;
use crate::{Error, Family, Problem, Scheduler};

/// How many of the family's instances the search starts from.
const STARTS: usize = 16;

/// No number moves further than this factor, or the search would end up probing rounding.
const REACH: f64 = 1e4;

/// A seeded search that starts from a family's instances and changes their numbers.
///
/// It keeps their workers, tasks and edges, and a 0 stays 0. It looks for poor plans, so it passes
/// over an instance on which either scheduler fails.
#[derive(Clone, Debug)]
#[must_use]
pub struct WeakSpotSearch<P> {
    family: Family<P>,
    steps: usize,
    seed: u64,
}

/// The worst instance that a [`WeakSpotSearch`] found.
#[derive(Clone, Debug, PartialEq)]
pub struct WeakSpot<P> {
    instance: P,
    ratio: f64,
}

impl<P: Problem> WeakSpotSearch<P> {
    /// With 20,000 steps and seed 1. Small instances work best.
    pub fn new(family: Family<P>) -> Self {
        Self { family, steps: 20_000, seed: 1 }
    }

    /// Sets the steps. Each runs both schedulers once.
    pub fn with_steps(self, steps: usize) -> Self {
        Self { steps, ..self }
    }

    /// Sets the seed.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Finds where `scheduler` does worst beside `rival`.
    ///
    /// # Errors
    /// If the family cannot make an instance, the two solve none of its first ones, or those have no
    /// [numbers](Problem::with_numbers).
    pub fn run(
        &self,
        scheduler: &Scheduler<P>,
        rival: &Scheduler<P>,
    ) -> Result<WeakSpot<P>, Error> {
        guard::count("steps", self.steps, 0..=1_000_000_000)?;
        let judged = |instance: P| {
            let (objective, other) =
                (scheduler.attempt(&instance)?.0.ok()?, rival.attempt(&instance)?.0.ok()?);
            Some(WeakSpot { ratio: 1.0 + gap(objective, other, P::IS_MAXIMISED), instance })
        };
        let mut climbers = Vec::new();
        for index in 0..self.family.size(Some(STARTS), STARTS)? {
            let spot = judged(self.family.instance(self.seed, index)?);
            climbers.extend(spot.map(|spot| (numbers(&spot.instance), spot)));
        }
        if !climbers.is_empty() && climbers.iter().all(|(numbers, _)| numbers.is_empty()) {
            let remedy =
                "its instances have no numbers to vary, so implement `Problem::with_numbers`";
            return Err(
                InputError::new("family", format!("{:?}", self.family.name()), remedy).into()
            );
        }
        // Each round shares the same work among the climbers, and then drops the worse half of them.
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        let rounds = climbers.len().next_power_of_two().ilog2() as usize + 1;
        for _ in 0..rounds {
            let steps = self.steps / rounds / climbers.len().max(1);
            for (start, spot) in &mut climbers {
                for _ in 0..steps {
                    if let Some(next) = nudged(&spot.instance, start, &mut rng)
                        .and_then(judged)
                        .filter(|next| next.ratio >= spot.ratio)
                    {
                        *spot = next;
                    }
                }
            }
            climbers.sort_by(|a, b| b.1.ratio.total_cmp(&a.1.ratio));
            climbers.truncate(climbers.len().div_ceil(2));
        }
        let unsolved = || {
            InputError::new(
                "family",
                format!("{:?}", self.family.name()),
                "give one that both schedulers solve",
            )
        };
        Ok(climbers.pop().ok_or_else(unsolved)?.1)
    }
}

/// Scales a few numbers, by steps of any size from a thousandth to a decade.
fn nudged<P: Problem>(problem: &P, start: &[f64], rng: &mut Xoshiro256PlusPlus) -> Option<P> {
    let (stride, chance) =
        (2.0 / f64::from(1 << rng.random_range(0..10)), (2.0 / start.len() as f64).min(1.0));
    let (certain, mut starts) =
        (rng.random_range(0..start.len().max(1) as u32) as usize, start.iter().enumerate());
    problem.with_numbers(&mut |number| match starts.next() {
        Some((index, first)) if index == certain || rng.random_bool(chance) => {
            let step = stride * rng.sample::<f64, _>(StandardNormal);
            // Not `exp`, which differs between platforms.
            (if step > 0.0 { number * (1.0 + step) } else { number / (1.0 - step) })
                .clamp(first / REACH, first * REACH)
        }
        _ => number,
    })
}

impl<P> WeakSpot<P> {
    /// The instance.
    pub fn instance(&self) -> &P {
        &self.instance
    }

    /// By what factor the rival is better there. At or below 1, no weak spot was found.
    pub fn ratio(&self) -> f64 {
        self.ratio
    }
}

impl<P: Problem> Display for WeakSpot<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "it loses by a factor of {:.4} on\n{}",
            Figure(self.ratio),
            self.instance.to_rust()
        )
    }
}
