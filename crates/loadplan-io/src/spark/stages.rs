//! The stages of an application, and the work of each of their tasks.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use super::events::{ProfileId, StageId, StageInfo, TaskEnd};
use super::executors::Executors;
use super::input::{Cache, Lineage};
use super::replay::RecordedStage;

/// The share of a stage's tasks that may be missing from the log without changing its replay much.
const NEGLIGIBLE_LOSS: f64 = 0.01;

/// What the reason for the end of a task means for its work.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    Succeeded,
    /// The attempt went wrong, and the task is tried again.
    Failed,
    /// Spark stopped the attempt, usually because its result was not needed any more.
    Killed,
}

impl End {
    /// `None` for `Resubmitted`, which repeats an earlier attempt's event when its output is lost.
    pub fn of(task: &TaskEnd) -> Option<Self> {
        match task.end.as_ref().map_or("Success", |end| &end.reason) {
            "Success" => Some(Self::Succeeded),
            "Resubmitted" => None,
            "TaskKilled" | "TaskCommitDenied" => Some(Self::Killed),
            // ExceptionFailure, FetchFailed, ExecutorLostFailure, TaskResultLost and UnknownReason.
            _ => Some(Self::Failed),
        }
    }
}

/// One attempt at a task.
struct Attempt {
    /// The task's number within its run of the stage.
    index: Option<u32>,
    partition: Option<u32>,
    launched: u64,
    finished: u64,
    end: End,
    bytes: u64,
}

/// One run of a stage. Spark runs a stage again when some of its input or output is lost.
#[derive(Default)]
struct Run {
    submitted: Option<u64>,
    completed: Option<u64>,
    /// The number of its tasks, once it has completed without failing.
    tasks_done: Option<usize>,
    profile: ProfileId,
    is_barrier: bool,
    lineage: Option<Lineage>,
    attempts: Vec<Attempt>,
    /// The RDDs that left the cache while this was the newest run.
    unpersisted: HashSet<i64>,
}

/// By stage, and then by Spark's number for the run.
#[derive(Default)]
pub(super) struct Stages(BTreeMap<(StageId, i64), Run>);

impl Stages {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn describe(&mut self, info: StageInfo, has_ended: bool) {
        let run = self.0.entry((info.id, info.attempt)).or_default();
        (run.submitted, run.completed) = (info.submitted.or(run.submitted), info.completed);
        // A stage whose output is already there ends without ever being submitted.
        let tasks = run.submitted.map_or(0, |_| info.tasks);
        run.tasks_done = Some(tasks).filter(|_| has_ended && info.failure.is_none());
        run.profile = info.profile.unwrap_or(run.profile);
        run.is_barrier |= info.rdds.iter().any(|rdd| rdd.is_barrier);
        run.lineage = Lineage::of(info.rdds).or(run.lineage.take());
    }

    pub fn add_attempt(&mut self, task: TaskEnd, end: End) {
        let input = task.metrics.and_then(|metrics| metrics.input);
        // Only Spark 1 says where the bytes came from.
        let input = input.filter(|input| input.method.as_ref().is_none_or(|how| how == "Hadoop"));
        self.0.entry((task.stage, task.stage_attempt)).or_default().attempts.push(Attempt {
            index: task.info.index,
            partition: task.info.partition.and_then(|partition| partition.try_into().ok()),
            launched: task.info.launched,
            finished: task.info.finished.max(task.info.launched),
            end,
            bytes: input.map_or(0, |input| input.bytes.max(0) as u64),
        });
    }

    pub fn unpersist(&mut self, rdd: i64) {
        if let Some(newest) = self.0.values_mut().next_back() {
            newest.unpersisted.insert(rdd);
        }
    }

    fn runs_of(&self, stage: StageId) -> impl DoubleEndedIterator<Item = &Run> {
        self.0.range((stage, i64::MIN)..=(stage, i64::MAX)).map(|(_, run)| run)
    }

    /// Whether the stage was started, and its last run did not get all its tasks done.
    pub fn is_incomplete(&self, stage: StageId) -> bool {
        self.runs_of(stage).next_back().is_some_and(|run| run.tasks_done.is_none())
    }

    fn ids(&self) -> impl Iterator<Item = StageId> {
        self.0.keys().map(|key| key.0).dedup()
    }

    /// Describes the first stage that did more tasks than the log shows.
    pub fn missing_tasks(&self) -> Option<String> {
        self.ids().find_map(|stage| {
            let done = self.runs_of(stage).filter_map(|run| run.tasks_done).max()?;
            // A late task of one run can do a partition for the next, so all runs count together.
            let attempts = self.runs_of(stage).flat_map(|run| &run.attempts);
            let logged = attempts.filter(|attempt| attempt.end == End::Succeeded).count();
            ((logged as f64) < (1.0 - NEGLIGIBLE_LOSS) * done as f64).then(|| {
                format!("stage {stage} did {done} tasks, but only {logged} are in the log")
            })
        })
    }

    /// The bytes that came from outside, with each task counted once.
    pub fn input_bytes(&self) -> u64 {
        let (mut cache, mut counted, mut total) = (Cache::default(), HashSet::new(), 0_u64);
        for stage in self.ids() {
            counted.clear();
            for (number, run) in self.runs_of(stage).enumerate() {
                for attempt in run.attempts.iter().filter(|attempt| attempt.end == End::Succeeded) {
                    // A later run numbers only the tasks that it does again.
                    let partition = attempt.partition.or(attempt.index.filter(|_| number == 0));
                    let is_repeat = partition.is_some_and(|partition| !counted.insert(partition));
                    let is_cached = |lineage| cache.serves(lineage, stage, partition);
                    if !is_repeat && !run.lineage.as_ref().is_some_and(is_cached) {
                        total = total.saturating_add(attempt.bytes);
                    }
                }
                run.unpersisted.iter().for_each(|&rdd| cache.unpersist(rdd));
            }
        }
        total
    }

    /// For each run, the time from its submission to the launch of its last task.
    pub fn backlogs(&self) -> impl Iterator<Item = (u64, u64)> {
        self.0.values().filter_map(|run| {
            run.submitted.zip(run.attempts.iter().map(|attempt| attempt.launched).max())
        })
    }

    /// The runs that had tasks. `abandoned` has the stages of the jobs that nobody waited for.
    pub fn recorded(
        self,
        executors: &Executors,
        abandoned: &HashSet<StageId>,
    ) -> Vec<RecordedStage> {
        let mut slots_for = executors.slots_by_profile();
        let record = |((id, _), mut run): ((StageId, i64), Run)| {
            let is_awaited = run.tasks_done.is_some() || !abandoned.contains(&id);
            run.attempts.retain(|attempt| is_awaited || attempt.end != End::Killed);
            let first_launch = run.attempts.iter().map(|attempt| attempt.launched).min()?;
            let last_finish = run.attempts.iter().map(|attempt| attempt.finished).max()?;
            let completed = run.completed.unwrap_or(last_finish);
            Some(RecordedStage {
                submitted: run.submitted.unwrap_or(first_launch),
                awaited_end: is_awaited.then_some(completed),
                slots: slots_for(run.profile),
                is_barrier: run.is_barrier,
                tasks: task_lengths(run.attempts, completed),
            })
        };
        self.0.into_iter().filter_map(record).collect()
    }
}

/// For how long each task held a slot, in the order of their launch.
///
/// Retries follow each other, so their times add up. Speculative copies run side by side on spare
/// slots, and count as one attempt that ends with the first success.
fn task_lengths(mut attempts: Vec<Attempt>, stage_end: u64) -> Vec<u64> {
    // Nobody waits for an attempt that is still to be killed when its stage ends.
    for attempt in attempts.iter_mut().filter(|attempt| attempt.end != End::Succeeded) {
        attempt.finished = attempt.finished.min(stage_end).max(attempt.launched);
    }
    attempts.sort_unstable_by_key(|attempt| (attempt.index, attempt.launched));
    let task = |attempts: &[Attempt]| {
        let (mut length, mut start, mut end, mut has_succeeded) = (0, 0, 0, false);
        for attempt in attempts {
            if attempt.launched >= end {
                length += end - start;
                (start, end, has_succeeded) = (attempt.launched, attempt.launched, false);
            }
            end = match (has_succeeded, attempt.end == End::Succeeded) {
                (false, false) => end.max(attempt.finished),
                (false, true) => attempt.finished,
                (true, true) => end.min(attempt.finished),
                (true, false) => end,
            };
            has_succeeded |= attempt.end == End::Succeeded;
        }
        (attempts[0].launched, length + (end - start))
    };
    let is_same_task = |a: &Attempt, b: &Attempt| a.index.is_some() && a.index == b.index;
    attempts.chunk_by(is_same_task).map(task).sorted_unstable().map(|(_, length)| length).collect()
}
