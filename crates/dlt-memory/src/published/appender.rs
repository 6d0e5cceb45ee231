use crate::MAX_SIZED_MESSAGES;
use crate::list_heuristics::sized_nodes;
use crate::model::Node;
use crate::model::job::Job;
use crate::model::timer::Timer;
use crate::ready_queue::ReadyQueue;

/// An appender's receivers: full chunks to the free worker with the least key, up to three times
/// the load.
pub(super) fn appender(job: &Job, key: fn(&Node) -> f64) -> Option<Vec<usize>> {
    let nodes = sized_nodes(job);
    let mut ranking: Vec<usize> = (0..nodes.len()).collect();
    ranking.sort_by(|&a, &b| key(&nodes[a]).total_cmp(&key(&nodes[b])));
    let (mut queue, mut timer) = (ReadyQueue::new(nodes.len()), Timer::new(&nodes));
    let (mut receivers, mut played_load) = (Vec::new(), 0.0);
    while !job.fits_in(played_load / 3.0) {
        let rank =
            queue.take_best_free(timer.clock()).filter(|_| receivers.len() < MAX_SIZED_MESSAGES)?;
        let worker = ranking[rank];
        queue.put(rank, timer.send(worker, nodes[worker].memory).finished);
        receivers.push(worker);
        played_load += nodes[worker].memory;
    }
    Some(receivers)
}
