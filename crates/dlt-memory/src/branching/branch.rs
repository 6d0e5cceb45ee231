//! The sets of plans that the search splits.

use loadplan_lp::{Error, Optimum, Options, Program};

use crate::search::Search;
use crate::sizing;

/// Branching needs a vertex, which is worth the simplex method's time up to this size.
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

/// The optimum of a branch's relaxation, or else all that is known of the branch.
pub(super) fn solve(relaxation: &Program, search: &mut Search) -> Result<Optimum, Expansion> {
    let result = sizing::solve(relaxation, SIMPLEX_ROWS, Options::default(), &mut search.meter);
    result.map_err(|error| match error {
        Error::Infeasible => Expansion { floor: f64::INFINITY, children: Some(Vec::new()) },
        _ => Expansion { floor: 0.0, children: None },
    })
}

/// For each worker, ranges for its messages and for whether it is first and last.
#[derive(Clone)]
pub(super) struct Counts(pub Vec<[(f64, f64); 3]>);

pub(super) const MESSAGES: usize = 0;
pub(super) const FIRST: usize = 1;
pub(super) const LAST: usize = 2;

impl Counts {
    /// Splits one range just above each of `cuts`.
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
    /// other counts with further branches.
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

/// A worker's chunks `first..=last` either fit together, or `first` is done before `last` is sent.
#[derive(Clone, Copy)]
pub(super) struct Decision {
    pub first: usize,
    pub last: usize,
    pub fit: bool,
}
