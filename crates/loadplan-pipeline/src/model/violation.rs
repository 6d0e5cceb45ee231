use std::fmt::{self, Display};

use itertools::Itertools;
use loadplan_core::solver::{Figure, list_briefly};

use super::pass::Pass;

/// One way in which an order breaks the rules.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's line explains its fields")]
pub enum Violation {
    /// The order has `rows` lists of passes, but the step has `gpus` GPUs.
    WrongRowCount { rows: usize, gpus: usize },
    /// The step has no such stage or microbatch.
    Unknown { pass: Pass },
    /// The pass is listed for `gpu`, but its stage is on `host`.
    WrongGpu { pass: Pass, gpu: usize, host: usize },
    /// The pass is one gradient of a stage whose backward pass is whole.
    NotSplit { pass: Pass },
    /// The frequency of the pass is not in its profile.
    UnknownFrequency { pass: Pass },
    /// An earlier pass has done the same work.
    Repeated { pass: Pass },
    /// No pass does this work.
    Missing { pass: Pass },
    /// A forward pass follows that of a later microbatch. PyTorch would pair losses with the wrong microbatches.
    ForwardOutOfOrder { pass: Pass },
    /// GPUs wait for each other in a circle. Each entry is a GPU, the pass at which it is stuck, and the pass that it
    /// waits for.
    Deadlock { waits: Vec<(usize, Pass, Pass)> },
    /// At `pass`, a GPU first goes over its `limit`. The most that it holds in this order is `peak`.
    OverMemory { gpu: usize, pass: Pass, peak: f64, limit: f64 },
}

impl Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WrongRowCount { rows, gpus } => {
                write!(f, "it has {rows} rows, but the step has {gpus} GPUs")
            }
            Self::Unknown { pass } => {
                write!(f, "{pass} is of a stage or microbatch that the step lacks")
            }
            Self::WrongGpu { pass, gpu, host } => {
                write!(f, "{pass} is listed for GPU {gpu}, but its stage is on GPU {host}")
            }
            Self::NotSplit { pass: pass @ Pass { stage, .. } } => {
                write!(f, "{pass} is part of a backward pass, but stage {stage} is not split")
            }
            Self::UnknownFrequency { pass } => {
                write!(f, "{pass} has no profile with {} Hz", Figure(pass.hertz.unwrap_or(0.0)))
            }
            Self::Repeated { pass } => write!(f, "{pass} repeats the work of an earlier pass"),
            Self::Missing { pass } => write!(f, "{pass} is missing"),
            Self::ForwardOutOfOrder { pass } => {
                write!(f, "{pass} comes after the forward pass of a later microbatch")
            }
            Self::Deadlock { waits } => {
                let wait =
                    |(gpu, pass, awaited): &_| format!("GPU {gpu} at {pass} waits for {awaited}");
                let waits = list_briefly(&waits.iter().map(wait).collect_vec());
                write!(f, "there is a deadlock ({waits})")
            }
            Self::OverMemory { gpu, pass, peak, limit } => {
                let [peak, limit] = [*peak, *limit].map(Figure);
                write!(f, "GPU {gpu} goes over its memory limit of {limit:.13} at {pass}, ")?;
                write!(f, "and needs {peak:.13}")
            }
        }
    }
}
