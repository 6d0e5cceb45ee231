//! Replays an order by the rules of the model. It shares only the data types with the planners.

mod listing;
mod memory;
mod timing;

use crate::{Error, Order, Plan, Step};

/// Replays an [`Order`] or a [`Plan`], with each pass as early as it can start.
///
/// Each microbatch needs a forward pass on every stage, and then either a whole backward pass or both gradients. A
/// stage's forward passes must come in the order of their microbatches. Its other passes may come in any order.
///
/// # Errors
/// [`Error::InvalidOrder`], which names passes that are missing or misplaced, a deadlock, or the pass at which a GPU runs
/// out of memory.
///
/// # Complexity
/// Linear in the number of passes.
///
/// # Example
/// ```
/// # use loadplan_pipeline::*;
/// let stage = Stage::of_forward(1.0).with_backward(2.0);
/// let step = Step::new([stage], &Cluster::one_stage_each([Gpu::default()])?, 1)?;
/// let (forward, backward) = ("0F0".parse::<Pass>()?, "0B0".parse()?);
/// assert_eq!(check(&step, Order::new([[forward, backward]]))?.makespan(), 3.0);
/// let refusal = check(&step, Order::new([[backward, forward]])).unwrap_err();
/// assert_eq!(refusal.to_string(), "the order cannot run: there is a deadlock (GPU 0 at 0B0 waits for 0F0)");
/// # Ok::<(), Error>(())
/// ```
pub fn check(step: &Step, order: impl AsRef<Order>) -> Result<Plan, Error> {
    let listing = listing::list(step, order.as_ref()).map_err(Error::InvalidOrder)?;
    let (memory, overflows) = memory::replay(step, &listing.order);
    let times = match timing::replay(step, &listing) {
        Ok(times) if overflows.is_empty() => times,
        Ok(_) => return Err(Error::InvalidOrder(overflows)),
        // The memory of an order that cannot run means nothing.
        Err(deadlock) => return Err(Error::InvalidOrder(vec![deadlock])),
    };
    let makespan = times.iter().flatten().map(|time| time.end).fold(0.0, f64::max);
    Ok(Plan {
        step: step.clone(),
        busy_seconds: listing.seconds.iter().map(|seconds| seconds.iter().sum()).collect(),
        busy_joules: listing.joules,
        order: listing.order,
        times,
        memory,
        makespan,
        deadline: makespan,
    })
}
