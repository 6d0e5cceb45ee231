use std::fmt::{self, Display};

use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};

use crate::machine::Machine;

const SECONDS_PER_HOUR: f64 = 3_600.0;

/// A machine with its link, and the terms on which it works and is rented.
///
/// ```
/// # use loadplan_cluster::{Machine, Worker};
/// let machine = Machine::builder().name("large").throughput(8e6).build()?;
/// let rented = Worker::new(machine)
///     .with_available_at(90.0)?
///     .with_price_per_hour(0.34)?
///     .with_billing_step(60.0)?;
/// assert_eq!(
///     rented.to_string(),
///     "large (computes 8000000 units/s), available after 90 s, 0.34 per hour, billed in steps of 60 s"
/// );
/// # Ok::<(), loadplan_core::InputError>(())
/// ```
///
/// Every setter of a number returns an error if the number is negative or not finite.
#[derive(Clone, Debug, PartialEq)]
pub struct Worker {
    machine: Machine,
    available_at: f64,
    compute_startup: f64,
    largest_load: Option<f64>,
    largest_batch: Option<f64>,
    batch_overhead: f64,
    price: Option<f64>,
    billing_step: f64,
}

impl Worker {
    /// A worker that is there from time 0, takes any load at once, and has no price yet.
    pub fn new(machine: Machine) -> Self {
        Self {
            machine,
            available_at: 0.0,
            compute_startup: 0.0,
            largest_load: None,
            largest_batch: None,
            batch_overhead: 0.0,
            price: None,
            billing_step: 0.0,
        }
    }

    /// Names its machine.
    #[must_use]
    pub fn with_name(self, name: impl AsRef<str>) -> Self {
        Self { machine: self.machine.with_name(name), ..self }
    }

    /// Sets when it has booted, so that its download can start.
    pub fn with_available_at(self, time: f64) -> Result<Self, InputError> {
        Ok(Self { available_at: self.accept("available_at", time, "time")?, ..self })
    }

    /// Sets the time that it needs once, between the arrival of its load and the work on it, such as
    /// for loading a model. Unlike the machine's start-up, this does not occupy the source.
    pub fn with_compute_startup(self, time: f64) -> Result<Self, InputError> {
        Ok(Self { compute_startup: self.accept("compute_startup", time, "time")?, ..self })
    }

    /// Sets the most load that it can be given, such as what fits in its memory, which must be above 0.
    /// `f64::INFINITY` lifts the limit.
    pub fn with_largest_load(self, load: f64) -> Result<Self, InputError> {
        Ok(Self { largest_load: self.accept_limit("largest_load", load)?, ..self })
    }

    /// Sets the most load that it can work on in one call, which must be above 0. It works through a
    /// larger load in several batches. `f64::INFINITY` lifts the limit.
    pub fn with_largest_batch(self, load: f64) -> Result<Self, InputError> {
        let largest_batch = self.accept_limit("largest_batch", load)?;
        Self { largest_batch, ..self }.with_batch_rate_in_range()
    }

    /// Sets the fixed time of each batch.
    ///
    /// Plans count a load x as 1 + x / `largest_batch` batches. That is never fewer than it needs, and
    /// at most one more. Without a largest batch, they count one.
    pub fn with_batch_overhead(self, time: f64) -> Result<Self, InputError> {
        let batch_overhead = self.accept("batch_overhead", time, "time")?;
        Self { batch_overhead, ..self }.with_batch_rate_in_range()
    }

    /// Sets its price for an hour, where times are in seconds. A price of 0 says that it is free.
    pub fn with_price_per_hour(self, price: f64) -> Result<Self, InputError> {
        let per_second = self.accept("price_per_hour", price, "price")? / SECONDS_PER_HOUR;
        self.with_price(per_second)
    }

    /// Sets its price **for one unit of time**. A price in watts makes the cost an energy in joules.
    pub fn with_price(self, per_time: f64) -> Result<Self, InputError> {
        Ok(Self { price: Some(self.accept("price", per_time, "price")?), ..self })
    }

    /// Rounds the time that it is billed for up to a multiple of `time`. At 0, that is not rounded.
    pub fn with_billing_step(self, time: f64) -> Result<Self, InputError> {
        Ok(Self { billing_step: self.accept("billing_step", time, "time")?, ..self })
    }

    fn accept(&self, field: &str, value: f64, noun: &str) -> Result<f64, InputError> {
        guard::non_negative(field, value, noun).map_err(|error| self.named(error))
    }

    fn accept_limit(&self, field: &str, load: f64) -> Result<Option<f64>, InputError> {
        let limit = (load != f64::INFINITY).then(|| guard::positive(field, load, "amount"));
        limit.transpose().map_err(|error| self.named(error))
    }

    /// Planners add the overhead per unit of load to the compute rate, so it has the same upper limit.
    fn with_batch_rate_in_range(self) -> Result<Self, InputError> {
        guard::bounded("batch_overhead / largest_batch", self.batch_rate())
            .map_err(|error| self.named(error))?;
        Ok(self)
    }

    fn named(&self, error: InputError) -> InputError {
        match self.name() {
            Some(name) => error.about(format_args!("worker {name:?}")),
            None => error,
        }
    }

    /// Its machine's name, if that has one.
    pub fn name(&self) -> Option<&str> {
        self.machine.name()
    }

    /// Its name, link and speed.
    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// The nearest bare machine, for the planners of one round and of many. The fixed times of computing
    /// are added to each message's start-up, and the overhead of further batches to the compute rate.
    /// The boot time, the largest load and the price are left out.
    pub fn to_machine(&self) -> Machine {
        self.machine.slowed_by(self.compute_startup + self.batch_overhead, self.batch_rate())
    }

    /// The overhead of full batches, for each unit of load.
    fn batch_rate(&self) -> f64 {
        self.largest_batch.map_or(0.0, |largest| self.batch_overhead / largest)
    }

    /// When it has booted.
    pub fn available_at(&self) -> f64 {
        self.available_at
    }

    /// The time that it needs once before it computes.
    pub fn compute_startup(&self) -> f64 {
        self.compute_startup
    }

    /// The most load that it can be given, if there is a limit.
    pub fn largest_load(&self) -> Option<f64> {
        self.largest_load
    }

    /// The most load that it can work on in one call, if there is a limit.
    pub fn largest_batch(&self) -> Option<f64> {
        self.largest_batch
    }

    /// The fixed time of each batch.
    pub fn batch_overhead(&self) -> f64 {
        self.batch_overhead
    }

    /// Its price for one unit of time, if it was given one.
    pub fn price(&self) -> Option<f64> {
        self.price
    }

    /// The time to a multiple of which its bill is rounded up, or 0.
    pub fn billing_step(&self) -> f64 {
        self.billing_step
    }
}

impl From<Machine> for Worker {
    fn from(machine: Machine) -> Self {
        Self::new(machine)
    }
}

impl Display for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.machine.fmt(f)?;
        let unless_zero = |time: f64| (time > 0.0).then_some(time);
        let terms = [
            ("available after ", unless_zero(self.available_at), " s"),
            ("", unless_zero(self.compute_startup), " s to start computing"),
            ("holds up to ", self.largest_load, " units"),
            ("batches of up to ", self.largest_batch, " units"),
            ("", unless_zero(self.batch_overhead), " s per batch"),
            ("", self.price.map(|price| price * SECONDS_PER_HOUR), " per hour"),
            ("billed in steps of ", unless_zero(self.billing_step), " s"),
        ];
        terms.into_iter().try_for_each(|(before, value, unit)| {
            value.map_or(Ok(()), |value| write!(f, ", {before}{}{unit}", Figure(value)))
        })
    }
}
