//! How the random heuristics and the appenders choose their receivers.

use loadplan_core::solver::Meter;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

use crate::list_heuristics::{Cutoff, fill, sized_nodes};
use crate::model::{Chunks, Job, Node, Timer};
use crate::ready_queue::ReadyQueue;
use crate::sizing::MAX_SIZED_MESSAGES;

/// Rnd1's receivers: random workers until their memories add up to the load.
pub(super) fn enough_receivers(job: &Job, rng: &mut Xoshiro256PlusPlus) -> Option<Vec<usize>> {
    let (mut receivers, mut room) = (Vec::new(), 0.0);
    while !job.fits_in(room) {
        if receivers.len() == MAX_SIZED_MESSAGES {
            return None;
        }
        let worker = rng.random_range(0..job.nodes.len());
        receivers.push(worker);
        room += job.nodes[worker].memory;
    }
    Some(receivers)
}

/// Rnd3's receivers and overlaps: up to three times as many again, each with overlap 0 or 1.
pub(super) fn lengthened(
    job: &Job,
    rng: &mut Xoshiro256PlusPlus,
) -> Option<(Vec<usize>, Vec<usize>)> {
    let mut receivers = enough_receivers(job, rng)?;
    let extra = rng.random_range(0..=3 * receivers.len());
    receivers.extend((0..extra).map(|_| rng.random_range(0..job.nodes.len())));
    let overlaps = receivers.iter().map(|_| rng.random_range(0..2)).collect();
    Some((receivers, overlaps))
}

/// Rnd4: random receivers and random sizes.
pub(super) fn random_chunks(
    job: &Job,
    rng: &mut Xoshiro256PlusPlus,
    meter: &mut Meter,
) -> Option<Chunks> {
    let nodes = sized_nodes(job);
    fill(job, Cutoff::AT_THE_LIMIT, meter, 16, |_, _| {
        let worker = rng.random_range(0..nodes.len());
        Some((worker, nodes[worker].memory * (1.0 - rng.random::<f64>())))
    })
}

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
