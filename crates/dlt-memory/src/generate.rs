//! Seeded random workers and jobs, for tests and benchmarks. A seed gives the same result on every
//! platform and in every release.

use dlt_star::generate::UniformWorkers;
use loadplan_core::solver::guard;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::{Error, Worker};

/// Draws `count` workers from `machines`, each with a memory that is uniform up to `max_memory`.
///
/// # Errors
/// If `max_memory` is not finite and above 0, or as [`UniformWorkers::draw`].
pub fn uniform_workers(
    machines: &UniformWorkers,
    max_memory: f64,
    count: usize,
    seed: u64,
) -> Result<Vec<Worker>, Error> {
    let max_memory = guard::positive("max_memory", max_memory, "size")?;
    // Not `seed` itself, which would repeat the machines' numbers.
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(!seed);
    let with_memory = |machine| Worker::new(machine, max_memory * (1.0 - rng.random::<f64>()));
    Ok(machines.draw(count, seed)?.into_iter().map(with_memory).collect::<Result<_, _>>()?)
}

/// Workers and a load as in Berlińska 2011, section 3.4: 1 to 10 workers with every parameter
/// uniform up to 1, and a load of 2, 5, 10, 20 or 50.
///
/// # Errors
/// None for any seed; the result has the type of [`uniform_workers`].
pub fn thesis_job(seed: u64) -> Result<(Vec<Worker>, f64), Error> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let [count, load, seed] = std::array::from_fn(|_| rng.random::<u64>());
    let workers =
        uniform_workers(&UniformWorkers::slow_links(), 1.0, 1 + (count % 10) as usize, seed)?;
    Ok((workers, [2.0, 5.0, 10.0, 20.0, 50.0][(load % 5) as usize]))
}

/// The first [`thesis_job`] from `seed` on that fits in 200 messages, since a few need millions. A
/// `load` replaces the one that is drawn.
///
/// # Errors
/// Unless that load is above 0 and at most 100.
#[doc(hidden)]
pub fn short_thesis_job(load: Option<f64>, mut seed: u64) -> Result<(Vec<Worker>, f64), Error> {
    if let Some(load) = load.filter(|&load| !(1e-60..=100.0).contains(&load)) {
        return Err(guard::refuse("load", load, "give a number above 0 and at most 100").into());
    }
    loop {
        let (workers, drawn) = thesis_job(seed)?;
        let load = load.unwrap_or(drawn);
        if workers.iter().filter_map(Worker::memory).any(|memory| 200.0 * memory >= load) {
            return Ok((workers, load));
        }
        seed = seed.wrapping_add(1);
    }
}

/// The machines of [`dlt_star::generate::data_centre`], each with 4, 8, 16 or 32 GB.
///
/// # Errors
/// As that function.
pub fn data_centre(count: usize, seed: u64) -> Result<Vec<Worker>, Error> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(!seed);
    let with_memory =
        |machine| Worker::new(machine, [4e9, 8e9, 16e9, 32e9][(rng.random::<u64>() % 4) as usize]);
    let machines = dlt_star::generate::data_centre(count, seed)?;
    Ok(machines.into_iter().map(with_memory).collect::<Result<_, _>>()?)
}
