use std::ops::Range;

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::{guard, list_briefly};

use super::cluster::Cluster;
use super::error::Error;
use super::gpu::Gpu;
use super::limits::{MAX_KINDS, MAX_STAGES};
use super::stage::Stage;
use super::step::Step;

/// The layers of a model, from its input to its output, before they are cut into stages. Each layer is described as a
/// [`Stage`] of its own, and a real stage is the sum of its layers.
#[derive(Clone, Debug, PartialEq)]
pub struct Layers {
    /// Layers that are the same on every GPU are a single list, whose kind is `None`.
    pub(crate) by_kind: Vec<(Option<String>, Vec<Stage>)>,
}

impl Layers {
    /// Layers that take the same time on every GPU, apart from the GPU's slowdown.
    ///
    /// # Errors
    /// If a layer has an invalid number or no backward pass, or there are no layers or more than [`MAX_STAGES`].
    pub fn new(layers: impl IntoIterator<Item = Stage>) -> Result<Self, Error> {
        Self::of_lists([(None, layers)])
    }

    /// All layers as they were measured on each [kind](Gpu::of_kind) of GPU. The letter case of a kind does not matter.
    ///
    /// # Errors
    /// As for [`new`](Self::new). If a kind is given twice, or the kinds differ in their number of layers.
    pub fn by_kind(
        kinds: impl IntoIterator<Item = (impl Into<String>, impl IntoIterator<Item = Stage>)>,
    ) -> Result<Self, Error> {
        Self::of_lists(kinds.into_iter().map(|(kind, layers)| (Some(kind.into()), layers)))
    }

    fn of_lists(
        lists: impl IntoIterator<Item = (Option<String>, impl IntoIterator<Item = Stage>)>,
    ) -> Result<Self, Error> {
        let lists = lists.into_iter().take(MAX_KINDS + 1);
        let lists =
            lists.map(|(kind, layers)| (kind, layers.into_iter().take(MAX_STAGES + 1).collect()));
        let layers = Self { by_kind: lists.collect() };
        layers.validate()?;
        Ok(layers)
    }

    /// The number of layers.
    pub fn count(&self) -> usize {
        self.by_kind[0].1.len()
    }

    /// The step for a cut of your own, in which each stage has this many layers.
    ///
    /// # Errors
    /// Unless each of the cluster's stages has at least one layer, and the counts add up to all layers. If a GPU's kind has no
    /// times, and as for [`Step::new`].
    pub fn step(
        &self,
        layer_counts: &[usize],
        cluster: &Cluster,
        microbatches: usize,
    ) -> Result<Step, Error> {
        let (on_gpus, stages) = (self.on_each_gpu(cluster)?, cluster.stage_count());
        guard::count("layer_counts.len()", layer_counts.len(), stages..=stages)?;
        let all = self.count();
        for &count in layer_counts {
            guard::count("a count of layers", count, 1..=all)?;
        }
        guard::count("the sum of layer_counts", layer_counts.iter().sum(), all..=all)?;
        let stages = layer_ranges(layer_counts).zip(&cluster.gpu_of_stage);
        let stages = stages.map(|(range, &gpu)| Stage::of_layers(&on_gpus[gpu][range]));
        Step::new(stages, cluster, microbatches)
    }

    /// By GPU: the layers as that GPU runs them. Refuses a cluster that the layers cannot be cut for.
    pub(crate) fn on_each_gpu(&self, cluster: &Cluster) -> Result<Vec<&[Stage]>, InputError> {
        let (count, stages) = (self.count(), cluster.stage_count());
        if count < stages {
            let remedy =
                format!("each stage needs a layer, so give a cluster with at most {count}");
            return Err(InputError::new("the number of stages", stages, remedy));
        }
        let on_gpu = |(index, gpu): (usize, &Gpu)| {
            let layers = self.on(gpu).map_err(|error| error.about(format_args!("GPU {index}")))?;
            if gpu.memory_limit.is_some() {
                for (number, layer) in layers.iter().enumerate() {
                    let subject = format_args!("layer {number} on GPU {index}");
                    layer.require_memory().map_err(|error| error.about(subject))?;
                }
            }
            Ok(layers)
        };
        cluster.gpus.iter().enumerate().map(on_gpu).collect()
    }

    fn on(&self, gpu: &Gpu) -> Result<&[Stage], InputError> {
        let fits = |kind: &Option<String>| match (kind, gpu.kind()) {
            (Some(kind), Some(wanted)) => kind.to_lowercase() == wanted.to_lowercase(),
            (kind, _) => kind.is_none(),
        };
        let found = self.by_kind.iter().find(|(kind, _)| fits(kind));
        found.map(|(_, layers)| &layers[..]).ok_or_else(|| {
            let kinds = list_briefly(&self.kinds().map(|kind| format!("{kind:.80}")).collect_vec());
            let value = gpu.kind().map_or("missing".into(), |kind| format!("\"{kind:.80}\""));
            InputError::new("kind", value, format!("the layers have times for {kinds}"))
        })
    }

    /// The number of frequencies in all profiles of one kind of GPU, for the kind that has the most.
    pub(crate) fn most_frequencies(&self) -> usize {
        let of_kind = |(_, layers): &(_, Vec<Stage>)| {
            let profiles =
                layers.iter().flat_map(Stage::given_passes).filter_map(|it| it.1.profile());
            profiles.map(|profile| profile.options().len()).sum()
        };
        self.by_kind.iter().map(of_kind).max().unwrap_or(0)
    }

    fn kinds(&self) -> impl Iterator<Item = &String> {
        self.by_kind.iter().filter_map(|(kind, _)| kind.as_ref())
    }

    pub(crate) fn validate(&self) -> Result<(), InputError> {
        guard::count("the number of kinds", self.by_kind.len(), 1..=MAX_KINDS)?;
        guard::count("the number of layers", self.count(), 1..=MAX_STAGES)?;
        if self.by_kind.len() > 1 && self.kinds().count() < self.by_kind.len() {
            let remedy = "name the kind of every list of layers";
            return Err(InputError::new("kind", "missing", remedy));
        }
        if let Some(kind) = self.kinds().duplicates_by(|kind| kind.to_lowercase()).next() {
            let value = format!("\"{kind:.80}\" twice");
            return Err(InputError::new("kind", value, "give each kind once"));
        }
        for (kind, layers) in &self.by_kind {
            let on_kind = kind.as_ref().map_or(String::new(), |kind| format!(" on {kind:.80}"));
            if layers.len() != self.count() {
                let field = format!("the number of layers{on_kind}");
                let remedy = format!("the first kind has {}, so give that many", self.count());
                return Err(InputError::new(field, layers.len(), remedy));
            }
            for (index, layer) in layers.iter().enumerate() {
                let subject = format_args!("layer {index}{on_kind}");
                layer.validate().map_err(|error| error.about(subject))?;
            }
        }
        Ok(())
    }
}

/// The layers of each stage, given how many each stage has.
pub(crate) fn layer_ranges(layer_counts: &[usize]) -> impl Iterator<Item = Range<usize>> {
    layer_counts.iter().scan(0, |end, count| {
        *end += count;
        Some(*end - count..*end)
    })
}
