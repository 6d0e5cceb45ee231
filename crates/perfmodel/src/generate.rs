//! Seeded, made-up data for examples and benchmarks. A seed gives the same data on every platform
//! and in every release.

use itertools::iproduct;
use loadplan_core::solver::guard;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::{Configuration, Error, MAX_RUNS, Runs};

/// A walk from 0, with steps uniform between -1 and 1. Take as many points as you need.
pub fn random_walk(seed: u64) -> impl Iterator<Item = f64> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    std::iter::successors(Some(0.0), move |level| Some(level + 2.0 * rng.random::<f64>() - 1.0))
}

/// Runs of a job that slows down once its data no longer fits in memory, with 5% of noise.
///
/// The parameters are `machines` (2 to 16), `gigabytes` and `type` ("small" or "large"), and the
/// target is `seconds`. Each of `sizes` input sizes, from 10 to 100 GB, has 12 configurations that
/// run three times.
///
/// # Errors
/// If `sizes` is 0, or makes more than [`MAX_RUNS`].
pub fn scaling_runs(sizes: usize, seed: u64) -> Result<Runs, Error> {
    guard::count("sizes", sizes, 1..=MAX_RUNS / 36)?;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let types = [("small", 1.0, 8.0), ("large", 1.7, 32.0)];
    let all = iproduct!(0..sizes, [2.0, 4.0, 6.0, 8.0, 12.0, 16.0], types, 0..3);
    let runs = all.map(|(size, machines, (name, speed, memory), _)| {
        let gigabytes = 100.0 - 90.0 * size as f64 / (sizes - 1).max(1) as f64;
        let spilled = (1.0 - machines * memory / gigabytes).max(0.0);
        let seconds =
            25.0 + 1.5 * machines + 40.0 * gigabytes * (1.0 + spilled) / (machines * speed);
        let configuration =
            Configuration::new().with("machines", machines).with("gigabytes", gigabytes);
        (configuration.with("type", name), seconds * (0.95 + 0.1 * rng.random::<f64>()))
    });
    Runs::new("seconds", runs)
}
