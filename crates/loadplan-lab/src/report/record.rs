use loadplan_core::RELATIVE_TOLERANCE;

use crate::Failure;

/// One scheduler on one instance.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub(crate) family: String,
    pub(crate) seed: u64,
    pub(crate) index: usize,
    pub(crate) instance_name: Option<String>,
    /// The instances of one draw share their seed.
    pub(crate) draw: usize,
    pub(crate) parameter: Option<f64>,
    pub(crate) scheduler: String,
    pub(crate) result: Result<f64, Failure>,
    pub(crate) bound: Option<f64>,
    pub(crate) seconds: f64,
    /// The number of runs of which `seconds` is the median.
    pub(crate) timed_runs: usize,
    pub(crate) is_maximised: bool,
}

impl Record {
    /// The family's name.
    pub fn family(&self) -> &str {
        &self.family
    }

    /// The experiment's seed.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The instance's index in its family.
    pub fn index(&self) -> usize {
        self.index
    }

    /// The instance's name, in a [named](crate::Family::named) family.
    pub fn instance_name(&self) -> Option<&str> {
        self.instance_name.as_deref()
    }

    /// In a sweep, the parameter's value.
    pub fn parameter(&self) -> Option<f64> {
        self.parameter
    }

    /// The scheduler's name.
    pub fn scheduler(&self) -> &str {
        &self.scheduler
    }

    /// The makespan, load or joules by the checker, unless it failed.
    pub fn objective(&self) -> Option<f64> {
        self.result.as_ref().ok().copied()
    }

    /// Why it has no objective.
    pub fn failure(&self) -> Option<&Failure> {
        self.result.as_ref().err()
    }

    /// No plan does better. `None` if the instance has no [bound](crate::Problem::bound).
    pub fn bound(&self) -> Option<f64> {
        self.bound
    }

    /// Its distance from the bound: the larger over the smaller, less 1. It is infinite if only one
    /// is 0.
    pub fn gap(&self) -> Option<f64> {
        Some(gap(self.objective()?, self.bound?, self.is_maximised))
    }

    /// The scheduler's own time, without the checker's: the median of its
    /// [repeats](crate::Experiment::with_repeats).
    pub fn seconds(&self) -> f64 {
        self.seconds
    }
}

/// An instance, for a message.
pub(crate) fn describe_instance(index: usize, name: Option<&str>) -> String {
    name.map_or_else(|| format!("instance {index}"), |name| format!("instance {index} ({name})"))
}

pub(crate) fn best_of(objectives: impl Iterator<Item = f64>, is_maximised: bool) -> Option<f64> {
    objectives.reduce(if is_maximised { f64::max } else { f64::min })
}

/// The distance of an objective from a reference. It is negative if the objective is the better, which
/// shows a fault where the reference is a bound.
pub(crate) fn gap(objective: f64, reference: f64, is_maximised: bool) -> f64 {
    let (low, high) = if is_maximised { (objective, reference) } else { (reference, objective) };
    if (high - low).abs() <= RELATIVE_TOLERANCE * low { 0.0 } else { high / low - 1.0 }
}
