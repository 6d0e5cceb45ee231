//! A worker's numbers from timings.

use std::fmt::{self, Display};

use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};

use crate::sequence::NEGLIGIBLE_SHARE;
use crate::{Error, Worker, WorkerBuilder};

const MAX_SAMPLES: usize = 1_000_000;

/// Timed transfers and computations of one worker, each as (load, time).
///
/// Time a few sizes, from very small up to the chunks that you expect, and each a few times.
///
/// # Example
/// ```
/// let timings = dlt_star::Timings::default()
///     .with_transfers([(0.0, 2.0), (10.0, 3.0), (20.0, 90.0), (40.0, 6.0), (80.0, 10.0)])
///     .with_computations([(10.0, 5.0), (80.0, 40.0)]);
/// let worker = timings.calibrate()?.into_worker();
/// // The stray 90 is passed over.
/// assert!((worker.startup() - 2.0).abs() < 1e-9 && (worker.transfer_rate() - 0.1).abs() < 1e-9);
/// # Ok::<(), dlt_star::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Timings {
    transfers: Option<Vec<(f64, f64)>>,
    computations: Vec<(f64, f64)>,
}

/// A worker, and how well its timings fit straight lines.
#[derive(Clone, Debug, PartialEq)]
pub struct Calibration {
    pub(crate) worker: Worker,
    pub(crate) transfer: Option<LineFit>,
    pub(crate) computation: LineFit,
    /// Whether the fixed cost of computing is too large to pass for a message's start-up.
    pub(crate) has_large_fixed_cost: bool,
}

/// Time as an offset plus a rate times the load. Neither is negative.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LineFit {
    pub(crate) offset: f64,
    pub(crate) rate: f64,
    pub(crate) median_error: f64,
    pub(crate) worst_error: f64,
}

impl Timings {
    /// Adds one-way transfers, such as half of each round trip. Without this call they are free.
    pub fn with_transfers(mut self, samples: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.transfers.get_or_insert_default().extend(samples.into_iter().take(MAX_SAMPLES + 1));
        self
    }

    /// Adds computations.
    pub fn with_computations(mut self, samples: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.computations.extend(samples.into_iter().take(MAX_SAMPLES + 1));
        self
    }

    /// Fits one line to the transfers and one to the computations. The worker's start-up is the sum of the two offsets;
    /// a fleet's worker keeps the offsets apart.
    ///
    /// Each size counts with its median time, and the line has the least sum of relative errors. So small
    /// loads decide the offset, and a stray slow sample is passed over. A stray fast sample is passed over
    /// only if its size was timed at least three times.
    ///
    /// # Errors
    /// If either kind has fewer than two sizes or over a million samples, a time is not above 0,
    /// or computing takes no longer for a larger load.
    pub fn calibrate(&self) -> Result<Calibration, Error> {
        let fit_transfers = |samples| LineFit::new("transfers", samples);
        let transfer = self.transfers.as_deref().map(fit_transfers).transpose()?;
        let computation = LineFit::new("computations", &self.computations)?;
        if computation.rate == 0.0 {
            let (value, remedy) = ("no longer for larger loads", "time some much larger ones");
            return Err(InputError::new("computations", value, remedy).into());
        }
        let (latency, transfer_rate) = transfer.map_or((0.0, 0.0), |line| (line.offset, line.rate));
        let worker = Worker::builder()
            .startup(latency + computation.offset)
            .transfer_rate(transfer_rate)
            .compute_rate(computation.rate);
        let longest = self.computations.iter().map(|sample| sample.1).fold(0.0, f64::max);
        let has_large_fixed_cost = computation.offset > latency.max(0.01 * longest);
        Ok(Calibration { worker: worker.build()?, transfer, computation, has_large_fixed_cost })
    }
}

impl LineFit {
    fn new(field: &str, samples: &[(f64, f64)]) -> Result<Self, InputError> {
        guard::count(&format!("{field}.len()"), samples.len(), 0..=MAX_SAMPLES)?;
        for (index, &(load, time)) in samples.iter().enumerate() {
            let checked = guard::non_negative("load", load, "size")
                .and(guard::positive("time", time, "time"));
            checked.map_err(|error| error.about(format_args!("{field}[{index}]")))?;
        }
        if samples.iter().all(|sample| sample.0 == samples[0].0) {
            let value = samples
                .first()
                .map_or("empty".into(), |sample| format!("all of the size {}", Figure(sample.0)));
            let remedy = "time a very small load and a large one, to tell start-up from rate";
            return Err(InputError::new(field, value, remedy));
        }
        let (all, samples) = (samples, &medians(samples)[..]);
        // The error is convex in the rate, so bisect on its slope. Positive floats sort as their bits do, so
        // bisecting on the bits reaches the last digit in 64 steps.
        let loaded = samples.iter().filter(|sample| sample.0 > 0.0);
        let steepest = loaded.map(|sample| sample.1 / sample.0).fold(0.0, f64::max);
        let (mut low, mut high) = (0, steepest.to_bits());
        while high - low > 1 {
            let middle = low + (high - low) / 2;
            let (_, slope) = at_rate(samples, f64::from_bits(middle));
            if slope < 0.0 { low = middle } else { high = middle }
        }
        let rate = f64::from_bits(high);
        let offset = at_rate(samples, rate).0;
        // An offset or a rate that adds only a rounding error to every time is really 0.
        let is_negligible = |offset: f64, rate: f64| {
            samples.iter().all(|&(load, time)| offset + rate * load <= NEGLIGIBLE_SHARE * time)
        };
        let offset = if is_negligible(offset, 0.0) { 0.0 } else { offset };
        let rate = if is_negligible(0.0, rate) { 0.0 } else { rate };
        let error = |&(load, time): &(f64, f64)| ((offset + rate * load) / time - 1.0).abs();
        let mut errors: Vec<_> = samples.iter().map(error).collect();
        errors.sort_by(f64::total_cmp);
        // A line can fit any two sizes exactly, so the median is moved up to discount the smallest errors.
        let median_error = errors[errors.len().div_ceil(2)];
        let worst_error = all.iter().map(error).fold(0.0, f64::max);
        Ok(Self { offset, rate, median_error, worst_error })
    }

    /// The time for a load of 0.
    pub fn offset(&self) -> f64 {
        self.offset
    }

    /// The time for each further unit.
    pub fn rate(&self) -> f64 {
        self.rate
    }

    /// How far the line is from a typical size, as a share of its time. Two sizes always fit.
    pub fn median_error(&self) -> f64 {
        self.median_error
    }

    /// How far the line is from the sample that it fits worst, as a share of its time.
    pub fn worst_error(&self) -> f64 {
        self.worst_error
    }
}

/// The sample with the median time for each size. Of two middle times the shorter counts, since stray samples are
/// mostly slow.
fn medians(samples: &[(f64, f64)]) -> Vec<(f64, f64)> {
    let mut sorted: Vec<_> = samples.iter().map(|&(load, time)| (load.abs(), time)).collect();
    sorted.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    sorted.chunk_by(|a, b| a.0 == b.0).map(|same| same[(same.len() - 1) / 2]).collect()
}

/// The best offset for this rate, and how the error changes as the rate rises. The offset is the median of
/// the residuals (time less rate times load), each weighted by 1 over its time.
fn at_rate(samples: &[(f64, f64)], rate: f64) -> (f64, f64) {
    // Each entry is (residual, load, weight).
    let mut residuals: Vec<_> =
        samples.iter().map(|&(load, time)| (time - rate * load, load, 1.0 / time)).collect();
    // Ties are ordered as they would be at a slightly higher rate.
    residuals.sort_by(|a, b| a.0.total_cmp(&b.0).then(b.1.total_cmp(&a.1)));
    let mut half = residuals.iter().map(|residual| residual.2).sum::<f64>() / 2.0;
    let is_middle = |residual: &(f64, f64, f64)| {
        half -= residual.2;
        half <= 0.0
    };
    let middle = residuals.iter().position(is_middle).unwrap_or(residuals.len() - 1);
    // As the rate rises, the line turns about the median sample, or about the origin if its offset would be negative.
    let (offset, pivot, below) = match residuals[middle] {
        (residual, load, _) if residual > 0.0 => (residual, load, middle),
        _ => (0.0, 0.0, residuals.partition_point(|residual| residual.0 <= 0.0)),
    };
    let pull = |part: &[(f64, f64, f64)]| {
        part.iter().map(|residual| (residual.1 - pivot) * residual.2).sum::<f64>()
    };
    (offset, pull(&residuals[..below]) - pull(&residuals[below..]))
}

impl Calibration {
    /// The worker.
    pub fn worker(&self) -> &Worker {
        &self.worker
    }

    /// The worker alone.
    pub fn into_worker(self) -> Worker {
        self.worker
    }

    /// The line through the transfers, if there were any.
    pub fn transfer(&self) -> Option<&LineFit> {
        self.transfer.as_ref()
    }

    /// The line through the computations.
    pub fn computation(&self) -> &LineFit {
        &self.computation
    }
}

/// A fleet's worker, which keeps the fixed time of computing apart from the start-up of a message.
///
/// ```
/// # use loadplan_cluster as fleet;
/// let timings = dlt_star::Timings::default().with_computations([(10.0, 31.0), (100.0, 40.0)]);
/// let worker = fleet::Worker::try_from(&timings.calibrate()?)?;
/// assert_eq!((worker.machine().startup(), worker.compute_startup().round()), (0.0, 30.0));
/// # Ok::<(), dlt_star::Error>(())
/// ```
impl TryFrom<&Calibration> for loadplan_cluster::Worker {
    type Error = InputError;

    fn try_from(calibration: &Calibration) -> Result<Self, InputError> {
        let Calibration { worker, transfer, computation, .. } = calibration;
        let machine = (worker.name().into_iter().fold(Worker::builder(), WorkerBuilder::name))
            .startup(transfer.map_or(0.0, |line| line.offset))
            .transfer_rate(worker.transfer_rate())
            .compute_rate(worker.compute_rate());
        Self::new(machine.build()?).with_compute_startup(computation.offset)
    }
}

impl Display for LineFit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (offset, rate) = (Figure(self.offset), Figure(self.rate));
        write!(
            f,
            "{offset:.3} + {rate:.3} per unit, off by {:.1}% typically and {:.1}% at worst",
            100.0 * self.median_error,
            100.0 * self.worst_error
        )
    }
}

impl Display for Calibration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.transfer.map_or(Ok(()), |line| write!(f, "transfer {line}; "))?;
        write!(f, "computation {}", self.computation)?;
        if self.has_large_fixed_cost {
            write!(
                f,
                "; warning: the worker's start-up includes the fixed {:.3} of computing, so plans pay \
                 that for one worker after another; `fleet::Worker::try_from` keeps it apart",
                Figure(self.computation.offset)
            )?;
        }
        Ok(())
    }
}
