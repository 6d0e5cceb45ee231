use loadplan_core::solver::Meter;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

use crate::MAX_SIZED_MESSAGES;
use crate::list_heuristics::{Cutoff, fill, sized_nodes};
use crate::model::Chunks;
use crate::model::job::Job;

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
