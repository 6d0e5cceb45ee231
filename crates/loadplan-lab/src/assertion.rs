//! One assertion for unit tests, and the shrinking of what breaks it.

use std::fmt::{self, Display};

use loadplan_core::solver::{Figure, guard};
use loadplan_core::{Budget, InputError};

use crate::bound::BoundSource;
use crate::problem::named_numbers;
use crate::report::{best_of, describe_instance, gap};
use crate::scheduler::Run;
use crate::{Error, Experiment, Failure, FailureKind, Problem, Scheduler};

/// The most instances that shrinking tries, first by dropping parts and then by rounding.
const TRIES: usize = 1_000;

/// A small instance on which a scheduler fails, or is too far from the bound.
#[derive(Clone, Debug, PartialEq)]
pub struct Counterexample<P> {
    scheduler: String,
    origin: String,
    instance: P,
    reference: Reference,
    /// The gap that is too wide, or the failure.
    fault: Result<f64, Failure>,
}

impl<P: Problem> Experiment<P> {
    /// Asserts that every scheduler is valid, and within `gap` of the bound, on every instance:
    /// 0.05 is 5%. Where the quick bound is too far away, the default planner's bound decides, or
    /// that of [`with_bound_budget`](Self::with_bound_budget). It can be below the optimum, so leave
    /// room for the planner's gap. Where there is no bound, the best of the schedulers stands in.
    ///
    /// # Panics
    /// If not, with the instance made small and written as Rust; or on an error of
    /// [`find_counterexample`](Self::find_counterexample).
    #[track_caller]
    pub fn assert_within(&self, gap: f64) {
        match self.find_counterexample(gap) {
            Ok(None) => {}
            Ok(Some(found)) => panic!("{found}"),
            Err(error) => panic!("{error}"),
        }
    }

    /// What [`assert_within`](Self::assert_within) would panic with. It runs on one thread.
    ///
    /// # Errors
    /// As [`run`](Self::run); if `gap` is negative or NaN; if a valid answer beats the bound; or if
    /// not everything was tested, because the cancel flag was raised, the default planner finds no
    /// plan, or a scheduler applies to no instance.
    pub fn find_counterexample(&self, gap: f64) -> Result<Option<Counterexample<P>>, Error> {
        let most = guard::non_negative("gap", gap, "share")?;
        self.checked_bound_source()?;
        let mut is_tested = vec![false; self.schedulers.len()];
        for index in 0..self.instances()? {
            let (problem, family) = (self.family.instance(self.seed, index)?, self.family.name());
            let unusable = |cause| Error::Instance { family: family.into(), index, cause };
            let mut reference = self.quick_reference_for(&problem).map_err(unusable)?;
            let mut is_quick = true;
            for (scheduler, is_tested) in self.schedulers.iter().zip(&mut is_tested) {
                if self.is_cancelled() {
                    let remedy = format!("the test stopped at instance {index}");
                    return Err(InputError::new("cancel_flag", "raised", remedy).into());
                }
                let Some(Run { result, .. }) = scheduler.run(&problem) else { continue };
                *is_tested = true;
                if is_quick && !reference.gap_of::<P>(result.clone()).is_ok_and(|gap| gap <= most) {
                    (reference, is_quick) =
                        (self.reference_for(&problem).map_err(unusable)?, false);
                }
                let fault = reference.gap_of::<P>(result);
                if let (Reference::Bound(bound), Ok(..0.0)) = (reference, &fault) {
                    let name = scheduler.name();
                    return Err(unusable(format!("{name:?} beats its bound of {bound}")));
                }
                if !fault.as_ref().is_ok_and(|&gap| gap <= most) {
                    let instance = describe_instance(index, self.family.instance_name(index));
                    let mut found = Counterexample {
                        scheduler: scheduler.name().into(),
                        origin: format!("{instance} of {family:?} with seed {}", self.seed),
                        instance: problem,
                        reference,
                        fault,
                    };
                    found.shrink(self, scheduler, most);
                    return Ok(Some(found));
                }
            }
        }
        match is_tested.iter().position(|is_tested| !is_tested) {
            Some(untested) => {
                let name = format!("{:?}", self.schedulers[untested].name());
                let remedy = "it applies to no instance of this family";
                Err(InputError::new("scheduler", name, remedy).into())
            }
            None => Ok(None),
        }
    }

    /// A scheduler that is near enough to the quick bound is near enough to any tighter one.
    fn quick_reference_for(&self, problem: &P) -> Result<Reference, String> {
        if !self.bound_source.is_omitted()
            && let Some(bound) = BoundSource::Quick.bound_of(problem)?
        {
            return Ok(Reference::Bound(bound));
        }
        self.reference_for(problem)
    }

    fn reference_for(&self, problem: &P) -> Result<Reference, String> {
        let source = match &self.bound_source {
            BoundSource::Quick => &BoundSource::Search(Budget::default()),
            chosen => chosen,
        };
        if let Some(bound) = source.bound_of(problem)? {
            return Ok(Reference::Bound(bound));
        }
        if !source.is_omitted()
            && P::built_in().first().is_some_and(|default| default.evaluate(problem).is_err())
        {
            return Err("the default planner finds no plan for it".into());
        }
        let runs = self.schedulers.iter().filter_map(|scheduler| scheduler.run(problem));
        let best = best_of(runs.filter_map(|run| run.result.ok()), P::IS_MAXIMISED);
        Ok(Reference::BestScheduler(best.unwrap_or(0.0)))
    }
}

/// What the schedulers are measured against on one instance.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Reference {
    Bound(f64),
    BestScheduler(f64),
}

impl Reference {
    fn gap_of<P: Problem>(self, result: Result<f64, Failure>) -> Result<f64, Failure> {
        let (Self::Bound(reference) | Self::BestScheduler(reference)) = self;
        result.map(|objective| gap(objective, reference, P::IS_MAXIMISED))
    }
}

impl<P: Problem> Counterexample<P> {
    /// The scheduler's name.
    pub fn scheduler(&self) -> &str {
        &self.scheduler
    }

    /// The instance, made small.
    pub fn instance(&self) -> &P {
        &self.instance
    }

    /// How it fails there; `None` if it is only too far from the bound.
    pub fn failure(&self) -> Option<&Failure> {
        self.fault.as_ref().err()
    }

    fn shrink(&mut self, experiment: &Experiment<P>, scheduler: &Scheduler<P>, most: f64) {
        // A smaller instance may well break the scheduler in another way, which would mislead.
        let wanted = self.failure().map(signature);
        let breaks = |problem: P| {
            if experiment.is_cancelled() {
                return None;
            }
            let result = Some(scheduler.run(&problem)?.result)
                .filter(|result| result.as_ref().err().map(signature) == wanted)?;
            let fault = experiment.reference_for(&problem).ok()?.gap_of::<P>(result);
            (!fault.as_ref().is_ok_and(|&gap| gap <= most)).then_some((fault, problem))
        };
        let mut tries = 0..TRIES;
        loop {
            let smaller = self.instance.smaller().zip(&mut tries).map(|(smaller, _)| smaller);
            let Some(found) = smaller.into_iter().find_map(breaks) else { break };
            (self.fault, self.instance) = found;
        }
        let mut tries = 0..TRIES;
        for (index, (_, number)) in named_numbers(&self.instance).into_iter().enumerate() {
            let rounded =
                (0..3).filter_map(|decimals| format!("{number:.decimals$e}").parse().ok());
            let plainer =
                [0.0, 1.0].into_iter().chain(rounded).take_while(|&other| other != number);
            let replaced = |(other, _)| {
                let mut indices = 0..;
                self.instance.with_named_numbers(&mut |_, kept| {
                    if indices.next() == Some(index) { other } else { kept }
                })
            };
            if let Some(found) = plainer.zip(&mut tries).filter_map(replaced).find_map(breaks) {
                (self.fault, self.instance) = found;
            }
        }
    }
}

/// What stays the same in a failure while the instance shrinks: its kind, and the first letters of its
/// message. The letter `e` is left out, since it occurs in numbers.
fn signature(failure: &Failure) -> (FailureKind, String) {
    let letters = failure.message().chars().filter(|&c| c.is_ascii_alphabetic() && c != 'e');
    (failure.kind(), letters.take(32).collect())
}

impl<P: Problem> Display for Counterexample<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.fault {
            Ok(gap) => {
                let reference = match self.reference {
                    Reference::Bound(_) => "bound",
                    Reference::BestScheduler(_) => "best",
                };
                let percent = Figure(100.0 * gap);
                writeln!(f, "{:?} is {percent:.4}% from the {reference}", self.scheduler)
            }
            Err(failure) => writeln!(f, "{:?} fails with {failure}", self.scheduler),
        }?;
        write!(
            f,
            "on this, shrunk from {}:\n\nuse loadplan::*;\nlet problem = {};\n",
            self.origin,
            self.instance.to_rust()
        )
    }
}
