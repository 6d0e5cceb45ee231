use loadplan_core::solver::{Incumbent, Meter};

use crate::layer_split::LayerSplit;
use crate::stage::Stage;

/// What every stage of the search works on.
pub(super) struct Search<'a> {
    pub stages: &'a [Stage],
    pub meter: &'a mut Meter,
    pub deadline: Option<f64>,
    pub best: Incumbent<Vec<LayerSplit>>,
}

impl Search<'_> {
    /// Whether work is left, and it is not yet known whether the deadline can be met.
    pub fn is_open(&mut self) -> bool {
        let undecided = self.best.bound()..self.best.objective();
        self.meter.running() && self.deadline.is_none_or(|deadline| undecided.contains(&deadline))
    }

    pub fn offer(&mut self, layers: Vec<LayerSplit>) {
        self.best.offer(makespan(&layers), || layers, self.meter);
    }

    pub fn offer_on_any_budget(&mut self, layers: Vec<LayerSplit>) {
        self.best.offer_on_any_budget(makespan(&layers), || layers, self.meter);
    }
}

fn makespan(layers: &[LayerSplit]) -> f64 {
    layers.iter().map(LayerSplit::duration).sum()
}
