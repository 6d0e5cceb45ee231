use std::fmt::{self, Display};

use crate::{Plan, Ranges, Schedule};

/// Which worker gets each whole item, with the plan for their loads.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Assignment {
    pub(crate) plan: Plan,
    /// For each item, the index of its worker.
    pub(crate) owners: Vec<u32>,
}

impl Assignment {
    /// When each worker's items flow, and what that costs.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// For each item in order, its worker.
    pub fn workers(&self) -> impl ExactSizeIterator<Item = usize> + '_ {
        self.owners.iter().map(|&worker| worker as usize)
    }

    /// For each worker of the fleet, its items in order.
    pub fn items_by_worker(&self) -> Vec<Vec<usize>> {
        let mut items = vec![Vec::new(); self.plan.fleet().workers().len()];
        self.workers().enumerate().for_each(|(item, worker)| items[worker].push(item));
        items
    }

    /// Each run of neighbouring items that share a worker, in the items' order. From
    /// [`split_items`](crate::split_items), each worker has at most one.
    pub fn ranges(&self) -> Ranges {
        let mut next = 0;
        let range = |run: &[u32]| {
            next += run.len() as u64;
            (run[0] as usize, next - run.len() as u64..next)
        };
        let runs = self.owners.chunk_by(PartialEq::eq);
        Ranges::from_parts(runs.map(range).collect(), self.plan.makespan())
    }
}

impl AsRef<Schedule> for Assignment {
    fn as_ref(&self) -> &Schedule {
        self.plan.as_ref()
    }
}

impl Display for Assignment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} items: {}", self.owners.len(), self.plan)
    }
}
