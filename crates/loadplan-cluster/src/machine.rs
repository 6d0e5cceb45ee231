use std::fmt::{self, Display};
use std::sync::Arc;

use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};

/// A machine and its link from the sender. The one-round planners call it `Worker`.
///
/// A chunk of size x takes `startup + transfer_rate * x` to send and, once all of it has arrived,
/// `compute_rate * x` to compute. A rate is time per unit of load, so smaller is faster.
///
/// ```
/// # use loadplan_cluster::Machine as Worker;
/// let in_rates = Worker::builder().startup(0.5).transfer_rate(0.02).compute_rate(0.25).build()?;
/// let in_speeds = Worker::builder().latency(0.5).bytes_per_second(50.0).throughput(4.0).build()?;
/// assert_eq!(in_rates, in_speeds);
/// assert_eq!(in_rates.to_string(), "worker (computes 4 units/s, receives 50 units/s, 0.5 s per message)");
/// # Ok::<(), loadplan_core::InputError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Machine {
    name: Option<Arc<str>>,
    startup: f64,
    transfer_rate: f64,
    compute_rate: f64,
}

impl Machine {
    /// Starts describing a machine. Only its speed of computing is required.
    pub fn builder() -> MachineBuilder {
        MachineBuilder::default()
    }

    /// The same machine under this name.
    #[must_use]
    pub fn with_name(self, name: impl AsRef<str>) -> Self {
        Self { name: Some(name.as_ref().into()), ..self }
    }

    /// The name, if it was given one.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The time that every message to this machine costs the sender, whatever its size.
    pub fn startup(&self) -> f64 {
        self.startup
    }

    /// The time to send it one unit of load.
    pub fn transfer_rate(&self) -> f64 {
        self.transfer_rate
    }

    /// The time it takes to compute one unit of load.
    pub fn compute_rate(&self) -> f64 {
        self.compute_rate
    }

    /// The same machine with further time for each message, and for computing each unit of load.
    pub(crate) fn slowed_by(&self, startup: f64, compute_rate: f64) -> Self {
        Self {
            startup: (self.startup + startup).min(guard::LARGEST),
            compute_rate: (self.compute_rate + compute_rate).min(guard::LARGEST),
            ..self.clone()
        }
    }
}

impl Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name().unwrap_or("worker");
        write!(f, "{name} (computes {} units/s", Figure(1.0 / self.compute_rate))?;
        if self.transfer_rate > 0.0 {
            write!(f, ", receives {} units/s", Figure(1.0 / self.transfer_rate))?;
        }
        if self.startup > 0.0 {
            write!(f, ", {} s per message", Figure(self.startup))?;
        }
        f.write_str(")")
    }
}

/// Describes a [`Machine`] by named numbers, as rates or in the units of a data sheet.
///
/// [`bytes_per_second`](Self::bytes_per_second) and [`flops`](Self::flops) mean that loads are in
/// bytes and times in seconds.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct MachineBuilder {
    name: Option<Arc<str>>,
    startup: f64,
    latency: f64,
    transfer_rate: Option<f64>,
    bytes_per_second: Option<f64>,
    compute_rate: Option<f64>,
    throughput: Option<f64>,
    flops: Option<f64>,
    flop_per_byte: Option<f64>,
}

impl MachineBuilder {
    /// A name for charts and error messages.
    pub fn name(mut self, name: impl AsRef<str>) -> Self {
        self.name = Some(name.as_ref().into());
        self
    }

    /// The fixed time per message; 0 if not given.
    pub fn startup(mut self, time: f64) -> Self {
        self.startup = time;
        self
    }

    /// The link's latency, which is added to the start-up.
    pub fn latency(mut self, time: f64) -> Self {
        self.latency = time;
        self
    }

    /// The time to send one unit of load; 0 if neither this nor the link's speed is given.
    pub fn transfer_rate(mut self, time_per_unit: f64) -> Self {
        self.transfer_rate = Some(time_per_unit);
        self
    }

    /// The link's speed, in place of the transfer rate.
    pub fn bytes_per_second(mut self, speed: f64) -> Self {
        self.bytes_per_second = Some(speed);
        self
    }

    /// The time to compute one unit of load.
    pub fn compute_rate(mut self, time_per_unit: f64) -> Self {
        self.compute_rate = Some(time_per_unit);
        self
    }

    /// The load computed per unit of time, in place of the compute rate.
    pub fn throughput(mut self, units_per_time: f64) -> Self {
        self.throughput = Some(units_per_time);
        self
    }

    /// The machine's operations per second. With [`flop_per_byte`](Self::flop_per_byte), it takes
    /// the place of the compute rate.
    pub fn flops(mut self, flop_per_second: f64) -> Self {
        self.flops = Some(flop_per_second);
        self
    }

    /// The operations that the job needs for each byte. Used only with [`flops`](Self::flops).
    pub fn flop_per_byte(mut self, flop: f64) -> Self {
        self.flop_per_byte = Some(flop);
        self
    }

    /// Checks the numbers and makes the machine.
    ///
    /// # Errors
    /// Names the machine and the field if a number is negative, not finite, or beyond the range
    /// 1e-60 to 1e60; if a speed or the compute rate is 0; or if a rate is missing or given in two
    /// ways.
    pub fn build(self) -> Result<Machine, InputError> {
        self.checked().map_err(|error| match &self.name {
            Some(name) => error.about(format_args!("worker {name:?}")),
            None => error,
        })
    }

    fn checked(&self) -> Result<Machine, InputError> {
        let startup = guard::non_negative("startup", self.startup, "time")?
            + guard::non_negative("latency", self.latency, "time")?;
        Ok(Machine {
            name: self.name.clone(),
            startup: guard::non_negative("startup", startup, "time")?,
            transfer_rate: guard::non_negative("transfer_rate", self.transfer()?, "time per unit")?,
            compute_rate: guard::positive("compute_rate", self.compute()?, "time per unit")?,
        })
    }

    fn transfer(&self) -> Result<f64, InputError> {
        match (self.transfer_rate, self.bytes_per_second) {
            (rate, None) => Ok(rate.unwrap_or(0.0)),
            (None, Some(speed)) => Ok(1.0 / guard::positive("bytes_per_second", speed, "speed")?),
            (Some(_), Some(speed)) => Err(guard::refuse(
                "bytes_per_second",
                speed,
                "give it or `transfer_rate`, not both",
            )),
        }
    }

    fn compute(&self) -> Result<f64, InputError> {
        const ONE_OF: &str = "give one of `compute_rate`, `throughput` and `flops`";
        let flop = self.flop_per_byte.map(|flop| guard::positive("flop_per_byte", flop, "number"));
        let flop = flop.transpose()?;
        match (self.compute_rate, self.throughput, self.flops) {
            (Some(rate), None, None) => Ok(rate),
            (None, Some(speed), None) => Ok(1.0 / guard::positive("throughput", speed, "speed")?),
            (None, None, Some(flops)) => {
                let flop = flop.ok_or_else(|| {
                    let remedy = "give the job's operations per byte, to turn `flops` into a rate";
                    InputError::new("flop_per_byte", "missing", remedy)
                })?;
                Ok(flop / guard::positive("flops", flops, "speed")?)
            }
            (None, None, None) => Err(InputError::new("compute_rate", "missing", ONE_OF)),
            (_, _, Some(flops)) => Err(guard::refuse("flops", flops, format!("{ONE_OF} only"))),
            (_, Some(speed), _) => {
                Err(guard::refuse("throughput", speed, format!("{ONE_OF} only")))
            }
        }
    }
}
