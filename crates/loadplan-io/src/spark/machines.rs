//! The machines that can be rented, and how much of one a job can use.

use loadplan_core::InputError;
use loadplan_core::solver::guard;

const MAX_CORES: usize = 1_000_000;

/// A type of machine that can be rented. [`read_machine_types`](crate::read_machine_types) reads a table of them.
#[derive(Clone, Debug, PartialEq)]
pub struct MachineType {
    pub(super) name: String,
    pub(super) cores: usize,
    pub(super) price_per_hour: f64,
    pub(super) memory: Option<f64>,
    pub(super) gpus: usize,
    pub(super) available: Option<usize>,
    pub(super) boot: f64,
    pub(super) billing_step: f64,
}

/// What a job's executors had beside their cores.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Needs {
    pub bytes_per_core: f64,
    pub gpus_per_core: f64,
}

impl MachineType {
    /// A type with enough memory and no GPU, of which any number is ready at once. Count its cores as
    /// Spark does, which in a cloud is by vCPUs.
    ///
    /// # Errors
    /// Unless `cores` is from 1 to 1,000,000, and the price is finite and above 0.
    pub fn new(
        name: impl Into<String>,
        cores: usize,
        price_per_hour: f64,
    ) -> Result<Self, InputError> {
        guard::count("cores", cores, 1..=MAX_CORES)?;
        Ok(Self {
            name: name.into(),
            cores,
            price_per_hour: guard::positive("price_per_hour", price_per_hour, "price")?,
            memory: None,
            gpus: 0,
            available: None,
            boot: 0.0,
            billing_step: 0.0,
        })
    }

    /// Sets the memory of one machine. A job uses only as many cores as get the memory that its logs' cores had.
    ///
    /// # Errors
    /// Unless `bytes` is finite and above 0.
    pub fn with_memory(self, bytes: f64) -> Result<Self, InputError> {
        Ok(Self { memory: Some(guard::positive("memory", bytes, "number of bytes")?), ..self })
    }

    /// Sets the GPUs of one machine. They limit the cores that a job uses if its logs' executors had GPUs.
    #[must_use]
    pub fn with_gpus(self, gpus: usize) -> Self {
        Self { gpus, ..self }
    }

    /// Sets the most machines of this type that can be had.
    #[must_use]
    pub fn with_available(self, machines: usize) -> Self {
        Self { available: Some(machines), ..self }
    }

    /// Sets the time until a machine is ready. It counts against the deadline, and is paid for.
    ///
    /// # Errors
    /// Unless `seconds` is finite and 0 or more.
    pub fn with_boot(self, seconds: f64) -> Result<Self, InputError> {
        Ok(Self { boot: guard::non_negative("boot", seconds, "time")?, ..self })
    }

    /// Rounds the time that is paid for up to a multiple of `seconds`.
    ///
    /// # Errors
    /// Unless `seconds` is finite and 0 or more.
    pub fn with_billing_step(self, seconds: f64) -> Result<Self, InputError> {
        Ok(Self { billing_step: guard::non_negative("billing_step", seconds, "time")?, ..self })
    }

    /// The type's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The cores of one machine that get the memory and the GPUs which the job needs.
    pub(super) fn usable_cores(&self, needs: Needs) -> usize {
        let cores_for = |amount: f64, per_core: f64| match per_core > 0.0 {
            // The margin keeps a machine that fits exactly from losing a core to rounding.
            true => (amount / per_core * (1.0 + 1e-9)) as usize,
            false => usize::MAX,
        };
        let by_memory = cores_for(self.memory.unwrap_or(f64::INFINITY), needs.bytes_per_core);
        self.cores.min(by_memory).min(cores_for(self.gpus as f64, needs.gpus_per_core))
    }

    /// What one machine costs for a job of this many seconds.
    pub(super) fn cost_of(&self, seconds: f64) -> f64 {
        let (rented, step) = (self.boot + seconds, self.billing_step);
        let billed = if step > 0.0 { (rented / step).ceil() * step } else { rented };
        self.price_per_hour * billed / 3_600.0
    }
}
