//! The least time and the most load. If no worker waits for the source, both have a closed form.
//! Otherwise that form is a first bound, and `limited` searches on.

use loadplan_core::solver::{Meter, guard};
use loadplan_core::{Budget, InputError, Solution, StopReason};

use super::limited;
use crate::model::{Node, Problem, load_of};
use crate::search::{Goal, Search};
use crate::tolerance::{FEW_ROUNDINGS, NEGLIGIBLE_GAIN};
use crate::{Error, Fleet, Plan, Source, closed_form, input, timing};

/// Splits `load` over the fleet so that it ends soonest.
///
/// # Returns
/// A plan, and a floor on the makespan of every schedule that [`check`](crate::check()) accepts. It is
/// optimal with no limit at the source, and for a handful of workers. With one message at a time and
/// no boot times, fixed times of computing, largest loads or results, it is the plan of [`dlt_star::min_makespan`].
///
/// # Errors
/// If the load or the target gap is negative or not finite. [`Error::Infeasible`] if the load does not
/// fit the workers' largest loads.
///
/// # Complexity
/// O(n log n) for n workers, plus the budget's work: by default about a second for 100 workers, and
/// up to ten for 100,000.
///
/// # Example
/// ```
/// # use dlt_fleet::{Budget, Fleet, Source, Worker, min_makespan};
/// let worker = Worker::new(dlt_star::Worker::builder().compute_rate(1.0).build()?);
/// let fleet = Fleet::of_types([(worker, 2)])?.with_source(Source::Shared { transfer_rate: 1.0 })?;
/// // The first gets 4 and computes while the second gets 2.
/// let best = min_makespan(&fleet, 6.0, &Budget::default())?;
/// assert!(best.is_optimal() && (best.objective() - 8.0).abs() < 1e-9);
/// # Ok::<(), dlt_fleet::Error>(())
/// ```
pub fn min_makespan(fleet: &Fleet, load: f64, budget: &Budget) -> Result<Solution<Plan>, Error> {
    let load = input::load(fleet, load)?;
    solve(fleet, Goal::LeastTimeFor(load), budget)
}

/// Finds the most load that the fleet can end by `deadline`. If nobody can, the plan is empty.
///
/// # Returns
/// As [`min_makespan`], with a ceiling on the load.
///
/// # Errors
/// If the deadline or the target gap is negative or not finite.
pub fn max_load(fleet: &Fleet, deadline: f64, budget: &Budget) -> Result<Solution<Plan>, Error> {
    let deadline = guard::non_negative("deadline", deadline, "time")?;
    solve(fleet, Goal::MostLoadBy(deadline), budget)
}

/// The steps of the default budget: about a second, and more for a large fleet.
pub(super) fn default_work(fleet: &Fleet) -> u64 {
    250_000_000 + (10_000 * fleet.workers().len() as u64).min(2_000_000_000)
}

/// The meter of a search on this fleet. It keeps back the time to build the plan.
pub(super) fn start_meter(fleet: &Fleet, budget: &Budget) -> Result<Meter, InputError> {
    let mut meter = Meter::in_rounds(budget, default_work(fleet))?;
    meter.clock.reserve(40 * fleet.workers().len());
    Ok(meter)
}

fn solve(fleet: &Fleet, goal: Goal, budget: &Budget) -> Result<Solution<Plan>, Error> {
    let (meter, problem) = (start_meter(fleet, budget)?, &Problem::new(fleet));
    let mut search = Search::new(problem, goal, meter);
    if is_one_round(problem) && !problem.has_limits {
        match as_one_round(&mut search, budget)? {
            StopReason::WorkLimit => search.meter.end_round(),
            reason @ (StopReason::TimeLimit | StopReason::Cancelled) => {
                search.meter.clock.stop(reason);
            }
            _ => {}
        }
        return Ok(search.finish());
    }
    start(&mut search);
    if is_one_round(problem) && search.meter.running() {
        let budget = search.meter.clock.budget();
        as_one_round(&mut search, &budget)?;
    }
    if let (Goal::LeastTimeFor(load), Source::OneAtATime, true) =
        (goal, problem.source, problem.has_limits)
    {
        search.prove(least_source_time(problem, load));
    }
    if problem.source != Source::Unlimited && search.load() > 0.0 {
        limited::improve(&mut search);
    }
    // All data must pass through the source. This bound is weak, but a search that stopped early may have no better.
    if let Source::Shared { transfer_rate } = problem.source {
        let time_per_load = transfer_rate * (1.0 + problem.ratio);
        search.prove(match goal {
            Goal::LeastTimeFor(load) => load * time_per_load,
            Goal::MostLoadBy(deadline) => deadline / time_per_load,
        });
    }
    Ok(search.finish())
}

/// A floor on the time that a source of one message at a time is busy with `load`: the workers who need
/// the least of it for each unit are filled first.
fn least_source_time(problem: &Problem, load: f64) -> f64 {
    let time_per_load = |node: &Node| {
        let startups = node.startup + node.return_startup;
        node.transfer * (1.0 + problem.ratio) + startups / node.largest_load
    };
    let mut nodes: Vec<_> = problem.nodes.iter().collect();
    nodes.sort_by(|a, b| time_per_load(a).total_cmp(&time_per_load(b)));
    let (mut time, mut left) = (0.0, load * (1.0 - NEGLIGIBLE_GAIN));
    for node in nodes {
        let taken = left.min(node.largest_load);
        (time, left) = (time + taken * time_per_load(node), left - taken);
    }
    time
}

/// Whether the fleet uses nothing that the one-round model lacks, but for largest loads.
fn is_one_round(problem: &Problem) -> bool {
    problem.source == Source::OneAtATime
        && !problem.has_results()
        && problem.nodes.iter().all(|node| node.available == 0.0 && node.compute_startup == 0.0)
}

/// Plans without the largest loads, which gives a bound, and a plan if it happens to keep to them.
fn as_one_round(search: &mut Search, budget: &Budget) -> Result<StopReason, Error> {
    let workers = search.problem.fleet.workers();
    let machines: Vec<_> = workers.iter().map(|worker| worker.machine().clone()).collect();
    let best = match search.goal {
        Goal::LeastTimeFor(load) => dlt_star::min_makespan(&machines, load, budget)?,
        Goal::MostLoadBy(deadline) => dlt_star::max_load(&machines, deadline, budget)?,
    };
    let chunks = best.plan().chunks().iter();
    let loads: Vec<_> = chunks.map(|chunk| (chunk.worker(), chunk.load())).collect();
    if loads.iter().all(|&(worker, load)| load <= search.problem.lines[worker].largest_load) {
        search.offer_first(timing::in_order(search.problem, &loads));
    }
    search.prove(best.bound());
    Ok(best.stop_reason())
}

/// Proves the closed form as a bound. Offers its loads, timed for the real source, and the best single worker.
fn start(search: &mut Search) {
    let (problem, lines) = (search.problem, &search.problem.lines);
    let workers = 0..lines.len();
    match search.goal {
        Goal::LeastTimeFor(0.0) => search.offer_first(Vec::new()),
        Goal::LeastTimeFor(load) => {
            let (makespan, loads) = closed_form::split(lines, load);
            search.prove(makespan);
            search.offer_first(timing::in_order(problem, &loads));
            let alone = (workers.filter(|&worker| load <= lines[worker].largest_load))
                .min_by(|&a, &b| lines[a].end_of(load).total_cmp(&lines[b].end_of(load)));
            if let Some(alone) = alone.filter(|_| problem.source != Source::Unlimited) {
                search.offer_first(timing::in_order(problem, &[(alone, load)]));
            }
        }
        Goal::MostLoadBy(deadline) => {
            let loads = closed_form::loads_by(lines, deadline);
            let largest = loads.iter().copied().max_by(|a, b| a.1.total_cmp(&b.1));
            search.offer_first(timing::in_order(problem, largest.as_slice()));
            let chunks = timing::in_order(problem, &loads);
            search.prove(load_of(&chunks));
            if problem.makespan(&chunks) <= deadline * (1.0 + FEW_ROUNDINGS) {
                search.offer_first(chunks);
            }
        }
    }
}
