//! Runs a coordinator on threads. The calling thread decides, and each processor's thread runs one task at a time.

use std::fmt::{self, Debug};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use dvfs::TaskGraph;
use loadplan_core::InputError;

use crate::attempt::{Attempt, StopSignal};
use crate::coordinator::{Action, Coordinator};
use crate::error::Error;
use crate::job::Job;
use crate::progress::Progress;
use crate::report::Report;

/// What your closures return. `?` turns any error into it.
pub type Outcome = Result<(), Box<dyn std::error::Error + Send + Sync>>;

/// How often the calling thread looks at the cancel flag, and reports progress.
const TICK: Duration = Duration::from_millis(50);

/// A wait for an alarm is no shorter than this, so that tasks of microseconds cannot keep the calling thread spinning.
const SHORTEST_WAIT: Duration = Duration::from_millis(1);

type Work<'a> = Box<dyn FnMut(Attempt) -> Outcome + Send + 'a>;

/// Return this error from a closure whose processor can do no more. The closure is not called again, and its task goes
/// to another processor without using up a try.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ProcessorGone(pub String);

loadplan_core::debug_as_message!(ProcessorGone);

/// Processors that are closures, each on a thread of its own. A closure takes an [`Attempt`], and may drive a GPU, a
/// subprocess or a remote service. Threads share their memory, so a job runs [with shared storage](Job::with_shared_storage).
///
/// An error or a panic is a failed attempt. A run returns only once every closure has, so give remote calls a timeout.
///
/// # Example
/// ```
/// use std::sync::OnceLock;
/// use dvfs::{Edge, Processor, Task, TaskGraph};
/// use loadplan_workflow::{Attempt, Job, Threads};
///
/// // Each task adds 1 to the sum of its parents' results.
/// let edges = [(0, 1), (0, 2), (1, 3), (2, 3)].map(|(parent, child)| Edge::new(parent, child));
/// let graph = TaskGraph::new(vec![Task::untimed(); 4], edges)?;
/// let results = vec![OnceLock::new(); 4];
/// let work = |attempt: Attempt| {
///     let inputs = graph.edges_into(attempt.index()).flat_map(|edge| results[edge.parent()].get());
///     results[attempt.index()].get_or_init(|| 1 + inputs.sum::<u32>());
///     Ok(())
/// };
/// Threads::of([work; 2]).run(Job::new(&graph, &vec![Processor::of_speed(1.0)?; 2]))?;
/// assert_eq!(results[3].get(), Some(&5));
/// # Ok::<(), loadplan_workflow::Error>(())
/// ```
#[must_use]
pub struct Threads<'a> {
    workers: Vec<Work<'a>>,
    cancel_flag: Arc<AtomicBool>,
    observer: Box<dyn FnMut(&Progress) + 'a>,
}

impl<'a> Threads<'a> {
    /// A closure for each processor, in the order of the job's processors. Box them if their types differ.
    pub fn of(
        workers: impl IntoIterator<Item = impl FnMut(Attempt) -> Outcome + Send + 'a>,
    ) -> Self {
        let workers = workers.into_iter().map(|work| Box::new(work) as Work<'a>).collect();
        Self { workers, cancel_flag: Arc::default(), observer: Box::new(|_| {}) }
    }

    /// Once `flag` is `true` no task is started, running tasks [should stop](Attempt::should_stop), and the run ends with
    /// [`Error::Cancelled`].
    pub fn with_cancel_flag(self, flag: Arc<AtomicBool>) -> Self {
        Self { cancel_flag: flag, ..self }
    }

    /// Calls `observer` on the calling thread about 20 times a second, and at the end.
    pub fn with_progress(self, observer: impl FnMut(&Progress) + 'a) -> Self {
        Self { observer: Box::new(observer), ..self }
    }

    /// Runs the job to its end.
    ///
    /// # Errors
    /// [`Error::Input`] for a bad job, or if there is not one closure for each processor. [`Error::Failed`],
    /// [`Error::NoProcessorLeft`] or [`Error::Cancelled`], with a checkpoint of exactly the tasks that are done.
    pub fn run(&mut self, job: Job) -> Result<Report, Error> {
        if self.workers.len() != job.processors.len() {
            let remedy = format!("give one for each of the {} processors", job.processors.len());
            return Err(
                InputError::new("the number of closures", self.workers.len(), remedy).into()
            );
        }
        let mut run = Run {
            graph: job.graph.clone().into(),
            coordinator: Coordinator::new(Job { is_real_time: true, ..job.with_shared_storage() })?,
            started: Instant::now(),
            inboxes: Vec::new(),
            signals: vec![None; self.workers.len()],
            cancel_flag: &self.cancel_flag,
        };
        let (reports, endings) = mpsc::channel();
        std::thread::scope(|scope| {
            for (processor, work) in self.workers.iter_mut().enumerate() {
                let ((inbox, attempts), reports) = (mpsc::channel(), reports.clone());
                run.inboxes.push(inbox);
                let serve = move || serve(work, &attempts, &reports);
                if let Err(error) = std::thread::Builder::new().spawn_scoped(scope, serve) {
                    let cause = format!("got no thread: {error}");
                    run.coordinator.lose_because(0.0, processor, &cause)?;
                }
            }
            // The threads end when `run` is dropped, which also happens if the policy or the observer panics.
            run.until_end(&endings, &mut self.observer)
        })
    }
}

impl Debug for Threads<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Threads").field("workers", &self.workers.len()).finish_non_exhaustive()
    }
}

/// How an attempt has ended.
struct Ending {
    task: usize,
    processor: usize,
    seconds: f64,
    outcome: Outcome,
}

fn serve(work: &mut Work<'_>, attempts: &Receiver<Attempt>, reports: &Sender<Ending>) {
    for attempt in attempts {
        let (task, processor, started) = (attempt.index, attempt.processor, Instant::now());
        let outcome = catch_unwind(AssertUnwindSafe(|| work(attempt))).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
            Err(format!("a panic: {text}").into())
        });
        let seconds = started.elapsed().as_secs_f64();
        _ = reports.send(Ending { task, processor, seconds, outcome });
    }
}

struct Run<'a> {
    graph: Arc<TaskGraph>,
    coordinator: Coordinator,
    started: Instant,
    /// By processor: where its attempts go, and the signal of the attempt that it is running.
    inboxes: Vec<Sender<Attempt>>,
    signals: Vec<Option<Arc<StopSignal>>>,
    cancel_flag: &'a AtomicBool,
}

impl Run<'_> {
    fn until_end(
        mut self,
        endings: &Receiver<Ending>,
        observer: &mut dyn FnMut(&Progress),
    ) -> Result<Report, Error> {
        let mut next_tick = TICK;
        let verdict = loop {
            match self.hand_out() {
                Ok(()) if !self.coordinator.is_complete() && !self.is_cancelled() => {}
                verdict => break verdict,
            }
            if let Ok(first) = endings.recv_timeout(self.time_to_wait()) {
                for ending in [first].into_iter().chain(endings.try_iter()) {
                    self.report(ending)?;
                }
            }
            if self.started.elapsed() >= next_tick {
                next_tick = self.started.elapsed() + TICK;
                observer(&self.coordinator.progress());
            }
        };
        self.raise_all_signals();
        let running = self.signals.iter().flatten().count();
        endings.iter().take(running).try_for_each(|ending| self.report(ending))?;
        observer(&self.coordinator.progress());
        verdict?;
        match self.coordinator.is_complete() {
            true => Ok(self.coordinator.report()),
            false => Err(Error::Cancelled { checkpoint: self.coordinator.checkpoint().into() }),
        }
    }

    fn hand_out(&mut self) -> Result<(), Error> {
        while !self.is_cancelled()
            && let Some(action) = self.coordinator.next_action(self.now())?
        {
            match action {
                // The flag may have been raised while the policy was thinking.
                Action::Run { .. } if self.is_cancelled() => {}
                Action::Run { task, processor } => self.start(task, processor),
                Action::Stop { processor, .. } => {
                    self.signals[processor].iter().for_each(|signal| signal.raise());
                }
                // All threads are on one node, so no file moves.
                Action::Fetch { .. } | Action::CancelFetch { .. } => {}
            }
        }
        Ok(())
    }

    fn start(&mut self, index: usize, processor: usize) {
        let setbacks = self.coordinator.state().ledger.setbacks.get(&index);
        let failures = setbacks.map_or(0, |setbacks| setbacks.failed_on.len());
        let signal = self.signals[processor].insert(Arc::default()).clone();
        let attempt = Attempt { graph: self.graph.clone(), index, processor, failures, signal };
        // A thread takes attempts for as long as its inbox exists.
        _ = self.inboxes[processor].send(attempt);
    }

    fn report(&mut self, ending: Ending) -> Result<(), Error> {
        let (Ending { task, processor, seconds, outcome }, now) = (ending, self.now());
        let signal = self.signals[processor].take();
        let has_stopped = signal.is_some_and(|signal| signal.was_seen());
        match outcome {
            Err(error) if error.is::<ProcessorGone>() => self
                .coordinator
                .lose_because(now, processor, &format!("is gone: {error}"))
                .map(drop),
            Err(error) => self.coordinator.fail(now, task, processor, error),
            Ok(()) if has_stopped => self.coordinator.fail(now, task, processor, "it was stopped"),
            Ok(()) => self.coordinator.finish(now, task, processor, seconds).map(drop),
        }
    }

    fn time_to_wait(&self) -> Duration {
        let seconds = self.coordinator.wake_at().map_or(f64::INFINITY, |time| time - self.now());
        Duration::from_secs_f64(seconds.clamp(SHORTEST_WAIT.as_secs_f64(), TICK.as_secs_f64()))
    }

    fn raise_all_signals(&self) {
        self.signals.iter().flatten().for_each(|signal| signal.raise());
    }

    fn is_cancelled(&self) -> bool {
        self.cancel_flag.load(Ordering::Relaxed)
    }

    fn now(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        self.raise_all_signals();
    }
}
