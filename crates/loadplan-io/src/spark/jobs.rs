//! Which jobs failed, and which were only abandoned.
//!
//! Adaptive execution starts jobs for a query, and may then find that it does not need them. Such a
//! job is cancelled, or runs on until the application stops. The log calls it failed either way.

use std::collections::{HashMap, HashSet};

use super::events::{JobEnd, JobStart, QueryEnd, StageId};

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Running,
    Failed,
    Cancelled,
    /// Cancelled because the application stopped.
    ShutDown,
    /// Cancelled with a message that names adaptive execution.
    Replanned,
}

/// A job that has not succeeded. A *turn* is an event's position among the log's starts of jobs, ends of jobs and ends
/// of queries. Turns count from 1, so a turn of 0 means never.
#[derive(Default)]
struct Job {
    state: State,
    query: Option<i64>,
    stages: Vec<StageId>,
    last_turn: usize,
}

#[derive(Default)]
struct Query {
    end_turn: Option<usize>,
    /// `None` until the query ends, and in logs from before Spark 3.4, which do not say whether a query succeeded.
    has_succeeded: Option<bool>,
    last_success_turn: usize,
}

#[derive(Default)]
pub(super) struct Jobs {
    unsuccessful: HashMap<i64, Job>,
    queries: HashMap<i64, Query>,
    turn: usize,
    last_success_turn: usize,
    last_end_time: Option<u64>,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub failed: usize,
    /// A job failed, and none succeeded after it.
    pub ends_in_failure: bool,
    pub abandoned_stages: HashSet<StageId>,
    /// When the last job ended. It is `None` if a job is still running that was neither abandoned nor cut off.
    pub idle_since: Option<u64>,
}

impl Jobs {
    /// The number of jobs or of queries held in memory, whichever is larger. The collector limits this number.
    pub fn count(&self) -> usize {
        self.unsuccessful.len().max(self.queries.len())
    }

    pub fn start(&mut self, JobStart { id, stages, properties }: JobStart) {
        self.turn += 1;
        let query = properties.and_then(|properties| properties.query?.parse().ok());
        let job = Job { state: State::Running, query, stages, last_turn: self.turn };
        self.unsuccessful.insert(id, job);
    }

    pub fn end(&mut self, JobEnd { id, time, outcome }: JobEnd) {
        self.turn += 1;
        self.last_end_time = self.last_end_time.max(time);
        if outcome.result == "JobSucceeded" {
            self.last_success_turn = self.turn;
            if let Some(query) = self.unsuccessful.remove(&id).and_then(|job| job.query) {
                self.queries.entry(query).or_default().last_success_turn = self.turn;
            }
            return;
        }
        let message = outcome.exception.and_then(|exception| exception.message).unwrap_or_default();
        // When a failed task aborts a job, the message quotes the task's exception, which may say "cancelled" too.
        let is_cancelled = message.contains(" cancelled") && !message.contains("Job aborted");
        let job = self.unsuccessful.entry(id).or_default();
        job.last_turn = self.turn;
        job.state = match () {
            () if !is_cancelled => State::Failed,
            () if message.to_lowercase().contains("adaptive query execution") => State::Replanned,
            () if message.contains("SparkContext was shut down") => State::ShutDown,
            () => State::Cancelled,
        };
    }

    pub fn end_query(&mut self, QueryEnd { id, error }: QueryEnd) {
        self.turn += 1;
        let query = self.queries.entry(id).or_default();
        query.end_turn = Some(self.turn);
        query.has_succeeded = error.map(|error| error.is_empty());
    }

    fn is_abandoned(&self, job: &Job) -> bool {
        match (job.state, job.query.and_then(|id| self.queries.get(&id))) {
            (State::Replanned, _) => true,
            (State::Failed, _) | (_, None) => false,
            (_, Some(Query { has_succeeded: Some(has_succeeded), .. })) => *has_succeeded,
            // Before Spark 3.4, the only sign of an abandoned job is that its query went on, or ended, without it.
            (State::Cancelled, Some(query)) => query.last_success_turn > job.last_turn,
            (State::ShutDown, Some(query)) => query.end_turn.is_some_and(|end| end < job.last_turn),
            (State::Running, Some(query)) => query.end_turn.is_some(),
        }
    }

    /// Sorts the unsuccessful jobs into abandoned, still running and failed. `was_interrupted` says whether the
    /// application's end cut a stage off.
    pub fn outcome(&self, was_interrupted: impl Fn(StageId) -> bool) -> Outcome {
        let mut outcome = Outcome { idle_since: self.last_end_time, ..Outcome::default() };
        for job in self.unsuccessful.values() {
            let is_running = job.state == State::Running;
            if self.is_abandoned(job) {
                outcome.abandoned_stages.extend(&job.stages);
            } else if is_running && !job.stages.iter().any(|&stage| was_interrupted(stage)) {
                outcome.idle_since = None;
            } else {
                outcome.failed += 1;
                outcome.ends_in_failure |= is_running || job.last_turn > self.last_success_turn;
            }
        }
        outcome
    }
}
