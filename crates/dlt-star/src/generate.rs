//! Seeded random workers, for tests and benchmarks.

use loadplan_core::solver::guard;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::{Error, MAX_WORKERS, Worker};

/// Workers whose three parameters are independent and uniform between 0 and an upper end.
///
/// A family, a count and a seed give the same workers on every platform and in every release.
///
/// ```
/// # use dlt_star::generate::UniformWorkers;
/// let workers = UniformWorkers::fast_links().with_max_startup(0.5).draw(100, 7)?;
/// assert!(workers.iter().all(|worker| worker.startup() <= 0.5));
/// # Ok::<(), dlt_star::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct UniformWorkers {
    startup: f64,
    transfer_rate: f64,
    compute_rate: f64,
}

impl UniformWorkers {
    /// Everything up to 1: the first family of Berlińska 2011, section 2.5.1.
    pub fn slow_links() -> Self {
        Self { startup: 1.0, transfer_rate: 1.0, compute_rate: 1.0 }
    }

    /// Start-ups and transfer rates up to 0.001: the second family of that section.
    pub fn fast_links() -> Self {
        Self { startup: 0.001, transfer_rate: 0.001, compute_rate: 1.0 }
    }

    /// Start-ups and compute rates up to 1, and transfer rates of 0.
    pub fn free_transfers() -> Self {
        Self::slow_links().with_max_transfer_rate(0.0)
    }

    /// Sets the upper end of the start-ups.
    pub fn with_max_startup(self, startup: f64) -> Self {
        Self { startup, ..self }
    }

    /// Sets the upper end of the transfer rates.
    pub fn with_max_transfer_rate(self, transfer_rate: f64) -> Self {
        Self { transfer_rate, ..self }
    }

    /// Sets the upper end of the compute rates.
    pub fn with_max_compute_rate(self, compute_rate: f64) -> Self {
        Self { compute_rate, ..self }
    }

    /// Draws `count` workers.
    ///
    /// # Errors
    /// If `count` is above [`MAX_WORKERS`], or an upper end is not valid for a [`Worker`].
    pub fn draw(&self, count: usize, seed: u64) -> Result<Vec<Worker>, Error> {
        guard::count("count", count, 0..=MAX_WORKERS)?;
        let startup = guard::non_negative("max_startup", self.startup, "time")?;
        let transfer = guard::non_negative("max_transfer_rate", self.transfer_rate, "rate")?;
        let compute = guard::positive("max_compute_rate", self.compute_rate, "rate")?;
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut up_to = |end: f64| end * (1.0 - rng.random::<f64>());
        let draw_one = |_| {
            Worker::builder()
                .compute_rate(up_to(compute))
                .transfer_rate(up_to(transfer))
                .startup(up_to(startup))
                .build()
        };
        Ok((0..count).map(draw_one).collect::<Result<_, _>>()?)
    }
}

/// Workers in bytes and seconds, as a mixed cluster has them.
///
/// Throughputs are log-normal around 20 MB/s, and start-ups around 50 ms. Three links in four have
/// 1 Gbit/s, and the others 10.
///
/// # Errors
/// If `count` is above [`MAX_WORKERS`].
pub fn data_centre(count: usize, seed: u64) -> Result<Vec<Worker>, Error> {
    guard::count("count", count, 0..=MAX_WORKERS)?;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let draw_one = |_| {
        // Rounding hides the last digit, in which platforms differ.
        let mut around =
            |median: f64| (median * (0.6 * rng.sample::<f64, _>(StandardNormal)).exp()).ceil();
        let worker =
            Worker::builder().throughput(1e4 * around(2_000.0)).startup(around(500.0) / 1e4);
        worker.bytes_per_second(if rng.random::<f64>() < 0.75 { 125e6 } else { 1_250e6 }).build()
    };
    Ok((0..count).map(draw_one).collect::<Result<_, _>>()?)
}
