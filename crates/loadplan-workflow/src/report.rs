use std::fmt::{self, Display};
use std::sync::Arc;

use dvfs::{Processor, TaskGraph, Transfer};
use loadplan_core::solver::Figure;
use loadplan_core::{Row, Span, Timeline};

use crate::error::Error;
use crate::estimates::Estimates;
use crate::measured::Measurements;
use crate::state::ledger::{Fate, Timing};
use crate::state::view::State;

/// How a run went, and what it has measured.
#[derive(Clone, Debug)]
pub struct Report {
    estimates: Estimates,
    seconds: f64,
    done: usize,
    steps: u64,
    attempts: Vec<(Timing, Fate)>,
    transfers: Vec<Transfer>,
    measurements: Measurements,
    /// The scenario that was simulated, if this is a whole run of one.
    pub(crate) scenario_id: Option<Arc<()>>,
}

impl Report {
    pub(crate) fn new(state: &State, seconds: f64, steps: u64) -> Self {
        let mut attempts = state.ledger.log.clone();
        // An attempt that is still running has no result yet, so it counts as discarded.
        for processor in 0..state.flat().processors() {
            attempts.extend(state.running_on(processor).map(|(task, start)| {
                let seconds = (seconds - start).max(0.0);
                (Timing { task, processor, start, seconds }, Fate::Discarded)
            }));
        }
        Self {
            estimates: state.estimates.clone(),
            seconds,
            done: state.ledger.done,
            steps,
            attempts,
            transfers: state.transfers(),
            measurements: Measurements::new(state),
            scenario_id: None,
        }
    }

    /// The time from the start until the last task was done. For an unfinished run, until the latest event.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// The tasks that are done, those of a resumed run included.
    pub fn tasks_done(&self) -> usize {
        self.done
    }

    /// How many attempts failed, or were lost with their processor.
    pub fn failures(&self) -> usize {
        self.count(Fate::Failed)
    }

    /// The steps that the policy has spent on thinking, if it counts them.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// Each attempt whose result was kept, in the order of their ends. A task that was redone after a loss has several.
    pub fn timings(&self) -> Vec<Timing> {
        let kept = self.attempts.iter().filter(|(_, fate)| *fate == Fate::Kept);
        kept.map(|&(timing, _)| timing).collect()
    }

    /// The job's graph and processors with the measured times and speeds, for the next plan or run.
    ///
    /// Each task takes its measured time on the processor that ran it. A processor that was slower than the median one
    /// does less [work per cycle](Processor::work_per_cycle). A task that has not run has the time that was learned for
    /// its type.
    ///
    /// # Errors
    /// If a time leaves the range that a graph accepts.
    pub fn measured(&self) -> Result<(TaskGraph, Vec<Processor>), Error> {
        self.measurements.applied_to(&self.estimates)
    }

    /// A row for each processor. A task's span has its type as its kind, or "compute". Attempts that came to nothing have
    /// the kinds "discarded" and "failed".
    pub fn timeline(&self) -> Timeline {
        let flat = &self.estimates.flat;
        let mut spans = vec![Vec::new(); flat.processors()];
        for &(Timing { task, processor, start, seconds }, fate) in &self.attempts {
            let kind = match fate {
                Fate::Kept => flat.graph().tasks()[task].task_type().unwrap_or("compute"),
                Fate::Discarded => "discarded",
                Fate::Failed => "failed",
            };
            let span = Span::new(kind.to_owned(), start..start + seconds);
            spans[processor].extend(span.map(|span| span.with_name(flat.task_name(task))));
        }
        let row = |(processor, spans)| Row::new(flat.processor_name(processor)).with_spans(spans);
        Timeline::new(spans.into_iter().enumerate().map(row))
    }

    /// The [`timeline`](Self::timeline), and a row with the transfers into each node.
    pub fn timeline_with_transfers(&self) -> Timeline {
        let transfer_rows = self.estimates.flat.transfer_rows(&self.transfers);
        Timeline::new(self.timeline().into_rows().into_iter().chain(transfer_rows))
    }

    fn count(&self, fate: Fate) -> usize {
        self.attempts.iter().filter(|attempt| attempt.1 == fate).count()
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (tasks, processors) = (self.estimates.flat.tasks(), self.estimates.flat.processors());
        if self.done < tasks {
            write!(f, "{} of ", self.done)?;
        }
        write!(f, "{tasks} tasks in {:.4} s on {processors} processors", Figure(self.seconds))?;
        if self.seconds > 0.0 {
            let busy: f64 = self.attempts.iter().map(|(timing, _)| timing.seconds).sum();
            let idle = (1.0 - busy / (processors as f64 * self.seconds)).max(0.0);
            write!(f, "; {:.1}% idle", 100.0 * idle)?;
        }
        for (fate, words) in [(Fate::Failed, "failed"), (Fate::Discarded, "discarded")] {
            if let count @ 1.. = self.count(fate) {
                write!(f, "; {count} of the attempts {words}")?;
            }
        }
        Ok(())
    }
}
