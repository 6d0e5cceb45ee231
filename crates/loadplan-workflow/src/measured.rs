//! Turns the times of a run into a graph and processors for the next plan.

use dvfs::flat::Flat;
use dvfs::{Processor, Task, TaskGraph};
use itertools::Itertools;

use crate::error::Error;
use crate::estimates::Estimates;
use crate::state::view::State;

/// A task that was measured at 0 s gets this time, since a time of 0 could never be corrected by a factor.
const LEAST_SECONDS: f64 = 1e-12;

#[derive(Clone, Debug)]
pub(crate) struct Measurements {
    /// By task: its processor and its seconds, if it has run.
    runs: Vec<Option<(usize, f64)>>,
    /// By task: the learned factor on its estimate.
    type_factors: Vec<f64>,
}

impl Measurements {
    pub fn new(state: &State) -> Self {
        let type_factors = (0..state.flat().tasks()).map(|task| state.learner.type_factor(task));
        Self { runs: state.ledger.measured.clone(), type_factors: type_factors.collect() }
    }

    pub fn applied_to(&self, estimates: &Estimates) -> Result<(TaskGraph, Vec<Processor>), Error> {
        let (slownesses, median) = self.slownesses(&estimates.flat);
        let slowed = |(processor, slowness): (&Processor, Option<f64>)| {
            let work = processor.work_per_cycle() * slowness.map_or(1.0, |own| median / own);
            processor.clone().with_work_per_cycle(work)
        };
        let processors: Vec<_> =
            estimates.processors.iter().zip(slownesses).map(slowed).try_collect()?;

        // Each task is scaled by its measured time over what it would take on its processor at the new speed.
        let estimated = estimates.flat.graph();
        let bases =
            estimated.tasks().iter().zip(&self.runs).enumerate().map(|(index, (task, run))| {
                match run.filter(|&(processor, _)| estimates.flat.seconds(index, processor) == 0.0)
                {
                    Some(_) => with_one_second(task),
                    None => task.clone(),
                }
            });
        let base = Flat::new(&estimated.with_tasks(bases)?, &processors)?;
        let measured = |(index, task): (usize, &Task)| match self.runs[index] {
            Some((processor, seconds)) => {
                scaled(task, seconds.max(LEAST_SECONDS) / base.seconds(index, processor))
            }
            None => scaled(task, self.type_factors[index] * median),
        };
        let tasks: Vec<_> = base.graph().tasks().iter().enumerate().map(measured).try_collect()?;
        Ok((estimates.graph.with_tasks(tasks)?, processors))
    }

    /// For each processor that has run something, its time over the time that its tasks should have taken by their
    /// types. Also the median of those ratios.
    fn slownesses(&self, flat: &Flat) -> (Vec<Option<f64>>, f64) {
        let mut sums = vec![(0.0, 0.0); flat.processors()];
        for (task, run) in self.runs.iter().enumerate() {
            if let &Some((processor, seconds)) = run
                && flat.seconds(task, processor) > 0.0
            {
                sums[processor].0 += seconds.max(LEAST_SECONDS);
                sums[processor].1 += flat.seconds(task, processor) * self.type_factors[task];
            }
        }
        let ratio =
            |(measured, expected): (f64, f64)| (expected > 0.0).then(|| measured / expected);
        let ratios = sums.into_iter().map(ratio).collect_vec();
        let sorted = ratios.iter().flatten().copied().sorted_by(f64::total_cmp).collect_vec();
        let median = sorted.get(sorted.len().saturating_sub(1) / 2).copied().unwrap_or(1.0);
        (ratios, median)
    }
}

/// The task with one second wherever it may run.
fn with_one_second(task: &Task) -> Task {
    match task.seconds_by_kind() {
        Some(times) => {
            task.clone().with_seconds_on(times.iter().map(|(kind, _)| (kind.clone(), 1.0)))
        }
        None => task.clone().with_seconds(1.0),
    }
}

/// The task with all its times multiplied by `factor`.
fn scaled(task: &Task, factor: f64) -> Result<Task, dvfs::Error> {
    let Some(seconds) = task.seconds() else {
        let graph = TaskGraph::new([task.clone()], [])?.with_cycles_times(factor)?;
        return Ok(graph.tasks()[0].clone());
    };
    let scaled = task.clone().with_seconds(seconds * factor);
    Ok(task.recorded_hertz().into_iter().fold(scaled, Task::with_recorded_hertz))
}
