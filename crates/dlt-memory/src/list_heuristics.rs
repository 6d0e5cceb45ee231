//! The heuristics that choose each receiver from the state of the schedule so far. They are
//! baselines in `published`, and first plans for the planners.

use loadplan_core::solver::Meter;

use crate::MAX_MESSAGES;
use crate::model::{Chunks, Job, Node, Timer};
use crate::ready_queue::ReadyQueue;
use crate::tolerance::{NEGLIGIBLE_SHARE, ROUNDING};

/// Where a heuristic gives up.
#[derive(Clone, Copy)]
pub(crate) struct Cutoff {
    makespan: f64,
    messages: usize,
}

impl Cutoff {
    pub const AT_THE_LIMIT: Self = Self { makespan: f64::INFINITY, messages: MAX_MESSAGES };

    pub fn new(makespan: f64, messages: usize) -> Self {
        Self { makespan, messages: messages.min(MAX_MESSAGES) }
    }
}

/// The workers, with the load in place of an unlimited memory. The heuristics cut chunks from these.
pub(crate) fn sized_nodes(job: &Job) -> Vec<Node> {
    let sized = |node: &Node| if node.memory.is_finite() { *node } else { node.holding(job.load) };
    job.nodes.iter().map(sized).collect()
}

/// Sends the (worker, size) that `next` chooses until the load is gone, and cuts the last chunk to what is left. `next`
/// is given the previous receiver, and each message counts as `steps` on the meter. Gives up at `cutoff`, or when the
/// meter stops.
pub(crate) fn fill(
    job: &Job,
    cutoff: Cutoff,
    meter: &mut Meter,
    steps: usize,
    mut next: impl FnMut(&Timer, Option<usize>) -> Option<(usize, f64)>,
) -> Option<Chunks> {
    let mut timer = Timer::new(&job.nodes);
    let (mut chunks, mut left) = (Chunks::new(), job.load);
    while left > job.load * NEGLIGIBLE_SHARE {
        if chunks.len() == cutoff.messages
            || timer.makespan() >= cutoff.makespan
            || !meter.spend(steps)
        {
            return None;
        }
        let (worker, size) = next(&timer, chunks.last().map(|chunk| chunk.0))?;
        let size = size.min(left);
        timer.send(worker, size);
        chunks.push((worker, size));
        left -= size;
    }
    Some(chunks)
}

/// FF: a full chunk to each worker in turn, and then to whoever finished first.
pub(crate) fn first_free(job: &Job, cutoff: Cutoff, meter: &mut Meter) -> Option<Chunks> {
    let mut queue = ReadyQueue::new(job.nodes.len());
    fill(job, cutoff, meter, 16, |timer, last| {
        last.into_iter().for_each(|worker| queue.put(worker, timer.done_at(worker)));
        queue.take_first_free().map(|worker| (worker, job.nodes[worker].memory))
    })
}

/// BRx, equation (3.24): each worker is offered 1/`parts` of its memory. The message goes to the worker that would
/// finish its chunk in the least time from now, per unit of load.
pub(crate) fn best_rate(
    job: &Job,
    parts: u32,
    cutoff: Cutoff,
    meter: &mut Meter,
) -> Option<Chunks> {
    struct Offer {
        chunk: f64,
        duration: f64,
        /// When the chunk would be done if the sender were always free.
        earliest_end: f64,
    }
    let offer = |node: &Node| {
        let chunk = node.memory / f64::from(parts);
        let duration = node.duration(chunk);
        Offer { chunk, duration, earliest_end: duration }
    };
    let mut offers: Vec<Offer> = sized_nodes(job).iter().map(offer).collect();
    fill(job, cutoff, meter, offers.len(), |timer, last| {
        if let Some(worker) = last {
            let Offer { chunk, duration, earliest_end } = &mut offers[worker];
            let queued = timer.done_at(worker) + job.nodes[worker].compute * *chunk;
            *earliest_end = queued.max(timer.room_at(worker, *chunk) + *duration);
        }
        let (now, mut best) = (timer.clock(), (f64::INFINITY, 0));
        for (worker, offer) in offers.iter().enumerate() {
            let time = offer.duration.max(offer.earliest_end - now);
            // A rate within rounding of the best is a tie, which the lowest index wins.
            if time < best.0 * offer.chunk {
                best = (time / offer.chunk * (1.0 - ROUNDING), worker);
            }
        }
        Some((best.1, offers[best.1].chunk))
    })
}
