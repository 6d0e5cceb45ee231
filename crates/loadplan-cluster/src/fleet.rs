use std::fmt::{self, Display};
use std::sync::Arc;

use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};

use crate::worker::Worker;

/// The most workers in a fleet.
pub const MAX_WORKERS: usize = 1_000_000;

/// The server or store that holds the input and takes the results, described by what it can do at once.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Source {
    /// Only the workers' own links limit, as with a large object store.
    #[default]
    Unlimited,
    /// Transfers run at the same time, and share the source's bandwidth in both directions. Each is also
    /// limited by its worker's link. A message's start-up uses no bandwidth.
    Shared {
        /// The time for one unit of load at the source's full speed.
        transfer_rate: f64,
    },
    /// One message at a time, start-up included, and results only after the last download.
    OneAtATime,
}

impl Source {
    /// A shared source of this speed, where loads are bytes and times seconds.
    pub fn shared_bytes_per_second(speed: f64) -> Self {
        Self::Shared { transfer_rate: 1.0 / speed }
    }
}

/// The workers that a job may use, their source, and how much they send back to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Fleet {
    workers: Arc<[Worker]>,
    source: Source,
    result_ratio: f64,
}

impl Fleet {
    /// A fleet of these workers or bare machines, with no limit at the source and no results.
    ///
    /// # Errors
    /// If there is no worker, or there are over [`MAX_WORKERS`].
    pub fn new(workers: impl IntoIterator<Item = impl Into<Worker>>) -> Result<Self, InputError> {
        let workers: Arc<[Worker]> =
            workers.into_iter().take(MAX_WORKERS + 1).map(Into::into).collect();
        if workers.len() > MAX_WORKERS {
            let remedy = format!("give at most {MAX_WORKERS} workers");
            return Err(InputError::new("workers", "a longer list", remedy));
        }
        guard::worker_count(workers.len(), MAX_WORKERS)?;
        Ok(Self { workers, source: Source::Unlimited, result_ratio: 0.0 })
    }

    /// A catalogue: each type of machine, and how many of it may be rented. The workers are numbered
    /// through the types in order.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn of_types(types: impl IntoIterator<Item = (Worker, usize)>) -> Result<Self, InputError> {
        Self::new(types.into_iter().flat_map(|(worker, count)| std::iter::repeat_n(worker, count)))
    }

    /// Sets the source.
    ///
    /// # Errors
    /// If a shared source's rate is not finite and above 0.
    pub fn with_source(self, source: Source) -> Result<Self, InputError> {
        if let Source::Shared { transfer_rate } = source {
            guard::positive("transfer_rate", transfer_rate, "time per unit (1 over the speed)")
                .map_err(|error| error.about("the source"))?;
        }
        Ok(Self { source, ..self })
    }

    /// Sets the size of the results, as a multiple of the input. Above 0, each worker returns its results
    /// in a second message over the same link.
    ///
    /// # Errors
    /// If it is negative or not finite.
    pub fn with_result_ratio(self, ratio: f64) -> Result<Self, InputError> {
        Ok(Self { result_ratio: guard::non_negative("result_ratio", ratio, "ratio")?, ..self })
    }

    /// The workers.
    pub fn workers(&self) -> &[Worker] {
        &self.workers
    }

    /// The source.
    pub fn source(&self) -> Source {
        self.source
    }

    /// The size of the results over that of the input.
    pub fn result_ratio(&self) -> f64 {
        self.result_ratio
    }
}

impl Display for Fleet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} workers", self.workers.len())?;
        match self.source {
            Source::Unlimited => {}
            Source::Shared { transfer_rate } => {
                write!(f, " that share a source of {} units/s", Figure(1.0 / transfer_rate))?;
            }
            Source::OneAtATime => f.write_str(" served one at a time")?,
        }
        if self.result_ratio > 0.0 {
            write!(f, ", with results of {} times the input", Figure(self.result_ratio))?;
        }
        Ok(())
    }
}
