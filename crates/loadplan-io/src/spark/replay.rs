//! A recorded application, run again on another number of slots.
//!
//! A stage waits for every stage that had ended when it was submitted, and then for as long as the driver took. Its tasks take free
//! slots in the order in which they were launched. A slot's first task of a stage is slower, while code is loaded and compiled.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

/// In the log's milliseconds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Attempt {
    pub launched: u64,
    pub finished: u64,
}

#[derive(Default)]
pub(super) struct Stage {
    /// When it was submitted and completed, if the log says.
    pub span: Option<(u64, u64)>,
    pub attempts: Vec<Attempt>,
}

/// In milliseconds.
#[derive(Clone, PartialEq)]
struct Step {
    /// It waits for so many stages, in the order of their ends.
    after: usize,
    pause: u64,
    /// Its own place in that order.
    rank: usize,
    warm_up: u64,
    /// Without the warm-up.
    tasks: Vec<u64>,
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Replay {
    /// By submission.
    steps: Vec<Step>,
}

impl Replay {
    pub fn new(started: u64, stages: HashMap<(i64, i64), Stage>, slots: usize) -> Self {
        let timed = stages.into_iter().filter_map(|(id, Stage { span, mut attempts })| {
            attempts.sort_unstable();
            let (first, last) = (
                attempts.first()?.launched,
                attempts.iter().map(|attempt| attempt.finished).max()?,
            );
            let (submitted, completed) = span.unwrap_or((first, last));
            // An end after the start keeps a stage from waiting for itself.
            Some((submitted, completed.max(submitted.saturating_add(1)), id, attempts))
        });
        let mut stages = Vec::from_iter(timed);
        stages.sort_unstable_by_key(|stage| (stage.0, stage.2));
        let mut ends = Vec::from_iter(stages.iter().map(|stage| (stage.1, stage.2)));
        ends.sort_unstable();
        let step = |(submitted, completed, id, attempts): (u64, u64, (i64, i64), Vec<Attempt>)| {
            let (after, rank) = (
                ends.partition_point(|end| end.0 <= submitted),
                ends.partition_point(|&end| end < (completed, id)),
            );
            let pause =
                submitted.saturating_sub(after.checked_sub(1).map_or(started, |last| ends[last].0));
            let (warm_up, tasks) = warmed(&attempts, slots);
            Step { after: after.min(rank), pause, rank, warm_up, tasks }
        };
        Self { steps: stages.into_iter().map(step).collect() }
    }

    /// More slots than this are never used.
    pub fn tasks(&self) -> usize {
        self.steps.iter().map(|step| step.tasks.len()).sum()
    }

    /// When the last stage ends.
    pub fn seconds_on(&self, slots: usize) -> f64 {
        let mut free = BinaryHeap::from(vec![Reverse(0_u64); slots.min(self.tasks()).max(1)]);
        // By rank; and the latest of the first `waited` of them, which only grow in number.
        let (mut ends, mut waited, mut latest) = (vec![0; self.steps.len()], 0, 0);
        for step in &self.steps {
            latest = ends[waited..step.after.max(waited)].iter().copied().fold(latest, u64::max);
            waited = waited.max(step.after);
            let ready = latest.saturating_add(step.pause);
            for (turn, &length) in step.tasks.iter().enumerate() {
                let Some(mut slot) = free.peek_mut() else { break };
                slot.0 = slot.0.max(ready).saturating_add(length).saturating_add(if turn < slots {
                    step.warm_up
                } else {
                    0
                });
                ends[step.rank] = ends[step.rank].max(slot.0);
            }
        }
        ends.into_iter().max().unwrap_or(0) as f64 / 1e3
    }
}

/// By how much the first wave of tasks was slower than the rest, and each task's length without that.
fn warmed(attempts: &[Attempt], slots: usize) -> (u64, Vec<u64>) {
    let mut lengths =
        Vec::from_iter(attempts.iter().map(|attempt| attempt.finished - attempt.launched));
    let (first, rest) = lengths.split_at_mut(slots.min(attempts.len()));
    let mean = |lengths: &[u64]| {
        lengths.iter().map(|&length| length as f64).sum::<f64>() / lengths.len() as f64
    };
    // A few late tasks say little. No task can have spent longer warming up than it ran.
    let excess = if 2 * rest.len() >= first.len() { (mean(first) - mean(rest)) as u64 } else { 0 };
    let warm_up = first.iter().copied().fold(excess, u64::min);
    first.iter_mut().for_each(|length| *length -= warm_up);
    (warm_up, lengths)
}
