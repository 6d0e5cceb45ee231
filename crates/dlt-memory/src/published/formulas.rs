use crate::model::{Job, messages_for};
use crate::sizing::MAX_SIZED_MESSAGES;
use crate::{Error, Pattern, Plan, Worker, bound, size_chunks};

/// The thesis's floor on the makespan: the least time for sending, or for computing after the
/// first start-up. The default planner's bound is never lower, and often twice as high.
///
/// # Errors
/// For no workers, or a load that is negative or not finite.
///
/// # Example
/// ```
/// # use dlt_memory::{Worker, published};
/// let machine = dlt_star::Worker::builder().startup(100.0).compute_rate(1.0).build()?;
/// assert_eq!(published::lower_bound(&[Worker::new(machine, 5.0)?], 10.0)?, 200.0);
/// # Ok::<(), dlt_memory::Error>(())
/// ```
///
/// # References
/// Berlińska 2011, (3.23).
pub fn lower_bound(workers: &[Worker], load: f64) -> Result<f64, Error> {
    Ok(bound::thesis_floor(&Job::of_any_length(workers, load)?))
}

/// The coupled schedule for one worker: ⌈2V/B⌉ messages, each of which may share the memory with
/// the next, in their best sizes.
///
/// # Returns
/// A plan within 3 times the least makespan. Chunks that come out empty are dropped.
///
/// # Errors
/// For a bad load, or one that needs over 100,000 messages.
///
/// # Example
/// ```
/// # use dlt_memory::{Worker, published};
/// let machine = dlt_star::Worker::builder().startup(1.0).compute_rate(1.0).build()?;
/// let plan = published::coupled(&Worker::new(machine, 2.0)?, 4.0)?;
/// assert!((plan.makespan() - 5.0).abs() < 1e-9); // only the first start-up is not hidden
/// # Ok::<(), dlt_memory::Error>(())
/// ```
///
/// # References
/// Berlińska 2011, section 3.4.1 and Proposition 3.2.
pub fn coupled(worker: &Worker, load: f64) -> Result<Plan, Error> {
    let workers = std::slice::from_ref(worker);
    let job = Job::of_any_length(workers, load)?;
    job.within(2.0, MAX_SIZED_MESSAGES)?;
    let count = messages_for(load, 0.5 * job.largest_memory());
    Ok(size_chunks(workers, load, &Pattern::new(vec![0; count], vec![1; count])?)?.into_plan())
}
