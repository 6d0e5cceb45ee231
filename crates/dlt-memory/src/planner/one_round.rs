//! What the one-round planner can tell about many rounds.

use crate::Error;
use crate::incumbent::Incumbent;

pub(super) fn compare(best: &mut Incumbent) -> Result<(), Error> {
    let job = best.job;
    let total_memory: f64 = job.nodes.iter().map(|node| node.memory).sum();
    if job.load > 4.0 * total_memory {
        return Ok(());
    }
    let brief = || best.meter.budget_for_another().with_work_limit(1_000 * job.nodes.len() as u64);

    // If transfers were free and memory unlimited, one message to each worker would be best.
    let free = |node: &crate::job::Node| {
        dlt_star::Worker::builder().startup(node.startup).compute_rate(node.compute).build()
    };
    let relaxed = job.nodes.iter().map(free).collect::<Result<Vec<_>, _>>()?;
    let floor = dlt_star::min_makespan(&relaxed, job.load, &brief())?.bound();

    let is_unlimited = job.nodes.iter().all(|node| node.memory >= job.load);
    let budget = if is_unlimited { best.meter.budget_for_another() } else { brief() };
    let machines: Vec<_> = job.workers.iter().map(|worker| worker.machine().clone()).collect();
    let plan = dlt_star::min_makespan(&machines, job.load, &budget)?.into_plan();
    let chunks: Vec<_> = plan.chunks().iter().map(|chunk| (chunk.worker(), chunk.load())).collect();
    if chunks.iter().all(|&(worker, load)| load <= job.nodes[worker].memory * (1.0 + 1e-12)) {
        best.offer(chunks);
    }
    best.prove(floor);
    Ok(())
}
