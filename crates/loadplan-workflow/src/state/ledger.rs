//! Where each task is, and what each processor does.

use std::collections::HashMap;

use crate::tuning::{FAILURE_PENALTY, MOST_PENALISED_FAILURES};

/// How far a task has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// It is yet to start, or to start again.
    Waiting,
    /// It runs on this processor.
    Running(usize),
    /// It has ended well.
    Done,
    /// It has failed too often, or no processor is left for it.
    GivenUp,
    /// It depends on a task that was given up.
    Skipped,
}

impl Stage {
    /// Whether the task waits or runs.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Waiting | Self::Running(_))
    }
}

/// Where and when a task ran.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Timing {
    /// The index of the task.
    pub task: usize,
    /// The index of its processor.
    pub processor: usize,
    /// When it started, in seconds from the start of the run.
    pub start: f64,
    /// How long it ran.
    pub seconds: f64,
}

/// What became of an attempt at a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Kept,
    Discarded,
    Failed,
}

/// The attempt that occupies a processor.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Occupant {
    pub task: usize,
    pub start: f64,
    /// When the attempt was told to stop. The processor stays occupied until the attempt's end is reported.
    pub stopped_at: Option<f64>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ProcessorState {
    pub occupant: Option<Occupant>,
    pub is_lost: bool,
    pub has_succeeded: bool,
    /// The failures since its last success.
    pub failures_in_a_row: u32,
    /// The times of the first and the latest of those failures.
    failure_times: (f64, f64),
}

impl ProcessorState {
    pub fn note_success(&mut self) {
        (self.has_succeeded, self.failures_in_a_row) = (true, 0);
    }

    pub fn note_failure(&mut self, now: f64) {
        let first = if self.failures_in_a_row == 0 { now } else { self.failure_times.0 };
        (self.failures_in_a_row, self.failure_times) = (self.failures_in_a_row + 1, (first, now));
    }

    /// The factor on the processor's times for its failures. It holds for as long again as the failures have lasted, so a
    /// broken processor is tried ever more rarely, and one that has recovered is used again.
    #[inline]
    pub fn penalty(&self, now: f64) -> f64 {
        let (first, latest) = self.failure_times;
        match self.failures_in_a_row.min(MOST_PENALISED_FAILURES) {
            count @ 2.. if now - latest <= latest - first => FAILURE_PENALTY.powi(count as i32 - 1),
            _ => 1.0,
        }
    }
}

/// What has gone wrong with one task.
#[derive(Clone, Debug, Default)]
pub(crate) struct Setbacks {
    /// The processor of each failure.
    pub failed_on: Vec<usize>,
    pub last_cause: String,
    /// The processors that its next try keeps away from.
    pub avoided: Vec<usize>,
    pub restarts: usize,
}

#[derive(Debug)]
pub(crate) struct Ledger {
    stages: Vec<Stage>,
    pub open: usize,
    pub done: usize,
    pub processors: Vec<ProcessorState>,
    pub occupied: usize,
    /// By task.
    pub setbacks: HashMap<usize, Setbacks>,
    /// By task that is done: its processor and its seconds, if they are known.
    pub measured: Vec<Option<(usize, f64)>>,
    /// Every attempt that has ended.
    pub log: Vec<(Timing, Fate)>,
    /// The tasks that were given up, in that order.
    pub given_up: Vec<usize>,
}

impl Ledger {
    pub fn new(tasks: usize, processors: usize) -> Self {
        Self {
            stages: vec![Stage::Waiting; tasks],
            open: tasks,
            done: 0,
            processors: vec![ProcessorState::default(); processors],
            occupied: 0,
            setbacks: HashMap::new(),
            measured: vec![None; tasks],
            log: Vec::new(),
            given_up: Vec::new(),
        }
    }

    #[inline]
    pub fn stage(&self, task: usize) -> Stage {
        self.stages[task]
    }

    pub fn tasks_at(&self, stage: Stage) -> impl Iterator<Item = usize> + '_ {
        (0..self.stages.len()).filter(move |&task| self.stages[task] == stage)
    }

    pub fn set_stage(&mut self, task: usize, stage: Stage) {
        let before = std::mem::replace(&mut self.stages[task], stage);
        self.open = self.open + usize::from(stage.is_open()) - usize::from(before.is_open());
        self.done =
            self.done + usize::from(stage == Stage::Done) - usize::from(before == Stage::Done);
    }

    pub fn start(&mut self, now: f64, task: usize, processor: usize) {
        self.processors[processor].occupant = Some(Occupant { task, start: now, stopped_at: None });
        self.occupied += 1;
        self.set_stage(task, Stage::Running(processor));
    }

    /// Frees the processor, and logs its attempt. The task waits again, unless another attempt has taken over.
    pub fn end_attempt(&mut self, now: f64, processor: usize, seconds: Option<f64>, fate: Fate) {
        let Some(Occupant { task, start, .. }) = self.processors[processor].occupant.take() else {
            return;
        };
        self.occupied -= 1;
        let seconds = seconds.unwrap_or(now - start);
        self.log.push((Timing { task, processor, start, seconds }, fate));
        if self.stages[task] == Stage::Running(processor) {
            self.set_stage(task, Stage::Waiting);
        }
    }
}
