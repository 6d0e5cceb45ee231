use std::fmt::{self, Display};

use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};

/// A [`dlt_star::Worker`] with a limit on the load that it can hold at once, or without one.
#[derive(Clone, Debug, PartialEq)]
pub struct Worker {
    machine: dlt_star::Worker,
    memory: Option<f64>,
}

impl Worker {
    /// A worker that holds at most `memory`, in the unit of the load.
    ///
    /// # Errors
    /// If `memory` is not a finite number above 0. For no limit, use [`unlimited`](Self::unlimited).
    pub fn new(machine: dlt_star::Worker, memory: f64) -> Result<Self, InputError> {
        let memory =
            guard::positive("memory", memory, "size").map_err(|error| match machine.name() {
                Some(name) => error.about(format_args!("worker {name:?}")),
                None => error,
            })?;
        Ok(Self { machine, memory: Some(memory) })
    }

    /// A worker that can hold any load.
    pub fn unlimited(machine: dlt_star::Worker) -> Self {
        Self { machine, memory: None }
    }

    pub(crate) fn with_limit(
        machine: dlt_star::Worker,
        memory: Option<f64>,
    ) -> Result<Self, InputError> {
        match memory {
            Some(memory) => Self::new(machine, memory),
            None => Ok(Self::unlimited(machine)),
        }
    }

    /// The name, start-up and rates.
    pub fn machine(&self) -> &dlt_star::Worker {
        &self.machine
    }

    /// The most that it can hold at once, or `None` for no limit.
    pub fn memory(&self) -> Option<f64> {
        self.memory
    }
}

impl From<dlt_star::Worker> for Worker {
    fn from(machine: dlt_star::Worker) -> Self {
        Self::unlimited(machine)
    }
}

impl Display for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.memory {
            Some(memory) => write!(f, "{} with memory {}", self.machine, Figure(memory)),
            None => write!(f, "{} with unlimited memory", self.machine),
        }
    }
}
