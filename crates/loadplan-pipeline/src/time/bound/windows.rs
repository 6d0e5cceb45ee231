//! What holds for every order that ends by a deadline: the least time before and after each pass, and the passes that
//! precede it on its GPU.
//!
//! The time before a pass is its *head*, and the time after it its *tail*. A tail is a head as seen from the end of the step, so
//! each rule is written once and applied in both directions.

use crate::PassKind::WeightGradient;
use crate::time::operations::{FROM_END, FROM_START, Operations};

/// What is known as seen from one direction. Seen from the end, the microbatches are numbered backwards.
#[derive(Clone)]
pub(super) struct View {
    /// By pass.
    pub heads: Vec<f64>,
    /// By pass, and by the *slot* of an operation among those of its GPU: how many passes of that operation precede it.
    pub preceding: Vec<u32>,
}

#[derive(Clone)]
pub(crate) struct Windows<'a> {
    pub operations: &'a Operations,
    /// By operation: its slot.
    pub(super) slots: Vec<usize>,
    pub(super) width: usize,
    pub(super) views: [View; 2],
}

impl<'a> Windows<'a> {
    /// The numbers that the windows of these operations take to store.
    pub fn size(operations: &Operations) -> usize {
        operations.pass_count() * (2 + operations.width())
    }

    /// Knows only the way of each microbatch.
    pub fn new(operations: &'a Operations) -> Self {
        let (passes, width) = (operations.pass_count(), operations.width());
        let view = View { heads: vec![0.0; passes], preceding: vec![0; passes * width] };
        let mut slots = vec![0; operations.all.len()];
        for on_gpu in &operations.on_gpu {
            on_gpu.iter().enumerate().for_each(|(slot, &index)| slots[index] = slot);
        }
        let mut windows = Self { operations, slots, width, views: [view.clone(), view] };
        for (later, operation) in operations.all.iter().enumerate() {
            let on_its_way =
                |&&index: &&usize| index < later && operations.all[index].kind != WeightGradient;
            for microbatch in 0..operations.microbatches {
                for &earlier in operations.on_gpu[operation.gpu].iter().filter(on_its_way) {
                    windows.require_order((earlier, microbatch), (later, microbatch));
                }
            }
        }
        windows
    }

    /// Requires one pass to precede another on their GPU. Each is an operation and a microbatch.
    pub(super) fn require_order(
        &mut self,
        (first, its_microbatch): (usize, usize),
        (second, microbatch): (usize, usize),
    ) {
        let cell = self.operations.number(second, microbatch) * self.width + self.slots[first];
        let count = &mut self.views[FROM_START].preceding[cell];
        *count = (*count).max(its_microbatch as u32 + 1);
    }

    pub fn head(&self, operation: usize, microbatch: usize) -> f64 {
        self.views[FROM_START].heads[self.operations.number(operation, microbatch)]
    }

    pub fn tail(&self, operation: usize, microbatch: usize) -> f64 {
        let from_end = self.operations.microbatches - 1 - microbatch;
        self.views[FROM_END].heads[self.operations.number(operation, from_end)]
    }

    /// The fewest and the most passes of `other` that can precede a pass on its GPU, as seen from a direction.
    pub fn preceding(
        &self,
        direction: usize,
        (operation, microbatch): (usize, usize),
        other: usize,
    ) -> (usize, usize) {
        let all = self.operations.microbatches;
        let count = |direction: usize, microbatch: usize| {
            let row = self.operations.number(operation, microbatch) * self.width;
            self.views[direction].preceding[row + self.slots[other]] as usize
        };
        let itself = usize::from(other == operation);
        (
            count(direction, microbatch),
            all.saturating_sub(count(1 - direction, all - 1 - microbatch) + itself),
        )
    }
}
