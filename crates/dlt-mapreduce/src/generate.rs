//! The systems of the thesis, and seeded random jobs. A seed gives the same job on every platform
//! and in every release.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::{Error, Job, Mappers, Network, Reducers, Storage};

/// The reference system of Berlińska 2011, section 4.5: a petabyte on 1,000 mappers and 100
/// reducers. The thesis gives it 100 channels.
///
/// # Errors
/// If `channels` is 0.
pub fn reference_system(channels: usize) -> Result<Job, Error> {
    system(1_000, 100, channels)
}

/// The same with other numbers of machines, and a channel for each reducer.
///
/// # Errors
/// As [`Job::new`].
pub fn reference_system_with(mappers: usize, reducers: usize) -> Result<Job, Error> {
    system(mappers, reducers, reducers)
}

fn system(mappers: usize, reducers: usize, channels: usize) -> Result<Job, Error> {
    // Each block of 16 MB has a start-up, and each byte is read and then mapped.
    let rate = 1e-2 / 16e6 + 1e-8 + 1e-7;
    let mappers = Mappers::equal(mappers, rate).with_startup(1.0).with_output_ratio(0.1);
    let reducers = Reducers::new(reducers, 1e-7).with_startup(1e-2);
    Job::new(1e15, mappers, [reducers], Network::new(1e-8).with_channels(channels))
}

/// The chain of Berlińska 2011, section 5.3: a petabyte through mappers and two layers of
/// reducers into one file. The thesis gives it 5 `machines` in each layer, and a network with a
/// rate of 1e-8 and 5 channels.
///
/// # Errors
/// As [`Job::new`].
pub fn reference_chain(machines: usize, network: Network) -> Result<Job, Error> {
    let mappers = Mappers::equal(machines, 1e-7).with_startup(1.0).with_output_ratio(0.1);
    let reducers = Reducers::new(machines, 1e-7).with_startup(1e-2).with_output_ratio(0.1);
    let job = Job::new(1e15, mappers, [reducers.clone(), reducers], network)?;
    Ok(job.with_storage(Storage::SingleFile))
}

/// A job with 1 to 3 layers of reducers, and up to `most_machines` machines in each layer.
///
/// Half of the jobs have unequal mappers. The transfer rate is between 1e-9 and 1e-4, so that
/// either computing or the network can dominate, and each kind of storage is as likely.
///
/// # Errors
/// If `most_machines` is 0 or above 100,000.
pub fn random_job(most_machines: usize, seed: u64) -> Result<Job, Error> {
    loadplan_core::solver::guard::count(
        "most_machines",
        most_machines,
        1..=crate::limits::MAX_REDUCERS,
    )?;
    let mut draw = RandomSource(Xoshiro256PlusPlus::seed_from_u64(seed));
    let (count, rate) = (draw.count(most_machines), draw.decades(&[1e-8, 1e-7]));
    let mappers = match draw.count(2) {
        1 => Mappers::equal(count, rate),
        _ => Mappers::unequal((0..count).map(|_| rate * (1.0 + 3.0 * draw.0.random::<f64>()))),
    };
    let ratios = [0.01, 0.1];
    let mappers = mappers
        .with_startup(draw.decades(&[0.1, 1.0, 10.0]))
        .with_output_ratio(draw.decades(&ratios));
    let reducers: Vec<_> = (0..draw.count(3))
        .map(|_| {
            Reducers::new(draw.count(most_machines), draw.decades(&[1e-9, 1e-8, 1e-7]))
                .with_startup(draw.decades(&[0.01, 0.1, 1.0]))
                .with_output_ratio(draw.decades(&ratios))
        })
        .collect();
    let network = Network::new(draw.decades(&[1e-9, 1e-8, 1e-7, 1e-6, 1e-5]))
        .with_channels(draw.count(most_machines));
    let storage = [Storage::Local, Storage::Parallel, Storage::SingleFile][draw.count(3) - 1];
    Ok(Job::new(draw.decades(&[1e11, 1e12, 1e13, 1e14]), mappers, reducers, network)?
        .with_storage(storage))
}

struct RandomSource(Xoshiro256PlusPlus);

impl RandomSource {
    fn count(&mut self, most: usize) -> usize {
        1 + (self.0.random::<u64>() % most as u64) as usize
    }

    /// A uniform number in one of the decades. It avoids `powf`, whose result differs between platforms.
    fn decades(&mut self, starts: &[f64]) -> f64 {
        starts[self.count(starts.len()) - 1] * (1.0 + 9.0 * self.0.random::<f64>())
    }
}
