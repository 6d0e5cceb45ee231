use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::guard;

use super::error::Error;
use super::gpu::Gpu;
use super::limits::{MAX_STAGES, MAX_STAGES_PER_GPU};

/// The GPUs of a pipeline, the stages that each one runs, and the links between neighbouring stages.
#[derive(Clone, Debug, PartialEq)]
pub struct Cluster {
    pub(crate) gpus: Vec<Gpu>,
    pub(crate) gpu_of_stage: Vec<usize>,
    pub(crate) link_seconds: Vec<f64>,
}

impl Cluster {
    /// A cluster in which each stage runs on the GPU with the given index. Data moves in no time.
    ///
    /// # Errors
    /// If a GPU has an invalid number, no stage or more than 64; or if there are no stages or more than [`MAX_STAGES`].
    pub fn new(
        gpus: impl IntoIterator<Item = Gpu>,
        gpu_of_stage: impl IntoIterator<Item = usize>,
    ) -> Result<Self, Error> {
        let gpu_of_stage = gpu_of_stage.into_iter().take(MAX_STAGES + 1).collect_vec();
        let link_seconds = vec![0.0; gpu_of_stage.len().saturating_sub(1)];
        let cluster = Self { gpus: listed(gpus), gpu_of_stage, link_seconds };
        cluster.validate()?;
        Ok(cluster)
    }

    /// Stage 0 runs on the first GPU, stage 1 on the second, and so on.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn one_stage_each(gpus: impl IntoIterator<Item = Gpu>) -> Result<Self, Error> {
        Self::looped(gpus, 1)
    }

    /// The stages go round the GPUs several times, as interleaved 1F1B needs: 0, 1, 2, 0, 1, 2.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn looped(
        gpus: impl IntoIterator<Item = Gpu>,
        stages_per_gpu: usize,
    ) -> Result<Self, Error> {
        guard::count("stages_per_gpu", stages_per_gpu, 1..=MAX_STAGES_PER_GPU)?;
        let gpus = listed(gpus);
        let count = gpus.len();
        Self::new(gpus, (0..count * stages_per_gpu).map(|stage| stage % count))
    }

    /// The stages go down the GPUs and back up, so that each GPU has two: 0, 1, 2, 2, 1, 0.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn v_shaped(gpus: impl IntoIterator<Item = Gpu>) -> Result<Self, Error> {
        let gpus = listed(gpus);
        let down = 0..gpus.len();
        Self::new(gpus, down.clone().chain(down.rev()))
    }

    /// Sets the delay of every link between two GPUs. A result takes that long to reach the neighbouring stage, in
    /// either direction. Links do not queue, and take none of a GPU's time.
    ///
    /// # Errors
    /// If the delay is negative or not finite.
    pub fn with_link_seconds(mut self, seconds: f64) -> Result<Self, Error> {
        let seconds = guard::non_negative("link_seconds", seconds, "time")?;
        let delay = |(gpu, next)| if gpu == next { 0.0 } else { seconds };
        self.link_seconds = self.gpu_of_stage.iter().tuple_windows().map(delay).collect();
        Ok(self)
    }

    /// Sets the delay of the one link between `stage` and the next stage.
    ///
    /// # Errors
    /// If there is no next stage, or the delay is negative or not finite, or is above 0 within one GPU.
    pub fn with_link_seconds_after(mut self, stage: usize, seconds: f64) -> Result<Self, Error> {
        let Some(link) = self.link_seconds.get_mut(stage) else {
            let remedy =
                format!("give a stage before the last, which is {}", self.link_seconds.len());
            return Err(InputError::new("stage", stage, remedy).into());
        };
        *link = seconds + 0.0;
        self.validate_link(stage)?;
        Ok(self)
    }

    /// The GPUs.
    pub fn gpus(&self) -> &[Gpu] {
        &self.gpus
    }

    /// For each stage, the index of its GPU.
    pub fn gpu_of_stage(&self) -> &[usize] {
        &self.gpu_of_stage
    }

    /// For each stage but the last, the delay of its link to the next.
    pub fn link_seconds(&self) -> &[f64] {
        &self.link_seconds
    }

    pub(crate) fn stage_count(&self) -> usize {
        self.gpu_of_stage.len()
    }

    pub(crate) fn host(&self, stage: usize) -> &Gpu {
        &self.gpus[self.gpu_of_stage[stage]]
    }

    pub(crate) fn stages_on(&self, gpu: usize) -> Vec<usize> {
        self.gpu_of_stage.iter().positions(|&host| host == gpu).collect()
    }

    /// The GPU that `needs` the largest share of its memory limit, and that limit. `None` if no GPU has a limit.
    pub(crate) fn fullest_gpu(&self, needs: &[f64]) -> Option<(usize, f64)> {
        let limits = self.gpus.iter().enumerate();
        let limits = limits.filter_map(|(index, gpu)| Some((index, gpu.memory_limit?)));
        let share = |&(gpu, limit): &(usize, f64)| needs[gpu] / limit;
        limits.min_by(|a, b| share(b).total_cmp(&share(a)))
    }

    pub(crate) fn validate(&self) -> Result<(), InputError> {
        guard::count("the number of GPUs", self.gpus.len(), 1..=MAX_STAGES)?;
        guard::count("the number of stages", self.stage_count(), 1..=MAX_STAGES)?;
        for (stage, &gpu) in self.gpu_of_stage.iter().enumerate() {
            guard::count(&format!("gpu_of_stage[{stage}]"), gpu, 0..=self.gpus.len() - 1)?;
        }
        for (index, gpu) in self.gpus.iter().enumerate() {
            let about = |error: InputError| error.about(format_args!("GPU {index}"));
            gpu.validate().map_err(about)?;
            let stages = self.stages_on(index).len();
            guard::count("the number of its stages", stages, 1..=MAX_STAGES_PER_GPU)
                .map_err(about)?;
        }
        let links = self.stage_count() - 1;
        guard::count("link_seconds.len()", self.link_seconds.len(), links..=links)?;
        (0..links).try_for_each(|stage| self.validate_link(stage))
    }

    fn validate_link(&self, stage: usize) -> Result<(), InputError> {
        let field = format!("link_seconds[{stage}]");
        let seconds = guard::non_negative(&field, self.link_seconds[stage], "time")?;
        if seconds > 0.0 && self.gpu_of_stage[stage] == self.gpu_of_stage[stage + 1] {
            let remedy = format!("stages {stage} and {} share a GPU, so give 0", stage + 1);
            return Err(guard::refuse(&field, seconds, remedy));
        }
        Ok(())
    }
}

/// Stops one past the limit, so that an endless list is refused.
fn listed(gpus: impl IntoIterator<Item = Gpu>) -> Vec<Gpu> {
    gpus.into_iter().take(MAX_STAGES + 1).collect()
}
