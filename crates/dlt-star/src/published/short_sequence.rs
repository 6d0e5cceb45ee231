use loadplan_core::solver::Meter;
use loadplan_core::{Budget, InputError, Solution};

use crate::planner::branch_and_bound::{TailBound, WorkerKinds, close_gap};
use crate::planner::search::{Search, default_work};
use crate::planner::time_and_load::sorted_by_link;
use crate::sequence::{Goal, Node};
use crate::{Error, Plan, Worker};

/// The best sequence of at most `length` workers for `deadline`.
///
/// The thesis tries all of them; this skips those that provably cannot win.
///
/// # Returns
/// A plan whose bound covers the sequences of at most `length` workers only. When it is optimal
/// among them, it has at least `length`/m of the most load for m workers. A long sequence from many
/// workers may spend the budget first, and then the gap says how far it can be from that optimum.
///
/// # Errors
/// For no workers, a `length` of 0, or a deadline or target gap that is negative or not finite.
///
/// # Complexity
/// O(m^`length`) time at worst, cut off by the budget.
///
/// # Example
/// ```
/// # use dlt_star::{Budget, Worker, published};
/// let workers = vec![Worker::builder().startup(1.0).compute_rate(1.0).build()?; 5];
/// let best = published::short_sequence_max_load(&workers, 4.0, 2, &Budget::default())?;
/// assert_eq!(best.objective(), 3.0 + 2.0);
/// # Ok::<(), dlt_star::Error>(())
/// ```
///
/// # References
/// Berlińska 2011, section 2.5.1.
pub fn short_sequence_max_load(
    workers: &[Worker],
    deadline: f64,
    length: usize,
    budget: &Budget,
) -> Result<Solution<Plan>, Error> {
    let goal = Goal::deadline(workers, deadline)?;
    if length == 0 {
        return Err(InputError::new("length", 0, "allow at least one worker").into());
    }
    if length >= workers.len() {
        return crate::max_load(workers, deadline, budget);
    }
    let meter = Meter::start(budget, default_work(workers.len()))?;
    let nodes = sorted_by_link(workers);
    let mut search = Search::new(&nodes, goal, meter);
    search.offer_first(&super::greedy::sequence(workers, deadline, length));
    let bound = LargestChunks::new(&nodes, deadline, length);
    search.prove(deadline, bound.tail(deadline, 0));
    close_gap(&mut search, &WorkerKinds::new(&nodes), &bound, u64::MAX);
    Ok(search.finish(workers))
}

/// If k more workers may follow, they do no more than the k largest chunks that any workers could do if served
/// first. With less time left, each chunk shrinks at least in proportion.
struct LargestChunks {
    /// The sum of the k largest chunks by the deadline, per unit of time, for each k.
    sums: Vec<f64>,
}

impl LargestChunks {
    fn new(nodes: &[Node], deadline: f64, length: usize) -> Self {
        let mut speeds: Vec<f64> =
            nodes.iter().map(|node| (node.chunk(deadline) / deadline).max(0.0)).collect();
        speeds.sort_unstable_by(|a, b| b.total_cmp(a));
        let mut sums = vec![0.0];
        for (count, speed) in speeds[..length].iter().enumerate() {
            sums.push(sums[count] + speed);
        }
        Self { sums }
    }
}

impl TailBound for LargestChunks {
    fn tail(&self, left: f64, served: usize) -> f64 {
        left * self.sums[self.longest() - served]
    }

    fn longest(&self) -> usize {
        self.sums.len() - 1
    }
}
