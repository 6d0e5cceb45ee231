//! A call's workers and load, once they are known to be within the limits.

use loadplan_core::InputError;
use loadplan_core::solver::guard;

use crate::model::Node;
use crate::tolerance::NEGLIGIBLE_SHARE;
use crate::{Error, Worker};

/// The most messages that a planner or a heuristic will make.
pub const MAX_MESSAGES: usize = 10_000_000;

/// The largest number of workers that a call accepts.
pub const MAX_WORKERS: usize = 100_000;

/// Checked workers and a load that they can take within the limit on messages.
pub(crate) struct Job<'a> {
    pub workers: &'a [Worker],
    pub nodes: Vec<Node>,
    pub load: f64,
}

impl<'a> Job<'a> {
    pub fn new(workers: &'a [Worker], load: f64) -> Result<Self, Error> {
        let job = Self::of_any_length(workers, load)?;
        job.within(1.0, MAX_MESSAGES)?;
        Ok(job)
    }

    /// For calls in which the caller decides the number of messages.
    pub fn of_any_length(workers: &'a [Worker], load: f64) -> Result<Self, Error> {
        check_workers(workers)?;
        let load = guard::non_negative("load", load, "amount")?;
        Ok(Self { workers, nodes: workers.iter().map(Node::from).collect(), load })
    }

    /// The workers with each memory cut down to the load. That rules out no plan, and makes every memory finite.
    pub fn finite_nodes(&self) -> Vec<Node> {
        self.nodes.iter().map(|node| node.holding(self.load)).collect()
    }

    /// The first worker with the largest memory.
    pub fn with_most_memory(&self) -> usize {
        let more_memory =
            |&a: &usize, &b: &usize| self.nodes[b].memory.total_cmp(&self.nodes[a].memory);
        (0..self.nodes.len()).min_by(more_memory).unwrap_or(0)
    }

    pub fn largest_memory(&self) -> f64 {
        self.nodes[self.with_most_memory()].memory
    }

    /// The fewest messages that can carry the load.
    pub fn least_messages(&self) -> usize {
        messages_for(self.load, self.largest_memory())
    }

    /// Refuses the job if it needs over `limit` messages when each chunk is 1/`parts` of the largest memory.
    pub fn within(&self, parts: f64, limit: usize) -> Result<(), Error> {
        if parts * self.load / self.largest_memory() > limit as f64 * (1.0 + NEGLIGIBLE_SHARE) {
            return Err(Error::TooManyMessages { limit });
        }
        Ok(())
    }

    /// Whether messages that hold `capacity` can carry the load.
    pub fn fits_in(&self, capacity: f64) -> bool {
        capacity >= self.load * (1.0 - NEGLIGIBLE_SHARE)
    }

    /// The load in as few equal chunks as `worker` can hold.
    pub fn all_to(&self, worker: usize) -> Vec<(usize, f64)> {
        let memory = self.nodes[worker].memory;
        let count = messages_for(self.load, memory);
        vec![(worker, (self.load / count as f64).min(memory)); count]
    }

    /// The same load on the nodes in `members`, renumbered from 0. The new job has no `workers`, so it cannot make a
    /// [`Plan`](crate::Plan).
    pub fn among(&self, members: &[usize]) -> Self {
        let nodes = members.iter().map(|&worker| self.nodes[worker]).collect();
        Self { workers: &[], nodes, load: self.load }
    }
}

/// How many chunks of `size` carry `load`.
pub(crate) fn messages_for(load: f64, size: f64) -> usize {
    ((load / size * (1.0 - NEGLIGIBLE_SHARE)).ceil() as usize).max(usize::from(load > 0.0))
}

pub(crate) fn check_workers(workers: &[Worker]) -> Result<(), InputError> {
    guard::worker_count(workers.len(), MAX_WORKERS)
}
