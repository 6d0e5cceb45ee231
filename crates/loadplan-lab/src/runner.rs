//! Runs an experiment: first the scored runs, and then the repeats that steady their times.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

use itertools::Itertools;

use crate::bound::{BoundSource, tightest};
use crate::repeats::{Repeats, TIMINGS_WANTED, median_time};
use crate::report::gap;
use crate::scheduler::Run;
use crate::{Error, Experiment, Failure, Problem, Record, Report, Scheduler};

impl<P: Problem> Experiment<P> {
    /// Runs every scheduler on every instance.
    ///
    /// # Errors
    /// If there is no scheduler, two have one name, a setting is out of range, or nothing ran, because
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
        let instances = self.instances()?;
        let runner = Runner {
            experiment: self,
            instances,
            next_instance: AtomicUsize::new(0),
            bound_source: self.checked_bound_source()?,
            repeats: Repeats::new(self.repeats, instances),
        };
        let (mut records, mut missing, mut kept) = (Vec::new(), Vec::new(), HashMap::new());
        let (turns_each, mut turns, mut done) = (self.schedulers.len(), vec![0; instances], 0);
        runner.run_scored(|(index, event)| match event {
            Event::Turn(position, record) => {
                (done, turns[index]) = (done + 1, turns[index] + 1);
                if let Some(record) = record {
                    observe(&record, done as f64 / (instances * turns_each) as f64);
                    records.push((position, record));
                }
            }
            Event::Missing(cause) => {
                done += turns_each;
                missing.push((index, cause));
            }
            Event::Kept(problem) => drop(kept.insert(index, problem)),
        });
        missing.sort();
        records.sort_by_key(|(position, record)| (record.index, *position));
        let (family, was_cancelled) = (self.family.name(), done < instances * turns_each);
        if records.is_empty() && !was_cancelled {
            return Err(match missing.into_iter().next() {
                Some((index, cause)) => Error::Instance { family: family.into(), index, cause },
                None => self.family.refuse("no scheduler applies to it").into(),
            });
        }
        for rivals in records.chunk_by_mut(|a, b| a.1.index == b.1.index) {
            runner.time_again(kept.remove(&rivals[0].1.index), rivals);
        }
        let (records, unfinished) = (records.into_iter().map(|(_, record)| record))
            .partition(|record| turns[record.index] == turns_each);
        let finished = turns.iter().filter(|&&taken| taken == turns_each).count();
        let mut report = Report::new(family, finished, records);
        (report.unfinished, report.missing, report.was_cancelled) =
            (unfinished, missing, was_cancelled);
        report.instances_per_draw = self.family.size(Some(1), 1)?;
        report.bound_note = runner.describe_bounds(report.records());
        report.has_quick_bounds = matches!(self.bound_source, BoundSource::Quick)
            && !self.schedulers.iter().any(|scheduler| scheduler.proves_bounds);
        Ok(report)
    }
}

/// What the threads of one run share.
struct Runner<'a, P> {
    experiment: &'a Experiment<P>,
    instances: usize,
    next_instance: AtomicUsize,
    bound_source: BoundSource,
    repeats: Repeats,
}

/// What a thread reports about the instance with a given index.
enum Event<P> {
    /// The family could not make the instance, for this reason.
    Missing(String),
    /// The scheduler at this position has had its turn. There is no record if it does not apply.
    Turn(usize, Option<Record>),
    /// The instance is needed for repeats.
    Kept(P),
}

/// Reports an event, and says whether anybody still listens.
type Listener<'a, P> = dyn FnMut((usize, Event<P>)) -> bool + 'a;

impl<P: Problem> Runner<'_, P> {
    /// Runs each scheduler once on each instance. `receive` is called on this thread.
    fn run_scored(&self, mut receive: impl FnMut((usize, Event<P>))) {
        if self.experiment.threads == 1 {
            return self.work(&mut |event| {
                receive(event);
                true
            });
        }
        std::thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            for sender in itertools::repeat_n(sender, self.experiment.threads.min(self.instances)) {
                scope.spawn(move || self.work(&mut |event| sender.send(event).is_ok()));
            }
            receiver.into_iter().for_each(receive);
        });
    }

    /// Takes instances until none is left, or nobody listens.
    fn work(&self, send: &mut Listener<P>) {
        while let index = self.next_instance.fetch_add(1, Ordering::Relaxed)
            && index < self.instances
            && !self.experiment.is_cancelled()
        {
            let made = self.experiment.family.make(self.experiment.seed, index);
            let bounded = made.and_then(|made| Ok((self.bound_source.bound_of(&made)?, made)));
            let goes_on = match bounded {
                Ok((bound, problem)) => self.take_turns(index, problem, bound, send),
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
        problem: P,
        bound: Option<f64>,
        send: &mut Listener<P>,
    ) -> bool {
        let schedulers = &self.experiment.schedulers;
        // Every record holds the bound, so the schedulers that prove bounds run before any is sent.
        let run_early = |scheduler: &Scheduler<P>| {
            let is_needed = scheduler.proves_bounds && !self.bound_source.is_omitted();
            (is_needed && !self.experiment.is_cancelled()).then(|| scheduler.run(&problem))
        };
        let early_runs = schedulers.iter().map(run_early).collect_vec();
        let proven = early_runs.iter().flatten().flatten().filter_map(|run| run.bound);
        let (bound, mut has_repeats) = (tightest::<P>(proven.chain(bound)), false);
        for (position, (scheduler, early_run)) in schedulers.iter().zip(early_runs).enumerate() {
            let run = match early_run {
                Some(run) => run,
                None if self.experiment.is_cancelled() => return false,
                None => scheduler.run(&problem),
            };
            let record = run.map(|run| self.record(index, scheduler, run, bound));
            has_repeats |= record.as_ref().is_some_and(|it| self.wants_more(it, &[it.seconds]));
            if !send((index, Event::Turn(position, record))) {
                return false;
            }
        }
        // Default repeats need only the first instances, which are kept. Any later one is made again, to save memory.
        !(has_repeats && index < TIMINGS_WANTED) || send((index, Event::Kept(problem)))
    }

    fn record(&self, index: usize, by: &Scheduler<P>, run: Run, bound: Option<f64>) -> Record {
        let family = &self.experiment.family;
        Record {
            family: family.name().into(),
            seed: self.experiment.seed,
            index,
            instance_name: family.instance_name(index).map(Into::into),
            draw: family.draw(index),
            parameter: family.value(index),
            scheduler: by.name().into(),
            result: run.result.and_then(|objective| within_bound::<P>(objective, bound)),
            bound,
            seconds: run.seconds,
            timed_runs: 1,
            is_maximised: P::IS_MAXIMISED,
        }
    }

    fn wants_more(&self, record: &Record, times: &[f64]) -> bool {
        record.result.is_ok() && self.repeats.wants_more(times) && !self.experiment.is_cancelled()
    }

    /// Gives the records of one instance, each with its scheduler's position, their median times.
    /// The schedulers take turns, so that a change in the machine's speed affects them alike.
    fn time_again(&self, kept: Option<P>, rivals: &mut [(usize, Record)]) {
        if !rivals.iter().any(|(_, record)| self.wants_more(record, &[record.seconds])) {
            return;
        }
        let Experiment { family, seed, schedulers, .. } = self.experiment;
        let Some(problem) = kept.or_else(|| family.make(*seed, rivals[0].1.index).ok()) else {
            return;
        };
        let mut times = rivals.iter().map(|(_, record)| vec![record.seconds]).collect_vec();
        for round in 1..self.repeats.runs {
            for ((position, record), times) in rivals.iter().zip(&mut times) {
                // A scheduler whose repeat has failed is short of a time, and is not asked again.
                if times.len() == round && self.wants_more(record, times) {
                    times.extend(schedulers[*position].time(&problem));
                }
            }
        }
        for ((_, record), times) in rivals.iter_mut().zip(times) {
            (record.timed_runs, record.seconds) = (times.len(), median_time(times));
        }
    }

    fn describe_bounds(&self, records: &[Record]) -> String {
        if !self.bound_source.is_omitted() && records.iter().all(|record| record.bound.is_none()) {
            return "No instance has a bound.".into();
        }
        let provers = self.experiment.schedulers.iter().filter(|scheduler| scheduler.proves_bounds);
        self.bound_source.describe(&provers.map(Scheduler::name).collect_vec())
    }
}

/// Turns an objective that beats the bound into a failure, since the answer, the checker or the bound is wrong.
fn within_bound<P: Problem>(objective: f64, bound: Option<f64>) -> Result<f64, Failure> {
    match bound.filter(|&bound| gap(objective, bound, P::IS_MAXIMISED) < 0.0) {
        Some(bound) => Err(Failure::invalid(format!(
            "its objective of {objective} beats the bound of {bound}, so the answer or the bound is false"
        ))),
        None => Ok(objective),
    }
}
