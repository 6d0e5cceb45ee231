//! Three rules show that one pass precedes another on its GPU: the two would be late in the other order, the memory would
//! overflow, or a third pass lies between them. The passes that precede a pass then raise its head.
//!
//! Each rule is written for the direction from the start, and serves both directions.

use super::busy_stretches::BusyStretches;
use super::windows::{View, Windows};
use crate::time::operations::{FROM_START, Operation, Operations, indices};

/// Applies the rules to every pass in one direction, each pass after those that are known to precede it. Returns whether any pass
/// has new predecessors, or `None` if no order meets the deadline.
pub(super) fn apply_rules(
    windows: &mut Windows<'_>,
    direction: usize,
    deadline: f64,
) -> Option<bool> {
    let (operations, [from_start, from_end]) = (windows.operations, &mut windows.views);
    let (view, opposite) =
        if direction == FROM_START { (from_start, from_end) } else { (from_end, from_start) };
    let count = operations.all.len();
    let mut walk = Walk {
        operations,
        direction,
        deadline,
        slots: &windows.slots,
        row_length: windows.row_length,
        view,
        opposite,
        done: vec![0; count],
        busy: vec![BusyStretches::default(); count],
        counted: vec![0; count * windows.row_length],
        has_changed: false,
    };
    // By operation: the operations that wait for its current pass.
    let mut waiting = vec![Vec::new(); count];
    let mut runnable = Vec::from_iter(0..count);
    while let Some(operation) = runnable.pop() {
        while walk.done[operation] < operations.microbatches {
            match walk.narrow_current_pass(operation) {
                Ok(()) => walk.done[operation] += 1,
                Err(Halt::RuledOut) => return None,
                Err(Halt::Awaits(other)) => {
                    waiting[other].push(operation);
                    break;
                }
            }
            runnable.append(&mut waiting[operation]);
        }
    }
    // Passes that are left over precede each other in a circle.
    walk.done.iter().all(|&done| done == operations.microbatches).then_some(walk.has_changed)
}

/// Why a pass could not be narrowed.
enum Halt {
    /// This operation has to get further first.
    Awaits(usize),
    /// No order meets the deadline.
    RuledOut,
}

/// The *current* pass of an operation is its first that has not been narrowed.
struct Walk<'a> {
    operations: &'a Operations,
    direction: usize,
    deadline: f64,
    slots: &'a [usize],
    row_length: usize,
    view: &'a mut View,
    opposite: &'a View,
    /// By operation: how many of its passes have been narrowed.
    done: Vec<usize>,
    /// By operation: the work that precedes its current pass.
    busy: Vec<BusyStretches>,
    /// By operation and slot: how many passes are in `busy`.
    counted: Vec<usize>,
    has_changed: bool,
}

impl<'a> Walk<'a> {
    fn narrow_current_pass(&mut self, operation: usize) -> Result<(), Halt> {
        let (operations, microbatch) = (self.operations, self.done[operation]);
        let Operation { seconds, ref waits, .. } = operations.all[operation];
        let pass = operations.pass(operation, microbatch);
        let mut head = self.view.heads[pass];
        for &(awaited, delay) in &waits[self.direction] {
            if self.done[awaited] <= microbatch {
                return Err(Halt::Awaits(awaited));
            }
            let start = self.view.heads[operations.pass(awaited, microbatch)];
            head = head.max(start + operations.all[awaited].seconds + delay);
        }
        self.raise(pass, self.slots[operation], microbatch);
        if microbatch > 0 {
            self.inherit(pass, pass - 1);
        }
        if self.memory_taken(operation) > 0 {
            self.apply_memory(operation).ok_or(Halt::RuledOut)?;
        }
        // A later head can show more predecessors, which can raise the head again.
        loop {
            self.apply_deadline(operation, head + seconds);
            self.apply_transitivity(operation)?;
            let free_at = self.end_of_predecessors(operation);
            if free_at <= head {
                break;
            }
            head = free_at;
        }
        self.view.heads[pass] = head;
        let tail = self.opposite.heads[self.mirrored(operation, microbatch)];
        if head + seconds + tail <= self.deadline { Ok(()) } else { Err(Halt::RuledOut) }
    }

    /// Another pass precedes the current one if the opposite view says so, or if it would be late after the current one's `end`.
    fn apply_deadline(&mut self, operation: usize, end: f64) {
        let (microbatch, all) = (self.done[operation], self.operations.microbatches);
        let pass = self.operations.pass(operation, microbatch);
        for (slot, other) in self.on_same_gpu(operation).filter(|&(_, other)| other != operation) {
            let may_follow = |&other_microbatch: &usize| {
                let mirrored = self.mirrored(other, other_microbatch);
                let path = end + self.operations.all[other].seconds + self.opposite.heads[mirrored];
                self.following(mirrored, self.slots[operation]) < all - microbatch
                    && path <= self.deadline
            };
            let first_to_follow = (self.preceding(pass, slot)..all).find(may_follow);
            self.raise(pass, slot, first_to_follow.unwrap_or(all));
        }
    }

    /// The current pass inherits the predecessors of its new predecessors, which must therefore be narrowed first.
    fn apply_transitivity(&mut self, operation: usize) -> Result<(), Halt> {
        let pass = self.operations.pass(operation, self.done[operation]);
        for (slot, other) in self.on_same_gpu(operation) {
            let count = self.preceding(pass, slot);
            if count > self.done[other] {
                return Err(Halt::Awaits(other));
            }
            if count > self.counted[operation * self.row_length + slot] && other != operation {
                self.inherit(pass, self.operations.pass(other, count - 1));
            }
        }
        Ok(())
    }

    /// A pass that takes memory must follow enough passes that free some. `None` if there cannot be enough.
    fn apply_memory(&mut self, operation: usize) -> Option<()> {
        let (operations, gpu) = (self.operations, self.operations.all[operation].gpu);
        let pass = operations.pass(operation, self.done[operation]);
        let stages = operations.forwards_on(gpu).map(|forward| forward.stage);
        let held: i128 = stages.map(|stage| self.least_held(operation, stage, None)).sum();
        let spare = Some(i128::from(operations.room[gpu]) - held).filter(|&spare| spare >= 0)?;
        for (slot, other) in self.on_same_gpu(operation) {
            if self.memory_taken(other) < 0 {
                let held = |cap| self.least_held(operation, operations.all[other].stage, cap);
                let most_held = held(None) + spare;
                let mut counts = self.preceding(pass, slot)..=operations.microbatches;
                let enough = counts.find(|&count| held(Some((other, count))) <= most_held)?;
                self.raise(pass, slot, enough);
            }
        }
        Some(())
    }

    /// The least memory that `stage` holds just after the current pass of `operation`. A `cap` names one of the stage's operations,
    /// and the most passes that it may have run by then.
    fn least_held(&self, operation: usize, stage: usize, cap: Option<(usize, usize)>) -> i128 {
        let (microbatch, all) = (self.done[operation], self.operations.microbatches);
        let pass = self.operations.pass(operation, microbatch);
        let mirrored = self.mirrored(operation, microbatch);
        let of_stage = &self.operations.on_stage[stage];
        // `most_run` only falls, since no operation of a stage gets ahead of the one before it.
        let (mut held, mut most_run) = (0, all);
        for other in indices(self.direction, of_stage.len()).map(|index| of_stage[index]) {
            let capped = cap.filter(|cap| cap.0 == other).map_or(all, |cap| cap.1);
            most_run = most_run.min(capped).min(all - self.following(mirrored, self.slots[other]));
            let fewest_run =
                self.preceding(pass, self.slots[other]) + usize::from(other == operation);
            let taken = self.memory_taken(other);
            held += taken * if taken > 0 { fewest_run } else { most_run } as i128;
        }
        held.max(0)
    }

    /// The earliest time by which the GPU can have run all predecessors of the current pass.
    fn end_of_predecessors(&mut self, operation: usize) -> f64 {
        let pass = self.operations.pass(operation, self.done[operation]);
        for (slot, other) in self.on_same_gpu(operation) {
            let (cell, count) = (operation * self.row_length + slot, self.preceding(pass, slot));
            for microbatch in std::mem::replace(&mut self.counted[cell], count)..count {
                let head = self.view.heads[self.operations.pass(other, microbatch)];
                self.busy[operation].add(head, self.operations.all[other].seconds);
            }
        }
        self.busy[operation].end()
    }

    /// Notes that the predecessors of `earlier` precede `pass` too.
    fn inherit(&mut self, pass: usize, earlier: usize) {
        (0..self.row_length).for_each(|slot| self.raise(pass, slot, self.preceding(earlier, slot)));
    }

    /// Notes that at least `count` passes of the operation in `slot` precede `pass`.
    fn raise(&mut self, pass: usize, slot: usize, count: usize) {
        if count > self.preceding(pass, slot) {
            self.view.preceding[pass * self.row_length + slot] = count as u32;
            self.has_changed = true;
        }
    }

    fn preceding(&self, pass: usize, slot: usize) -> usize {
        self.view.preceding[pass * self.row_length + slot] as usize
    }

    /// How many passes of the operation in `slot` are known to follow a [mirrored](Self::mirrored) pass.
    fn following(&self, mirrored: usize, slot: usize) -> usize {
        self.opposite.preceding[mirrored * self.row_length + slot] as usize
    }

    /// The number that a pass has in the opposite view.
    fn mirrored(&self, operation: usize, microbatch: usize) -> usize {
        self.operations.pass(operation, self.operations.microbatches - 1 - microbatch)
    }

    /// Each (slot, operation) of the GPU that runs `operation`.
    fn on_same_gpu(&self, operation: usize) -> impl Iterator<Item = (usize, usize)> + use<'a> {
        self.operations.on_gpu[self.operations.all[operation].gpu].iter().copied().enumerate()
    }

    fn memory_taken(&self, operation: usize) -> i128 {
        self.operations.all[operation].memory_taken(self.direction).into()
    }
}
