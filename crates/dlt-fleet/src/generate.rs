//! Seeded random workers and items. A seed gives the same ones on every platform and in every release.

use loadplan_core::solver::guard;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::input::MAX_ITEMS;
use crate::{Error, MAX_WORKERS, Worker};

/// Workers whose numbers are independent, and uniform in their logarithms.
///
/// | Number | From | To |
/// | --- | --- | --- |
/// | Compute rate | 0.2 | 5 |
/// | Transfer rate | 0.02 | 1 |
/// | Start-up | 0.05 | 5 |
/// | Compute start-up | 0.5 | 30 |
/// | Available at | 1 | 80 |
/// | Price | 0.1 | 2 |
///
/// # Errors
/// If `count` is above [`MAX_WORKERS`].
pub fn mixed_workers(count: usize, seed: u64) -> Result<Vec<Worker>, Error> {
    guard::count("count", count, 0..=MAX_WORKERS)?;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut between = |low: f64, high: f64| rounded(low * (high / low).powf(rng.random()));
    let draw_one = |_| {
        let machine = dlt_star::Worker::builder()
            .compute_rate(between(0.2, 5.0))
            .transfer_rate(between(0.02, 1.0))
            .startup(between(0.05, 5.0));
        Worker::new(machine.build()?)
            .with_compute_startup(between(0.5, 30.0))?
            .with_available_at(between(1.0, 80.0))?
            .with_price(between(0.1, 2.0))
    };
    Ok((0..count).map(draw_one).collect::<Result<_, _>>()?)
}

/// Weights as uneven as the lengths of videos: log-normal around 1, with a σ of 1.
///
/// # Errors
/// If `count` is above 20 million.
pub fn item_weights(count: usize, seed: u64) -> Result<Vec<f64>, Error> {
    guard::count("count", count, 0..=MAX_ITEMS)?;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    Ok((0..count)
        .map(|_| rounded(rng.sample::<f64, _>(rand_distr::StandardNormal).exp()))
        .collect())
}

/// Drops the last digits, in which `powf` and `exp` differ between platforms.
fn rounded(number: f64) -> f64 {
    (number * 1e5).ceil() / 1e5
}
