//! The state of a run, and the calls by which a policy reads it.

use std::collections::BTreeMap;

use dvfs::Processor;
use dvfs::flat::Flat;
use loadplan_core::InputError;
use loadplan_core::solver::guard;

use super::copies::{Copies, Transit};
use super::ledger::{Ledger, Stage};
use super::queues::Queues;
use crate::error::Error;
use crate::estimates::Estimates;
use crate::learning::learner::Learner;
use crate::tuning::OVERDUE_GROWTH;

/// A run as it stands, with a queue of tasks for each processor.
///
/// A processor runs the first task of its queue once the task's inputs are on its node. A file is fetched as soon as it
/// exists and a task that reads it is queued. It is fetched once for each node, and the transfer is dropped if no task
/// waits for it any longer. Times are in seconds from the start of the run.
///
/// The calls that only read panic on an index that is out of range, as a slice does.
#[derive(Debug)]
pub struct State {
    pub(crate) estimates: Estimates,
    pub(crate) learner: Learner,
    pub(crate) ledger: Ledger,
    pub(super) queues: Queues,
    pub(super) copies: Copies,
    pub(super) now: f64,
    pub(super) allows_repeats: bool,
    pub(super) is_real_time: bool,
    /// When the policy wants to be asked again.
    pub(crate) wake: Option<f64>,
    /// The earliest starts and free-from times that are still to come, the latest first.
    pub(super) timers: Vec<(f64, Timer)>,
    /// Each (task, processor) that the caller must still be told to stop.
    pub(super) stops: Vec<(usize, usize)>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Timer {
    Task(usize),
    Processor(usize),
}

/// What is expected of a running task, given how long it has run.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outlook {
    /// The time until its processor is free.
    pub seconds_left: f64,
    /// Whether it has run for clearly longer than its [usual time](State::usual_seconds).
    pub is_overdue: bool,
    /// The factor on the processor's later tasks. It is above 1 if the delay suggests that the processor has slowed.
    pub slowdown: f64,
    /// The factor on this task if it starts anew elsewhere. It is above 1 if the delay suggests that the task is long.
    pub task_factor: f64,
}

/// Reading.
impl State {
    /// The tasks with their estimates, the files and the nodes. A task without an estimate has a guess.
    #[inline]
    pub fn flat(&self) -> &Flat {
        &self.estimates.flat
    }

    /// The processors.
    pub fn processors(&self) -> &[Processor] {
        &self.estimates.processors
    }

    /// The time of the latest event.
    pub fn now(&self) -> f64 {
        self.now
    }

    /// How far the task has come.
    #[inline]
    pub fn stage(&self, task: usize) -> Stage {
        self.ledger.stage(task)
    }

    /// The number of tasks that wait or run.
    pub fn open_tasks(&self) -> usize {
        self.ledger.open
    }

    /// Whether the task waits, and each of its inputs exists on some node.
    pub fn is_ready(&self, task: usize) -> bool {
        self.stage(task) == Stage::Waiting && self.copies.inputs_exist(task)
    }

    /// The task's estimate, corrected by what the run has shown of its type and of the processor. It is infinite if the
    /// processor is lost or may not run the task, or if the task has failed there and can be tried elsewhere. It is
    /// raised on a processor that keeps failing.
    #[inline]
    pub fn expected_seconds(&self, task: usize, processor: usize) -> f64 {
        let host = &self.ledger.processors[processor];
        let setbacks = self.ledger.setbacks.get(&task);
        if host.is_lost || setbacks.is_some_and(|setbacks| setbacks.avoided.contains(&processor)) {
            return f64::INFINITY;
        }
        self.learned_seconds(task, processor) * host.penalty(self.now)
    }

    /// The time after which an attempt is late. It is the corrected estimate whatever has failed, and is never 0.
    pub fn usual_seconds(&self, task: usize, processor: usize) -> f64 {
        self.learned_seconds(task, processor).max(self.learner.negligible_seconds())
    }

    /// By how much the task that occupies the processor has passed its [usual time](Self::usual_seconds), or 0.
    pub fn seconds_late(&self, processor: usize) -> f64 {
        let late = |(task, start)| self.now - start - self.usual_seconds(task, processor);
        self.running_on(processor).map_or(0.0, late).max(0.0)
    }

    /// When a [ready](Self::is_ready) task could start on the processor, if that is free and no transfer hinders another.
    pub fn expected_ready(&self, task: usize, processor: usize) -> f64 {
        let (flat, node) = (self.flat(), self.flat().node_of(processor));
        let arrivals = flat.inputs(task).iter().filter_map(|input| {
            let file = input.file as usize;
            let source = self.source(file).filter(|_| !self.holds(file, node))?;
            let sent = self.transit(file, node).map_or(self.now, |transit| transit.start);
            Some(sent + flat.lone_seconds(file, source, node) + input.delay)
        });
        arrivals
            .chain([flat.earliest_start(task), flat.free_from(processor)])
            .fold(self.now, f64::max)
    }

    /// How much the times scatter around the expected ones, as the standard deviation of their logarithm.
    pub fn noise(&self) -> f64 {
        self.learner.noise()
    }

    /// The task that occupies the processor, and its start. A task that was taken back stays until it has stopped.
    pub fn running_on(&self, processor: usize) -> Option<(usize, f64)> {
        self.ledger.processors[processor].occupant.map(|occupant| (occupant.task, occupant.start))
    }

    /// What is expected of the task that occupies the processor.
    pub fn outlook(&self, processor: usize) -> Option<Outlook> {
        let occupant = self.ledger.processors[processor].occupant?;
        let (task, elapsed) = (occupant.task, self.now - occupant.start);
        let restarts = self.ledger.setbacks.get(&task).map_or(0, |setbacks| setbacks.restarts);
        let usual = self.usual_seconds(task, processor);
        let others = (0..self.flat().processors()).filter(|&other| other != processor);
        let late_others = match elapsed > usual {
            true => others.filter(|&other| self.seconds_late(other) > 0.0).count(),
            false => 0,
        };
        let inference =
            self.learner.infer((task, processor), elapsed / usual, restarts, late_others);
        Some(Outlook {
            // A task that ignores the call to stop is expected to ignore it for as long again.
            seconds_left: (occupant.stopped_at)
                .map_or((usual * inference.factor - elapsed).max(0.0), |time| self.now - time),
            is_overdue: elapsed > OVERDUE_GROWTH * usual,
            slowdown: inference.slowdown,
            task_factor: inference.task_factor,
        })
    }

    /// Whether a running task may be taken back and started anew.
    pub fn allows_repeats(&self) -> bool {
        self.allows_repeats
    }

    /// Whether the run is on [threads](crate::Threads), where tasks wait while the policy thinks. In any other run a policy
    /// should not read the clock, so that the run can be repeated.
    pub fn is_real_time(&self) -> bool {
        self.is_real_time
    }

    /// The node from which the file is fetched; `None` while the file does not exist.
    #[inline]
    pub fn source(&self, file: usize) -> Option<usize> {
        self.copies.source(file)
    }

    /// Whether the file is on the node.
    #[inline]
    pub fn holds(&self, file: usize, node: usize) -> bool {
        self.copies.holds(file, node)
    }

    /// The transfer of the file to the node, if one is under way.
    pub fn transit(&self, file: usize, node: usize) -> Option<Transit> {
        self.copies.under_way.get(&(file, node)).copied()
    }

    /// The number of transfers that are under way.
    pub fn transfers_under_way(&self) -> usize {
        self.copies.under_way.len()
    }

    /// By (file, node): the bytes that each transfer should still have to move, if the links are shared.
    pub fn bytes_left(&mut self) -> BTreeMap<(usize, usize), f64> {
        self.copies.bytes_left(self.now)
    }

    /// The tasks that wait for the processor, in order.
    pub fn queue_of(&self, processor: usize) -> impl Iterator<Item = usize> + '_ {
        self.queues.of(processor)
    }

    /// The processor in whose queue the task waits.
    pub fn queued_on(&self, task: usize) -> Option<usize> {
        self.queues.place(task).map(|place| place.processor)
    }

    /// Whether a processor runs the first task that can start, and not only the first task of its queue.
    pub fn allows_overtaking(&self) -> bool {
        self.queues.allows_overtaking()
    }

    fn learned_seconds(&self, task: usize, processor: usize) -> f64 {
        self.learner.corrected(task, processor, self.flat().seconds(task, processor))
    }

    pub(crate) fn describe(&self, task: usize) -> String {
        self.flat().describe(task)
    }

    pub(crate) fn validate_task(&self, task: usize) -> Result<(), Error> {
        let tasks = self.flat().tasks();
        if task < tasks { Ok(()) } else { Err(Error::UnknownTask { task, tasks }) }
    }

    pub(crate) fn validate_processor(&self, processor: usize) -> Result<(), InputError> {
        guard::count("processor", processor, 0..=self.flat().processors() - 1)
    }

    pub(super) fn can_run(&self, task: usize, processor: usize) -> bool {
        !self.ledger.processors[processor].is_lost
            && self.flat().seconds(task, processor).is_finite()
    }
}
