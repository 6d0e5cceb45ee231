//! The calls for whole items. The searches in `items` know nothing of waiting for the source. If workers must
//! wait, the plan for a divisible load says how much each should get, and in what order they are served.

use loadplan_core::solver::{Incumbent, Meter, Sense};
use loadplan_core::{Budget, Solution};

use super::time_and_load::{default_work, min_makespan};
use crate::items::search::{ItemSearch, loads};
use crate::items::{bound, contiguous, free, packing};
use crate::model::{Line, Problem, limits_matter};
use crate::tolerance::NEGLIGIBLE_GAIN;
use crate::{Assignment, Chunk, Error, Fleet, Plan, Source, input, timing};

/// Above this many workers, a stopped search does not follow the plan for a divisible load, since that means timing the
/// loads in several orders and takes too long.
const MANY_WORKERS: usize = 20_000;

/// Gives each whole item to a worker, so that the last ends soonest. An item's weight is its load.
///
/// # Returns
/// The assignment, and a floor on the makespan of any. With no limit at the source it is optimal for up
/// to about 20 items, and for many it is usually within 0.01%.
///
/// # Errors
/// If there are no items or over 20 million, a weight is negative or not finite, or
/// all are 0. Also if a worker's largest batch is below the weight of all items. [`Error::Infeasible`] if
/// no way is found to fit the items into the workers' largest loads.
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
    let total = input::total_weight(weights)?;
    input::no_batches(fleet, total)?;
    input::load(fleet, total)?;
    let mut meter = Meter::in_rounds(budget, default_work(fleet) / 2 + 10 * weights.len() as u64)?;
    meter.clock.reserve(10 * weights.len() + 40 * fleet.workers().len());
    let mut problem = Problem::new(fleet);
    // Items that just fill a worker must not be turned away by the rounding of their sum.
    problem.lines.iter_mut().for_each(|line| line.largest_load *= 1.0 + NEGLIGIBLE_GAIN);
    let packed = limits_matter(&problem.lines, total)
        .then(|| {
            packing::pack(
                &problem.lines,
                weights,
                solve,
                meter.clock.budget(),
                default_work(fleet) / 2,
            )
        })
        .transpose()?;
    let search = |lines, meter: Meter| {
        let mut search =
            ItemSearch::new(lines, weights, bound::floor(lines, weights, total), meter);
        packed.iter().for_each(|owners| search.offer(owners.clone()));
        solve(&mut search);
        (search.best, search.meter)
    };
    let is_large = fleet.workers().len() > MANY_WORKERS;
    if problem.source == Source::Unlimited || (is_large && !meter.running()) {
        let (best, mut meter) = search(&problem.lines, meter);
        return Ok(best.finish(&mut meter, |owners| timed(&problem, weights, owners, &[])));
    }

    // Only the clock stops these searches. A better divisible plan can lead to a worse assignment, so under a
    // limit on work, more budget could give a worse plan.
    let divisible = min_makespan(fleet, total, &meter.clock.budget())?;
    let clock = meter.clock.clone();
    let assign = |lines| {
        let (found, part) =
            search(lines, Meter::in_rounds(&clock.budget(), default_work(fleet) / 8)?);
        let is_hurried = is_large && part.is_cut_short();
        let template = if is_hurried { &[] } else { divisible.plan().chunks() };
        Ok::<_, Error>((timed(&problem, weights, found.plan().clone(), template), found.bound()))
    };
    // The shifted lines only guide the search. A bound proven on them is not valid for the real fleet, and is dropped.
    let shifted = lines_through(&problem, divisible.plan());
    let ((guided, makespan), _) = assign(&shifted)?;
    let mut best = Incumbent::holding(Sense::Minimize, guided, makespan);
    best.prove(divisible.bound(), &mut meter);
    if !meter.is_cut_short() {
        let ((unguided, makespan), floor) = assign(&problem.lines)?;
        best.offer_on_any_budget(makespan, || unguided, &mut meter);
        best.prove(floor, &mut meter);
    }
    let makespan = best.objective();
    Ok(best.finish(&mut meter, |assignment| (assignment, makespan)))
}

/// Shifts each worker's line so that its load in `plan` ends at the plan's makespan. The shift stands in for the
/// worker's waiting for the source. A worker whom the plan does not use starts no earlier than that makespan.
fn lines_through(problem: &Problem, plan: &Plan) -> Vec<Line> {
    let unused = |line: &Line| Line { fixed: line.fixed.max(plan.makespan()), ..*line };
    let mut lines = Vec::from_iter(problem.lines.iter().map(unused));
    for chunk in plan.chunks() {
        let line = &mut lines[chunk.worker];
        line.fixed = (plan.makespan() - line.rate * chunk.load).max(0.0);
    }
    lines
}

/// Times each worker's items, following the plan `template`. Also returns the makespan.
fn timed(
    problem: &Problem,
    weights: &[f64],
    mut owners: Vec<u32>,
    template: &[Chunk],
) -> (Assignment, f64) {
    // An item without weight joins its neighbour, so that it starts no worker and breaks no range.
    let first = weights.iter().position(|&weight| weight > 0.0).unwrap_or(0);
    let mut last = owners[first];
    owners.resize(weights.len(), owners[owners.len() - 1]);
    for (owner, &weight) in owners.iter_mut().zip(weights) {
        last = if weight > 0.0 { *owner } else { last };
        *owner = last;
    }
    let loads = loads(problem.nodes.len(), weights, &owners);
    let plan = Plan::from_valid(problem, timing::following(problem, &loads, template));
    let makespan = plan.makespan();
    (Assignment { plan, owners }, makespan)
}
