//! The solvers' clock: sends each chunk as soon as the sender is free and the receiver has room.

use std::collections::VecDeque;

use crate::model::Node;
use crate::tolerance::{MEMORY_TOLERANCE, SAME_TIME};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Times {
    pub sent: f64,
    pub arrived: f64,
    pub started: f64,
    pub finished: f64,
    /// How many of the worker's earlier chunks were in memory when this chunk was sent.
    pub depth: usize,
}

pub(crate) struct Timer<'a> {
    nodes: &'a [Node],
    clock: f64,
    makespan: f64,
    buffers: Vec<Buffer>,
}

#[derive(Clone, Default)]
struct Buffer {
    /// The chunks in memory as (time when done, load), oldest first.
    chunks: VecDeque<(f64, f64)>,
    held: f64,
    done_at: f64,
}

impl<'a> Timer<'a> {
    pub fn new(nodes: &'a [Node]) -> Self {
        Self { nodes, clock: 0.0, makespan: 0.0, buffers: vec![Buffer::default(); nodes.len()] }
    }

    /// The makespan of these chunks.
    pub fn time(nodes: &'a [Node], chunks: &[(usize, f64)]) -> f64 {
        let mut timer = Self::new(nodes);
        chunks.iter().for_each(|&(worker, load)| _ = timer.send(worker, load));
        timer.makespan
    }

    /// When the sender is free.
    pub fn clock(&self) -> f64 {
        self.clock
    }

    pub fn makespan(&self) -> f64 {
        self.makespan
    }

    /// When `worker` has computed all that it has been sent.
    pub fn done_at(&self, worker: usize) -> f64 {
        self.buffers[worker].done_at
    }

    pub fn wait_until(&mut self, time: f64) {
        self.clock = self.clock.max(time);
    }

    /// When `worker` has room for `load`; 0 if it need not finish anything first.
    pub fn room_at(&self, worker: usize, load: f64) -> f64 {
        let buffer = &self.buffers[worker];
        let mut excess = buffer.held + load - self.nodes[worker].memory * (1.0 + MEMORY_TOLERANCE);
        let mut time = 0.0;
        for &(done, size) in &buffer.chunks {
            if excess <= 0.0 {
                break;
            }
            (time, excess) = (done, excess - size);
        }
        time
    }

    /// The memory that is free beside the worker's latest `depth` chunks.
    pub fn room_beside(&self, worker: usize, depth: usize) -> f64 {
        let Buffer { chunks, held, .. } = &self.buffers[worker];
        let older = chunks.iter().take(chunks.len().saturating_sub(depth));
        self.nodes[worker].memory - (held - older.map(|chunk| chunk.1).sum::<f64>())
    }

    pub fn send(&mut self, worker: usize, load: f64) -> Times {
        let sent = self.clock.max(self.room_at(worker, load));
        let (node, buffer) = (&self.nodes[worker], &mut self.buffers[worker]);
        while let Some(&(done, size)) = buffer.chunks.front()
            && done <= sent * (1.0 + SAME_TIME)
        {
            buffer.chunks.pop_front();
            buffer.held -= size;
        }
        let depth = buffer.chunks.len();
        // Summing afresh keeps rounding from building up over millions of chunks.
        if depth <= 4 {
            buffer.held = buffer.chunks.iter().map(|chunk| chunk.1).sum();
        }
        let arrived = sent + node.sending(load);
        let started = arrived.max(buffer.done_at);
        let finished = started + node.compute * load;
        buffer.chunks.push_back((finished, load));
        (buffer.held, buffer.done_at) = (buffer.held + load, finished);
        (self.clock, self.makespan) = (arrived, self.makespan.max(finished));
        Times { sent, arrived, started, finished, depth }
    }
}
