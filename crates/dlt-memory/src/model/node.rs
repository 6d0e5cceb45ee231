use crate::Worker;

/// A worker's four numbers, which the solvers copy and rescale freely.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Node {
    pub startup: f64,
    pub transfer: f64,
    pub compute: f64,
    /// Infinite for no limit.
    pub memory: f64,
}

impl Node {
    /// How long the sender is occupied by `chunk`.
    #[inline]
    pub fn sending(&self, chunk: f64) -> f64 {
        self.startup + self.transfer * chunk
    }

    /// This worker with no more memory than `limit`.
    pub fn holding(&self, limit: f64) -> Self {
        Self { memory: self.memory.min(limit), ..*self }
    }
}

impl From<&Worker> for Node {
    fn from(worker: &Worker) -> Self {
        let machine = worker.machine();
        Self {
            startup: machine.startup(),
            transfer: machine.transfer_rate(),
            compute: machine.compute_rate(),
            memory: worker.memory().unwrap_or(f64::INFINITY),
        }
    }
}
