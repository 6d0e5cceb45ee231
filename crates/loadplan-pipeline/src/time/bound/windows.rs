//! What holds for every order that ends by a deadline: the head and the tail of each pass, and the passes that precede it on its GPU.

use crate::PassKind::WeightGradient;
use crate::time::operations::{FROM_END, FROM_START, Operations};
use crate::tuning::MOST_WINDOW_NUMBERS;

/// A pass, as its operation and its microbatch.
pub(crate) type PassId = (usize, usize);

/// What is known as seen from one direction. Seen from the end, the microbatches are numbered backwards.
#[derive(Clone)]
pub(super) struct View {
    /// By pass.
    pub heads: Vec<f64>,
    /// A row for each pass. It has a *slot* for each operation of the pass's GPU, which says how many passes of that operation
    /// are known to come first.
    pub preceding: Vec<u32>,
}

#[derive(Clone)]
pub(crate) struct Windows<'a> {
    pub operations: &'a Operations,
    /// By operation: its slot.
    pub(super) slots: Vec<usize>,
    pub(super) row_length: usize,
    /// By direction.
    pub(super) views: [View; 2],
}

impl<'a> Windows<'a> {
    /// Whether a search may hold this many copies of the windows at once.
    pub(super) fn can_hold(copies: usize, operations: &Operations) -> bool {
        copies * operations.pass_count() * (2 + operations.most_per_gpu()) <= MOST_WINDOW_NUMBERS
    }

    /// Knows only that each microbatch takes the operations in their order, and that a weight gradient may lag behind.
    pub fn new(operations: &'a Operations) -> Self {
        let (passes, row_length) = (operations.pass_count(), operations.most_per_gpu());
        let view = View { heads: vec![0.0; passes], preceding: vec![0; passes * row_length] };
        let mut slots = vec![0; operations.all.len()];
        for on_gpu in &operations.on_gpu {
            on_gpu.iter().enumerate().for_each(|(slot, &index)| slots[index] = slot);
        }
        let mut windows = Self { operations, slots, row_length, views: [view.clone(), view] };
        for (later, operation) in operations.all.iter().enumerate() {
            let on_gpu = operations.on_gpu[operation.gpu].iter().copied();
            let is_awaited = |&index: &usize| operations.all[index].kind != WeightGradient;
            for earlier in on_gpu.take_while(|&index| index < later).filter(is_awaited) {
                for microbatch in 0..operations.microbatches {
                    windows.require_order((earlier, microbatch), (later, microbatch));
                }
            }
        }
        windows
    }

    /// Requires one pass to precede another on their GPU.
    pub(super) fn require_order(&mut self, (first, first_microbatch): PassId, second: PassId) {
        let cell = self.cell(second, first);
        let count = &mut self.views[FROM_START].preceding[cell];
        *count = (*count).max(first_microbatch as u32 + 1);
    }

    pub fn head(&self, (operation, microbatch): PassId) -> f64 {
        self.views[FROM_START].heads[self.operations.pass(operation, microbatch)]
    }

    pub fn tail(&self, (operation, microbatch): PassId) -> f64 {
        let from_end = self.operations.microbatches - 1 - microbatch;
        self.views[FROM_END].heads[self.operations.pass(operation, from_end)]
    }

    /// The fewest passes of the operation `other` that can precede a pass on its GPU, as seen from a direction.
    pub fn fewest_before(&self, direction: usize, pass: PassId, other: usize) -> usize {
        self.views[direction].preceding[self.cell(pass, other)] as usize
    }

    /// The most passes of `other` that can precede it.
    pub fn most_before(&self, direction: usize, pass: PassId, other: usize) -> usize {
        let ((operation, microbatch), all) = (pass, self.operations.microbatches);
        let following = self.fewest_before(1 - direction, (operation, all - 1 - microbatch), other);
        all.saturating_sub(following + usize::from(other == operation))
    }

    fn cell(&self, (operation, microbatch): PassId, other: usize) -> usize {
        self.operations.pass(operation, microbatch) * self.row_length + self.slots[other]
    }
}
