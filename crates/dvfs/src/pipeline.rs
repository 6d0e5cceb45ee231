//! One training step of a model that is cut into stages, one on each GPU.

use std::fmt::{self, Display};
use std::str::FromStr;

use itertools::{Itertools, iproduct};
use loadplan_core::InputError;
use loadplan_core::solver::guard;

use crate::{Edge, Error, MAX_PROCESSORS, MAX_TASKS, Mapping, Processor, Profile, Task, TaskGraph};

/// What one microbatch takes on one GPU of a pipeline.
#[derive(Clone, Debug, PartialEq)]
#[allow(
    clippy::exhaustive_structs,
    reason = "the names of the fields keep the two from being swapped"
)]
pub struct Stage {
    /// The forward pass.
    pub forward: Profile,
    /// The backward pass.
    pub backward: Profile,
}

/// The order in which each stage takes its passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Pipeline {
    /// 1F1B: once the pipeline is full, forward and backward passes take turns (Narayanan et al. 2021).
    OneForwardOneBackward,
    /// All forward passes, and then all backward passes (Huang et al. 2019).
    GPipe,
}

impl Pipeline {
    /// One step, with each stage on a copy of `gpu`. Data moves in no time.
    ///
    /// `orders()[stage]` of the result lists a stage's passes, which have names such as "forward 3". Each pass is
    /// [pinned](Task::pinned_to) to its stage's GPU, which alone holds its layers.
    ///
    /// # Errors
    /// If there are no stages or microbatches, or more passes than [`MAX_TASKS`]; or if `gpu` has a switching time, a
    /// clock domain, or a table without any frequency of some profile.
    ///
    /// # Example
    /// ```
    /// # use dvfs::*;
    /// let pass = |seconds| Profile::from_hertz_seconds_and_joules([(1.4e9, seconds, 300.0 * seconds)]);
    /// let stages = vec![Stage { forward: pass(1.0)?, backward: pass(2.0)? }; 4];
    /// let step = Pipeline::OneForwardOneBackward.map(&stages, 8, &Processor::of_kind("GPU"))?;
    /// assert_eq!(step.makespan(), (8.0 + 3.0) * 3.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn map(
        self,
        stages: &[Stage],
        microbatches: usize,
        gpu: &Processor,
    ) -> Result<Mapping, Error> {
        guard::count("stages.len()", stages.len(), 1..=MAX_PROCESSORS)?;
        guard::count("microbatches", microbatches, 1..=MAX_TASKS / (2 * stages.len()))?;
        let forward = |stage: usize, batch: usize| 2 * (stage * microbatches + batch);
        let passes = |((gpu, stage), batch): ((usize, &Stage), usize)| {
            [("forward", &stage.forward), ("backward", &stage.backward)].map(|(pass, profile)| {
                Task::of_profile(profile).with_name(format!("{pass} {batch}")).pinned_to([gpu])
            })
        };
        let tasks = iproduct!(stages.iter().enumerate(), 0..microbatches).flat_map(passes);
        let edges = (0..microbatches).flat_map(|batch| {
            let down = (0..stages.len()).map(move |stage| forward(stage, batch));
            let there_and_back = down.clone().chain(down.rev().map(|task| task + 1));
            there_and_back.tuple_windows().map(|(parent, child)| Edge::new(parent, child))
        });
        let order = |stage: usize| {
            let forwards = (0..microbatches).map(|batch| forward(stage, batch));
            self.order(stages.len() - stage - 1, forwards.clone(), forwards.map(|task| task + 1))
        };
        let processors = vec![gpu.clone(); stages.len()];
        Mapping::new(&TaskGraph::new(tasks, edges)?, &processors, (0..stages.len()).map(order))
    }

    /// Merges one GPU's forward and backward passes. Under 1F1B, `warm_up` forward passes come before the two kinds
    /// start to take turns.
    #[doc(hidden)]
    pub fn order<Pass>(
        self,
        warm_up: usize,
        mut forwards: impl Iterator<Item = Pass>,
        backwards: impl Iterator<Item = Pass>,
    ) -> Vec<Pass> {
        let mut order = match self {
            Self::OneForwardOneBackward => forwards.by_ref().take(warm_up).collect_vec(),
            Self::GPipe => forwards.by_ref().collect_vec(),
        };
        order.extend(forwards.interleave(backwards));
        order
    }
}

impl Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::OneForwardOneBackward => "1F1B",
            Self::GPipe => "GPipe",
        })
    }
}

impl FromStr for Pipeline {
    type Err = Error;

    /// Takes the name as it prints, in any letter case.
    fn from_str(name: &str) -> Result<Self, Error> {
        let mut all = [Self::OneForwardOneBackward, Self::GPipe].into_iter();
        all.find(|order| order.to_string().eq_ignore_ascii_case(name)).ok_or_else(|| {
            InputError::new("pipeline", format!("{name:?}"), "give 1F1B or GPipe").into()
        })
    }
}
