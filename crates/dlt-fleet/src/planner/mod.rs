//! The default planners. Without a limit at the source, time and load have a closed form. With one,
//! that form is a first bound, and `limited` searches on.

mod cost;
mod frontier;
mod items;
mod limited;

pub use cost::min_cost;
pub use frontier::{Frontier, cost_frontier};
pub use items::{assign_items, split_items};
use loadplan_core::solver::{Meter, guard};
use loadplan_core::{Budget, InputError, Solution};

use crate::greedy::load_of;
use crate::model::Problem;
use crate::search::{Goal, Search};
use crate::{Error, Fleet, Plan, Source, own_links, timing};

/// Splits `load` over the fleet so that it ends soonest.
///
/// # Returns
/// A plan, and a floor on the makespan of every schedule that [`check`](crate::check()) accepts. It is
/// optimal with no limit at the source, and for a handful of workers. With one message at a time and
/// none of a fleet's further properties, it is the plan of [`dlt_star::min_makespan`].
///
/// # Errors
/// If the load or the target gap is negative or not finite.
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
    let load = guard::non_negative("load", load, "amount")?;
    let (meter, problem) = (start_meter(fleet, budget)?, Problem::new(fleet));
    Ok(search(&problem, Goal::LeastTimeFor(load), meter, budget)?.finish())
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
    let (meter, problem) = (start_meter(fleet, budget)?, Problem::new(fleet));
    Ok(search(&problem, Goal::MostLoadBy(deadline), meter, budget)?.finish())
}

fn default_work(fleet: &Fleet) -> u64 {
    250_000_000 + (10_000 * fleet.workers().len() as u64).min(2_000_000_000)
}

fn start_meter(fleet: &Fleet, budget: &Budget) -> Result<Meter, InputError> {
    let mut meter = Meter::in_rounds(budget, default_work(fleet))?;
    meter.reserve(40 * fleet.workers().len());
    Ok(meter)
}

/// `budget` is that of the one-round planner, where it can answer.
fn search<'a>(
    problem: &'a Problem,
    goal: Goal,
    meter: Meter,
    budget: &Budget,
) -> Result<Search<'a>, Error> {
    let mut search = Search::new(problem, goal, meter);
    if limited::is_one_round(problem) {
        limited::as_one_round(&mut search, budget)?;
        return Ok(search);
    }
    start(&mut search);
    if problem.source != Source::Unlimited && search.load() > 0.0 {
        limited::improve(&mut search);
    }
    // A search that was stopped early has no better bound than that all data must pass the source.
    if let Source::Shared { transfer_rate } = problem.source {
        let time_per_load = transfer_rate * (1.0 + problem.ratio);
        search.prove(match goal {
            Goal::LeastTimeFor(load) => load * time_per_load,
            Goal::MostLoadBy(deadline) => deadline / time_per_load,
        });
    }
    Ok(search)
}

/// The closed form as a bound and, where the source lets it, as a plan; and the best single worker.
fn start(search: &mut Search) {
    let (problem, lines) = (search.problem, &search.problem.lines);
    let workers = 0..lines.len();
    match search.goal {
        Goal::LeastTimeFor(0.0) => search.offer_first(Vec::new()),
        Goal::LeastTimeFor(load) => {
            let (makespan, loads) = own_links::split(lines, load);
            search.prove(makespan);
            search.offer_first(timing::in_order(problem, &loads));
            let alone =
                workers.min_by(|&a, &b| lines[a].end_of(load).total_cmp(&lines[b].end_of(load)));
            if problem.source != Source::Unlimited {
                search.offer_first(timing::in_order(problem, &[(alone.unwrap_or(0), load)]));
            }
        }
        Goal::MostLoadBy(deadline) => {
            let loads = own_links::loads_by(lines, deadline);
            let largest = loads.iter().copied().max_by(|a, b| a.1.total_cmp(&b.1));
            search.offer_first(timing::in_order(problem, largest.as_slice()));
            let chunks = timing::in_order(problem, &loads);
            search.prove(load_of(&chunks));
            if problem.makespan(&chunks) <= deadline * (1.0 + 1e-14) {
                search.offer_first(chunks);
            }
        }
    }
}
