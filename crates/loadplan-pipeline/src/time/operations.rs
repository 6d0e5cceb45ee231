//! A step as the searches see it.
//!
//! An *operation* is one kind of pass on one stage, which every microbatch repeats. Microbatches are alike, so the searches
//! lose nothing by having each operation take them in order.
//!
//! The *head* of a pass is the least time from the start of the step to the start of the pass. Its *tail* is the least time
//! from the end of the pass to the end of the step.

use crate::PassKind::{Backward, Forward, InputGradient, WeightGradient};
use crate::model::limits::MEMORY_TOLERANCE;
use crate::{Error, PassKind, Step};

/// Memory is counted in whole units, so that sums are exact. A GPU's limit is this many units.
const UNITS_IN_LIMIT: f64 = (1_u64 << 60) as f64;

/// The two directions of time. Seen from its end, a step is a problem of the same kind, with every wait and every change of
/// memory reversed. A tail is a head as seen from the end.
pub(crate) const FROM_START: usize = 0;
pub(crate) const FROM_END: usize = 1;

/// The indices below `count`, in the order in which a direction meets them.
pub(crate) fn indices(direction: usize, count: usize) -> impl Iterator<Item = usize> {
    (0..count).map(move |index| if direction == FROM_START { index } else { count - 1 - index })
}

#[derive(Clone)]
pub(crate) struct Operation {
    pub stage: usize,
    pub kind: PassKind,
    pub gpu: usize,
    /// The time of a pass, with the GPU's slowdown and the loading.
    pub seconds: f64,
    /// The units of memory that a pass takes, or frees if they are negative. 0 on a GPU without a limit.
    pub memory: i64,
    /// By direction: the operations whose pass of the same microbatch comes directly before, each with a delay.
    pub waits: [Vec<(usize, f64)>; 2],
}

impl Operation {
    pub fn memory_taken(&self, direction: usize) -> i64 {
        if direction == FROM_START { self.memory } else { -self.memory }
    }
}

/// An operation is known by its index in `all`.
#[derive(Clone)]
pub(crate) struct Operations {
    /// In an order in which a microbatch can take them.
    pub all: Vec<Operation>,
    pub microbatches: usize,
    /// By GPU: its operations.
    pub on_gpu: Vec<Vec<usize>>,
    /// By stage: its forward pass, its whole backward pass or input gradient, and its weight gradient if it has one.
    pub on_stage: Vec<Vec<usize>>,
    /// By GPU: the units of memory that the fixed memory leaves for microbatches.
    pub room: Vec<i64>,
}

impl Operations {
    /// Refuses a step that lacks the room for one microbatch.
    pub fn new(step: &Step) -> Result<Self, Error> {
        step.require_room()?;
        let (links, gpus) = (&step.cluster.link_seconds, step.cluster.gpus.len());
        let mut operations = Self {
            all: Vec::new(),
            microbatches: step.microbatches,
            on_gpu: vec![Vec::new(); gpus],
            on_stage: vec![Vec::new(); step.stages.len()],
            room: Vec::new(),
        };
        let mut awaited = operations.add(step, 0, Forward, None);
        for (stage, &delay) in (1..).zip(links) {
            awaited = operations.add(step, stage, Forward, Some((awaited, delay)));
        }
        for stage in (0..step.stages.len()).rev() {
            let delay = links.get(stage).copied().unwrap_or(0.0);
            let kind = if step.stages[stage].is_split() { InputGradient } else { Backward };
            awaited = operations.add(step, stage, kind, Some((awaited, delay)));
            if kind == InputGradient {
                operations.add(step, stage, WeightGradient, Some((awaited, 0.0)));
            }
        }
        operations.room = (0..gpus).map(|gpu| operations.room_of(step, gpu)).collect();
        Ok(operations)
    }

    /// Returns the index of the new operation.
    fn add(
        &mut self,
        step: &Step,
        stage: usize,
        kind: PassKind,
        wait: Option<(usize, f64)>,
    ) -> usize {
        let (settings, host) = (&step.stages[stage], step.cluster.host(stage));
        let (gpu, index) = (step.cluster.gpu_of_stage[stage], self.all.len());
        let [taken, kept] =
            [settings.memory_after_forward(), settings.memory_after_input_gradient()].map(|size| {
                host.memory_limit.map_or(0, |limit| (size / limit * UNITS_IN_LIMIT) as i64)
            });
        let (loading, memory) = match kind {
            Forward => (settings.load_seconds, taken),
            Backward | InputGradient => (0.0, kept - taken),
            WeightGradient => (0.0, -kept),
        };
        let seconds = loading + host.slowdown * settings.seconds(kind);
        if let Some((awaited, delay)) = wait {
            self.all[awaited].waits[FROM_END].push((index, delay));
        }
        let waits = [Vec::from_iter(wait), Vec::new()];
        self.all.push(Operation { stage, kind, gpu, seconds, memory, waits });
        self.on_gpu[gpu].push(index);
        self.on_stage[stage].push(index);
        index
    }

    fn room_of(&self, step: &Step, gpu: usize) -> i64 {
        let Some(limit) = step.cluster.gpus[gpu].memory_limit else { return 0 };
        let fixed = self.forwards_on(gpu).map(|forward| step.stages[forward.stage].fixed_memory);
        let room = ((1.0 + MEMORY_TOLERANCE - fixed.sum::<f64>() / limit) * UNITS_IN_LIMIT) as i64;
        // Rounding must not take away the room for one microbatch.
        room.max(self.memory_of_one_microbatch(gpu))
    }

    pub fn forwards_on(&self, gpu: usize) -> impl Iterator<Item = &Operation> {
        let operations = self.on_gpu[gpu].iter().map(|&index| &self.all[index]);
        operations.filter(|operation| operation.kind == Forward)
    }

    /// The units that a GPU holds with one microbatch on each of its stages.
    pub fn memory_of_one_microbatch(&self, gpu: usize) -> i64 {
        self.forwards_on(gpu).map(|forward| forward.memory).sum()
    }

    /// The time for which one microbatch keeps a GPU busy.
    pub fn seconds_of_one_microbatch(&self, gpu: usize) -> f64 {
        self.on_gpu[gpu].iter().map(|&index| self.all[index].seconds).sum()
    }

    /// The least value among a GPU's operations, given a value for every operation.
    pub fn least_on(&self, gpu: usize, values: &[f64]) -> f64 {
        self.on_gpu[gpu].iter().map(|&index| values[index]).fold(f64::INFINITY, f64::min)
    }

    pub fn most_per_gpu(&self) -> usize {
        self.on_gpu.iter().map(Vec::len).max().unwrap_or(0)
    }

    pub fn pass_count(&self) -> usize {
        self.all.len() * self.microbatches
    }

    /// The number of a pass, which indexes all lists by pass.
    pub fn pass(&self, operation: usize, microbatch: usize) -> usize {
        operation * self.microbatches + microbatch
    }

    pub fn operation_and_microbatch(&self, pass: u32) -> (usize, usize) {
        let microbatches = self.microbatches as u32;
        ((pass / microbatches) as usize, (pass % microbatches) as usize)
    }

    pub fn seconds_by_pass(&self) -> Vec<f64> {
        self.all.iter().flat_map(|operation| vec![operation.seconds; self.microbatches]).collect()
    }

    /// By operation: its head in a step with only one microbatch.
    pub fn heads_alone(&self, direction: usize) -> Vec<f64> {
        let mut heads = vec![0.0; self.all.len()];
        for index in indices(direction, heads.len()) {
            let waits = self.all[index].waits[direction].iter();
            let arrivals =
                waits.map(|&(other, delay)| heads[other] + self.all[other].seconds + delay);
            heads[index] = arrivals.fold(0.0, f64::max);
        }
        heads
    }

    /// The least mean time between two microbatches that a GPU's memory allows, given the [heads](Self::heads_alone).
    ///
    /// This is Little's law: a microbatch holds its memory at least while it goes to the last stage and back, and the mean
    /// memory in use cannot exceed the room.
    pub fn memory_period(&self, gpu: usize, heads: &[f64]) -> f64 {
        let memory_seconds = |forward: &Operation| {
            let of_stage = &self.on_stage[forward.stage];
            let until_freed = |&index: &usize| {
                let Operation { memory, seconds, .. } = self.all[index];
                -memory as f64 * (heads[index] + seconds - heads[of_stage[0]])
            };
            of_stage[1..].iter().map(until_freed).sum::<f64>()
        };
        self.forwards_on(gpu).map(memory_seconds).sum::<f64>() / self.room[gpu].max(1) as f64
    }
}
