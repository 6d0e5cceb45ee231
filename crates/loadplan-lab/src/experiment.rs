//! The settings of an experiment.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use itertools::Itertools;
use loadplan_core::solver::{Meter, guard};
use loadplan_core::{Budget, InputError};

use crate::bound::BoundSource;
use crate::{Error, Family, Problem, Scheduler};

/// The most instances in an experiment.
const MAX_INSTANCES: usize = 10_000_000;

/// The most timed runs of a scheduler on one instance.
const MAX_REPEATS: usize = 1_000_000;

const DEFAULT_COUNT: usize = 30;

/// Schedulers on the instances of a family.
///
/// Every plan goes through its problem's checker, which also gives the objective. A scheduler that
/// fails or panics is recorded, and the run goes on. One that never returns cannot be stopped.
#[derive(Clone, Debug)]
#[must_use]
pub struct Experiment<P> {
    pub(crate) family: Family<P>,
    pub(crate) schedulers: Vec<Scheduler<P>>,
    count: Option<usize>,
    pub(crate) seed: u64,
    pub(crate) bound_source: BoundSource,
    pub(crate) repeats: Option<usize>,
    pub(crate) threads: usize,
    cancel_flag: Arc<AtomicBool>,
}

impl<P: Problem> Experiment<P> {
    /// With 30 instances from seed 1, the quick [bound](Problem::bound), one thread, and no scheduler yet.
    pub fn new(family: Family<P>) -> Self {
        Self {
            family,
            schedulers: Vec::new(),
            count: None,
            seed: 1,
            bound_source: BoundSource::Quick,
            repeats: None,
            threads: 1,
            cancel_flag: Arc::default(),
        }
    }

    /// Adds a scheduler.
    pub fn with_scheduler(self, scheduler: Scheduler<P>) -> Self {
        self.with_schedulers([scheduler])
    }

    /// Adds several.
    pub fn with_schedulers(mut self, schedulers: impl IntoIterator<Item = Scheduler<P>>) -> Self {
        self.schedulers.extend(schedulers);
        self
    }

    /// Adds [every built-in one](Scheduler::all_built_in).
    pub fn with_built_in(self) -> Self {
        self.with_schedulers(Scheduler::all_built_in())
    }

    /// Sets the number of instances; in a sweep, for each value.
    pub fn with_count(self, instances: usize) -> Self {
        Self { count: Some(instances), ..self }
    }

    /// Sets the seed.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Lets a search [tighten the bound](Problem::bound_within) of each instance within `budget`.
    /// `Budget::default()` gives the default planner's bound. Only a time limit makes runs differ.
    pub fn with_bound_budget(self, budget: Budget) -> Self {
        Self { bound_source: BoundSource::Search(budget), ..self }
    }

    /// Leaves the bound out, so that schedulers are measured against the best of them.
    pub fn without_bound(self) -> Self {
        Self { bound_source: BoundSource::Omitted, ..self }
    }

    /// Sets how many runs of a scheduler on an instance give its median time.
    ///
    /// By default a scheduler is timed about 100 times in all, but is repeated for no longer than
    /// about a quarter of a second. Repeats come after the last scored run and their answers are
    /// thrown away, so they change no result, even of a scheduler that keeps state. Give 1 for a
    /// scheduler that remembers its answers, since its repeats would take no time.
    pub fn with_repeats(self, runs: usize) -> Self {
        Self { repeats: Some(runs), ..self }
    }

    /// Shares the instances among up to 1,024 threads. It needs the feature `parallel`.
    ///
    /// The report is the same but for its times.
    #[cfg(feature = "parallel")]
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Once the flag is set no scheduler is started, and the report holds what was finished.
    pub fn with_cancel_flag(self, cancel_flag: Arc<AtomicBool>) -> Self {
        Self { cancel_flag, ..self }
    }

    /// The same settings and schedulers for another kind of problem.
    #[cfg(feature = "workflow")]
    pub(crate) fn converted<Q>(
        self,
        family: Family<Q>,
        convert: fn(Scheduler<P>) -> Scheduler<Q>,
    ) -> Experiment<Q> {
        let Self { count, seed, bound_source, repeats, threads, cancel_flag, .. } = self;
        let schedulers = self.schedulers.into_iter().map(convert).collect();
        Experiment { family, schedulers, count, seed, bound_source, repeats, threads, cancel_flag }
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancel_flag.load(Ordering::Relaxed)
    }

    /// Checks the settings, and gives the number of instances.
    pub(crate) fn instances(&self) -> Result<usize, Error> {
        guard::count("schedulers.len()", self.schedulers.len(), 1..=usize::MAX)?;
        guard::count("threads", self.threads, 1..=1_024)?;
        guard::count("repeats", self.repeats.unwrap_or(1), 1..=MAX_REPEATS)?;
        let names = self.schedulers.iter().map(Scheduler::name).sorted();
        if let Some(name) = names.duplicates().next() {
            let remedy = "give each scheduler its own";
            return Err(InputError::new("name", format!("{name:?} twice"), remedy).into());
        }
        let instances = self.family.size(self.count, DEFAULT_COUNT)?;
        guard::count("count", instances, 1..=MAX_INSTANCES)?;
        Ok(instances)
    }

    /// Checks the bound's budget, and gives it the experiment's cancel flag unless it has its own.
    pub(crate) fn checked_bound_source(&self) -> Result<BoundSource, Error> {
        Ok(match &self.bound_source {
            BoundSource::Search(budget)
                if Meter::start(budget, 0)?.clock.cancel_flag().is_none() =>
            {
                BoundSource::Search(budget.clone().with_cancel_flag(self.cancel_flag.clone()))
            }
            other => other.clone(),
        })
    }
}
