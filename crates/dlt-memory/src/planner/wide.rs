//! The stages for jobs that keep many workers busy, on which branching and local search get nowhere.

use crate::bound::Prices;
use crate::search::Search;
use crate::{annealing, time_prices};

/// With fewer busy workers, branching gives a better bound and the beam search a better plan.
const FEWEST_WORKERS: usize = 12;

/// A job is short if its load is at most this many times the busy workers' memory. The start of a longer job hardly
/// matters.
const MOST_MEMORIES: f64 = 30.0;

/// A job whose best endless schedule keeps many workers busy.
#[derive(Clone, Copy)]
pub(super) struct WideJob {
    is_short: bool,
}

impl WideJob {
    /// `None` if the search's job is not wide, or if the search has stopped.
    pub fn recognize(search: &mut Search) -> Option<Self> {
        let job = search.job;
        if job.nodes.len() < FEWEST_WORKERS || !search.meter.afford(100 * job.nodes.len()) {
            return None;
        }
        let nodes = job.finite_nodes();
        let prices = Prices::new(&nodes).workers;
        let busy = || nodes.iter().zip(&prices).filter(|&(_, &price)| price > 0.0);
        let memory: f64 = busy().map(|(node, _)| node.memory).sum();
        (busy().count() >= FEWEST_WORKERS)
            .then_some(Self { is_short: job.load <= MOST_MEMORIES * memory })
    }

    /// Raises the bound and improves the plan. An eighth of the work is left, to size the plan by a linear program.
    pub fn refine(self, search: &mut Search) {
        if self.is_short {
            time_prices::prove(search, search.meter.remaining() / 3);
        }
        annealing::improve(search, search.meter.remaining() / 8 * 7);
    }
}
