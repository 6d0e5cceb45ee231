use loadplan_core::solver::Meter;

use super::bound::links::floor_with_sharing;
use super::bound::paths::Paths;
use super::first_plan::first_plan_meter;
use super::neighbours::Neighbours;
use super::platform::Platform;
use super::search::Search;
use super::sharing;
use crate::graph::flat::Flat;
use crate::{Budget, Error, Mapping, Processor, Scheduler, Solution, TaskGraph};

/// The most steps for each of the slow schedulers, which compare all ready tasks at each turn.
const MOST_SCHEDULER_STEPS: u64 = 300_000_000;

/// Finds the mapping that ends `graph` soonest at full speed.
///
/// # Returns
/// The mapping, with its makespan in seconds as the objective, and a proven floor on the makespan of every schedule.
/// The call searches locally at every size, and often proves optimality up to about 30 tasks.
///
/// Unless it is cancelled or out of time, it is never worse than a [`Scheduler`]. (ETF, MinMin and MaxMin are not
/// compared beyond 3e8 steps, or 3e7 on shared links, where the steps are about tasks × tasks ready at once × processors.)
///
/// On shared links it is also never worse than HEFT on the fastest node alone, or than a HEFT that books its transfers,
/// but a scheduler is not compared if its mapping takes over 1e8 steps to time. The mapping assumes that data leaves as
/// soon as it is written, while the floor holds whenever it leaves.
///
/// # Errors
/// As [`Scheduler::map`], or if the budget's target gap is out of range.
///
/// # Complexity
/// That of the schedulers, plus the budget's work: by default up to about two seconds. The problem is NP-hard.
///
/// # Example
/// ```
/// # use dvfs::*;
/// let graph = TaskGraph::new([3.0, 3.0, 2.0, 2.0, 2.0].map(Task::of_seconds), [])?;
/// let processors = vec![Processor::of_speed(1.0)?; 2];
/// let best = min_makespan(&graph, &processors, &Budget::default())?;
/// assert!(best.is_optimal() && best.objective() == 6.0);
/// assert_eq!(Scheduler::Heft.map(&graph, &processors)?.makespan(), 7.0);
/// # Ok::<(), Error>(())
/// ```
pub fn min_makespan(
    graph: &TaskGraph,
    processors: &[Processor],
    budget: &Budget,
) -> Result<Solution<Mapping>, Error> {
    search(&Platform::at_full_speed(graph, processors)?, None, budget)
}

/// As [`min_makespan`] for the graph and processors of `start`, and never worse than `start`.
///
/// # Errors
/// As [`min_makespan`].
pub fn min_makespan_from(start: &Mapping, budget: &Budget) -> Result<Solution<Mapping>, Error> {
    search(&Platform::at_full_speed(start.graph(), start.processors())?, Some(start), budget)
}

/// A floor on the makespan of every schedule, found without a search: the longest path, the total work spread over the
/// processors, or the bytes that must cross a shared link.
///
/// # Errors
/// As [`Scheduler::map`].
pub fn makespan_bound(graph: &TaskGraph, processors: &[Processor]) -> Result<f64, Error> {
    let platform = Platform::at_full_speed(graph, processors)?;
    let neighbours = Neighbours::new(&platform);
    if !graph.shares_links() {
        return Ok(Paths::new(&neighbours).floor(&platform));
    }
    Ok(floor_with_sharing(&neighbours, &Flat::of_instance(&platform.instance)).0)
}

fn search(
    platform: &Platform,
    start: Option<&Mapping>,
    budget: &Budget,
) -> Result<Solution<Mapping>, Error> {
    let tasks = platform.tasks() as u64;
    let round = (500_000 * tasks * tasks).clamp(1_000_000, 400_000_000) + 2_000 * tasks;
    let mut meter = Meter::in_rounds(budget, round)?;
    meter.clock.reserve(20 * platform.pass_steps());
    if let Some(network) = platform.graph().network().filter(|network| network.is_shared()) {
        return sharing::search::run(platform, network, start, meter);
    }
    let mut first_meter = first_plan_meter(platform.tasks() * platform.hosts(), &meter);
    let first = Scheduler::Heft.run(platform, &mut first_meter)?;

    let neighbours = Neighbours::new(platform);
    let mut search = Search::new(&neighbours, first, meter);
    if let Some(start) = start {
        search.best.offer_on_any_budget(
            start.makespan(),
            || platform.arrangement(start),
            &mut search.meter,
        );
    }
    search.try_schedulers(MOST_SCHEDULER_STEPS);
    search.run();
    let Search { best, mut meter, .. } = search;
    let mapping = platform.mapping(best.plan())?;
    let makespan = mapping.makespan();
    Ok(best.finish(&mut meter, |_| (mapping, makespan)))
}
