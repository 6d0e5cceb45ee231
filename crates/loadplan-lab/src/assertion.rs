//! One assertion for unit tests, and the shrinking of what breaks it.

use std::fmt::{self, Display};

use loadplan_core::solver::{Figure, guard};

use crate::report::gap;
use crate::{Error, Experiment, Failure, Problem, Scheduler};

/// The most instances that shrinking tries, first by dropping parts and then by rounding.
const TRIES: usize = 1_000;

/// A small instance on which a scheduler fails, or is too far from the bound.
#[derive(Clone, Debug, PartialEq)]
pub struct Counterexample<P> {
    scheduler: String,
    origin: String,
    instance: P,
    /// The error is a failure, and otherwise it is the gap.
    fault: Result<f64, Failure>,
}

impl<P: Problem> Experiment<P> {
    /// Asserts that every scheduler is valid, and within `gap` of the bound, on every instance:
    /// 0.05 is 5%. The bound can be below the optimum, so leave room for the default planner's gap.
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
    /// As [`run`](Self::run); if `gap` is negative or NaN; or if nothing could be tested, because an
    /// instance has no bound or a scheduler applies to none.
    pub fn find_counterexample(&self, gap: f64) -> Result<Option<Counterexample<P>>, Error> {
        let most = guard::non_negative("gap", gap, "share")?;
        let mut is_tested = vec![false; self.schedulers.len()];
        for index in 0..self.instances()? {
            let (problem, family) = (self.family.instance(self.seed, index)?, self.family.name());
            let cause = "the default planner finds no plan for it".into();
            let bound = problem.bound().ok_or_else(|| Error::Instance {
                family: family.into(),
                index,
                cause,
            })?;
            for (scheduler, is_tested) in self.schedulers.iter().zip(&mut is_tested) {
                let Some((result, _)) = scheduler.attempt(&problem) else { continue };
                *is_tested = true;
                if let Some(fault) = fault::<P>(result, bound, most) {
                    let origin = format!("instance {index} of {family:?} with seed {}", self.seed);
                    let mut found = Counterexample {
                        scheduler: scheduler.name().into(),
                        origin,
                        instance: problem,
                        fault,
                    };
                    found.shrink(scheduler, most);
                    return Ok(Some(found));
                }
            }
        }
        match is_tested.iter().position(|is_tested| !is_tested) {
            Some(place) => {
                let name = format!("{:?}", self.schedulers[place].name());
                Err(loadplan_core::InputError::new(
                    "scheduler",
                    name,
                    "it applies to no instance of this family",
                )
                .into())
            }
            None => Ok(None),
        }
    }
}

fn fault<P: Problem>(
    result: Result<f64, Failure>,
    bound: f64,
    most: f64,
) -> Option<Result<f64, Failure>> {
    Some(result.map(|objective| gap(objective, bound, P::IS_MAXIMISED)))
        .filter(|own| !own.as_ref().is_ok_and(|&gap| gap <= most))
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

    fn shrink(&mut self, scheduler: &Scheduler<P>, most: f64) {
        // A smaller instance may well break the scheduler in another way, which would mislead.
        let sort = |failure: &Failure| {
            (
                failure.kind(),
                String::from_iter(
                    failure
                        .message()
                        .chars()
                        .filter(char::is_ascii_alphabetic)
                        .filter(|&c| c != 'e')
                        .take(32),
                ),
            )
        };
        let wanted = self.failure().map(sort);
        let breaks = |problem: P| {
            let result = Some(scheduler.attempt(&problem)?.0)
                .filter(|own| own.as_ref().err().map(sort) == wanted)?;
            Some((fault::<P>(result, problem.bound()?, most)?, problem))
        };
        let mut tries = 0..TRIES;
        loop {
            let Some(found) = self.instance.smaller().zip(&mut tries).find_map(|own| breaks(own.0))
            else {
                break;
            };
            (self.fault, self.instance) = found;
        }
        let mut tries = 0..TRIES;
        for (place, &number) in numbers(&self.instance).iter().enumerate() {
            let rounded =
                (0..3).filter_map(|decimals| format!("{number:.decimals$e}").parse().ok());
            let plainer =
                [0.0, 1.0].into_iter().chain(rounded).take_while(|&other| other != number);
            let replaced = |(other, _)| {
                let mut places = 0..;
                self.instance
                    .with_numbers(&mut |own| if places.next() == Some(place) { other } else { own })
            };
            if let Some(found) = plainer.zip(&mut tries).filter_map(replaced).find_map(breaks) {
                (self.fault, self.instance) = found;
            }
        }
    }
}

pub(crate) fn numbers(problem: &impl Problem) -> Vec<f64> {
    let mut all = Vec::new();
    problem.with_numbers(&mut |number| {
        all.push(number);
        number
    });
    all
}

impl<P: Problem> Display for Counterexample<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.fault {
            Ok(gap) => {
                writeln!(f, "{:?} is {:.4}% from the bound", self.scheduler, Figure(100.0 * gap))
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
