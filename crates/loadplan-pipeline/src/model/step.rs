use loadplan_core::InputError;
use loadplan_core::solver::guard;

use super::cluster::Cluster;
use super::error::{Error, Shortage};
use super::limits::{MAX_PASSES, MAX_STAGES, MEMORY_TOLERANCE};
use super::stage::Stage;

/// One training step: some microbatches go forward through the stages, and their gradients come back.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub(crate) stages: Vec<Stage>,
    pub(crate) cluster: Cluster,
    pub(crate) microbatches: usize,
}

impl Step {
    /// A step with one stage for each place in the cluster.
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
        guard::count(
            "microbatches",
            self.microbatches,
            1..=MAX_PASSES / self.passes_per_microbatch(),
        )
    }

    /// Accepts a step that has an order within the memory. Every stage holds a microbatch when that microbatch turns round at the
    /// last stage, and running one microbatch at a time needs no more.
    pub(crate) fn require_room(&self) -> Result<(), Error> {
        let mut needs = vec![0.0; self.cluster.gpus.len()];
        for (stage, &gpu) in self.stages.iter().zip(&self.cluster.gpu_of_stage) {
            needs[gpu] += stage.fixed_memory + stage.memory_after_forward();
        }
        match self.cluster.fullest_gpu(&needs) {
            Some((gpu, limit)) if needs[gpu] > limit * (1.0 + MEMORY_TOLERANCE) => {
                Err(Error::Infeasible(Shortage::Memory { gpu, limit, least: needs[gpu] }))
            }
            _ => Ok(()),
        }
    }
}
