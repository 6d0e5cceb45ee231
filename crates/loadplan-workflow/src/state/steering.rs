//! The calls by which a policy changes the queues.

use loadplan_core::InputError;

use super::ledger::Stage;
use super::view::State;
use crate::error::Error;

/// Steering.
impl State {
    /// Puts the task into the processor's queue, behind every task of the same or a higher priority. A task that waits
    /// elsewhere or runs is first [taken back](Self::take_back).
    ///
    /// # Errors
    /// As `take_back`, or if the processor is lost or may not run the task, or the priority is NaN.
    pub fn queue(&mut self, task: usize, processor: usize, priority: f64) -> Result<(), Error> {
        self.validate_task(task)?;
        self.validate_processor(processor)?;
        if priority.is_nan() {
            return Err(InputError::new("priority", priority, "give a number").into());
        }
        if !self.can_run(task, processor) {
            let error =
                InputError::new("processor", processor, "it is lost, or may not run the task");
            return Err(error.about(self.describe(task)).into());
        }
        let node = self.flat().node_of(processor);
        let obstacles = match self.queues.place(task) {
            Some(place) if (place.processor, place.priority()) == (processor, priority) => {
                return Ok(());
            }
            Some(place) if self.flat().node_of(place.processor) == node => {
                self.queues.remove(task);
                place.obstacles
            }
            _ => {
                self.take_back(task)?;
                let is_early = self.flat().earliest_start(task) > self.now;
                self.copies.want_inputs(task, node) + usize::from(is_early)
            }
        };
        self.queues.insert(task, processor, priority, obstacles);
        Ok(())
    }

    /// Takes the task out of its queue. A running task is told to stop, and its progress is lost.
    ///
    /// # Errors
    /// If the task neither waits nor runs, or it runs and the job does not [allow repeats](crate::Job::with_repeats).
    pub fn take_back(&mut self, task: usize) -> Result<(), Error> {
        self.validate_task(task)?;
        let remedy = match self.stage(task) {
            Stage::Waiting => {
                self.unqueue(task);
                return Ok(());
            }
            Stage::Running(processor) if self.allows_repeats => {
                self.learn_from_unfinished(processor);
                self.ledger.setbacks.entry(task).or_default().restarts += 1;
                self.stop(processor);
                return Ok(());
            }
            Stage::Running(_) => "only a job `with_repeats` lets a running task be moved",
            _ => "only a task that waits or runs can be moved",
        };
        let stage = format!("{:?}", self.stage(task));
        Err(InputError::new("stage", stage, remedy).about(self.describe(task)).into())
    }

    /// Sets whether tasks may [overtake](Self::allows_overtaking). At the start they may not.
    pub fn allow_overtaking(&mut self, is_allowed: bool) {
        self.queues.allow_overtaking(is_allowed);
    }

    /// Asks for an [`Event::Woken`](crate::policy::Event::Woken) at this time, unless another event comes first. Of
    /// several such times the earliest counts.
    pub fn wake_at(&mut self, time: f64) {
        if time.is_finite() {
            let time = time.max(self.now.next_up());
            self.wake = Some(self.wake.map_or(time, |other| other.min(time)));
        }
    }

    pub(super) fn unqueue(&mut self, task: usize) {
        if let Some(place) = self.queues.remove(task).filter(|place| place.obstacles > 0) {
            self.copies.forget_wants(task, self.flat().node_of(place.processor));
        }
    }

    /// Tells the processor's attempt to stop. Its task waits again.
    pub(super) fn stop(&mut self, processor: usize) {
        if let Some(occupant) = &mut self.ledger.processors[processor].occupant {
            let task = occupant.task;
            occupant.stopped_at = Some(self.now);
            self.stops.push((task, processor));
            self.ledger.set_stage(task, Stage::Waiting);
        }
    }

    /// An overdue attempt that is stopped never reports its time, so its expected time is learned instead.
    fn learn_from_unfinished(&mut self, processor: usize) {
        let (Some((task, start)), Some(outlook)) =
            (self.running_on(processor), self.outlook(processor))
        else {
            return;
        };
        if outlook.is_overdue {
            let seconds = self.now - start + outlook.seconds_left;
            self.learner.observe(task, processor, self.flat().seconds(task, processor), seconds);
        }
    }
}
