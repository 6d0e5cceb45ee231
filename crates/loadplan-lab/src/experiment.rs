//! The runner.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc;

use itertools::Itertools;
use loadplan_core::solver::{Meter, guard};
use loadplan_core::{Budget, InputError};

use crate::bound::{BoundSource, tightest};
use crate::repeats::{Repeats, median_time};
use crate::report::gap;
use crate::scheduler::Run;
use crate::{Error, Failure, Family, Problem, Record, Report, Scheduler};

/// The most instances in an experiment.
const MAX_INSTANCES: usize = 10_000_000;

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
    repeats: Option<usize>,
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

    /// Runs every scheduler on every instance.
    ///
    /// # Errors
    /// If there is no scheduler, two have one name, a count is out of range, or nothing ran, because
    /// the family made no instance or no scheduler applied to any.
    pub fn run(&self) -> Result<Report, Error> {
        self.run_with(|_, _| {})
    }

    /// Also hands each record to `observe` as soon as it is ready, on the calling thread, with the
    /// share of the experiment that is done. Its time is then that of the first run, since
    /// [repeats](Self::with_repeats) come last.
    ///
    /// # Errors
    /// As [`run`](Self::run).
    pub fn run_with(&self, mut observe: impl FnMut(&Record, f64)) -> Result<Report, Error> {
        let (instances, next) = (self.instances()?, AtomicUsize::new(0));
        let bound_source = &self.cancellable_bound_source()?;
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
            self.work(&next, instances, bound_source, &mut |event| {
                receive(event);
                true
            });
        } else {
            std::thread::scope(|scope| {
                let (sender, receiver) = mpsc::channel();
                for sender in itertools::repeat_n(sender, self.threads.min(instances)) {
                    let next = &next;
                    scope.spawn(move || {
                        self.work(next, instances, bound_source, &mut |event| {
                            sender.send(event).is_ok()
                        });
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
        let repeats = Repeats::new(self.repeats, instances);
        for rivals in records.chunk_by_mut(|a, b| a.1.index == b.1.index) {
            self.time_again(rivals, repeats);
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
        report.instances_per_draw = self.family.size(Some(1), 1)?;
        report.bound_note = self.describe_bounds(report.records());
        Ok(report)
    }

    /// Checks the settings, and gives the number of instances.
    pub(crate) fn instances(&self) -> Result<usize, Error> {
        guard::count("schedulers.len()", self.schedulers.len(), 1..=usize::MAX)?;
        guard::count("threads", self.threads, 1..=1_024)?;
        guard::count("repeats", self.repeats.unwrap_or(1), 1..=MAX_REPEATS)?;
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

    /// Checks the bound's budget, and gives it the experiment's cancel flag unless it has its own.
    pub(crate) fn cancellable_bound_source(&self) -> Result<BoundSource, Error> {
        Ok(match &self.bound_source {
            BoundSource::Search(budget)
                if Meter::start(budget, 0)?.clock.cancel_flag().is_none() =>
            {
                BoundSource::Search(budget.clone().with_cancel_flag(self.cancel_flag.clone()))
            }
            other => other.clone(),
        })
    }

    fn is_cancelled(&self) -> bool {
        self.cancel_flag.load(Ordering::Relaxed)
    }

    /// Takes instances until none is left, or `send` says that nobody listens.
    fn work(
        &self,
        next: &AtomicUsize,
        instances: usize,
        bound_source: &BoundSource,
        send: &mut dyn FnMut((usize, Event)) -> bool,
    ) {
        while let index = next.fetch_add(1, Ordering::Relaxed)
            && index < instances
            && !self.is_cancelled()
        {
            let made = self.family.make(self.seed, index);
            let goes_on = match made.and_then(|made| Ok((bound_source.bound_of(&made)?, made))) {
                Ok((bound, problem)) => self.take_turns(index, &problem, bound, send),
                Err(cause) => send((index, Event::Missing(cause))),
            };
            if !goes_on {
                return;
            }
        }
    }

    /// Runs each scheduler on one instance, and says whether the experiment goes on.
    fn take_turns(
        &self,
        index: usize,
        problem: &P,
        bound: Option<f64>,
        send: &mut dyn FnMut((usize, Event)) -> bool,
    ) -> bool {
        // Every record holds the bound, so the schedulers that prove bounds run before any is sent.
        let run_early = |scheduler: &Scheduler<P>| {
            (self.takes_bounds_from(scheduler) && !self.is_cancelled())
                .then(|| scheduler.run(problem))
        };
        let early_runs = self.schedulers.iter().map(run_early).collect_vec();
        let proven = early_runs.iter().flatten().flatten().filter_map(|run| run.bound);
        let bound = tightest::<P>(proven.chain(bound));
        for (position, (scheduler, early_run)) in self.schedulers.iter().zip(early_runs).enumerate()
        {
            let run = match early_run {
                Some(run) => run,
                None if self.is_cancelled() => return false,
                None => scheduler.run(problem),
            };
            let record = run.map(|run| self.record(index, scheduler, run, bound));
            if !send((index, Event::Turn(position, record))) {
                return false;
            }
        }
        true
    }

    fn takes_bounds_from(&self, scheduler: &Scheduler<P>) -> bool {
        scheduler.proves_bounds && !matches!(self.bound_source, BoundSource::Omitted)
    }

    fn record(&self, index: usize, by: &Scheduler<P>, run: Run, bound: Option<f64>) -> Record {
        Record {
            family: self.family.name().into(),
            seed: self.seed,
            index,
            instance_name: self.family.instance_name(index).map(Into::into),
            draw: self.family.draw(index),
            parameter: self.family.value(index),
            scheduler: by.name().into(),
            result: run.result.and_then(|objective| within_bound::<P>(objective, bound)),
            bound,
            seconds: run.seconds,
            timed_runs: 1,
            is_maximised: P::IS_MAXIMISED,
        }
    }

    /// Gives the records of one instance, each with its scheduler's position, their median times.
    /// The schedulers take turns, so that a change in the machine's speed affects them alike.
    fn time_again(&self, rivals: &mut [(usize, Record)], repeats: Repeats) {
        let wants_more = |record: &Record, times: &[f64]| {
            record.result.is_ok() && repeats.wants_more(times) && !self.is_cancelled()
        };
        if !rivals.iter().any(|(_, record)| wants_more(record, &[record.seconds])) {
            return;
        }
        let Ok(problem) = self.family.make(self.seed, rivals[0].1.index) else { return };
        let mut times = rivals.iter().map(|(_, record)| vec![record.seconds]).collect_vec();
        for round in 1..repeats.runs {
            for ((position, record), times) in rivals.iter().zip(&mut times) {
                // A scheduler whose repeat has failed is short of a time, and is not asked again.
                if times.len() == round && wants_more(record, times) {
                    times.extend(self.schedulers[*position].time(&problem));
                }
            }
        }
        for ((_, record), times) in rivals.iter_mut().zip(times) {
            (record.timed_runs, record.seconds) = (times.len(), median_time(times));
        }
    }

    fn describe_bounds(&self, records: &[Record]) -> String {
        let is_omitted = matches!(self.bound_source, BoundSource::Omitted);
        if !is_omitted && records.iter().all(|record| record.bound.is_none()) {
            return "No instance has a bound.".into();
        }
        let provers = self.schedulers.iter().filter(|scheduler| scheduler.proves_bounds);
        self.bound_source.describe(&provers.map(Scheduler::name).collect_vec())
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
