use std::fmt::{self, Display};

use itertools::Itertools;

use crate::Plan;

/// A model cut into stages, with a plan for its step.
#[derive(Clone, Debug, PartialEq)]
pub struct Cut {
    pub(crate) layer_counts: Vec<usize>,
    pub(crate) plan: Plan,
}

impl Cut {
    /// For each stage, the number of its layers. The first stage has the first layers.
    pub fn layer_counts(&self) -> &[usize] {
        &self.layer_counts
    }

    /// The plan at full speed. Its [step](Plan::step) can go to [`min_energy`](crate::min_energy) if the layers have profiles.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }
}

impl Display for Cut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "with {} layers, {}", self.layer_counts.iter().format(" + "), self.plan)
    }
}
