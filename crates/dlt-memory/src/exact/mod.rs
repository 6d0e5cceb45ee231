//! Branch and bound: first on the number of messages to each worker, then on their order, and on
//! overlaps only where a memory overflows.

mod counts;
mod orders;

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::fmt::{self, Display};

use loadplan_core::solver::Meter;
use loadplan_core::{Budget, InputError, RELATIVE_TOLERANCE, Solution};

use self::counts::{Counts, Relaxation};
use self::orders::Order;
use crate::job::Job;
use crate::search::Search;
use crate::{Error, Plan, Worker, bound, planner};

/// From 2 to 8 seconds.
pub(crate) const DEFAULT_WORK: u64 = 600_000_000;

/// The orders of more messages than this are too many to search.
const LONGEST_ORDER: usize = 64;

/// Branching needs a vertex, which is worth the simplex method's time up to this size.
const SIMPLEX_ROWS: usize = 400;

/// The open branches may take about this much memory.
const MOST_OPEN_BYTES: usize = 1 << 29;

/// The best plan under a cap on messages, and what is known beyond the cap.
#[derive(Clone, Debug, PartialEq)]
pub struct CappedSolution {
    solution: Solution<Plan>,
    uncapped_bound: f64,
}

impl CappedSolution {
    /// `beyond` is a floor for the plans with more messages than the cap.
    pub(crate) fn new(solution: Solution<Plan>, beyond: f64) -> Self {
        Self { uncapped_bound: solution.bound().min(beyond), solution }
    }

    /// The best plan found.
    pub fn plan(&self) -> &Plan {
        self.solution.plan()
    }

    /// The plan with a bound and a gap that hold under the cap only.
    pub fn under_cap(&self) -> &Solution<Plan> {
        &self.solution
    }

    /// A floor on the makespan with any number of messages.
    pub fn uncapped_bound(&self) -> f64 {
        self.uncapped_bound
    }

    /// Whether no plan within the cap is better.
    pub fn is_optimal_under_cap(&self) -> bool {
        self.solution.is_optimal()
    }

    /// Whether it is proven that no plan at all is better. A best plan with fewer messages than the
    /// cap does not prove that, contrary to Berlińska 2011, section 3.3.3.
    pub fn is_optimal_outright(&self) -> bool {
        self.solution.objective() <= self.uncapped_bound * (1.0 + RELATIVE_TOLERANCE)
    }
}

impl Display for CappedSolution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scope = if self.is_optimal_outright() {
            "with any number of messages"
        } else {
            "under the cap"
        };
        write!(f, "{} {scope}", self.solution)
    }
}

/// Finds the least makespan with at most `max_messages` messages, and tries to prove that more
/// would not help.
///
/// # Returns
/// The best plan found with both bounds. The default budget takes up to about 8 seconds, and
/// usually settles up to about 12 messages.
///
/// # Errors
/// [`Error::Infeasible`] if that many messages cannot hold the load. [`Error::Input`] for no
/// workers, a cap of 0, or a bad load or target gap.
///
/// # Complexity
/// Exponential in `max_messages`, cut off by the budget. The problem is strongly NP-hard.
///
/// # Example
/// ```
/// # use dlt_memory::{Budget, Worker, exact_min_makespan};
/// let machine = |startup, rate| dlt_star::Worker::builder().startup(startup).compute_rate(rate).build();
/// let workers = [Worker::new(machine(1.0, 1.0)?, 1.0)?, Worker::new(machine(100.0, 0.1)?, 10.0)?];
/// let nine = exact_min_makespan(&workers, 10.0, 9, &Budget::default())?;
/// assert!(nine.is_optimal_under_cap() && !nine.is_optimal_outright());
/// let ten = exact_min_makespan(&workers, 10.0, 10, &Budget::default())?;
/// assert_eq!((nine.plan().makespan(), ten.plan().makespan()), (101.0, 20.0));
/// # Ok::<(), dlt_memory::Error>(())
/// ```
pub fn exact_min_makespan(
    workers: &[Worker],
    load: f64,
    max_messages: usize,
    budget: &Budget,
) -> Result<CappedSolution, Error> {
    let job = capped_job(workers, load, max_messages)?;
    let floor = bound::quick(&job);
    let mut search = Search::new(&job, Meter::start(budget, DEFAULT_WORK)?, max_messages, floor);
    planner::warm_start(&mut search)?;
    let under_cap = close_gap(&mut search, 0..=max_messages, LONGEST_ORDER, u64::MAX);
    search.prove(under_cap);
    // Orders that are too long to search leave work over.
    planner::polish(&mut search);

    // The main meter stops at a closed gap, so the second proof gets its own.
    let work = search.meter.spent().clamp(5_000_000, 50_000_000);
    let mut beyond = Search::to_beat(search.makespan(), &job, search.meter.part(work), 0, floor);
    let beyond = close_gap(&mut beyond, max_messages.saturating_add(1)..=usize::MAX, 10, u64::MAX);
    Ok(CappedSolution::new(search.finish(), beyond.max(floor)))
}

pub(crate) fn capped_job(
    workers: &[Worker],
    load: f64,
    max_messages: usize,
) -> Result<Job<'_>, Error> {
    let job = Job::unchecked_length(workers, load)?;
    if max_messages == 0 {
        return Err(InputError::new("max_messages", 0, "allow at least one message").into());
    }
    if job.least_messages() > max_messages {
        return Err(Error::Infeasible {
            load,
            messages: max_messages,
            capacity: max_messages as f64 * job.largest_memory(),
        });
    }
    job.within(1.0, crate::MAX_MESSAGES)?;
    Ok(job)
}

/// A set of plans, none of which ends before `floor`.
struct Open {
    floor: f64,
    /// Later ones first among equals, which dives towards a plan.
    serial: usize,
    branch: Branch,
}

enum Branch {
    Counts(Counts),
    Order(Order),
}

impl Branch {
    fn bytes(&self) -> usize {
        size_of::<Open>()
            + match self {
                Self::Counts(counts) => counts.bytes(),
                Self::Order(order) => order.bytes(),
            }
    }
}

/// What solving a branch's relaxation gave.
struct Verdict {
    floor: f64,
    /// `None` if it cannot be split further.
    children: Option<Vec<Branch>>,
}

impl Verdict {
    const EMPTY: Self = Self { floor: f64::INFINITY, children: Some(Vec::new()) };
    const UNKNOWN: Self = Self { floor: 0.0, children: None };
}

/// Searches the plans whose number of messages is in `lengths`, lowest floor first, and returns a
/// floor for them. Orders are searched up to `longest_order` messages. It ends when the meter
/// stops or has counted to `until`, or when the floor cannot rise any more.
pub(crate) fn close_gap(
    search: &mut Search,
    lengths: std::ops::RangeInclusive<usize>,
    longest_order: usize,
    until: u64,
) -> f64 {
    let covers_all = *lengths.start() == 0;
    let Some((relaxation, root)) =
        search.meter.running().then(|| Relaxation::new(search, lengths)).flatten()
    else {
        return search.bound();
    };
    let mut open =
        BinaryHeap::from([Open { floor: search.bound(), serial: 0, branch: Branch::Counts(root) }]);
    let (mut serial, mut settled, mut open_bytes) = (0, f64::INFINITY, 0_usize);
    while let Some(Open { floor, branch, .. }) = open.pop() {
        if covers_all {
            search.prove(floor.min(settled));
        }
        if floor >= search.cutoff().min(settled)
            || !search.meter.running()
            || search.meter.spent() > until
            || open_bytes > MOST_OPEN_BYTES
        {
            return floor.min(settled);
        }
        open_bytes = open_bytes.saturating_sub(branch.bytes());
        let verdict = match branch {
            Branch::Counts(counts) => relaxation.split(counts, longest_order, search),
            Branch::Order(order) => order.split(&relaxation, search),
        };
        let floor = floor.max(verdict.floor);
        let Some(children) = verdict.children.filter(|_| floor < search.cutoff()) else {
            settled = settled.min(floor);
            continue;
        };
        for branch in children {
            serial += 1;
            open_bytes += branch.bytes();
            open.push(Open { floor, serial, branch });
        }
    }
    // Among all plans is the best one, so a floor above that is false, and must not be hidden.
    if covers_all { settled } else { settled.min(search.makespan()) }
}

impl Ord for Open {
    fn cmp(&self, other: &Self) -> Ordering {
        other.floor.total_cmp(&self.floor).then(self.serial.cmp(&other.serial))
    }
}

impl PartialOrd for Open {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Open {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Open {}
