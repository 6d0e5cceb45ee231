use std::fmt::{self, Debug, Display};

use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};

use crate::checkpoint::Checkpoint;
use crate::error::Error;
use crate::estimates::Estimates;
use crate::job::Job;
use crate::policy::{Event, Policy};
use crate::progress::Progress;
use crate::report::Report;
use crate::state::copies::Change;
use crate::state::ledger::{Fate, Occupant, Stage};
use crate::state::view::State;

/// Decides which task runs where and when, and which file moves. It has no clock, thread or socket: you report events
/// with their times, in seconds from any origin, and it tells you what to do.
///
/// At the start, after each event and at [`wake_at`](Self::wake_at), call [`next_action`](Self::next_action) until it
/// has none. The run starts at the first call, and earliest starts and free-from times count from there.
///
/// # Example
/// ```
/// use dvfs::{Edge, Processor, Task, TaskGraph};
/// use loadplan_workflow::{Action, Coordinator, Job};
///
/// let graph = TaskGraph::new([2.0, 3.0].map(Task::of_seconds), [Edge::new(0, 1)])?;
/// let mut coordinator = Coordinator::new(Job::new(&graph, &[Processor::of_speed(1.0)?]))?;
/// assert_eq!(coordinator.next_action(0.0)?, Some(Action::Run { task: 0, processor: 0 }));
/// assert_eq!(coordinator.next_action(0.0)?, None);
/// coordinator.finish(2.5, 0, 0, 2.5)?;
/// assert_eq!(coordinator.next_action(2.5)?, Some(Action::Run { task: 1, processor: 0 }));
/// coordinator.finish(6.0, 1, 0, 3.5)?;
/// assert!(coordinator.is_complete() && coordinator.report().seconds() == 6.0);
/// # Ok::<(), loadplan_workflow::Error>(())
/// ```
pub struct Coordinator {
    state: State,
    policy: Box<dyn Policy>,
    most_failures: usize,
    /// The events that the policy has not been told of yet.
    events: Vec<Event>,
    /// Whether a file has come much sooner than the policy could expect.
    has_early_arrival: bool,
    /// The caller's times of the first call and of the latest.
    times: Option<(f64, f64)>,
    /// When the latest task was done.
    ended_at: f64,
    /// What is known of the latest loss of a processor.
    last_loss: String,
}

/// What a [`Coordinator`] asks you to do. A file's number is that of [`Flat`](crate::policy::Flat).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Action {
    /// Start the task on the processor, which is free and whose node has the task's inputs. Report the end by
    /// [`finish`](Coordinator::finish) or [`fail`](Coordinator::fail).
    Run { task: usize, processor: usize },
    /// Copy the file from one node to another, and report that by [`arrive`](Coordinator::arrive).
    Fetch { file: usize, from: usize, to: usize },
    /// Stop the task on the processor if you can. The processor counts as busy until you report the end, by `fail` if the
    /// task has stopped. Only a job [with repeats](Job::with_repeats) asks for this.
    Stop { task: usize, processor: usize },
    /// Drop a transfer, since nothing waits for it or its source is lost. Do not report it.
    CancelFetch { file: usize, from: usize, to: usize },
}

impl Coordinator {
    /// # Errors
    /// If the graph does not fit the processors, a number is out of range, or the checkpoint is not of this job.
    pub fn new(job: Job) -> Result<Self, Error> {
        guard::count("most_failures", job.most_failures, 1..=usize::MAX)?;
        let estimates = Estimates::new(&job.graph, &job.processors, job.has_shared_storage)?;
        let mut state = State::new(estimates, job.allows_repeats, job.is_real_time);
        if let Some(checkpoint) = &job.resumed {
            state.resume(checkpoint)?;
        }
        Ok(Self {
            state,
            policy: job.policy,
            most_failures: job.most_failures,
            events: vec![Event::Started],
            has_early_arrival: false,
            times: None,
            ended_at: 0.0,
            last_loss: String::new(),
        })
    }

    /// The next thing to do now, if any. The policy thinks within this call.
    ///
    /// # Errors
    /// [`Error::Failed`] or [`Error::NoProcessorLeft`] once all that could be done is done. [`Error::Stalled`], or any
    /// error of the policy's own. Here and for every event, [`Error::Input`] if `now` is not finite or is before the
    /// latest event.
    pub fn next_action(&mut self, now: f64) -> Result<Option<Action>, Error> {
        self.advance_to(now)?;
        if self.state.wake.is_some_and(|time| time <= self.state.now()) {
            self.events.push(Event::Woken);
        }
        self.consult_policy()?;
        let mut action = self.pending_action();
        if action.is_none() && std::mem::take(&mut self.has_early_arrival) {
            self.events.push(Event::Woken);
            self.consult_policy()?;
            action = self.pending_action();
        }
        match (action, self.state.ledger.given_up.first()) {
            (None, Some(&task)) if self.state.open_tasks() == 0 => Err(self.why_given_up(task)),
            (None, _) if self.is_at_a_standstill() => Err(self.stalled()),
            _ => Ok(action),
        }
    }

    /// When to call [`next_action`](Self::next_action) again if nothing happens before. The time is always later than
    /// that of the last call which gave no action.
    pub fn wake_at(&self) -> Option<f64> {
        let alarm = self.state.next_alarm().filter(|_| self.state.open_tasks() > 0)?;
        let (origin, _) = self.times?;
        let time = origin + alarm;
        Some(if time - origin < alarm { time.next_up() } else { time })
    }

    /// Reports that a task has ended well after running for `seconds`, and says whether to **keep** its result. Only a
    /// job with repeats has results that are not to be kept.
    ///
    /// # Errors
    /// [`Error::UnknownTask`], or [`Error::NotRunning`] as for a task that is reported twice. [`Error::Input`] if
    /// `seconds` is negative or not finite.
    pub fn finish(
        &mut self,
        now: f64,
        task: usize,
        processor: usize,
        seconds: f64,
    ) -> Result<bool, Error> {
        self.occupant(task, processor)?;
        if guard::bounded("seconds", seconds)? < 0.0 {
            return Err(guard::refuse("seconds", seconds, "give a time of 0 or more").into());
        }
        self.advance_to(now)?;
        let is_kept = self.state.finish(task, processor, seconds);
        if is_kept {
            self.ended_at = self.state.now();
        }
        self.events.push(match is_kept {
            true => Event::Finished { task, processor, seconds },
            false => Event::Woken,
        });
        Ok(is_kept)
    }

    /// Reports that a task has failed, or has stopped as it was told to. A failed task is tried again, usually on
    /// another processor, until the job's [limit](Job::with_most_failures).
    ///
    /// # Errors
    /// [`Error::UnknownTask`] or [`Error::NotRunning`].
    pub fn fail(
        &mut self,
        now: f64,
        task: usize,
        processor: usize,
        cause: impl Display,
    ) -> Result<(), Error> {
        let occupant = self.occupant(task, processor)?;
        self.advance_to(now)?;
        if let Some(stopped_at) = occupant.stopped_at {
            self.state.end_attempt(processor, None, Fate::Discarded);
            // The policy has assumed that the attempt stops at once, so only a late stop is news.
            self.events.extend((stopped_at < self.state.now()).then_some(Event::Woken));
        } else {
            self.state.fail(task, processor, cause.to_string(), self.most_failures);
            self.events.push(Event::Failed { task, processor });
        }
        Ok(())
    }

    /// Reports that a file is now on a node. It need not have been asked for.
    ///
    /// # Errors
    /// If there is no such file or node, the node is lost, or the file's writer has never ended.
    pub fn arrive(&mut self, now: f64, file: usize, node: usize) -> Result<(), Error> {
        let flat = self.state.flat();
        guard::count("node", node, 0..=flat.nodes() - 1)?;
        if file >= flat.files() {
            let remedy = format!("there are {} files, which count from 0", flat.files());
            return Err(InputError::new("file", file, remedy).into());
        }
        let writer = flat.writer(file);
        if self.state.stage(writer) != Stage::Done && self.state.ledger.measured[writer].is_none() {
            let remedy = format!("{} makes it, and has not ended", self.state.describe(writer));
            return Err(InputError::new("file", file, remedy).into());
        }
        if self.state.is_node_lost(node) {
            return Err(InputError::new("node", node, "all its processors are lost").into());
        }
        self.advance_to(now)?;
        self.has_early_arrival |= self.state.arrive(file, node);
        Ok(())
    }

    /// Reports that a processor is gone, with the task that it was running. With the last processor of a node go the
    /// node's files. Returns the tasks that were done and will run again, because files of theirs are gone and are needed.
    ///
    /// # Errors
    /// If there is no such processor, or it is lost already.
    pub fn lose(&mut self, now: f64, processor: usize) -> Result<Vec<usize>, Error> {
        self.lose_because(now, processor, "was lost")
    }

    /// Whether every task is done. An attempt that was told to stop may still be running.
    pub fn is_complete(&self) -> bool {
        self.state.ledger.done == self.state.flat().tasks()
    }

    /// The run as it stands, with its files, nodes and queues.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// How far the run has come.
    pub fn progress(&self) -> Progress {
        let left = self.policy.expected_end().map(|end| (end - self.state.now()).max(0.0));
        Progress {
            done: self.state.ledger.done,
            tasks: self.state.flat().tasks(),
            seconds_left: if self.state.open_tasks() == 0 { Some(0.0) } else { left },
        }
    }

    /// What has been done, for [`Job::resuming`].
    pub fn checkpoint(&self) -> Checkpoint {
        self.state.checkpoint()
    }

    /// The run so far.
    pub fn report(&self) -> Report {
        let seconds = if self.is_complete() { self.ended_at } else { self.state.now() };
        Report::new(&self.state, seconds, self.policy.steps())
    }

    /// `cause` completes the sentence "processor 3 ...".
    pub(crate) fn lose_because(
        &mut self,
        now: f64,
        processor: usize,
        cause: &str,
    ) -> Result<Vec<usize>, Error> {
        self.state.validate_processor(processor)?;
        if self.state.ledger.processors[processor].is_lost {
            return Err(InputError::new("processor", processor, "it is lost already").into());
        }
        self.advance_to(now)?;
        self.last_loss = format!("processor {processor} {cause}");
        self.events.push(Event::Lost { processor });
        Ok(self.state.lose(processor))
    }

    pub(crate) fn stalled(&self) -> Error {
        let mut tasks = self.state.flat().graph().topological_order().iter().copied();
        let task = tasks.find(|&task| self.state.stage(task).is_open()).unwrap_or(0);
        let (name, checkpoint) = (self.state.describe(task), self.checkpoint().into());
        Error::Stalled { task, name, time: self.state.now(), checkpoint }
    }

    /// The state counts its times from the first call.
    fn advance_to(&mut self, now: f64) -> Result<(), InputError> {
        let (origin, latest) = self.times.unwrap_or((now, now));
        if guard::bounded("now", now)? < latest {
            let remedy = format!("time cannot run back from {}", Figure(latest).exact());
            return Err(guard::refuse("now", now, remedy));
        }
        self.times = Some((origin, now));
        self.state.advance_to(now - origin);
        Ok(())
    }

    fn consult_policy(&mut self) -> Result<(), Error> {
        let events = std::mem::take(&mut self.events);
        if events.is_empty() {
            return Ok(());
        }
        self.state.wake = None;
        match self.state.open_tasks() {
            0 => Ok(()),
            _ => self.policy.decide(&events, &mut self.state),
        }
    }

    fn pending_action(&mut self) -> Option<Action> {
        if let Some((task, processor)) = self.state.next_stop() {
            return Some(Action::Stop { task, processor });
        }
        match self.state.next_transfer_change() {
            Some(Change::Send(file, from, to)) => Some(Action::Fetch { file, from, to }),
            Some(Change::Drop(file, from, to)) => Some(Action::CancelFetch { file, from, to }),
            None => {
                self.state.start_next().map(|(task, processor)| Action::Run { task, processor })
            }
        }
    }

    fn is_at_a_standstill(&self) -> bool {
        self.state.open_tasks() > 0
            && !self.state.has_something_under_way()
            && self.state.next_alarm().is_none()
    }

    fn occupant(&self, task: usize, processor: usize) -> Result<Occupant, Error> {
        self.state.validate_task(task)?;
        self.state.validate_processor(processor)?;
        (self.state.ledger.processors[processor].occupant)
            .filter(|occupant| occupant.task == task)
            .ok_or_else(|| Error::NotRunning { task, name: self.state.describe(task), processor })
    }

    fn why_given_up(&self, task: usize) -> Error {
        let ledger = &self.state.ledger;
        let (name, checkpoint) = (self.state.describe(task), self.checkpoint().into());
        match ledger.setbacks.get(&task) {
            Some(setbacks) if setbacks.failed_on.len() >= self.most_failures => Error::Failed {
                task,
                name,
                failures: setbacks.failed_on.len(),
                cause: setbacks.last_cause.clone(),
                failed: ledger.given_up.clone(),
                skipped: ledger.tasks_at(Stage::Skipped).collect(),
                checkpoint,
            },
            _ => Error::NoProcessorLeft { task, name, cause: self.last_loss.clone(), checkpoint },
        }
    }
}

impl Debug for Coordinator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Coordinator").field("progress", &self.progress()).finish_non_exhaustive()
    }
}
