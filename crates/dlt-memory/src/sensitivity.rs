use dlt_star::{Noise, Schedule, Spread};

use crate::{Error, Worker, check};

/// Replays a schedule with every worker's start-up and rates off by a random error.
///
/// The chunks keep their order and sizes, and each is sent as soon as the sender and its
/// receiver's memory allow.
///
/// # Errors
/// As [`dlt_star::sensitivity`].
///
/// # Example
/// ```
/// # use dlt_memory::*;
/// let workers = [Worker::new(dlt_star::Worker::builder().startup(1.0).compute_rate(1.0).build()?, 2.0)?];
/// // The second chunk has to wait for the memory, so all four times add up.
/// let spread = sensitivity(&workers, Schedule::new([(0, 2.0), (0, 2.0)]), &Noise::new(0.05))?;
/// assert!(spread.nominal() == 6.0 && (spread.mean() - 6.0).abs() < 0.05 && spread.quantile(0.95)? > 6.2);
/// # Ok::<(), Error>(())
/// ```
pub fn sensitivity(
    workers: &[Worker],
    schedule: impl AsRef<Schedule>,
    noise: &Noise,
) -> Result<Spread, Error> {
    let (schedule, load) = (schedule.as_ref(), schedule.as_ref().load());
    crate::check::check_rules(workers, schedule)?;
    let machines: Vec<_> = workers.iter().map(|worker| worker.machine().clone()).collect();
    noise.spread(&machines, schedule, |machines, schedule| {
        let noisy = (machines.iter().zip(workers))
            .map(|(machine, worker)| Worker::with_limit(machine.clone(), worker.memory()));
        check(&noisy.collect::<Result<Vec<_>, _>>()?, load, schedule)
    })
}
