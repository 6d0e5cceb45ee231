//! A problem whose objectives are given, for testing what the lab makes of them.

use std::fmt::{self, Display};

use loadplan_lab::{Answer, Experiment, Family, Outcome, Problem, Report, Scheduler};

/// The objective of each scheduler. A scheduler fails where its objective is NaN.
#[derive(Clone, Debug, PartialEq)]
pub struct Given<const IS_MAXIMISED: bool = false>(pub Vec<f64>);

pub const FAILS: f64 = f64::NAN;

impl<const IS_MAXIMISED: bool> Display for Given<IS_MAXIMISED> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.0)
    }
}

impl<const IS_MAXIMISED: bool> Problem for Given<IS_MAXIMISED> {
    const IS_MAXIMISED: bool = IS_MAXIMISED;

    fn with_numbers(&self, change: &mut dyn FnMut(f64) -> f64) -> Option<Self> {
        Some(Self(self.0.iter().copied().map(change).collect()))
    }
}

impl<const IS_MAXIMISED: bool> Answer<Given<IS_MAXIMISED>> for f64 {
    fn check(&self, _: &Given<IS_MAXIMISED>) -> Outcome<f64> {
        Ok(*self)
    }
}

/// Each scheduler answers with the objective at its position.
pub fn schedulers<const IS_MAXIMISED: bool>(
    names: &[impl AsRef<str>],
) -> Vec<Scheduler<Given<IS_MAXIMISED>>> {
    let at = |(position, name)| Scheduler::new(name, move |given: &Given<_>| Ok(given.0[position]));
    names.iter().enumerate().map(at).collect()
}

/// `instances` holds the objectives of each instance.
pub fn report<const IS_MAXIMISED: bool>(
    names: &[impl AsRef<str>],
    instances: impl IntoIterator<Item = impl Into<Vec<f64>>>,
) -> Report {
    let given = instances.into_iter().map(|objectives| Given::<IS_MAXIMISED>(objectives.into()));
    Experiment::new(Family::of("given", given)).with_schedulers(schedulers(names)).run().unwrap()
}
