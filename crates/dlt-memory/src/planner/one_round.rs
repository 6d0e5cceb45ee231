//! What the one-round planner can tell about many rounds.

use crate::Error;
use crate::search::Search;
use crate::tolerance::ROUNDING;

/// Offers the one-round plan if it fits the memories, and proves the floor for free transfers.
pub(super) fn offer_and_prove(search: &mut Search) -> Result<(), Error> {
    let job = search.job;
    let total_memory: f64 = job.nodes.iter().map(|node| node.memory).sum();

    if job.load > 4.0 * total_memory || !search.meter.clock_only().afford(100 * job.nodes.len()) {
        return Ok(());
    }
    let brief = || search.meter.clock.budget_with_round(1_000 * job.nodes.len() as u64);

    // If transfers were free and memory unlimited, one message to each worker would be best.
    let free = |node: &crate::model::Node| {
        dlt_star::Worker::builder().startup(node.startup).compute_rate(node.compute).build()
    };
    let relaxed = job.nodes.iter().map(free).collect::<Result<Vec<_>, _>>()?;
    let relaxed = dlt_star::min_makespan(&relaxed, job.load, &brief())?;

    let is_unlimited = job.nodes.iter().all(|node| node.memory >= job.load);
    let budget = if is_unlimited { search.meter.clock.budget() } else { brief() };
    let machines: Vec<_> = job.workers.iter().map(|worker| worker.machine().clone()).collect();
    let one_round = dlt_star::min_makespan(&machines, job.load, &budget)?;
    let chunks = one_round.plan().chunks().iter().map(|chunk| (chunk.worker(), chunk.load()));
    let fits = |(worker, load): (usize, f64)| load <= job.nodes[worker].memory * (1.0 + ROUNDING);
    if chunks.clone().all(fits) {
        search.offer_on_any_budget(chunks.collect());
    }
    search.prove(relaxed.bound());
    Ok(())
}
