//! Whole items. With a limited source, the plan for a divisible load says how much each worker
//! should get, and its order times the items' loads.

use loadplan_core::solver::{Incumbent, Meter, Sense};
use loadplan_core::{Budget, Solution};

use super::{default_work, min_makespan};
use crate::items::{self, Assignment, ItemSearch, contiguous, free};
use crate::model::{Line, Problem};
use crate::{Chunk, Error, Fleet, Plan, Source, input, timing};

/// Following the divisible plan means timing the loads in several ways. For more workers than this, that
/// takes too long once the search has been stopped.
const MANY_WORKERS: usize = 20_000;

/// Gives each whole item to a worker, so that the last ends soonest. An item's weight is its load.
///
/// # Returns
/// The assignment, and a floor on the makespan of any. With no limit at the source it is optimal for up
/// to about 20 items, and for many it is usually within 0.01%.
///
/// # Errors
/// If there are no items or over [`MAX_ITEMS`](crate::MAX_ITEMS), a weight is negative or not finite, or
/// all are 0. Also if a worker's largest batch is below the weight of all items.
///
/// # Complexity
/// O(m log m + n log n) time and about 50 bytes for each of m items, plus the budget's work.
///
/// # Example
/// ```
/// # use dlt_fleet::{Budget, Fleet, assign_items};
/// let fleet = Fleet::new(vec![dlt_star::Worker::builder().compute_rate(1.0).build()?; 2])?;
/// let best = assign_items(&fleet, &[3.0, 3.0, 2.0, 2.0, 2.0], &Budget::default())?;
/// assert!(best.is_optimal() && best.objective() == 6.0);
/// assert!(best.plan().items_by_worker().contains(&vec![0, 1]));
/// # Ok::<(), dlt_fleet::Error>(())
/// ```
pub fn assign_items(
    fleet: &Fleet,
    weights: &[f64],
    budget: &Budget,
) -> Result<Solution<Assignment>, Error> {
    plan(fleet, weights, budget, free::solve)
}

/// As [`assign_items`], with one range of the items for each worker, in any order of the workers.
///
/// # Returns
/// With no limit at the source it is optimal for up to about 14 workers. For more, the floor is that of
/// a free assignment, so it can be well below the best.
///
/// # Errors
/// As [`assign_items`].
///
/// # Example
/// ```
/// # use dlt_fleet::{Budget, Fleet, split_items};
/// let machine = |rate| dlt_star::Worker::builder().compute_rate(rate).build();
/// let best = split_items(&Fleet::new([machine(1.0)?, machine(4.0)?])?, &[1.0, 1.0, 8.0], &Budget::default())?;
/// assert_eq!(best.plan().ranges().as_slice(), [(1, 0..2), (0, 2..3)]);
/// # Ok::<(), dlt_fleet::Error>(())
/// ```
pub fn split_items(
    fleet: &Fleet,
    weights: &[f64],
    budget: &Budget,
) -> Result<Solution<Assignment>, Error> {
    plan(fleet, weights, budget, contiguous::solve)
}

fn plan(
    fleet: &Fleet,
    weights: &[f64],
    budget: &Budget,
    solve: fn(&mut ItemSearch),
) -> Result<Solution<Assignment>, Error> {
    let total = items::total_weight(weights)?;
    input::no_batches(fleet, total)?;
    let mut meter = Meter::in_rounds(budget, default_work(fleet) / 2 + 10 * weights.len() as u64)?;
    meter.reserve(10 * weights.len() + 40 * fleet.workers().len());
    let problem = Problem::new(fleet);
    let search = |lines, mut meter: Meter| {
        let mut best = Incumbent::empty(Sense::Minimize);
        best.prove(items::floor(lines, weights, total), &mut meter);
        let mut search = ItemSearch { lines, weights, meter, best };
        solve(&mut search);
        (search.best, search.meter)
    };
    let build = |owners: Vec<u32>, template: &[Chunk]| {
        let assignment = timed(&problem, weights, owners, template);
        let makespan = assignment.plan.makespan();
        (assignment, makespan)
    };
    let is_large = fleet.workers().len() > MANY_WORKERS;
    if problem.source == Source::Unlimited || (is_large && !meter.running()) {
        let (best, mut meter) = search(&problem.lines, meter);
        return Ok(best.finish(&mut meter, |owners| build(owners, &[])));
    }

    // None of this heeds a limit on work, which could only change the plan, for better or worse.
    let divisible = min_makespan(fleet, total, &meter.budget_for_another())?;
    meter.heed(divisible.stop_reason());
    let guided = lines_through(&problem, divisible.plan());
    let mut best = Incumbent::holding(Sense::Minimize, None, f64::INFINITY);
    best.prove(divisible.bound(), &mut meter);
    for (lines, is_relaxation) in [(&guided, false), (&problem.lines, true)] {
        let part = Meter::in_rounds(&meter.budget_for_another(), default_work(fleet) / 8)?;
        let (found, part) = search(lines, part);
        let template =
            if is_large && part.is_cut_short() { &[] } else { divisible.plan().chunks() };
        let (assignment, makespan) = build(found.plan().clone(), template);
        best.offer(makespan, || Some(assignment), &mut Meter::limited_to(u64::MAX));
        best.prove(if is_relaxation { found.bound() } else { 0.0 }, &mut meter);
        meter.heed(part.stop_reason());
        if meter.is_cut_short() {
            break;
        }
    }
    let makespan = best.objective();
    let empty = || Assignment { plan: divisible.plan().clone(), owners: Vec::new() };
    Ok(best.finish(&mut meter, |assignment| (assignment.unwrap_or_else(empty), makespan)))
}

/// Lines on which each worker ends with the plan if it gets its planned load. The unused ones start then.
fn lines_through(problem: &Problem, plan: &Plan) -> Vec<Line> {
    let mut lines: Vec<_> = problem
        .lines
        .iter()
        .map(|line| Line { fixed: line.fixed.max(plan.makespan()), ..*line })
        .collect();
    for chunk in plan.chunks() {
        let line = &mut lines[chunk.worker];
        line.fixed = (plan.makespan() - line.rate * chunk.load).max(0.0);
    }
    lines
}

fn timed(
    problem: &Problem,
    weights: &[f64],
    mut owners: Vec<u32>,
    template: &[Chunk],
) -> Assignment {
    // An item without weight joins its neighbour, so that it starts no worker and breaks no range.
    let first = weights.iter().position(|&weight| weight > 0.0).unwrap_or(0);
    let mut last = owners[first];
    owners.resize(weights.len(), owners[owners.len() - 1]);
    for (owner, &weight) in owners.iter_mut().zip(weights) {
        last = if weight > 0.0 { *owner } else { last };
        *owner = last;
    }
    let loads = items::loads(problem.nodes.len(), weights, &owners);
    Assignment { plan: Plan::from_valid(problem, timing::like(problem, &loads, template)), owners }
}
