use loadplan_core::solver::{Incumbent, Meter, Sense};

use crate::model::Line;

/// Items and workers, with the best plan and bound so far. A plan is the index of each item's worker.
pub(crate) struct ItemSearch<'a> {
    pub lines: &'a [Line],
    pub weights: &'a [f64],
    pub meter: Meter,
    pub best: Incumbent<Vec<u32>>,
    /// A plan with this makespan or less ends the search.
    pub good_enough: f64,
}

impl<'a> ItemSearch<'a> {
    pub fn new(lines: &'a [Line], weights: &'a [f64], floor: f64, mut meter: Meter) -> Self {
        let mut best = Incumbent::empty(Sense::Minimize);
        best.prove(floor, &mut meter);
        Self { lines, weights, meter, best, good_enough: 0.0 }
    }

    /// Whether the budget forbids `steps` of work that the meter does not count. It never forbids a first plan.
    pub fn must_stop_before(&mut self, steps: usize) -> bool {
        self.best.objective().is_finite() && !self.meter.has_time_for(steps)
    }

    /// Passes over a plan that overfills a worker.
    pub fn offer(&mut self, owners: Vec<u32>) {
        self.meter.spend(owners.len() + self.lines.len());
        let loads = loads(self.lines.len(), self.weights, &owners);
        let ends = loads.into_iter().map(|(worker, load)| self.lines[worker].end_if_held(load));
        let makespan = ends.fold(0.0, f64::max);
        if makespan.is_finite() {
            self.best.offer(makespan, || owners, &mut self.meter);
        }
        if makespan <= self.good_enough {
            // The meter stops at a gap of 0.
            self.meter.record(makespan, makespan);
        }
    }
}

/// The load of each worker that has any.
pub(crate) fn loads(workers: usize, weights: &[f64], owners: &[u32]) -> Vec<(usize, f64)> {
    let mut loads = vec![0.0; workers];
    owners.iter().zip(weights).for_each(|(&worker, weight)| loads[worker as usize] += weight);
    loads.into_iter().enumerate().filter(|&(_, load)| load > 0.0).collect()
}
