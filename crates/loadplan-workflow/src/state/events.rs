//! How the state changes as time passes, tasks start and end, and files arrive. The callers have checked the arguments.

use dvfs::Transfer;

use super::copies::{Change, Copies};
use super::ledger::{Fate, Ledger, Stage};
use super::queues::Queues;
use super::view::{State, Timer};
use crate::estimates::Estimates;
use crate::learning::learner::Learner;

impl State {
    pub(crate) fn new(estimates: Estimates, allows_repeats: bool, is_real_time: bool) -> Self {
        let flat = &estimates.flat;
        let (tasks, processors) = (flat.tasks(), flat.processors());
        let starts = (0..tasks).map(|task| (flat.earliest_start(task), Timer::Task(task)));
        let frees = (0..processors).map(|index| (flat.free_from(index), Timer::Processor(index)));
        let mut timers = Vec::from_iter(starts.chain(frees).filter(|&(time, _)| time > 0.0));
        timers.sort_by(|a, b| b.0.total_cmp(&a.0));
        Self {
            learner: Learner::new(&estimates),
            ledger: Ledger::new(tasks, processors),
            queues: Queues::new(tasks, processors),
            copies: Copies::new(flat),
            now: 0.0,
            allows_repeats,
            is_real_time,
            wake: None,
            timers,
            stops: Vec::new(),
            estimates,
        }
    }

    pub(crate) fn advance_to(&mut self, now: f64) {
        (self.now, self.learner.now) = (now, now);
        while let Some((_, timer)) = self.timers.pop_if(|(time, _)| *time <= now) {
            match timer {
                Timer::Task(task) => self.queues.remove_obstacle(task),
                Timer::Processor(processor) => _ = self.queues.changed.insert(processor),
            }
        }
    }

    /// The next time at which something may happen without an event.
    pub(crate) fn next_alarm(&self) -> Option<f64> {
        self.timers.last().map(|&(time, _)| time).into_iter().chain(self.wake).reduce(f64::min)
    }

    pub(crate) fn has_something_under_way(&self) -> bool {
        self.ledger.occupied > 0 || !self.copies.under_way.is_empty()
    }

    /// The next (task, processor) that must be told to stop.
    pub(crate) fn next_stop(&mut self) -> Option<(usize, usize)> {
        while let Some((task, processor)) = self.stops.pop() {
            if self.running_on(processor).is_some_and(|(running, _)| running == task) {
                return Some((task, processor));
            }
        }
        None
    }

    pub(crate) fn next_transfer_change(&mut self) -> Option<Change> {
        self.copies.next_change(self.now)
    }

    /// Starts a task if one can start, and returns it with its processor.
    pub(crate) fn start_next(&mut self) -> Option<(usize, usize)> {
        while let Some(processor) = self.queues.changed.pop_first() {
            if self.running_on(processor).is_none()
                && self.flat().free_from(processor) <= self.now
                && let Some(task) = self.queues.next(processor)
            {
                self.queues.remove(task);
                self.ledger.start(self.now, task, processor);
                return Some((task, processor));
            }
        }
        None
    }

    /// Ends the processor's attempt at the task, and returns whether its result is kept. The first result of a task is
    /// kept, even that of an attempt which was told to stop.
    pub(crate) fn finish(&mut self, task: usize, processor: usize, seconds: f64) -> bool {
        let is_kept = self.stage(task).is_open();
        self.end_attempt(
            processor,
            Some(seconds),
            if is_kept { Fate::Kept } else { Fate::Discarded },
        );
        self.ledger.processors[processor].note_success();
        self.learner.observe(task, processor, self.flat().seconds(task, processor), seconds);
        if is_kept {
            if let Stage::Running(other) = self.stage(task) {
                self.stop(other);
            }
            self.unqueue(task);
            self.ledger.measured[task] = Some((processor, seconds));
            self.complete(task, Some(self.flat().node_of(processor)));
        }
        is_kept
    }

    /// Returns whether the file has come much sooner than expected.
    pub(crate) fn arrive(&mut self, file: usize, node: usize) -> bool {
        let is_early = self.copies.end_transfer(self.now, file, node);
        self.store(file, node);
        is_early
    }

    /// The transfers that have arrived.
    pub(crate) fn transfers(&self) -> Vec<Transfer> {
        let transfer = |&(file, node, start, end): &(usize, usize, f64, f64)| {
            self.flat().transfer(file).to_node(node).starting_at(start).lasting(end - start)
        };
        self.copies.log.iter().map(transfer).collect()
    }

    /// Marks the task as done, with its outputs on the node. Without a node, the outputs are lost.
    pub(super) fn complete(&mut self, task: usize, node: Option<usize>) {
        self.ledger.set_stage(task, Stage::Done);
        let Some(node) = node else { return };
        for index in 0..self.flat().outputs(task).len() {
            self.store(self.flat().outputs(task)[index] as usize, node);
        }
    }

    pub(crate) fn end_attempt(&mut self, processor: usize, seconds: Option<f64>, fate: Fate) {
        self.ledger.end_attempt(self.now, processor, seconds, fate);
        self.queues.changed.insert(processor);
    }

    fn store(&mut self, file: usize, node: usize) {
        for task in self.copies.store(file, node) {
            self.queues.remove_obstacle(task);
        }
    }
}
