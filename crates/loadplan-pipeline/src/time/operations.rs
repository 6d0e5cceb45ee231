//! A step as the searches see it.
//!
//! An *operation* is one kind of pass on one stage, which every microbatch repeats. Microbatches are alike, so nothing is
//! lost by having each operation take them in order: in any other order, renumber each operation's passes by their turns.
//! A *sequence* lists all passes so that each comes after those that it waits for. It fixes the order on every GPU.

use itertools::Itertools;

use crate::PassKind::{Backward, Forward, InputGradient, WeightGradient};
use crate::model::limits::MEMORY_TOLERANCE;
use crate::{Order, Pass, PassKind, Step};

/// Memory is counted in whole units, so that sums are exact. A GPU's limit is this many.
const UNITS_IN_LIMIT: f64 = (1_u64 << 60) as f64;

/// Directions of time. Seen from its end, a step is a problem of the same kind: every wait and every change of memory is
/// reversed.
pub(crate) const FROM_START: usize = 0;
pub(crate) const FROM_END: usize = 1;

/// Passes by their numbers. The pass of a microbatch has the number `operation * microbatches + microbatch`.
pub(crate) type Sequence = Vec<u32>;

#[derive(Clone)]
pub(crate) struct Operation {
    pub stage: usize,
    pub kind: PassKind,
    pub gpu: usize,
    /// With the GPU's slowdown and the loading.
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

#[derive(Clone)]
pub(crate) struct Operations {
    /// In the order in which a microbatch can take them.
    pub all: Vec<Operation>,
    pub microbatches: usize,
    /// By GPU: its operations.
    pub on_gpu: Vec<Vec<usize>>,
    /// By stage: its forward pass, its whole backward pass or input gradient, and its weight gradient if it has one.
    pub on_stage: Vec<Vec<usize>>,
    /// By GPU: the units of memory that are left for microbatches.
    pub room: Vec<i64>,
}

impl Operations {
    /// The step must have room for one microbatch.
    pub fn new(step: &Step) -> Self {
        let (cluster, stages) = (&step.cluster, step.stages.len());
        let mut operations = Self {
            all: Vec::new(),
            microbatches: step.microbatches,
            on_gpu: vec![Vec::new(); cluster.gpus.len()],
            on_stage: vec![Vec::new(); stages],
            room: Vec::new(),
        };
        let mut awaited = None;
        for stage in 0..stages {
            let delay = stage.checked_sub(1).map_or(0.0, |previous| cluster.link_seconds[previous]);
            awaited = Some(operations.add(step, stage, Forward, awaited.zip(Some(delay))));
        }
        for stage in (0..stages).rev() {
            let delay = cluster.link_seconds.get(stage).copied().unwrap_or(0.0);
            let kind = if step.stages[stage].is_split() { InputGradient } else { Backward };
            awaited = Some(operations.add(step, stage, kind, awaited.zip(Some(delay))));
            if kind == InputGradient {
                operations.add(step, stage, WeightGradient, awaited.zip(Some(0.0)));
            }
        }
        operations.room =
            (0..cluster.gpus.len()).map(|gpu| operations.room_of(step, gpu)).collect();
        operations
    }

    fn add(
        &mut self,
        step: &Step,
        stage: usize,
        kind: PassKind,
        wait: Option<(usize, f64)>,
    ) -> usize {
        let (settings, host, index) =
            (&step.stages[stage], step.cluster.host(stage), self.all.len());
        let units = |memory: f64| {
            host.memory_limit.map_or(0, |limit| (memory / limit * UNITS_IN_LIMIT) as i64)
        };
        let (taken, kept) =
            (units(settings.memory_after_forward()), units(settings.memory_after_input_gradient()));
        let (loading, memory) = match kind {
            Forward => (settings.load_seconds, taken),
            Backward | InputGradient => (0.0, kept - taken),
            WeightGradient => (0.0, -kept),
        };
        let seconds =
            loading + host.slowdown * settings.cost(kind).map_or(0.0, |cost| cost.seconds());
        let gpu = step.cluster.gpu_of_stage[stage];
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
        let fixed: f64 =
            self.forwards_on(gpu).map(|forward| step.stages[forward.stage].fixed_memory).sum();
        let room = ((1.0 + MEMORY_TOLERANCE - fixed / limit) * UNITS_IN_LIMIT) as i64;
        // Rounding must not take away the room for one microbatch.
        room.max(self.forwards_on(gpu).map(|forward| forward.memory).sum())
    }

    pub fn forwards_on(&self, gpu: usize) -> impl Iterator<Item = &Operation> {
        let operations = self.on_gpu[gpu].iter().map(|&index| &self.all[index]);
        operations.filter(|operation| operation.kind == Forward)
    }

    pub fn pass_count(&self) -> usize {
        self.all.len() * self.microbatches
    }

    pub fn number(&self, operation: usize, microbatch: usize) -> usize {
        operation * self.microbatches + microbatch
    }

    /// The operation and the microbatch of a pass.
    pub fn split(&self, pass: u32) -> (usize, usize) {
        let microbatches = self.microbatches as u32;
        ((pass / microbatches) as usize, (pass % microbatches) as usize)
    }

    /// The most operations on one GPU.
    pub fn width(&self) -> usize {
        self.on_gpu.iter().map(Vec::len).max().unwrap_or(0)
    }

    /// By pass: its time.
    pub fn seconds_by_pass(&self) -> Vec<f64> {
        self.all.iter().flat_map(|operation| vec![operation.seconds; self.microbatches]).collect()
    }

    /// The time that a GPU spends on each microbatch.
    pub fn load(&self, gpu: usize) -> f64 {
        self.on_gpu[gpu].iter().map(|&index| self.all[index].seconds).sum()
    }

    /// The least mean time between microbatches that a GPU's memory allows, given the [`lone_heads`](Self::lone_heads) from
    /// the start. A microbatch holds its memory at least while it goes to the last stage and back, and memory times time
    /// cannot exceed the room times the period.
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

    /// By operation: the least time before it, in a step with one microbatch.
    pub fn lone_heads(&self, direction: usize) -> Vec<f64> {
        let mut heads = vec![0.0; self.all.len()];
        for turn in 0..heads.len() {
            let index = if direction == FROM_START { turn } else { heads.len() - 1 - turn };
            let arrival = |&(awaited, delay): &(usize, f64)| {
                heads[awaited] + self.all[awaited].seconds + delay
            };
            heads[index] = self.all[index].waits[direction].iter().map(arrival).fold(0.0, f64::max);
        }
        heads
    }

    /// By pass: when it ends, if the passes take these `seconds` and come in this order.
    pub fn ends(
        &self,
        direction: usize,
        passes: impl Iterator<Item = u32>,
        seconds: &[f64],
    ) -> Vec<f64> {
        let (mut ends, mut free_at) = (vec![0.0; seconds.len()], vec![0.0; self.on_gpu.len()]);
        for pass in passes {
            let (index, microbatch) = self.split(pass);
            let Operation { gpu, waits, .. } = &self.all[index];
            let arrival =
                |&(awaited, delay): &(usize, f64)| ends[self.number(awaited, microbatch)] + delay;
            let start = waits[direction].iter().map(arrival).fold(free_at[*gpu], f64::max);
            free_at[*gpu] = start + seconds[pass as usize];
            ends[pass as usize] = free_at[*gpu];
        }
        ends
    }

    pub fn makespan(&self, sequence: &[u32], seconds: &[f64]) -> f64 {
        self.ends(FROM_START, sequence.iter().copied(), seconds).into_iter().fold(0.0, f64::max)
    }

    pub fn fits_memory(&self, sequence: &[u32]) -> bool {
        let mut room = self.room.clone();
        sequence.iter().all(|&pass| {
            let operation = &self.all[self.split(pass).0];
            room[operation.gpu] -= operation.memory;
            room[operation.gpu] >= 0
        })
    }

    pub fn order_of(&self, sequence: &[u32]) -> Order {
        let mut by_gpu = vec![Vec::new(); self.on_gpu.len()];
        for &pass in sequence {
            let (index, microbatch) = self.split(pass);
            let Operation { stage, kind, gpu, .. } = self.all[index];
            by_gpu[gpu].push(Pass::new(stage, kind, microbatch));
        }
        Order { by_gpu }
    }

    /// The operations that a pass stands for. A whole backward pass of a split stage stands for two.
    pub fn parts_of(&self, pass: &Pass) -> &[usize] {
        let operations = &self.on_stage[pass.stage];
        match pass.kind {
            Forward => &operations[..1],
            Backward => &operations[1..],
            InputGradient => &operations[1..2],
            WeightGradient => &operations[2..],
        }
    }

    /// The sequence of an order that has no deadlock.
    pub fn sequence_of(&self, order: &Order) -> Sequence {
        let turns = |passes: &Vec<Pass>| {
            passes.iter().flat_map(|pass| self.parts_of(pass)).copied().collect()
        };
        self.merge(&order.by_gpu.iter().map(turns).collect_vec())
    }

    /// The sequence in which each GPU takes its operations in these `turns`. It stops short at a deadlock.
    pub fn merge(&self, turns: &[Vec<usize>]) -> Sequence {
        let mut sequence = Vec::with_capacity(self.pass_count());
        let (mut done, mut next_turn) = (vec![0; self.all.len()], vec![0; turns.len()]);
        let mut runnable = Vec::from_iter(0..turns.len());
        while let Some(gpu) = runnable.pop() {
            while let Some(&index) = turns[gpu].get(next_turn[gpu])
                && let [awaited, followers] = &self.all[index].waits
                && awaited.iter().all(|&(awaited, _)| done[awaited] > done[index])
            {
                sequence.push(self.number(index, done[index]) as u32);
                done[index] += 1;
                next_turn[gpu] += 1;
                runnable.extend(followers.iter().map(|&(follower, _)| self.all[follower].gpu));
            }
        }
        sequence
    }
}
