//! The stages of an application, and the work of each of their tasks.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use super::breakdown::StageRecord;
use super::events::{ProfileId, Rdd, StageChange, StageId, StageInfo, TaskEnd};
use super::executors::Executors;
use super::input::{Cache, Lineage};
use super::replay::RecordedStage;
use super::settings::Settings;
use super::splitting::{Source, Splittings};
use super::traffic::{Task, Traffic};
use crate::error::excerpt;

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
    /// What it read from outside.
    input_bytes: u64,
    /// What it read from anywhere: the input, the cache or a shuffle.
    bytes_read: u64,
}

/// One run of a stage. Spark runs a stage again when some of its input or output is lost.
#[derive(Default)]
struct Run {
    name: String,
    submitted: Option<u64>,
    completed: Option<u64>,
    /// The number of its tasks, once it has completed without failing.
    tasks_done: Option<usize>,
    profile: ProfileId,
    is_barrier: bool,
    lineage: Option<Lineage>,
    source: Option<Source>,
    /// Spark's settings when the run was submitted.
    settings: Settings,
    attempts: Vec<Attempt>,
    /// What the successful attempts read and wrote.
    traffic: Traffic,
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

    pub fn describe(&mut self, StageChange { info, properties }: StageChange, has_ended: bool) {
        let run = self.0.entry((info.id, info.attempt)).or_default();
        run.name = excerpt(&shown_name(&info));
        run.settings = properties.as_ref().map_or(run.settings, Settings::of);
        run.source = Source::of(&info.rdds).or(run.source);
        (run.submitted, run.completed) = (info.submitted.or(run.submitted), info.completed);
        // A stage whose output is already there ends without ever being submitted.
        let tasks = run.submitted.map_or(0, |_| info.tasks);
        run.tasks_done = Some(tasks).filter(|_| has_ended && info.failure.is_none());
        run.profile = info.profile.unwrap_or(run.profile);
        run.is_barrier |= info.rdds.iter().any(|rdd| rdd.is_barrier);
        run.lineage = Lineage::of(info.rdds).or(run.lineage.take());
    }

    pub fn add_attempt(&mut self, task: TaskEnd, end: End) {
        let run = self.0.entry((task.stage, task.stage_attempt)).or_default();
        let traffic = task.metrics.as_ref().map(Traffic::of_task).unwrap_or_default();
        if end == End::Succeeded {
            run.traffic = run.traffic + traffic;
        }
        let input = task.metrics.and_then(|metrics| metrics.input);
        // Only Spark 1 says where the bytes came from.
        let input = input.filter(|input| input.method.as_ref().is_none_or(|how| how == "Hadoop"));
        run.attempts.push(Attempt {
            index: task.info.index,
            partition: task.info.partition.and_then(|partition| partition.try_into().ok()),
            launched: task.info.launched,
            finished: task.info.finished.max(task.info.launched),
            end,
            input_bytes: input.map_or(0, |input| input.bytes.max(0) as u64),
            bytes_read: traffic.bytes_read(),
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
                        total = total.saturating_add(attempt.input_bytes);
                    }
                }
                run.unpersisted.iter().for_each(|&rdd| cache.unpersist(rdd));
            }
        }
        total
    }

    /// The records that the tasks read, or else the bytes that they shuffled. It measures the size of a
    /// job that makes its own input.
    pub fn generated_size(&self) -> u64 {
        let total = |amount: fn(&Traffic) -> u64| {
            self.0.values().map(|run| amount(&run.traffic)).fold(0, u64::saturating_add)
        };
        match total(|traffic| traffic.records) {
            0 => total(|traffic| traffic.shuffle_written),
            records => records,
        }
    }

    /// For each run, the time from its submission to the launch of its last task.
    pub fn backlogs(&self) -> impl Iterator<Item = (u64, u64)> {
        self.0.values().filter_map(|run| {
            run.submitted.zip(run.attempts.iter().map(|attempt| attempt.launched).max())
        })
    }

    /// The runs that had tasks, each as it is shown and as it is replayed. `abandoned` has the stages of
    /// the jobs that nobody waited for, and `settings` are those of the application.
    pub fn recorded(
        self,
        executors: &Executors,
        abandoned: &HashSet<StageId>,
        settings: Settings,
    ) -> (Vec<StageRecord>, Vec<RecordedStage>) {
        let mut slots_for = executors.slots_by_profile();
        let most_bytes = self.0.values().map(|run| run.traffic.bytes_moved()).fold(0.0, f64::max);
        let mut splittings = Splittings::new(executors.peak_cores(), most_bytes);
        let record = |((id, attempt), mut run): ((StageId, i64), Run)| {
            let is_awaited = run.tasks_done.is_some() || !abandoned.contains(&id);
            run.attempts.retain(|attempt| is_awaited || attempt.end != End::Killed);
            let launches = run.attempts.iter().map(|attempt| attempt.launched);
            let (first_launch, last_launch) = launches.minmax().into_option()?;
            let last_finish = run.attempts.iter().map(|attempt| attempt.finished).max()?;
            let (submitted, completed) =
                (run.submitted.unwrap_or(first_launch), run.completed.unwrap_or(last_finish));
            let (slots, tasks) = (slots_for(run.profile), tasks_of(run.attempts, completed));
            let source = run.source.unwrap_or(Source::UNKNOWN);
            let splitting = splittings.of(source, &tasks, &run.traffic, run.settings.or(settings));
            let shown = StageRecord {
                id,
                attempt,
                name: run.name,
                times: [submitted, first_launch, last_launch, completed],
                slots: slots.count,
                task_lengths: tasks.iter().map(|task| task.length).collect(),
                traffic: run.traffic,
            };
            let replayed = RecordedStage {
                submitted,
                awaited_end: is_awaited.then_some(completed),
                slots,
                is_barrier: run.is_barrier,
                splitting,
                bytes_moved: run.traffic.bytes_moved(),
                tasks,
            };
            Some((shown, replayed))
        };
        self.0.into_iter().filter_map(record).unzip()
    }
}

/// The stage's name, or its operators if Spark started it on a thread of its own and named it after that.
fn shown_name(stage: &StageInfo) -> String {
    let in_order = stage.rdds.iter().sorted_by_key(|rdd| rdd.id).filter_map(Rdd::operator);
    let operators = in_order.filter(|name| !name.starts_with("WholeStageCodegen"));
    let operators = operators.map(|name| name.trim().to_owned()).unique().join(", ");
    let names_thread = stage.name.contains("Future") || stage.name.contains("ThreadPool");
    if names_thread && !operators.is_empty() { operators } else { stage.name.clone() }
}

/// The tasks in the order of their launch, with the time for which each held a slot.
///
/// Retries follow each other, so their times add up. Speculative copies run side by side on spare
/// slots, and count as one attempt that ends with the first success.
fn tasks_of(mut attempts: Vec<Attempt>, stage_end: u64) -> Vec<Task> {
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
        let bytes = attempts.iter().map(|attempt| attempt.bytes_read).max().unwrap_or(0);
        (attempts[0].launched, Task { length: length + (end - start), bytes })
    };
    let is_same_task = |a: &Attempt, b: &Attempt| a.index.is_some() && a.index == b.index;
    attempts.chunk_by(is_same_task).map(task).sorted_unstable().map(|(_, task)| task).collect()
}
