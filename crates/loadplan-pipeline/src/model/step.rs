use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::guard;

use super::cluster::Cluster;
use super::error::{Error, Shortage};
use super::limits::{MAX_PASSES, MAX_STAGES, MEMORY_TOLERANCE};
use super::pass::PassKind;
use super::stage::Stage;

/// One training step: some microbatches go forward through the stages, and their gradients come back.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub(crate) stages: Vec<Stage>,
    pub(crate) cluster: Cluster,
    pub(crate) microbatches: usize,
}

impl Step {
    /// A step with as many stages as the cluster places.
    ///
    /// # Errors
    /// If a stage has an invalid number, lacks a backward pass, or lacks its memory on a GPU with a limit. If there are no
    /// microbatches, or more than [`MAX_PASSES`] passes.
    pub fn new(
        stages: impl IntoIterator<Item = impl Into<Stage>>,
        cluster: &Cluster,
        microbatches: usize,
    ) -> Result<Self, Error> {
        let stages = stages.into_iter().take(MAX_STAGES + 1).map(Into::into).collect();
        let step = Self { stages, cluster: cluster.clone(), microbatches };
        step.validate()?;
        Ok(step)
    }

    /// The same step with what planning its energy needs: the passes of these `profiled` stages in place of its own, and the
    /// idle power of every GPU. Its memory, loading, links and slowdowns stay.
    ///
    /// Where a split stage gets a whole backward pass, that pass is split in the proportion of the stage's own two gradients.
    ///
    /// # Errors
    /// Unless there is one valid profiled stage for each stage, with nothing but its passes. If the power is negative or not finite.
    pub fn with_profiles(
        mut self,
        profiled: impl IntoIterator<Item = impl Into<Stage>>,
        idle_watts: f64,
    ) -> Result<Self, Error> {
        let profiled: Vec<Stage> = profiled.into_iter().take(MAX_STAGES + 1).map_into().collect();
        let count = self.stages.len();
        guard::count("the number of profiled stages", profiled.len(), count..=count)?;
        for (index, stage) in profiled.iter().enumerate() {
            let checked = stage.validate().and_then(|()| stage.require_only_passes());
            checked.map_err(|error| error.about(format_args!("profiled stage {index}")))?;
        }
        let idle_watts = guard::non_negative("idle_watts", idle_watts, "power")?;
        self.cluster.gpus.iter_mut().for_each(|gpu| gpu.idle_watts = Some(idle_watts));
        let stages = self.stages.into_iter().zip(profiled);
        let stages: Vec<_> =
            stages.map(|(own, profiled)| own.with_passes_of(profiled)).try_collect()?;
        Self::new(stages, &self.cluster, self.microbatches)
    }

    /// The step as `torch.distributed.pipelining` runs it. Plan this step if the order goes to PyTorch.
    ///
    /// PyTorch skips the input gradient of the first stage, and runs that stage's whole backward pass as the weight gradient.
    /// Until then the microbatch holds all its memory. A step whose first stage is not split stays the same.
    #[must_use]
    pub fn for_pytorch(mut self) -> Self {
        let first = &mut self.stages[0];
        if first.is_split() {
            first.weight_gradient = first.cost(PassKind::Backward);
            (first.input_gradient, first.memory_after_input_gradient) = (Some(0.0.into()), None);
        }
        self
    }

    /// The stages, from the model's input to its output.
    pub fn stages(&self) -> &[Stage] {
        &self.stages
    }

    /// Where the stages run.
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// The number of microbatches.
    pub fn microbatches(&self) -> usize {
        self.microbatches
    }

    pub(crate) fn pass_count(&self) -> usize {
        self.microbatches * self.passes_per_microbatch()
    }

    fn passes_per_microbatch(&self) -> usize {
        self.stages.iter().flat_map(Stage::given_passes).count()
    }

    pub(crate) fn validate(&self) -> Result<(), InputError> {
        let places = self.cluster.stage_count();
        if self.stages.len() != places {
            let remedy = format!("the cluster places {places} stages, so give that many");
            return Err(InputError::new("the number of stages", self.stages.len(), remedy));
        }
        for (index, stage) in self.stages.iter().enumerate() {
            let about = |error: InputError| error.about(format_args!("stage {index}"));
            stage.validate().map_err(about)?;
            if self.cluster.host(index).memory_limit.is_some() {
                stage.require_memory().map_err(about)?;
            }
        }
        let most = MAX_PASSES / self.passes_per_microbatch();
        guard::count("microbatches", self.microbatches, 1..=most)
    }

    /// Refuses a step in which no order fits the memory. When a microbatch reaches the last stage, every stage holds it. Running
    /// one microbatch at a time needs no more than that.
    pub(crate) fn require_room(&self) -> Result<(), Error> {
        let mut needs = vec![0.0; self.cluster.gpus.len()];
        for (stage, &gpu) in self.stages.iter().zip(&self.cluster.gpu_of_stage) {
            needs[gpu] += stage.fixed_memory + stage.memory_after_forward();
        }
        match self.cluster.fullest_gpu(&needs) {
            Some((gpu, limit)) if needs[gpu] > limit * (1.0 + MEMORY_TOLERANCE) => {
                let least = needs[gpu];
                Err(Error::Infeasible(Shortage::Memory { gpu, limit, least, is_proven: true }))
            }
            _ => Ok(()),
        }
    }
}
