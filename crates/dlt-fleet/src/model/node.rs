//! A fleet as the solvers see it.

use loadplan_core::RELATIVE_TOLERANCE;

use super::schedule::Chunk;
use crate::{Fleet, Source, Worker};

/// A rental may overrun a billing step by this share of its length for free. The checker allows twice as much.
const BILLING_TOLERANCE: f64 = 5e-10;

/// A worker's bare numbers.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) struct Node {
    pub available: f64,
    pub startup: f64,
    /// The start-up of the message with the results, or 0 if there are none.
    pub return_startup: f64,
    /// The time to move a unit of load over the worker's link, or through a shared source if that is slower.
    pub transfer: f64,
    /// The time to compute a unit of load, with its share of the overhead of a full batch.
    pub compute: f64,
    /// The fixed time of computing, with the overhead of one batch.
    pub compute_startup: f64,
    /// Infinite if the worker can take any load.
    pub largest_load: f64,
    /// Only searches for the least cost read this, and they refuse a fleet that lacks a price.
    pub price: f64,
    pub billing_step: f64,
}

impl Node {
    pub fn new(worker: &Worker, fleet: &Fleet) -> Self {
        let machine = worker.machine();
        let source_rate = match fleet.source() {
            Source::Shared { transfer_rate } => transfer_rate,
            _ => 0.0,
        };
        let overhead = worker.batch_overhead();
        Self {
            available: worker.available_at(),
            startup: machine.startup(),
            return_startup: if fleet.result_ratio() > 0.0 { machine.startup() } else { 0.0 },
            transfer: machine.transfer_rate().max(source_rate),
            compute: machine.compute_rate()
                + worker.largest_batch().map_or(0.0, |largest| overhead / largest),
            compute_startup: worker.compute_startup() + overhead,
            largest_load: worker.largest_load().unwrap_or(f64::INFINITY),
            price: worker.price().unwrap_or(0.0),
            billing_step: worker.billing_step(),
        }
    }

    /// The earliest time at which the worker's input can begin to flow.
    pub fn first_data(&self) -> f64 {
        self.available + self.startup
    }

    /// The time from the arrival of `load` until the results can flow or, without results, the worker ends.
    pub fn turnaround(&self, load: f64) -> f64 {
        self.compute_startup + self.compute * load + self.return_startup
    }

    /// The cost of renting the worker until `end`.
    pub fn bill(&self, end: f64) -> f64 {
        let step = self.billing_step;
        let steps = (end / step * (1.0 - BILLING_TOLERANCE)).ceil();
        self.price * if step > 0.0 { step * steps } else { end }
    }
}

/// A time of `fixed + rate * load`, such as the end of a worker who never waits for the source.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Line {
    pub fixed: f64,
    pub rate: f64,
    pub largest_load: f64,
}

impl Line {
    /// A line that holds for any load.
    pub fn new(fixed: f64, rate: f64) -> Self {
        Self { fixed, rate, largest_load: f64::INFINITY }
    }

    pub fn end_of(self, load: f64) -> f64 {
        self.fixed + self.rate * load
    }

    pub fn load_by(self, time: f64) -> f64 {
        ((time - self.fixed).max(0.0) / self.rate).min(self.largest_load)
    }

    /// As [`end_of`](Self::end_of), but infinite for a load that the worker cannot hold.
    pub fn end_if_held(self, load: f64) -> f64 {
        if load <= self.largest_load { self.end_of(load) } else { f64::INFINITY }
    }

    /// The end of as much of `load` as the worker can hold.
    pub fn end_of_part(self, load: f64) -> f64 {
        self.end_of(load.min(self.largest_load))
    }
}

/// Whether some worker is too small for the whole `load`.
pub(crate) fn limits_matter(lines: &[Line], load: f64) -> bool {
    lines.iter().any(|line| line.largest_load < load)
}

/// A time by which the workers can end `load` if they can hold it at all, and none waits for the source.
pub(crate) fn late_enough(lines: &[Line], load: f64) -> f64 {
    let alone = lines.iter().map(|line| line.end_if_held(load)).fold(f64::INFINITY, f64::min);
    let together = lines.iter().map(|line| line.end_of_part(load)).fold(0.0, f64::max);
    alone.min(together)
}

pub(crate) struct Problem<'a> {
    pub fleet: &'a Fleet,
    pub nodes: Vec<Node>,
    /// When each worker would end if it never waited for the source.
    pub lines: Vec<Line>,
    pub source: Source,
    /// The size of the results over that of the load.
    pub ratio: f64,
    /// Whether any worker has a largest load.
    pub has_limits: bool,
}

impl<'a> Problem<'a> {
    pub fn new(fleet: &'a Fleet) -> Self {
        let ratio = fleet.result_ratio();
        let nodes: Vec<_> = fleet.workers().iter().map(|worker| Node::new(worker, fleet)).collect();
        let line = |node: &Node| Line {
            fixed: node.first_data() + node.turnaround(0.0),
            rate: node.transfer * (1.0 + ratio) + node.compute,
            largest_load: node.largest_load,
        };
        let lines: Vec<_> = nodes.iter().map(line).collect();
        let has_limits = limits_matter(&lines, f64::INFINITY);
        Self { fleet, nodes, lines, source: fleet.source(), ratio, has_limits }
    }

    /// Recomputes a worker's rate for batches of size `load`, for when whole blocks cannot fill its largest batch.
    /// Returns whether the worker is now slower by more than rounding.
    pub fn shrink_batches(&mut self, worker: usize, load: f64) -> bool {
        let described = &self.fleet.workers()[worker];
        let compute = described.machine().compute_rate() + described.batch_overhead() / load;
        let added = compute - std::mem::replace(&mut self.nodes[worker].compute, compute);
        self.lines[worker].rate += added;
        added > RELATIVE_TOLERANCE * compute
    }

    pub fn has_results(&self) -> bool {
        self.ratio > 0.0
    }

    /// The workers that could end some load before `time`.
    pub fn usable_by(&self, time: f64) -> Vec<usize> {
        (0..self.lines.len()).filter(|&worker| self.lines[worker].fixed < time).collect()
    }

    pub fn end_of(&self, chunk: &Chunk) -> f64 {
        match chunk.upload.last() {
            Some(last) => last.end,
            None => self.ready_to_return(chunk),
        }
    }

    /// When the chunk's results can begin to flow or, without results, its worker ends.
    pub fn ready_to_return(&self, chunk: &Chunk) -> f64 {
        chunk.arrival() + self.nodes[chunk.worker].turnaround(chunk.load)
    }

    pub fn makespan(&self, chunks: &[Chunk]) -> f64 {
        chunks.iter().map(|chunk| self.end_of(chunk)).fold(0.0, f64::max)
    }

    /// Infinite if a worker with a chunk has no price.
    pub fn cost(&self, chunks: &[Chunk]) -> f64 {
        let bill = |chunk: &Chunk| match self.fleet.workers()[chunk.worker].price() {
            Some(_) => self.nodes[chunk.worker].bill(self.end_of(chunk)),
            None => f64::INFINITY,
        };
        chunks.iter().map(bill).fold(0.0, |sum, bill| sum + bill)
    }
}
