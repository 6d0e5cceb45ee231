//! Our kinds of problem. Each ties a domain's checker, bound and algorithms to [`Problem`](crate::Problem).

/// Implements [`Answer`](crate::Answer) for some types, with one closure as their checker.
macro_rules! answers {
    ($problem:ty: $($answer:ty),+ => $check:expr) => {
        $(impl crate::Answer<$problem> for $answer {
            fn check(&self, problem: &$problem) -> crate::Outcome<f64> {
                $check(problem, self).map_err(Into::into)
            }
        })+
    };
}

#[cfg(feature = "dispatch")]
mod dispatch;
#[cfg(feature = "dvfs")]
mod energy;
#[cfg(feature = "fleet")]
mod fleet;
#[cfg(feature = "dvfs")]
mod graph_code;
#[cfg(feature = "dvfs")]
mod graph_edits;
#[cfg(feature = "dvfs")]
mod makespan;
#[cfg(feature = "memory")]
mod many_rounds;
#[cfg(feature = "mapreduce")]
mod mapreduce;
#[cfg(feature = "workflow")]
mod noise;
#[cfg(feature = "star")]
mod one_round;
#[cfg(feature = "dvfs")]
mod scaling;
#[cfg(feature = "serde")]
mod stored;
#[cfg(any(feature = "star", feature = "dispatch"))]
mod worker_edits;
#[cfg(feature = "workflow")]
mod workflow;

use std::ops::Range;

use loadplan_core::Budget;

#[cfg(feature = "fleet")]
pub use fleet::Fleet;
#[cfg(feature = "memory")]
pub use many_rounds::ManyRounds;
#[cfg(feature = "mapreduce")]
pub use mapreduce::MapReduce;
#[cfg(feature = "star")]
pub use one_round::{OneRound, OneRoundByDeadline};
#[cfg(feature = "dvfs")]
pub use {energy::Energy, makespan::Makespan, scaling::GraphShape, scaling::Scaling};

/// The budget on which a planner stops after its first plan and its first bound.
fn no_search() -> Budget {
    Budget::default().with_work_limit(0)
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
