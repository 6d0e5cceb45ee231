use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};

use super::cost::Cost;
use super::error::Error;
use super::pass::PassKind;

/// What one microbatch takes in one stage of a model, or in one of its [`Layers`](crate::Layers).
/// [`Step::new`](crate::Step::new) checks its numbers.
///
/// It needs either a whole backward pass, or both gradients of a split one. Memory is in any one unit.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Stage {
    pub(crate) forward: Cost,
    pub(crate) backward: Option<Cost>,
    pub(crate) input_gradient: Option<Cost>,
    pub(crate) weight_gradient: Option<Cost>,
    pub(crate) load_seconds: f64,
    pub(crate) fixed_memory: f64,
    pub(crate) memory_after_forward: Option<f64>,
    pub(crate) memory_after_input_gradient: Option<f64>,
}

impl Stage {
    /// A stage with this forward pass, in seconds or as a profile.
    pub fn of_forward(cost: impl Into<Cost>) -> Self {
        Self {
            forward: cost.into(),
            backward: None,
            input_gradient: None,
            weight_gradient: None,
            load_seconds: 0.0,
            fixed_memory: 0.0,
            memory_after_forward: None,
            memory_after_input_gradient: None,
        }
    }

    /// Sets the whole backward pass.
    pub fn with_backward(self, cost: impl Into<Cost>) -> Self {
        Self { backward: Some(cost.into()), ..self }
    }

    /// Sets the part of a split backward pass that the previous stage waits for.
    pub fn with_input_gradient(self, cost: impl Into<Cost>) -> Self {
        Self { input_gradient: Some(cost.into()), ..self }
    }

    /// Sets the part of a split backward pass that can be put off.
    pub fn with_weight_gradient(self, cost: impl Into<Cost>) -> Self {
        Self { weight_gradient: Some(cost.into()), ..self }
    }

    /// Splits a whole backward pass that was not measured in parts. The input gradient gets `input_share` of its time and
    /// energy, and the weight gradient gets the rest. This assumes that splitting costs nothing.
    ///
    /// # Errors
    /// Unless the stage has only a whole backward pass, and the share is above 0 and below 1.
    pub fn with_assumed_split(self, input_share: f64) -> Result<Self, Error> {
        guard::proper_fraction("input_share", input_share)?;
        let (Some(whole), None, None) =
            (&self.backward, &self.input_gradient, &self.weight_gradient)
        else {
            let remedy = "only a stage with a whole backward pass and no gradients can be split";
            return Err(InputError::new("backward", "missing or split already", remedy).into());
        };
        self.clone().with_parts_of(whole, input_share)
    }

    fn with_parts_of(self, whole: &Cost, input_share: f64) -> Result<Self, Error> {
        let (input, weight) = (whole.share(input_share)?, whole.share(1.0 - input_share)?);
        Ok(Self { backward: None, ..self }.with_input_gradient(input).with_weight_gradient(weight))
    }

    /// The same stage with the passes of `profiled`. A split stage stays split, in its own proportion.
    pub(crate) fn with_passes_of(self, profiled: Self) -> Result<Self, Error> {
        let Self { forward, backward, input_gradient, weight_gradient, .. } = profiled;
        let input = self.seconds(PassKind::InputGradient);
        let both = input + self.seconds(PassKind::WeightGradient);
        match backward {
            Some(whole) if self.is_split() => {
                let input_share = if both > 0.0 { input / both } else { 1.0 };
                Self { forward, ..self }.with_parts_of(&whole, input_share)
            }
            _ => Ok(Self { forward, backward, input_gradient, weight_gradient, ..self }),
        }
    }

    /// Sets the time to load a microbatch before each forward pass. The GPU waits meanwhile, so the time depends on neither
    /// its frequency nor its slowdown.
    pub fn with_load_seconds(self, load_seconds: f64) -> Self {
        Self { load_seconds, ..self }
    }

    /// Sets the memory that the stage holds throughout the step: weights, their gradients and the optimiser's state.
    pub fn with_fixed_memory(self, fixed_memory: f64) -> Self {
        Self { fixed_memory, ..self }
    }

    /// Sets the memory that the stage holds for each microbatch, from the start of the forward pass to the end of the backward
    /// pass. A stage on a GPU with a memory limit needs it.
    pub fn with_memory_after_forward(self, memory: f64) -> Self {
        Self { memory_after_forward: Some(memory), ..self }
    }

    /// Sets how much of a microbatch's memory is still held between its input gradient and its weight gradient. The
    /// default is all of it.
    pub fn with_memory_after_input_gradient(self, memory: f64) -> Self {
        Self { memory_after_input_gradient: Some(memory), ..self }
    }

    /// The cost of a kind of pass, if the stage can run that kind. A split stage can run a whole backward pass too, which is both
    /// gradients at one frequency.
    pub fn cost(&self, kind: PassKind) -> Option<Cost> {
        let both_gradients =
            || Some(Cost::sum(&[self.input_gradient.as_ref()?, self.weight_gradient.as_ref()?]));
        match kind {
            PassKind::Forward => Some(self.forward.clone()),
            PassKind::Backward => self.backward.clone().or_else(both_gradients),
            PassKind::InputGradient => self.input_gradient.clone(),
            PassKind::WeightGradient => self.weight_gradient.clone(),
        }
    }

    /// The time to load a microbatch.
    pub fn load_seconds(&self) -> f64 {
        self.load_seconds
    }

    /// The memory that the stage holds throughout the step.
    pub fn fixed_memory(&self) -> f64 {
        self.fixed_memory
    }

    /// The memory that a forward pass takes.
    pub fn memory_after_forward(&self) -> f64 {
        self.memory_after_forward.unwrap_or(0.0)
    }

    /// The memory that a weight gradient frees. It is 0 for a stage that is not split.
    pub fn memory_after_input_gradient(&self) -> f64 {
        let default = if self.is_split() { self.memory_after_forward() } else { 0.0 };
        self.memory_after_input_gradient.unwrap_or(default)
    }

    pub(crate) fn is_split(&self) -> bool {
        self.backward.is_none()
    }

    /// The time at full speed of a pass that the stage was given, or else 0.
    pub(crate) fn seconds(&self, kind: PassKind) -> f64 {
        self.given_passes().find(|pass| pass.0 == kind).map_or(0.0, |(_, cost)| cost.seconds())
    }

    /// The passes that the stage was given, in the order in which a microbatch takes them.
    pub(crate) fn given_passes(&self) -> impl Iterator<Item = (PassKind, &Cost)> {
        let backward = [&self.backward, &self.input_gradient, &self.weight_gradient];
        let costs = [Some(&self.forward)].into_iter().chain(backward.map(Option::as_ref));
        PassKind::ALL.into_iter().zip(costs).filter_map(|(kind, cost)| Some((kind, cost?)))
    }

    /// The stage that consists of these valid layers. It is split if any layer is. Another layer's whole backward pass then
    /// counts as input gradient, since it cannot be put off.
    pub(crate) fn of_layers(layers: &[Self]) -> Self {
        let cost = |of_layer: fn(&Self) -> Option<&Cost>| {
            Cost::sum(&layers.iter().filter_map(of_layer).collect_vec())
        };
        let total = |of_layer: fn(&Self) -> f64| layers.iter().map(of_layer).sum::<f64>();
        let has_memory = layers.iter().all(|layer| layer.memory_after_forward.is_some());
        let stage = Self {
            load_seconds: total(Self::load_seconds),
            fixed_memory: total(Self::fixed_memory),
            memory_after_forward: has_memory.then(|| total(Self::memory_after_forward)),
            ..Self::of_forward(cost(|layer| Some(&layer.forward)))
        };
        let awaited = cost(|layer| layer.backward.as_ref().or(layer.input_gradient.as_ref()));
        if !layers.iter().any(Self::is_split) {
            return stage.with_backward(awaited);
        }
        let memory_after_input_gradient =
            has_memory.then(|| total(Self::memory_after_input_gradient));
        Self { memory_after_input_gradient, ..stage }
            .with_input_gradient(awaited)
            .with_weight_gradient(cost(|layer| layer.weight_gradient.as_ref()))
    }

    pub(crate) fn validate(&self) -> Result<(), InputError> {
        let remedy = "give either `backward`, or both `input_gradient` and `weight_gradient`";
        match (&self.backward, &self.input_gradient, &self.weight_gradient) {
            (Some(_), None, None) | (None, Some(_), Some(_)) => {}
            (Some(_), ..) => {
                return Err(InputError::new("backward", "given beside a gradient", remedy));
            }
            (None, None, None) => return Err(InputError::new("backward", "missing", remedy)),
            (None, None, _) => return Err(InputError::new("input_gradient", "missing", remedy)),
            (None, _, None) => return Err(InputError::new("weight_gradient", "missing", remedy)),
        }
        self.given_passes()
            .try_for_each(|(kind, cost)| cost.validate(&kind.name().replace(' ', "_")))?;
        guard::non_negative("load_seconds", self.load_seconds, "time")?;
        guard::non_negative("fixed_memory", self.fixed_memory, "size")?;
        let taken =
            guard::non_negative("memory_after_forward", self.memory_after_forward(), "size")?;
        let field = "memory_after_input_gradient";
        let kept = guard::non_negative(field, self.memory_after_input_gradient(), "size")?;
        if kept > 0.0 && !self.is_split() {
            return Err(guard::refuse(field, kept, "the backward pass is whole, so leave it out"));
        }
        if kept > taken {
            let remedy = format!(
                "it is above `memory_after_forward`, which is {}, so give the larger of the two for both",
                Figure(taken).exact()
            );
            return Err(guard::refuse(field, kept, remedy));
        }
        Ok(())
    }

    /// Refuses the settings that [`with_passes_of`](Self::with_passes_of) would lose.
    pub(crate) fn require_only_passes(&self) -> Result<(), InputError> {
        if self.memory_after_forward.is_some() || self.load_seconds + self.fixed_memory > 0.0 {
            let remedy = "only its passes are taken, so set these in the step";
            return Err(InputError::new("its memory or loading", "given", remedy));
        }
        Ok(())
    }

    /// Refuses a stage whose memory is not known. A GPU with a limit cannot run it.
    pub(crate) fn require_memory(&self) -> Result<(), InputError> {
        let remedy = "its GPU has a memory limit, so give what a microbatch holds, which may be 0";
        let missing = || InputError::new("memory_after_forward", "missing", remedy);
        self.memory_after_forward.map(drop).ok_or_else(missing)
    }
}

impl From<dvfs::Stage> for Stage {
    fn from(stage: dvfs::Stage) -> Self {
        Self::of_forward(stage.forward).with_backward(stage.backward)
    }
}
