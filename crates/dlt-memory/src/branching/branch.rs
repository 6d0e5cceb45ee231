//! The sets of plans that the search splits.

use loadplan_lp::{Error, Optimum, Options, Program};

use crate::search::Search;
use crate::sizing;

/// Branching works best from an exact vertex, so programs with up to this many rows get the slower simplex method.
const SIMPLEX_ROWS: usize = 400;

/// A set of plans.
pub(super) enum Branch {
    Counts(Counts),
    Order(Order),
}

impl Branch {
    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        2 * size_of::<Self>()
            + match self {
                Self::Counts(counts) => size_of_val(&counts.0[..]),
                Self::Order(order) => {
                    3 * size_of_val(&order.owners[..]) + size_of_val(&order.decisions[..])
                }
            }
    }
}

/// What solving a branch's relaxation gave.
pub(super) struct Expansion {
    /// No plan of the branch ends sooner.
    pub floor: f64,
    /// `None` if it cannot be split further.
    pub children: Option<Vec<Branch>>,
}

/// The optimum of a branch's relaxation. Without an optimum, the error is the branch's expansion: an infeasible branch
/// holds no plan, and a branch whose solve failed has a floor of 0 and cannot be split.
pub(super) fn solve(relaxation: &Program, search: &mut Search) -> Result<Optimum, Expansion> {
    let result = sizing::solve(relaxation, SIMPLEX_ROWS, Options::default(), &mut search.meter);
    result.map_err(|error| match error {
        Error::Infeasible => Expansion { floor: f64::INFINITY, children: Some(Vec::new()) },
        _ => Expansion { floor: 0.0, children: None },
    })
}

/// For each worker, three ranges as (least, most): its number of messages, whether it gets the schedule's first
/// message, and whether it gets the last. `MESSAGES`, `FIRST` and `LAST` are their indices.
#[derive(Clone)]
pub(super) struct Counts(pub Vec<[(f64, f64); 3]>);

pub(super) const MESSAGES: usize = 0;
pub(super) const FIRST: usize = 1;
pub(super) const LAST: usize = 2;

impl Counts {
    /// Splits the worker's range with the index `which` into parts. A part ends at each of `cuts`, and the next part
    /// starts 1 higher.
    pub fn cut(&self, worker: usize, which: usize, cuts: &[f64]) -> Vec<Branch> {
        let (mut least, most) = self.0[worker][which];
        let mut parts = Vec::new();
        for &end in cuts.iter().chain([&most]) {
            if least <= end.min(most) {
                let mut part = self.clone();
                part.0[worker][which] = (least, end.min(most));
                parts.push(Branch::Counts(part));
            }
            least = least.max(end + 1.0);
        }
        parts
    }

    /// Splits off a branch for the orders of exactly these counts of `messages`, and covers all
    /// other counts with further branches. `open` lists the workers whose count is not yet fixed.
    pub fn all_but(&self, open: impl Iterator<Item = usize>, messages: &[f64]) -> Vec<Branch> {
        let mut rest = self.clone();
        let mut parts = Vec::new();
        for worker in open {
            let count = messages[worker];
            let differs = |part: &Branch| !matches!(part, Branch::Counts(counts) if counts.0[worker][MESSAGES] == (count, count));
            parts.extend(
                rest.cut(worker, MESSAGES, &[count - 1.0, count]).into_iter().filter(differs),
            );
            rest.0[worker][MESSAGES] = (count, count);
        }
        let owners =
            messages.iter().enumerate().flat_map(|(worker, &count)| vec![worker; count as usize]);
        parts.push(Branch::Order(Order { owners: owners.collect(), ..Order::default() }));
        parts
    }
}

/// The plans with given numbers of messages, and with a given start and end of the sending order.
#[derive(Clone, Default)]
pub(super) struct Order {
    /// The worker of each chunk; a worker's chunks stand together, in their order.
    pub owners: Vec<usize>,
    /// The chunks sent first, in order, and those sent last, backwards.
    pub head: Vec<usize>,
    pub tail: Vec<usize>,
    pub decisions: Vec<Decision>,
}

/// If `fit` is true, a worker's chunks `first..=last` must fit in its memory together. Otherwise `first` must be done
/// before `last` is sent.
#[derive(Clone, Copy)]
pub(super) struct Decision {
    pub first: usize,
    pub last: usize,
    pub fit: bool,
}
