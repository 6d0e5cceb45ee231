use std::fmt::{self, Display};

use loadplan_core::RELATIVE_TOLERANCE;

use crate::Plan;
use crate::model::messages_for;
use crate::tolerance::SOLVER_ERROR;

/// The figures by which Berlińska 2011, section 3.4, describes a schedule. Shares are 0 for an
/// empty plan. The section's bound is [`published::lower_bound`](crate::published::lower_bound).
///
/// ```
/// # use dlt_memory::{Measures, Plan, Schedule, Worker};
/// let worker = Worker::new(dlt_star::Worker::builder().compute_rate(1.0).build()?, 2.0)?;
/// let plan = Plan::from_schedule(&vec![worker; 2], Schedule::new([(0, 2.0), (0, 1.0), (1, 1.0)]))?;
/// let measures = Measures::of(&plan);
/// assert_eq!((measures.messages(), measures.least_messages()), (3, 2));
/// assert_eq!(measures.load_gini(), 0.25);
/// assert_eq!(measures.frequent_workers(), [0]);
/// # Ok::<(), dlt_memory::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Measures {
    loads: Vec<f64>,
    counts: Vec<f64>,
    overlap_counts: Vec<usize>,
    least_messages: usize,
    full_chunks: usize,
}

impl Measures {
    /// Measures `plan`, in time near linear in its size.
    pub fn of(plan: &Plan) -> Self {
        let memories: Vec<_> =
            plan.workers().iter().map(|worker| worker.memory().unwrap_or(f64::INFINITY)).collect();
        let mut measures = Self {
            loads: vec![0.0; memories.len()],
            counts: vec![0.0; memories.len()],
            overlap_counts: Vec::new(),
            least_messages: messages_for(plan.load(), memories.iter().copied().fold(0.0, f64::max)),
            full_chunks: 0,
        };
        for (chunk, overlap) in plan.chunks().iter().zip(plan.pattern().overlaps()) {
            measures.loads[chunk.worker()] += chunk.load();
            measures.counts[chunk.worker()] += 1.0;
            // An interior-point solver leaves a full chunk short by about this much.
            measures.full_chunks +=
                usize::from(chunk.load() >= memories[chunk.worker()] * (1.0 - SOLVER_ERROR));
            measures.overlap_counts.resize(measures.overlap_counts.len().max(overlap + 1), 0);
            measures.overlap_counts[overlap] += 1;
        }
        measures
    }

    /// How many chunks have overlap δ = 0, 1, 2 and so on (Table 3.1).
    pub fn overlap_counts(&self) -> &[usize] {
        &self.overlap_counts
    }

    /// The largest overlap δ.
    pub fn overlap_depth(&self) -> usize {
        self.overlap_counts.len().saturating_sub(1)
    }

    /// The number of messages.
    pub fn messages(&self) -> usize {
        self.overlap_counts.iter().sum()
    }

    /// The fewest messages that could carry the load.
    pub fn least_messages(&self) -> usize {
        self.least_messages
    }

    /// The messages over the fewest possible.
    pub fn message_ratio(&self) -> f64 {
        share(self.messages() as f64, self.least_messages as f64)
    }

    /// How many workers get a message.
    pub fn workers_used(&self) -> usize {
        self.counts.iter().filter(|&&count| count > 0.0).count()
    }

    /// The Gini index (3.22) of the load over all workers: 0 if they get the same, and 1 − 1/m if
    /// one of m gets it all.
    pub fn load_gini(&self) -> f64 {
        gini(&self.loads)
    }

    /// The Gini index of the number of messages over all workers.
    pub fn message_gini(&self) -> f64 {
        gini(&self.counts)
    }

    /// The workers that get at least half as much load as the one that gets the most.
    pub fn frequent_workers(&self) -> Vec<usize> {
        let least =
            0.5 * self.loads.iter().copied().fold(0.0, f64::max) * (1.0 - RELATIVE_TOLERANCE);
        (0..self.loads.len()).filter(|&worker| least > 0.0 && self.loads[worker] >= least).collect()
    }

    /// The share of the load that goes to the frequent workers.
    pub fn frequent_share(&self) -> f64 {
        let frequent = self.frequent_workers().into_iter().map(|worker| self.loads[worker]);
        share(frequent.sum(), self.loads.iter().sum())
    }

    /// The share of the chunks that fill their receiver's memory.
    pub fn full_share(&self) -> f64 {
        share(self.full_chunks as f64, self.messages() as f64)
    }
}

impl Display for Measures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (messages, least, used) = (self.messages(), self.least_messages, self.workers_used());
        let full = 100.0 * self.full_share();
        write!(
            f,
            "{messages} messages (at least {least}) to {used} workers; {full:.0}% fill a memory"
        )
    }
}

fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

fn gini(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let count = sorted.len();
    let steps = sorted
        .windows(2)
        .zip(1..)
        .map(|(pair, below)| (pair[1] - pair[0]) * (below * (count - below)) as f64);
    share(steps.fold(0.0, |sum, step| sum + step), count as f64 * sorted.iter().sum::<f64>())
}
