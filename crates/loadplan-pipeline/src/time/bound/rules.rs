//! Three rules show that one pass precedes another on its GPU: the two would be late in the other order, the memory would
//! overflow, or a third pass lies between them. The passes that precede a pass then raise its head.

use super::windows::{View, Windows};
use crate::time::operations::{FROM_START, Operation, Operations};

/// The stretches in which a GPU is busy, if it runs some passes as soon as their heads allow.
#[derive(Clone, Default)]
struct BusyStretches(Vec<(f64, f64)>);

impl BusyStretches {
    fn add(&mut self, head: f64, seconds: f64) {
        let stretches = &mut self.0;
        let mut at =
            stretches.iter().rposition(|stretch| stretch.1 < head).map_or(0, |before| before + 1);
        match stretches.get_mut(at) {
            Some(stretch) if stretch.0 <= head => stretch.1 += seconds,
            _ => stretches.insert(at, (head, head + seconds)),
        }
        at += 1;
        while at < stretches.len() && stretches[at].0 <= stretches[at - 1].1 {
            let (start, end) = stretches.remove(at);
            stretches[at - 1].1 += end - start;
        }
    }

    fn end(&self) -> f64 {
        self.0.last().map_or(0.0, |stretch| stretch.1)
    }
}

/// Applies the rules to every pass in one direction, each pass after those that are known to precede it.
pub(super) struct Sweep<'a> {
    operations: &'a Operations,
    direction: usize,
    deadline: f64,
    slots: &'a [usize],
    width: usize,
    view: &'a mut View,
    opposite: &'a View,
    /// By operation: the passes that are finished with.
    done: Vec<usize>,
    /// By operation: the work that precedes its current pass.
    busy: Vec<BusyStretches>,
    /// By operation and slot: the passes that `busy` has.
    counted: Vec<u32>,
    has_changed: bool,
}

impl<'a> Sweep<'a> {
    pub fn new(windows: &'a mut Windows<'_>, direction: usize, deadline: f64) -> Self {
        let (count, [from_start, from_end]) = (windows.operations.all.len(), &mut windows.views);
        let (view, opposite) =
            if direction == FROM_START { (from_start, from_end) } else { (from_end, from_start) };
        Self {
            operations: windows.operations,
            direction,
            deadline,
            slots: &windows.slots,
            width: windows.width,
            view,
            opposite,
            done: vec![0; count],
            busy: vec![BusyStretches::default(); count],
            counted: vec![0; count * windows.width],
            has_changed: false,
        }
    }

    /// Returns whether any pass has new predecessors, or `None` if no order meets the deadline.
    pub fn run(mut self) -> Option<bool> {
        let operations = self.operations;
        // By operation: the operations that wait for its next pass.
        let mut waiting = vec![Vec::new(); operations.all.len()];
        let mut runnable = Vec::from_iter(0..operations.all.len());
        while let Some(index) = runnable.pop() {
            while self.done[index] < operations.microbatches {
                if let Some(awaited) = self.narrow_pass(index)? {
                    waiting[awaited].push(index);
                    break;
                }
                self.done[index] += 1;
                runnable.append(&mut waiting[index]);
            }
        }
        // Passes that are left over precede each other in a circle.
        self.done.iter().all(|&done| done == operations.microbatches).then_some(self.has_changed)
    }

    /// The number that a pass has in the opposite view.
    fn mirrored(&self, index: usize, microbatch: usize) -> usize {
        self.operations.number(index, self.operations.microbatches - 1 - microbatch)
    }

    fn memory_taken(&self, index: usize) -> i128 {
        self.operations.all[index].memory_taken(self.direction).into()
    }

    /// Narrows an operation's next pass. Returns an operation that has to get further first, if there is one, or `None` if no
    /// order meets the deadline.
    fn narrow_pass(&mut self, index: usize) -> Option<Option<usize>> {
        let (operations, microbatch) = (self.operations, self.done[index]);
        let Operation { gpu, seconds, ref waits, .. } = operations.all[index];
        let pass = operations.number(index, microbatch);
        let mut head = self.view.heads[pass];
        for &(awaited, delay) in &waits[self.direction] {
            if self.done[awaited] <= microbatch {
                return Some(Some(awaited));
            }
            let start = self.view.heads[operations.number(awaited, microbatch)];
            head = head.max(start + operations.all[awaited].seconds + delay);
        }
        self.raise(pass, self.slots[index], microbatch);
        if microbatch > 0 {
            self.inherit(pass, pass - 1);
        }
        if self.memory_taken(index) > 0 {
            self.apply_memory(index)?;
        }
        loop {
            self.apply_deadline(index, head + seconds);
            for (slot, &other) in operations.on_gpu[gpu].iter().enumerate() {
                let count = self.view.preceding[pass * self.width + slot] as usize;
                if count > self.done[other] {
                    return Some(Some(other));
                }
                if count > self.counted[index * self.width + slot] as usize && other != index {
                    self.inherit(pass, operations.number(other, count - 1));
                }
            }
            let free_at = self.end_of_predecessors(index);
            if free_at <= head {
                break;
            }
            head = free_at;
        }
        self.view.heads[pass] = head;
        (head + seconds + self.opposite.heads[self.mirrored(index, microbatch)] <= self.deadline)
            .then_some(None)
    }

    fn raise(&mut self, pass: usize, slot: usize, count: usize) {
        let known = &mut self.view.preceding[pass * self.width + slot];
        if count as u32 > *known {
            (*known, self.has_changed) = (count as u32, true);
        }
    }

    /// What precedes `earlier` precedes `pass` too.
    fn inherit(&mut self, pass: usize, earlier: usize) {
        for slot in 0..self.width {
            self.raise(pass, slot, self.view.preceding[earlier * self.width + slot] as usize);
        }
    }

    /// Another pass precedes this one if the opposite view says so, or if it would be late after this one's `end`.
    fn apply_deadline(&mut self, index: usize, end: f64) {
        let (operations, microbatch) = (self.operations, self.done[index]);
        let (pass, all) = (operations.number(index, microbatch), operations.microbatches);
        for (slot, &other) in operations.on_gpu[operations.all[index].gpu].iter().enumerate() {
            let precedes = |its_microbatch: usize| {
                let mirrored = self.mirrored(other, its_microbatch);
                let following = self.opposite.preceding[mirrored * self.width + self.slots[index]];
                following as usize >= all - microbatch
                    || end + operations.all[other].seconds + self.opposite.heads[mirrored]
                        > self.deadline
            };
            if other != index {
                let known = self.view.preceding[pass * self.width + slot] as usize;
                self.raise(pass, slot, (known..all).find(|&next| !precedes(next)).unwrap_or(all));
            }
        }
    }

    /// Enough passes that free memory must precede one that takes some. `None` if there cannot be enough.
    fn apply_memory(&mut self, index: usize) -> Option<()> {
        let (operations, microbatch) = (self.operations, self.done[index]);
        let (gpu, pass) = (operations.all[index].gpu, operations.number(index, microbatch));
        let least_held =
            operations.forwards_on(gpu).map(|forward| self.least_held(index, forward.stage, None));
        let spare = i128::from(operations.room[gpu]) - least_held.sum::<i128>();
        (spare >= 0).then_some(())?;
        for (slot, &other) in operations.on_gpu[gpu].iter().enumerate() {
            if self.memory_taken(other) < 0 {
                let stage = operations.all[other].stage;
                let most_held = self.least_held(index, stage, None) + spare;
                let known = self.view.preceding[pass * self.width + slot] as usize;
                let enough = (known..=operations.microbatches).find(|&count| {
                    self.least_held(index, stage, Some((other, count))) <= most_held
                })?;
                self.raise(pass, slot, enough);
            }
        }
        Some(())
    }

    /// The least memory that a stage holds after the next pass of operation `index`. `cap` is one of the stage's operations,
    /// with the most passes that it may have done by then.
    fn least_held(&self, index: usize, stage: usize, cap: Option<(usize, usize)>) -> i128 {
        let (operations, microbatch) = (self.operations, self.done[index]);
        let (row, mirrored_row) = (
            operations.number(index, microbatch) * self.width,
            self.mirrored(index, microbatch) * self.width,
        );
        let of_stage = &operations.on_stage[stage];
        // No operation of a stage gets ahead of the one before it.
        let (mut held, mut most_done) = (0, operations.microbatches);
        for turn in 0..of_stage.len() {
            let other = of_stage
                [if self.direction == FROM_START { turn } else { of_stage.len() - 1 - turn }];
            let following = self.opposite.preceding[mirrored_row + self.slots[other]] as usize;
            most_done = most_done.min(operations.microbatches - following);
            if let Some((_, most)) = cap.filter(|cap| cap.0 == other) {
                most_done = most_done.min(most);
            }
            let fewest_done =
                self.view.preceding[row + self.slots[other]] as usize + usize::from(other == index);
            let taken = self.memory_taken(other);
            held += taken * if taken > 0 { fewest_done } else { most_done } as i128;
        }
        held.max(0)
    }

    /// The earliest time by which the GPU can have run all that precedes an operation's next pass.
    fn end_of_predecessors(&mut self, index: usize) -> f64 {
        let operations = self.operations;
        let row = operations.number(index, self.done[index]) * self.width;
        for (slot, &other) in operations.on_gpu[operations.all[index].gpu].iter().enumerate() {
            let (counted, count) =
                (&mut self.counted[index * self.width + slot], self.view.preceding[row + slot]);
            for microbatch in *counted..count {
                let head = self.view.heads[operations.number(other, microbatch as usize)];
                self.busy[index].add(head, operations.all[other].seconds);
            }
            *counted = count;
        }
        self.busy[index].end()
    }
}
