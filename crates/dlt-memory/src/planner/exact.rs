//! The exact planner: a warm start, the branch and bound under the cap, and then a short search
//! beyond the cap, which may show that more messages cannot help.

use loadplan_core::Budget;
use loadplan_core::solver::Meter;

use super::one_round;
use crate::branching::close_gap;
use crate::capped::{CappedSolution, DEFAULT_WORK, capped_job};
use crate::local_search::LocalSearch;
use crate::search::Search;
use crate::{Error, Worker, bound, builders, simple_plans};

/// With more messages than this, there are too many sending orders to search.
const LONGEST_ORDER: usize = 64;

/// Finds the least makespan with at most `max_messages` messages, and tries to prove that more
/// would not help.
///
/// # Returns
/// The best plan found with both bounds. The default budget takes up to about 7 seconds, and
/// usually settles up to about 12 messages.
///
/// # Errors
/// [`Error::Infeasible`] if that many messages cannot hold the load. [`Error::Input`] for no
/// workers, a cap of 0, or a bad load or target gap.
///
/// # Complexity
/// Exponential in `max_messages`, cut off by the budget. The problem is strongly NP-hard.
///
/// # Example
/// ```
/// # use dlt_memory::{Budget, Worker, exact_min_makespan};
/// let machine = |startup, rate| dlt_star::Worker::builder().startup(startup).compute_rate(rate).build();
/// let workers = [Worker::new(machine(1.0, 1.0)?, 1.0)?, Worker::new(machine(100.0, 0.1)?, 10.0)?];
/// let nine = exact_min_makespan(&workers, 10.0, 9, &Budget::default())?;
/// assert!(nine.is_optimal_under_cap() && !nine.is_optimal_outright());
/// let ten = exact_min_makespan(&workers, 10.0, 10, &Budget::default())?;
/// assert_eq!((nine.plan().makespan(), ten.plan().makespan()), (101.0, 20.0));
/// # Ok::<(), dlt_memory::Error>(())
/// ```
pub fn exact_min_makespan(
    workers: &[Worker],
    load: f64,
    max_messages: usize,
    budget: &Budget,
) -> Result<CappedSolution, Error> {
    let job = capped_job(workers, load, max_messages)?;
    let floor = bound::quick(&job);
    let mut search = Search::new(&job, Meter::start(budget, DEFAULT_WORK)?, max_messages, floor);
    warm_start(&mut search)?;
    let under_cap = close_gap(&mut search, 0..=max_messages, LONGEST_ORDER, u64::MAX);
    search.prove(under_cap);
    // If the orders were too long to search, work is left for the local search.
    LocalSearch::new().improve(&mut search, Vec::new(), u64::MAX);

    // The main meter stops once the gap under the cap is closed, so the proof beyond the cap gets a
    // meter of its own.
    let work = search.meter.spent().clamp(5_000_000, 50_000_000);
    let mut beyond = Search::to_beat(search.makespan(), &job, search.meter.part(work), 0, floor);
    let beyond = close_gap(&mut beyond, max_messages.saturating_add(1)..=usize::MAX, 10, u64::MAX);
    Ok(CappedSolution::new(search.finish(), beyond.max(floor)))
}

/// A good plan for an exact search to beat.
fn warm_start(search: &mut Search) -> Result<(), Error> {
    let job = search.job;
    simple_plans::offer_under_cap(search);
    if !search.meter.running() {
        return Ok(());
    }
    // The builders widen their searches to fill the round, so they get a short one.
    let messages = search.most_messages.min(4 * job.least_messages()).min(1_000) as u64;
    let meter = search.meter.part(100_000 * messages);
    let mut draft = Search::new(job, meter, search.most_messages, search.bound());
    draft.offer_on_any_budget(search.chunks().to_vec());
    let usable = builders::usable_workers(job, draft.most_messages);
    let starts = builders::offer_drafts(&mut draft, &usable);
    one_round::offer_and_prove(&mut draft)?;
    LocalSearch::new().improve(&mut draft, starts, u64::MAX);
    search.offer_on_any_budget(draft.chunks().to_vec());
    search.prove(draft.bound());
    search.meter.spend_part(&draft.meter);
    Ok(())
}
