//! The runner.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc;

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::guard;

use crate::problem::bound_of;
use crate::report::gap;
use crate::{Error, Failure, Family, Problem, Record, Report, Scheduler};

/// The most instances in an experiment.
const MAX_INSTANCES: usize = 10_000_000;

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
    threads: usize,
    cancel_flag: Arc<AtomicBool>,
}

/// What a thread reports about the instance with a given index.
enum Event {
    /// The family could not make the instance, for this reason.
    Missing(String),
    /// The scheduler at this position has had its turn. There is no record if it does not apply.
    Turn(usize, Option<Record>),
}

impl<P: Problem> Experiment<P> {
    /// With 30 instances from seed 1, one thread, and no scheduler yet.
    pub fn new(family: Family<P>) -> Self {
        Self {
            family,
            schedulers: Vec::new(),
            count: None,
            seed: 1,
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

    /// Runs every scheduler on every instance.
    ///
    /// # Errors
    /// If there is no scheduler, two have one name, a count is out of range, or nothing ran, because
    /// the family made no instance or no scheduler applied to any.
    pub fn run(&self) -> Result<Report, Error> {
        self.run_with(|_, _| {})
    }

    /// Also hands each record to `observe` as soon as it is ready, on the calling thread, with the
    /// share of the experiment that is done.
    ///
    /// # Errors
    /// As [`run`](Self::run).
    pub fn run_with(&self, mut observe: impl FnMut(&Record, f64)) -> Result<Report, Error> {
        let (instances, next) = (self.instances()?, AtomicUsize::new(0));
        let (mut records, mut missing, mut turns) = (Vec::new(), Vec::new(), vec![0; instances]);
        let (turns_each, mut done) = (self.schedulers.len(), 0);
        let mut receive = |(index, event): (usize, Event)| match event {
            Event::Turn(position, record) => {
                (done, turns[index]) = (done + 1, turns[index] + 1);
                record.iter().for_each(|record| {
                    observe(record, done as f64 / (instances * turns_each) as f64);
                });
                records.extend(record.map(|record| (position, record)));
            }
            Event::Missing(cause) => {
                done += turns_each;
                missing.push((index, cause));
            }
        };
        if self.threads == 1 {
            self.work(&next, instances, &mut |event| {
                receive(event);
                true
            });
        } else {
            std::thread::scope(|scope| {
                let (sender, receiver) = mpsc::channel();
                for sender in itertools::repeat_n(sender, self.threads.min(instances)) {
                    let next = &next;
                    scope.spawn(move || {
                        self.work(next, instances, &mut |event| sender.send(event).is_ok());
                    });
                }
                receiver.into_iter().for_each(receive);
            });
        }
        missing.sort();
        records.sort_by_key(|(position, record)| (record.index, *position));
        let (family, was_cancelled) = (self.family.name(), done < instances * turns_each);
        if records.is_empty() && !was_cancelled {
            return Err(match missing.into_iter().next() {
                Some((index, cause)) => Error::Instance { family: family.into(), index, cause },
                None => {
                    InputError::new("family", format!("{family:?}"), "no scheduler applies to it")
                        .into()
                }
            });
        }
        let (records, unfinished) = records
            .into_iter()
            .map(|(_, record)| record)
            .partition(|record| turns[record.index] == turns_each);
        let mut report = Report::new(
            family,
            turns.iter().filter(|&&taken| taken == turns_each).count(),
            records,
        );
        (report.unfinished, report.missing, report.was_cancelled) =
            (unfinished, missing, was_cancelled);
        Ok(report)
    }

    /// Checks the settings, and gives the number of instances.
    pub(crate) fn instances(&self) -> Result<usize, Error> {
        guard::count("schedulers.len()", self.schedulers.len(), 1..=usize::MAX)?;
        guard::count("threads", self.threads, 1..=1_024)?;
        if let Some((name, _)) = self
            .schedulers
            .iter()
            .map(Scheduler::name)
            .sorted()
            .tuple_windows()
            .find(|(a, b)| a == b)
        {
            return Err(InputError::new(
                "name",
                format!("{name:?} twice"),
                "give each scheduler its own",
            )
            .into());
        }
        let instances = self.family.size(self.count, DEFAULT_COUNT)?;
        guard::count("count", instances, 1..=MAX_INSTANCES)?;
        Ok(instances)
    }

    /// Takes instances until none is left, or `send` says that nobody listens.
    fn work(
        &self,
        next: &AtomicUsize,
        instances: usize,
        send: &mut dyn FnMut((usize, Event)) -> bool,
    ) {
        let is_cancelled = || self.cancel_flag.load(Ordering::Relaxed);
        while let index = next.fetch_add(1, Ordering::Relaxed)
            && index < instances
            && !is_cancelled()
        {
            let made = self.family.make(self.seed, index);
            let (bound, problem) = match made.and_then(|made| Ok((bound_of(&made)?, made))) {
                Ok(bounded) => bounded,
                Err(cause) => match send((index, Event::Missing(cause))) {
                    true => continue,
                    false => return,
                },
            };
            for (position, scheduler) in self.schedulers.iter().enumerate() {
                let record = |(result, seconds): (Result<f64, Failure>, f64)| Record {
                    family: self.family.name().into(),
                    seed: self.seed,
                    index,
                    instance_name: self.family.instance_name(index).map(Into::into),
                    draw: self.family.draw(index),
                    parameter: self.family.value(index),
                    scheduler: scheduler.name().into(),
                    result: result.and_then(|objective| within_bound::<P>(objective, bound)),
                    bound,
                    seconds,
                    is_maximised: P::IS_MAXIMISED,
                };
                if is_cancelled()
                    || !send((
                        index,
                        Event::Turn(position, scheduler.attempt(&problem).map(record)),
                    ))
                {
                    return;
                }
            }
        }
    }
}

/// An objective past the bound shows that the answer, the checker or the bound is wrong. It is no win.
fn within_bound<P: Problem>(objective: f64, bound: Option<f64>) -> Result<f64, Failure> {
    match bound.filter(|&bound| gap(objective, bound, P::IS_MAXIMISED) < 0.0) {
        Some(bound) => Err(Failure::invalid(format!(
            "its objective of {objective} beats the bound of {bound}, so the answer or the bound is false"
        ))),
        None => Ok(objective),
    }
}
