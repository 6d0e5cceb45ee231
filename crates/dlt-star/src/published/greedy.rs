use crate::sequence::{Goal, NEGLIGIBLE_SHARE, Node};
use crate::{Error, Plan, Worker};

/// Serves, again and again, the unused worker that can do the most in the time left.
///
/// As printed, the algorithm compares a worker with itself. Here the right-hand side of that comparison, and the
/// updates, are read as the best worker so far. Ties go to the lowest index.
///
/// # Returns
/// A plan with at least 1/m of the most load for m workers, and no better in the worst case; empty
/// if nobody fits.
///
/// # Errors
/// For no workers, or a deadline that is negative or not finite.
///
/// # Complexity
/// O(m log² m) time, against O(m²) as printed.
///
/// # Example
/// ```
/// # use dlt_star::{Worker, published};
/// let workers = vec![Worker::builder().transfer_rate(1.0).compute_rate(1.0).build()?; 3];
/// assert_eq!(published::greedy_max_load(&workers, 8.0)?.load(), 4.0 + 2.0 + 1.0);
/// # Ok::<(), dlt_star::Error>(())
/// ```
///
/// # References
/// Berlińska 2011, Algorithm 2.6.
pub fn greedy_max_load(workers: &[Worker], deadline: f64) -> Result<Plan, Error> {
    let goal = Goal::deadline(workers, deadline)?;
    Ok(goal.plan(workers, &sequence(workers, deadline, usize::MAX)))
}

/// The first `length` workers that the rule serves.
pub(super) fn sequence(workers: &[Worker], deadline: f64, length: usize) -> Vec<Node> {
    let nodes = Node::all(workers);
    let mut tournament = Tournament::new(&nodes);
    let mut sequence = Vec::new();
    let mut left = deadline;
    while sequence.len() < length
        && let Some(node) = tournament.take_best(left)
        && node.chunk(left) >= f64::MIN_POSITIVE
    {
        left = node.left_after(left);
        sequence.push(node);
    }
    sequence
}

/// A knock-out tournament among the unused workers, in which the larger chunk wins a match. Each chunk is linear in the
/// time left, and the time left only falls. So a match is replayed only once its loser may have caught up.
struct Tournament<'a> {
    nodes: &'a [Node],
    /// A heap layout: entry 1 is the final, and the second half holds the workers.
    entries: Vec<Entry>,
}

#[derive(Clone, Copy)]
struct Entry {
    winner: Option<u32>,
    /// The result stands while more time than this is left.
    expires: f64,
}

const NEVER_EXPIRES: f64 = f64::NEG_INFINITY;
const NOT_YET_COMPARED: Entry = Entry { winner: None, expires: f64::INFINITY };

impl<'a> Tournament<'a> {
    fn new(nodes: &'a [Node]) -> Self {
        let leaves = nodes.len().next_power_of_two();
        let mut entries = vec![NOT_YET_COMPARED; leaves];
        entries.extend((0..leaves).map(|index| Entry {
            winner: (index < nodes.len()).then_some(index as u32),
            expires: NEVER_EXPIRES,
        }));
        Self { nodes, entries }
    }

    fn take_best(&mut self, left: f64) -> Option<Node> {
        self.replay(1, left);
        let winner = self.entries[1].winner? as usize;
        let mut entry = self.entries.len() / 2 + winner;
        self.entries[entry].winner = None;
        while entry > 1 {
            entry /= 2;
            self.entries[entry] = NOT_YET_COMPARED;
        }
        Some(self.nodes[winner])
    }

    fn replay(&mut self, entry: usize, left: f64) {
        if self.entries[entry].expires < left {
            return;
        }
        self.replay(2 * entry, left);
        self.replay(2 * entry + 1, left);
        let (first, second) = (self.entries[2 * entry], self.entries[2 * entry + 1]);
        let mut result = Entry {
            winner: first.winner.or(second.winner),
            expires: first.expires.max(second.expires),
        };
        if let (Some(first), Some(second)) = (first.winner, second.winner) {
            let (mut best, mut other) = (&self.nodes[first as usize], &self.nodes[second as usize]);
            if other.chunk(left) > best.chunk(left) {
                (best, other) = (other, best);
                result.winner = Some(second);
            }
            if other.speed < best.speed {
                let lead = best.chunk(left) - other.chunk(left);
                // The result expires slightly early, so that rounding cannot hide a tie.
                let caught_up = left * (1.0 + NEGLIGIBLE_SHARE) - lead / (best.speed - other.speed);
                result.expires = result.expires.max(caught_up.min(left.next_down()));
            }
        }
        self.entries[entry] = result;
    }
}
