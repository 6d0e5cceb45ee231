//! Orders as the searches see them: their times, their memory, and their conversion to and from an [`Order`].

use itertools::Itertools;

use super::operations::{FROM_START, Operation, Operations, indices};
use crate::PassKind::{Backward, Forward, InputGradient, WeightGradient};
use crate::{Order, Pass};

/// The numbers of all passes, each after those that it waits for. It fixes the order on every GPU.
pub(crate) type Sequence = Vec<u32>;

impl Operations {
    /// By pass: when it ends as seen from a direction, if the passes take these `seconds`.
    pub fn ends(&self, direction: usize, sequence: &[u32], seconds: &[f64]) -> Vec<f64> {
        let (mut ends, mut free_at) = (vec![0.0; seconds.len()], vec![0.0; self.on_gpu.len()]);
        for pass in indices(direction, sequence.len()).map(|turn| sequence[turn]) {
            let gpu = self.all[self.operation_and_microbatch(pass).0].gpu;
            let start = self.arrival(direction, pass, &ends).max(free_at[gpu]);
            free_at[gpu] = start + seconds[pass as usize];
            ends[pass as usize] = free_at[gpu];
        }
        ends
    }

    /// When a pass has all its inputs, given the `ends` of the passes that it waits for.
    pub fn arrival(&self, direction: usize, pass: u32, ends: &[f64]) -> f64 {
        let (operation, microbatch) = self.operation_and_microbatch(pass);
        let waits = self.all[operation].waits[direction].iter();
        waits.map(|&(other, delay)| ends[self.pass(other, microbatch)] + delay).fold(0.0, f64::max)
    }

    pub fn makespan(&self, sequence: &[u32]) -> f64 {
        self.ends(FROM_START, sequence, &self.seconds_by_pass()).into_iter().fold(0.0, f64::max)
    }

    pub fn fits_memory(&self, sequence: &[u32]) -> bool {
        let mut room = self.room.clone();
        sequence.iter().all(|&pass| {
            let Operation { gpu, memory, .. } = self.all[self.operation_and_microbatch(pass).0];
            room[gpu] -= memory;
            room[gpu] >= 0
        })
    }

    pub fn order_of(&self, sequence: &[u32]) -> Order {
        let mut by_gpu = vec![Vec::new(); self.on_gpu.len()];
        for &pass in sequence {
            let (operation, microbatch) = self.operation_and_microbatch(pass);
            let Operation { stage, kind, gpu, .. } = self.all[operation];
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

    /// The sequence in which each GPU takes its operations in these `turns`, which must have no deadlock.
    pub fn merge(&self, turns: &[Vec<usize>]) -> Sequence {
        let mut sequence = Vec::with_capacity(self.pass_count());
        let (mut done, mut next_turn) = (vec![0; self.all.len()], vec![0; turns.len()]);
        let mut runnable = Vec::from_iter(0..turns.len());
        while let Some(gpu) = runnable.pop() {
            while let Some(&operation) = turns[gpu].get(next_turn[gpu])
                && let [awaited, followers] = &self.all[operation].waits
                && awaited.iter().all(|&(other, _)| done[other] > done[operation])
            {
                sequence.push(self.pass(operation, done[operation]) as u32);
                done[operation] += 1;
                next_turn[gpu] += 1;
                runnable.extend(followers.iter().map(|&(follower, _)| self.all[follower].gpu));
            }
        }
        sequence
    }
}
