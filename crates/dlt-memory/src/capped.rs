//! What the searches under a cap on messages share: their check of the job, and their result.

use std::fmt::{self, Display};

use loadplan_core::{InputError, RELATIVE_TOLERANCE, Solution};

use crate::model::Job;
use crate::{Error, Plan, Worker};

/// The default limit on steps, which takes a few seconds.
pub(crate) const DEFAULT_WORK: u64 = 1_000_000_000;

/// The best plan under a cap on messages, and what is known beyond the cap.
#[derive(Clone, Debug, PartialEq)]
pub struct CappedSolution {
    pub(crate) solution: Solution<Plan>,
    pub(crate) uncapped_bound: f64,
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

    /// Whether it is proven that no plan is better, with any number of messages. Contrary to Berlińska 2011, section
    /// 3.3.3, it is no proof that the best plan under the cap uses fewer messages than the cap.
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

pub(crate) fn capped_job(
    workers: &[Worker],
    load: f64,
    max_messages: usize,
) -> Result<Job<'_>, Error> {
    let job = Job::of_any_length(workers, load)?;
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
