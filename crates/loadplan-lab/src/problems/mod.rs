//! The kinds of problem. Each ties a domain's checker, bound and algorithms to the one runner.

/// Implements [`Answer`] for some types, and for a `Solution` of the first.
macro_rules! answers {
    ($problem:ty: $plan:ty $(, $other:ty)* => $check:expr) => {
        answers!($problem, $plan, $check);
        $(answers!($problem, $other, $check);)*
        answers!($problem, loadplan_core::Solution<$plan>, |problem, own: &Self| {
            crate::problems::Checked::<$problem>::replay(own.plan(), problem)
        });
    };
    ($problem:ty, $answer:ty, $check:expr) => {
        impl crate::Answer<$problem> for $answer {}
        impl crate::problems::Checked<$problem> for $answer {
            fn replay(&self, problem: &$problem) -> crate::Outcome<f64> {
                $check(problem, self).map_err(Into::into)
            }
        }
    };
}

#[cfg(feature = "dvfs")]
mod energy;
#[cfg(feature = "dvfs")]
mod graph_edits;
#[cfg(feature = "memory")]
mod many_rounds;
#[cfg(feature = "mapreduce")]
mod mapreduce;
#[cfg(feature = "star")]
mod one_round;
#[cfg(feature = "dvfs")]
mod scaling;

use std::fmt::{Debug, Display};
use std::ops::Range;

#[cfg(feature = "memory")]
pub use many_rounds::ManyRounds;
#[cfg(feature = "mapreduce")]
pub use mapreduce::MapReduce;
#[cfg(feature = "star")]
pub use one_round::{OneRound, OneRoundByDeadline};
pub(crate) use sealed::{Checked, Kind};
#[cfg(feature = "dvfs")]
pub use {energy::Energy, scaling::GraphShape, scaling::Scaling};

/// One instance of a kind of problem. Only this crate implements it.
pub trait Problem: Kind + Clone + Debug + Display + PartialEq + Send + Sync + 'static {
    /// Rust code that makes this instance again, exactly, with paths from `loadplan` and with `?`.
    fn to_rust(&self) -> String;
}

/// What a scheduler for `P` may return: the domain's `Schedule`, its `Plan`, or a `Solution` of that.
pub trait Answer<P>: Checked<P> + 'static {}

/// Hidden from users, so that kinds and methods can be added without a break.
mod sealed {
    use crate::{Outcome, Scheduler};

    pub trait Kind: Sized {
        /// Whether more is better.
        const IS_MAXIMISED: bool = false;

        /// The default planner's proven bound, unless it finds no plan.
        fn bound(&self) -> Option<f64>;

        fn built_in() -> Vec<Scheduler<Self>>;

        /// Instances with fewer parts, the smallest first.
        fn smaller(&self) -> impl Iterator<Item = Self>;

        /// The same parts, with each number passed through `change` in a fixed order.
        fn with_numbers(&self, change: &mut dyn FnMut(f64) -> f64) -> Option<Self>;
    }

    pub trait Checked<P> {
        /// The objective, by the domain's checker.
        fn replay(&self, problem: &P) -> Outcome<f64>;
    }
}

/// What to cut from a list: its halves, then its quarters, and so on down to single items.
fn cuts(length: usize) -> impl Iterator<Item = Range<usize>> {
    let sizes = std::iter::successors(Some(length.div_ceil(2).max(1)), |&size| {
        (size > 1).then(|| size.div_ceil(2))
    });
    sizes.flat_map(move |size| {
        (0..length).step_by(size).map(move |start| start..length.min(start + size))
    })
}

fn shorter<T: Clone>(items: &[T]) -> impl Iterator<Item = Vec<T>> {
    cuts(items.len()).map(|cut| [&items[..cut.start], &items[cut.end..]].concat())
}

/// A list in Rust, with an item on each line.
fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[\n{}]", items.into_iter().map(|item| format!("    {item},\n")).collect::<String>())
}
