//! The published orders, which take no account of times or memory.

use std::fmt::{self, Display};
use std::ops::Range;
use std::str::FromStr;

use dvfs::Pipeline;
use itertools::{Itertools, iproduct};
use loadplan_core::InputError;

use crate::PassKind::{Backward, Forward};
use crate::{Cluster, Error, Order, Pass, Plan, Step, check};

/// A fixed order that trainers have built in. Every backward pass is whole, even on a stage that could split it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Baseline {
    /// All forward passes, and then all backward passes (Huang et al. 2019). A GPU with several stages takes them one
    /// after the other.
    GPipe,
    /// 1F1B: once the pipeline is full, forward and backward passes take turns (Narayanan et al. 2021). It needs one stage on
    /// each GPU.
    OneForwardOneBackward,
    /// Interleaved 1F1B (Narayanan et al. 2021), in PyTorch's form. It needs [looped](Cluster::looped) stages. Where PyTorch
    /// refuses a number of microbatches, the rounds here differ in size by one.
    Interleaved,
}

impl Baseline {
    /// Every baseline.
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::GPipe, Self::OneForwardOneBackward, Self::Interleaved].into_iter()
    }

    /// The step in this order, at full speed.
    ///
    /// # Errors
    /// [`Error::Input`] if the stages are not placed as the order needs. [`Error::BaselineOverMemory`] if the order needs
    /// more memory than a GPU has, or [`Error::Infeasible`] if every order does.
    ///
    /// # Example
    /// ```
    /// # use loadplan_pipeline::*;
    /// let stage = Stage::of_forward(1.0).with_backward(2.0).with_memory_after_forward(1.0);
    /// let step = Step::new(vec![stage; 4], &Cluster::one_stage_each(vec![Gpu::default(); 4])?, 8)?;
    /// let plan = Baseline::OneForwardOneBackward.plan(&step)?;
    /// assert_eq!((plan.makespan(), plan.peak_memory()), ((8.0 + 3.0) * 3.0, vec![4.0, 3.0, 2.0, 1.0]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn plan(self, step: &Step) -> Result<Plan, Error> {
        let order = self.order(&step.cluster, step.microbatches)?;
        step.require_room()?;
        check(step, order).map_err(|error| match error {
            Error::InvalidOrder(violations) => {
                Error::BaselineOverMemory { baseline: self.to_string(), violations }
            }
            other => other,
        })
    }

    /// The orders of the baselines that suit the step's placement. They may need too much memory.
    pub(crate) fn orders(step: &Step) -> impl Iterator<Item = Order> {
        Self::all().flat_map(|baseline| baseline.order(&step.cluster, step.microbatches))
    }

    pub(crate) fn order(self, cluster: &Cluster, microbatches: usize) -> Result<Order, InputError> {
        self.require_placement(cluster)?;
        let gpus = cluster.gpus.len();
        let round_count = if self == Self::Interleaved { (microbatches / gpus).max(1) } else { 1 };
        let rounds = rounds(microbatches, round_count);
        let order_of = |gpu: usize| {
            let stages = cluster.stages_on(gpu);
            // In the placements of both kinds of 1F1B, the first stages visit each GPU once.
            let later_gpus = gpus.saturating_sub(stages[0] + 1);
            let (rule, warm_up) = match self {
                Self::GPipe => (Pipeline::GPipe, 0),
                Self::OneForwardOneBackward => (Pipeline::OneForwardOneBackward, later_gpus),
                Self::Interleaved => {
                    let earlier_loops = (stages.len() - 1) * rounds[0].len();
                    (Pipeline::OneForwardOneBackward, earlier_loops + 2 * later_gpus)
                }
            };
            let passes = |kind, stages: Vec<usize>| {
                iproduct!(&rounds, stages).flat_map(move |(round, stage)| {
                    round.clone().map(move |microbatch| Pass::new(stage, kind, microbatch))
                })
            };
            let reversed = stages.iter().copied().rev().collect();
            rule.order(warm_up, passes(Forward, stages), passes(Backward, reversed))
        };
        Ok(Order::new((0..gpus).map(order_of)))
    }

    fn require_placement(self, cluster: &Cluster) -> Result<(), InputError> {
        let (hosts, gpus) = (&cluster.gpu_of_stage, cluster.gpus.len());
        let needed = match self {
            Self::OneForwardOneBackward if hosts.len() > gpus => "one stage on each GPU",
            Self::Interleaved if !hosts.chunks(gpus).all_equal() => {
                "stages that go round the GPUs in whole loops"
            }
            _ => return Ok(()),
        };
        Err(InputError::new("baseline", self, format!("it needs {needed}, so choose another")))
    }
}

/// Divides the microbatches into `count` rounds, the larger ones first.
fn rounds(microbatches: usize, count: usize) -> Vec<Range<usize>> {
    let start = |round: usize| round * (microbatches / count) + round.min(microbatches % count);
    (0..count).map(|round| start(round)..start(round + 1)).collect()
}

impl Display for Baseline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::GPipe => Pipeline::GPipe.fmt(f),
            Self::OneForwardOneBackward => Pipeline::OneForwardOneBackward.fmt(f),
            Self::Interleaved => f.pad("interleaved 1F1B"),
        }
    }
}

impl FromStr for Baseline {
    type Err = InputError;

    /// Takes the name as it prints, or just `interleaved`, in any letter case and with any punctuation.
    fn from_str(name: &str) -> Result<Self, InputError> {
        let letters =
            |text: &str| text.replace(|letter: char| !letter.is_alphanumeric(), "").to_lowercase();
        let found = Self::all().find(|baseline| letters(&baseline.to_string()) == letters(name));
        found.or((letters(name) == "interleaved").then_some(Self::Interleaved)).ok_or_else(|| {
            let value = format!("\"{name:.80}\"");
            InputError::new("baseline", value, "give GPipe, 1F1B or interleaved")
        })
    }
}
