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

    /// How long `chunk` takes from the start of its message until it is computed, without waits.
    pub fn duration(&self, chunk: f64) -> f64 {
        self.sending(chunk) + self.compute * chunk
    }

    /// The sender's time per unit of load, in chunks that fill the memory.
    pub fn least_sending_rate(&self) -> f64 {
        self.sending(self.memory) / self.memory
    }

    /// This worker in other units of load and time.
    pub fn in_units(&self, load: f64, time: f64) -> Self {
        Self {
            startup: self.startup / time,
            transfer: self.transfer * load / time,
            compute: self.compute * load / time,
            memory: self.memory / load,
        }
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
