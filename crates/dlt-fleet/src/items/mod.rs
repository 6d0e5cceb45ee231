//! Whole items for workers that never wait for the source, so that each ends on a line in its load.

mod bound;
pub(crate) mod contiguous;
pub(crate) mod free;

use std::fmt::{self, Display};

pub(crate) use bound::floor;
use loadplan_core::InputError;
use loadplan_core::solver::{Incumbent, Meter, guard};

use crate::model::Line;
use crate::{Plan, Ranges, Schedule};

/// The most items in one call.
pub const MAX_ITEMS: usize = 20_000_000;

/// Which worker gets each whole item, with the plan for their loads.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "crate::stored::StoredAssignment"))]
pub struct Assignment {
    pub(crate) plan: Plan,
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

    /// The runs of items with one worker, in the items' order. From
    /// [`split_items`](crate::split_items), each worker has at most one.
    pub fn ranges(&self) -> Ranges {
        let mut next = 0;
        let range = |run: &[u32]| {
            next += run.len() as u64;
            (run[0] as usize, next - run.len() as u64..next)
        };
        Ranges::from_parts(
            self.owners.chunk_by(PartialEq::eq).map(range).collect(),
            self.plan.makespan(),
        )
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

/// The total of valid weights.
pub(crate) fn total_weight(weights: &[f64]) -> Result<f64, InputError> {
    guard::count("weights.len()", weights.len(), 1..=MAX_ITEMS)?;
    for (item, &weight) in weights.iter().enumerate() {
        guard::non_negative("weight", weight, "amount")
            .map_err(|error| error.about(format_args!("item {item}")))?;
    }
    guard::positive("the sum of the weights", weights.iter().sum(), "amount")
}

/// Items and workers, with the best owners and bound found for them.
pub(crate) struct ItemSearch<'a> {
    pub lines: &'a [Line],
    pub weights: &'a [f64],
    pub meter: Meter,
    pub best: Incumbent<Vec<u32>>,
}

impl ItemSearch<'_> {
    /// Whether to give up rather than start `steps` that are not counted. There must be a plan first.
    fn must_stop_before(&mut self, steps: usize) -> bool {
        self.best.objective().is_finite() && !self.meter.has_time_for(steps)
    }

    fn makespan_of(&mut self, owners: &[u32]) -> f64 {
        self.meter.spend(owners.len() + self.lines.len());
        let loads = loads(self.lines.len(), self.weights, owners);
        loads.into_iter().map(|(worker, load)| self.lines[worker].end_of(load)).fold(0.0, f64::max)
    }

    fn offer(&mut self, owners: Vec<u32>) {
        let makespan = self.makespan_of(&owners);
        self.best.offer(makespan, || owners, &mut self.meter);
    }
}

/// The load of each worker that has any.
pub(crate) fn loads(workers: usize, weights: &[f64], owners: &[u32]) -> Vec<(usize, f64)> {
    let mut loads = vec![0.0; workers];
    owners.iter().zip(weights).for_each(|(&worker, weight)| loads[worker as usize] += weight);
    loads.into_iter().enumerate().filter(|&(_, load)| load > 0.0).collect()
}
