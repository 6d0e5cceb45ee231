//! Sizes the chunks of a sending order without a linear program, from the last message to the first.
//!
//! The sender never pauses, and each chunk is the largest that its worker can compute before it is in the way of the
//! worker's next chunk. All times here are measured backwards from the end of the plan.

use std::hint::select_unpredictable;

use crate::model::Node;

/// The last messages of a plan.
#[derive(Clone)]
pub(super) struct Ending<'a> {
    nodes: &'a [Node],
    /// From the start of the earliest of these messages to the end of the plan.
    pub duration: f64,
    pub load: f64,
    next_chunks: Vec<NextChunk>,
}

/// The limits that a worker's earliest chunk so far puts on the chunk that is sent to the worker before it.
#[derive(Clone, Copy)]
struct NextChunk {
    /// When its message starts. A chunk that is done by then has the memory to itself.
    sent: f64,
    /// The memory that it leaves free, and when a chunk that uses this room must be done.
    room: f64,
    room_until: f64,
    /// The worker's load per unit of computing time, which saves a division for each message.
    speed: f64,
}

impl<'a> Ending<'a> {
    /// The ending without messages. The memories must be finite.
    pub fn new(nodes: &'a [Node]) -> Self {
        let none = |node: &Node| NextChunk {
            sent: 0.0,
            room: node.memory,
            room_until: 0.0,
            speed: 1.0 / node.compute,
        };
        Self { nodes, duration: 0.0, load: 0.0, next_chunks: nodes.iter().map(none).collect() }
    }

    /// Becomes a copy of `other` without allocating.
    pub fn reset_to(&mut self, other: &Self) {
        (self.duration, self.load) = (other.duration, other.load);
        self.next_chunks.copy_from_slice(&other.next_chunks);
    }

    /// The largest chunk for `worker` that arrives `lead` before the earliest message starts.
    #[inline]
    pub fn largest_chunk(&self, worker: usize, lead: f64) -> f64 {
        let (next, arrival) = (&self.next_chunks[worker], self.duration + lead);
        let alone = self.nodes[worker].memory.min((arrival - next.sent) * next.speed);
        let beside = next.room.min((arrival - next.room_until) * next.speed);
        alone.max(beside)
    }

    /// Puts a message to `worker` before all the others, and returns its load. An empty message acts as a pause.
    #[inline]
    pub fn prepend(&mut self, worker: usize) -> f64 {
        let (node, chunk) = (&self.nodes[worker], self.largest_chunk(worker, 0.0));
        let next = &mut self.next_chunks[worker];
        let done = select_unpredictable(chunk <= next.room, next.room_until, next.sent);
        self.duration += node.sending(chunk);
        self.load += chunk;
        // The chunk before this one must be done when this one is computed. It must also be done when the next one is
        // sent, so that no three chunks share the memory.
        next.room_until = (done + node.compute * chunk).max(next.sent);
        (next.sent, next.room) = (self.duration, node.memory - chunk);
        chunk
    }

    /// Prepends a message to each of `receivers` in turn.
    pub fn prepend_all(&mut self, receivers: &[usize]) {
        receivers.iter().for_each(|&worker| _ = self.prepend(worker));
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::model::Timer;

    #[test]
    fn the_chunks_of_any_order_fit_and_end_within_its_duration() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        for _ in 0..500 {
            let mut around = |middle: f64| middle * 10_f64.powf(rng.random_range(-1.0..1.0));
            let nodes: [Node; 4] = std::array::from_fn(|_| Node {
                startup: around(0.1),
                transfer: around(0.1),
                compute: around(1.0),
                memory: around(1.0),
            });
            let mut ending = Ending::new(&nodes);
            let receivers = (0..40).map(|_| rng.random_range(0..nodes.len()));
            let mut chunks =
                Vec::from_iter(receivers.map(|worker| (worker, ending.prepend(worker))));
            chunks.reverse();
            let fits =
                |&(worker, load): &(usize, f64)| (0.0..=nodes[worker].memory).contains(&load);
            assert!(ending.load > 0.0 && chunks.iter().all(fits));
            assert!(Timer::time(&nodes, &chunks) <= ending.duration * (1.0 + 1e-12), "{nodes:?}");
        }
    }
}
