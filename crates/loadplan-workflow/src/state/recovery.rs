//! What follows from failures and losses: tasks that are tried again, redone, given up or skipped.

use itertools::Itertools;

use super::ledger::{Fate, Stage};
use super::view::State;
use crate::tuning::RETRY_GAIN;

impl State {
    /// Ends the processor's attempt as a failure. The task waits again, unless it has failed `most_failures` times.
    pub(crate) fn fail(
        &mut self,
        task: usize,
        processor: usize,
        cause: String,
        most_failures: usize,
    ) {
        self.end_attempt(processor, None, Fate::Failed);
        self.ledger.processors[processor].note_failure(self.now);
        let setbacks = self.ledger.setbacks.entry(task).or_default();
        setbacks.failed_on.push(processor);
        setbacks.last_cause = cause;
        let failures = setbacks.failed_on.len();
        if failures >= most_failures {
            return self.give_up(task);
        }
        self.choose_avoided(task);
        // The last try always avoids the processors on which the task has failed.
        if failures == 1 && most_failures > 2 && self.deserves_second_try(task, processor) {
            let avoided = &mut self.ledger.setbacks.entry(task).or_default().avoided;
            avoided.retain(|&other| other != processor);
        }
    }

    /// Whether the processor had been working until the task failed there, and is far quicker for the task than the others.
    fn deserves_second_try(&self, task: usize, processor: usize) -> bool {
        let host = &self.ledger.processors[processor];
        let mut others = (0..self.flat().processors()).filter(|&other| other != processor);
        let least_seconds = RETRY_GAIN * self.usual_seconds(task, processor);
        host.has_succeeded
            && host.failures_in_a_row == 1
            && others.all(|other| self.expected_seconds(task, other) > least_seconds)
    }

    /// Takes the processor out of the run, and returns the tasks that were done and must run again.
    pub(crate) fn lose(&mut self, processor: usize) -> Vec<usize> {
        self.end_attempt(processor, None, Fate::Failed);
        self.ledger.processors[processor].is_lost = true;
        for task in self.queue_of(processor).collect_vec() {
            self.unqueue(task);
        }
        let node = self.flat().node_of(processor);
        if self.is_node_lost(node) {
            self.copies.lose_node(node);
        }
        for task in self.ledger.setbacks.keys().copied().collect_vec() {
            self.choose_avoided(task);
        }
        let mut again = self.reopen_writers_of_lost_files();
        self.give_up_what_cannot_run();
        again.retain(|&task| self.stage(task) == Stage::Waiting);
        again
    }

    /// A node goes with its last processor. The only node of a run is shared storage, which outlives the processors.
    pub(crate) fn is_node_lost(&self, node: usize) -> bool {
        let mut processors = self.ledger.processors.iter().enumerate();
        self.flat().nodes() > 1
            && processors.all(|(index, host)| host.is_lost || self.flat().node_of(index) != node)
    }

    /// Lets each done task wait again if an open task needs one of its files that is gone. Returns those tasks.
    pub(super) fn reopen_writers_of_lost_files(&mut self) -> Vec<usize> {
        let (flat, mut again) = (self.flat().clone(), Vec::new());
        for &task in flat.graph().topological_order().iter().rev() {
            let is_missed = |&file: &u32| {
                let mut readers = flat.readers(file as usize).iter();
                self.source(file as usize).is_none()
                    && readers.any(|&reader| self.stage(reader as usize).is_open())
            };
            if self.stage(task) == Stage::Done && flat.outputs(task).iter().any(is_missed) {
                self.ledger.set_stage(task, Stage::Waiting);
                again.push(task);
            }
        }
        again
    }

    fn give_up_what_cannot_run(&mut self) {
        let flat = self.flat().clone();
        let is_present = |&processor: &usize| !self.ledger.processors[processor].is_lost;
        let present = (0..flat.processors()).filter(is_present).collect_vec();
        for &task in flat.graph().topological_order() {
            match self.stage(task) {
                Stage::Waiting if !present.iter().any(|&host| self.can_run(task, host)) => {
                    self.give_up(task);
                }
                // A task that was given up while it was being redone may have had files, which this loss has destroyed.
                Stage::GivenUp | Stage::Skipped => self.skip_descendants(task),
                _ => {}
            }
        }
    }

    fn give_up(&mut self, task: usize) {
        self.unqueue(task);
        self.ledger.set_stage(task, Stage::GivenUp);
        self.ledger.given_up.push(task);
        self.skip_descendants(task);
    }

    /// Skips every task that waits for a file which this task will never make.
    fn skip_descendants(&mut self, task: usize) {
        let (flat, mut writers) = (self.flat().clone(), vec![task]);
        while let Some(writer) = writers.pop() {
            for file in flat.outputs(writer).iter().map(|&file| file as usize) {
                for reader in flat.readers(file).iter().map(|&reader| reader as usize) {
                    if self.source(file).is_none() && self.stage(reader) == Stage::Waiting {
                        self.unqueue(reader);
                        self.ledger.set_stage(reader, Stage::Skipped);
                        writers.push(reader);
                    }
                }
            }
        }
    }

    /// A few broken processors must not use up the tries of a task. So its next try goes to the least suspect
    /// processors: first those whose last attempt has not failed, and of these, those on which the task has failed least.
    fn choose_avoided(&mut self, task: usize) {
        let failed_on = &self.ledger.setbacks[&task].failed_on;
        if failed_on.is_empty() {
            return;
        }
        let suspicion = |processor: usize| {
            let own_failures = failed_on.iter().filter(|&&other| other == processor).count();
            (self.ledger.processors[processor].failures_in_a_row > 0, own_failures)
        };
        let able = (0..self.flat().processors()).filter(|&host| self.can_run(task, host));
        let least = able.clone().map(suspicion).min();
        let avoided = able.filter(|&processor| Some(suspicion(processor)) > least).collect();
        self.ledger.setbacks.entry(task).or_default().avoided = avoided;
    }
}
