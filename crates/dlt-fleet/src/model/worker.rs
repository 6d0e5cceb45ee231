use std::fmt::{self, Display};

use dlt_star::Calibration;
use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};

/// A machine with its link, and the terms on which it is rented. All of those are 0 until set.
///
/// ```
/// # use dlt_fleet::Worker;
/// let machine = dlt_star::Worker::builder().bytes_per_second(125e6).throughput(8e6).build()?;
/// let rented = Worker::new(machine)
///     .with_available_at(90.0)?
///     .with_compute_startup(30.0)?
///     .with_price(0.34 / 3_600.0)?
///     .with_billing_step(60.0)?;
/// # Ok::<(), loadplan_core::InputError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "crate::stored::StoredWorker"))]
pub struct Worker {
    machine: dlt_star::Worker,
    available_at: f64,
    compute_startup: f64,
    price: f64,
    billing_step: f64,
}

impl Worker {
    /// A worker that is there from time 0, and costs nothing.
    pub fn new(machine: dlt_star::Worker) -> Self {
        Self { machine, available_at: 0.0, compute_startup: 0.0, price: 0.0, billing_step: 0.0 }
    }

    /// Names its machine.
    #[must_use]
    pub fn with_name(self, name: impl AsRef<str>) -> Self {
        Self { machine: self.machine.with_name(name), ..self }
    }

    /// Sets when it has booted, so that its download can start.
    ///
    /// # Errors
    /// Here and in the next three: if the number is negative or not finite.
    pub fn with_available_at(self, time: f64) -> Result<Self, InputError> {
        Ok(Self { available_at: self.accept("available_at", time, "time")?, ..self })
    }

    /// Sets the fixed time between the arrival of its chunk and the work on it, such as that of
    /// loading a model. Unlike the machine's start-up, it does not occupy the source.
    pub fn with_compute_startup(self, time: f64) -> Result<Self, InputError> {
        Ok(Self { compute_startup: self.accept("compute_startup", time, "time")?, ..self })
    }

    /// Sets its cost **for one unit of time**. With seconds, divide an hourly price by 3,600. A
    /// price in watts makes the cost an energy in joules.
    pub fn with_price(self, per_time: f64) -> Result<Self, InputError> {
        Ok(Self { price: self.accept("price", per_time, "price")?, ..self })
    }

    /// Sets the time to whole multiples of which its bill is rounded up. At 0 it is not rounded.
    pub fn with_billing_step(self, time: f64) -> Result<Self, InputError> {
        Ok(Self { billing_step: self.accept("billing_step", time, "time")?, ..self })
    }

    fn accept(&self, field: &str, value: f64, noun: &str) -> Result<f64, InputError> {
        guard::non_negative(field, value, noun).map_err(|error| match self.machine.name() {
            Some(name) => error.about(format_args!("worker {name:?}")),
            None => error,
        })
    }

    /// Its machine's name, if that has one.
    pub fn name(&self) -> Option<&str> {
        self.machine.name()
    }

    /// Its name, link and speed.
    pub fn machine(&self) -> &dlt_star::Worker {
        &self.machine
    }

    /// When it has booted.
    pub fn available_at(&self) -> f64 {
        self.available_at
    }

    /// The fixed time of computing.
    pub fn compute_startup(&self) -> f64 {
        self.compute_startup
    }

    /// Its cost for one unit of time.
    pub fn price(&self) -> f64 {
        self.price
    }

    /// The time by which it is billed, or 0.
    pub fn billing_step(&self) -> f64 {
        self.billing_step
    }
}

impl From<dlt_star::Worker> for Worker {
    fn from(machine: dlt_star::Worker) -> Self {
        Self::new(machine)
    }
}

/// Keeps the fixed cost of computing apart from the start-up of a message.
///
/// ```
/// # use dlt_fleet::{Budget, Fleet, Source, Worker, min_makespan};
/// let timings = dlt_star::Timings::default()
///     .with_transfers([(1e3, 0.001008), (1e6, 0.009), (1e8, 0.801)])
///     .with_computations([(1e6, 31.0), (1e7, 40.0), (1e8, 130.0)]);
/// let worker = Worker::try_from(&timings.calibrate()?)?;
/// let fleet = Fleet::of_types([(worker, 100)])?.with_source(Source::OneAtATime)?;
/// assert_eq!(min_makespan(&fleet, 1e10, &Budget::default())?.objective().round(), 176.0);
/// # Ok::<(), dlt_fleet::Error>(())
/// ```
impl TryFrom<&Calibration> for Worker {
    type Error = InputError;

    fn try_from(calibration: &Calibration) -> Result<Self, InputError> {
        let (folded, builder) = (calibration.worker(), dlt_star::Worker::builder());
        let machine = (folded.name().into_iter().fold(builder, |builder, name| builder.name(name)))
            .startup(calibration.transfer().map_or(0.0, |line| line.offset()))
            .transfer_rate(folded.transfer_rate())
            .compute_rate(folded.compute_rate());
        Self::new(machine.build()?).with_compute_startup(calibration.computation().offset())
    }
}

impl Display for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.machine.fmt(f)?;
        let terms = [
            ("available at", self.available_at),
            ("compute start-up", self.compute_startup),
            ("price", self.price),
            ("billing step", self.billing_step),
        ];
        let mut set = terms.into_iter().filter(|&(_, value)| value > 0.0);
        set.try_for_each(|(name, value)| write!(f, ", {name} {}", Figure(value)))
    }
}
