//! The trait through which every kind of problem, ours or yours, enters the lab.

use std::fmt::{Debug, Display};

use itertools::Itertools;
use loadplan_core::{Budget, InputError};

use crate::{Error, Scheduler};

/// The argument of [`Problem::with_named_numbers`].
pub(crate) type Change<'a> = &'a mut dyn FnMut(&'static str, f64) -> f64;

/// The name of the numbers of a problem that does not name them.
pub(crate) const UNNAMED: &str = "number";

/// One instance of a kind of problem. Its checker is [`Answer`](crate::Answer), and every item here is optional.
///
/// # Example
/// ```
/// use loadplan_lab::{Answer, Experiment, Family, Outcome, Problem, Scheduler};
///
/// /// Share jobs of these lengths between two machines.
/// #[derive(Clone, Debug, PartialEq)]
/// struct Jobs(Vec<f64>);
///
/// impl std::fmt::Display for Jobs {
///     fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
///         write!(f, "{} jobs", self.0.len())
///     }
/// }
///
/// impl Problem for Jobs {
///     fn bound(&self) -> Option<f64> {
///         Some(self.0.iter().copied().fold(self.0.iter().sum::<f64>() / 2.0, f64::max))
///     }
///
///     fn smaller(&self) -> impl Iterator<Item = Self> {
///         (0..self.0.len()).map(|job| Self([&self.0[..job], &self.0[job + 1..]].concat()))
///     }
/// }
///
/// /// For each job, its machine.
/// impl Answer<Jobs> for Vec<usize> {
///     fn check(&self, jobs: &Jobs) -> Outcome<f64> {
///         let mut ends = [0.0_f64; 2];
///         for (job, length) in jobs.0.iter().enumerate() {
///             let machine = *self.get(job).ok_or("a job has no machine")?;
///             *ends.get_mut(machine).ok_or("there are two machines")? += length;
///         }
///         Ok(ends[0].max(ends[1]))
///     }
/// }
///
/// let in_turn = Scheduler::new("in turn", |jobs: &Jobs| Ok(Vec::from_iter((0..jobs.0.len()).map(|job| job % 2))));
/// let family = Family::of("mine", [Jobs(vec![1.0, 9.0, 1.0, 9.0, 1.0, 9.0])]);
/// let found = Experiment::new(family).with_scheduler(in_turn).find_counterexample(0.5)?;
/// assert_eq!(found.unwrap().instance(), &Jobs(vec![9.0, 1.0, 9.0]));
/// # Ok::<(), loadplan_lab::Error>(())
/// ```
pub trait Problem: Clone + Debug + Display + PartialEq + Send + Sync + 'static {
    /// Whether more is better.
    const IS_MAXIMISED: bool = false;

    /// An objective that no answer beats. An experiment asks for it on every instance, so it should
    /// cost no more than a scheduler. Without one, schedulers are measured against the best of them.
    fn bound(&self) -> Option<f64> {
        None
    }

    /// The bound that a search proves within `budget`. Ours is the default planner's, unless that
    /// finds no plan. By default there is no search, and this is [`bound`](Self::bound).
    #[allow(unused_variables, reason = "by default there is no search")]
    fn bound_within(&self, budget: &Budget) -> Option<f64> {
        self.bound()
    }

    /// The schedulers of [`Experiment::with_built_in`](crate::Experiment::with_built_in).
    fn built_in() -> Vec<Scheduler<Self>> {
        Vec::new()
    }

    /// Instances with fewer parts, the smallest first, to which a counterexample may shrink.
    fn smaller(&self) -> impl Iterator<Item = Self> {
        std::iter::empty()
    }

    /// The same parts, with each number passed through `change` in a fixed order; `None` if that is
    /// no valid instance. Shrinking rounds numbers with it, and a
    /// [`WeakSpotSearch`](crate::WeakSpotSearch) varies them.
    #[allow(unused_variables, reason = "by default there are no numbers")]
    fn with_numbers(&self, change: &mut dyn FnMut(f64) -> f64) -> Option<Self> {
        None
    }

    /// As [`with_numbers`](Self::with_numbers), with a name for each number, such as "speed". A
    /// [`WeakSpotSearch`](crate::WeakSpotSearch) has one range for each name. By default every number is called "number".
    fn with_named_numbers(&self, change: &mut dyn FnMut(&'static str, f64) -> f64) -> Option<Self> {
        self.with_numbers(&mut |number| change(UNNAMED, number))
    }

    /// The instance after one random change of its structure, such as an edge more or less; `None` if that is no valid
    /// instance. `choose(n)` gives a random index below n. A [`WeakSpotSearch`](crate::WeakSpotSearch) calls it.
    #[allow(unused_variables, reason = "by default the structure never changes")]
    fn rewired(&self, choose: &mut dyn FnMut(usize) -> usize) -> Option<Self> {
        None
    }

    /// Rust code that makes this instance again. For the problems in this crate it is exact, with paths from
    /// `loadplan` and with `?`. By default it is the `Debug` form.
    fn to_rust(&self) -> String {
        format!("{self:?}")
    }
}

impl<P: Problem> Scheduler<P> {
    /// Every algorithm of the library for this kind of problem, the default planner first.
    pub fn all_built_in() -> Vec<Self> {
        P::built_in()
    }

    /// One built-in algorithm, by its name in any letter case.
    ///
    /// # Errors
    /// If there is none; the error lists the names.
    pub fn built_in(name: &str) -> Result<Self, Error> {
        P::built_in()
            .into_iter()
            .find(|scheduler| scheduler.name().eq_ignore_ascii_case(name))
            .ok_or_else(|| {
                let remedy =
                    format!("give one of {}", P::built_in().iter().map(Self::name).format(", "));
                InputError::new("name", format!("{name:?}"), remedy).into()
            })
    }
}

/// The names and numbers that [`Problem::with_named_numbers`] goes through.
pub(crate) fn named_numbers(problem: &impl Problem) -> Vec<(&'static str, f64)> {
    let mut all = Vec::new();
    problem.with_named_numbers(&mut |name, number| {
        all.push((name, number));
        number
    });
    all
}
