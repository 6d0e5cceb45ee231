use std::fmt::{self, Display};
use std::sync::Arc;

use dvfs::flat::Flat;
use dvfs::{Mapping, Processor, TaskGraph};
use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};

use crate::coordinator::Coordinator;
use crate::error::Error;
use crate::estimates::Estimates;
use crate::job::Job;
use crate::policy::Fixed;
use crate::report::Report;
use crate::simulation::simulate;
use crate::troubles::{Scatter, Troubles, TrueTimes};

/// With this standard deviation, one factor in three is already beyond 150 or below 1/150.
const LARGEST_SIGMA: f64 = 5.0;

/// A graph on processors that do not behave as estimated, for simulated runs.
///
/// Files move over the graph's links, and share them if its [`Network`](dvfs::Network) does. Thinking takes no simulated
/// time. The same scenario and job always give the same run.
///
/// # Example
/// ```
/// use dvfs::{Processor, Scheduler, Task, TaskGraph};
/// use loadplan_workflow::Scenario;
///
/// let graph = TaskGraph::new(vec![Task::of_seconds(1.0); 40], [])?;
/// let processors = vec![Processor::of_speed(1.0)?; 2];
/// let scenario = Scenario::new(&graph, &processors)?.with_slowdown(0, 0.0, 3.0)?;
/// let plan = Scheduler::Heft.map(&graph, &processors)?;
/// assert_eq!(scenario.follow(&plan)?.seconds(), 60.0);
/// assert!(scenario.run(scenario.job())?.seconds() < 32.0);
/// # Ok::<(), loadplan_workflow::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Scenario {
    estimates: Estimates,
    troubles: Troubles,
    /// Tells this scenario's reports from others. Clones share it, and each change to the scenario replaces it.
    id: Arc<()>,
}

impl Scenario {
    /// A scenario in which nothing goes wrong.
    ///
    /// # Errors
    /// If the graph does not fit the processors, or a task has no time.
    pub fn new(graph: &TaskGraph, processors: &[Processor]) -> Result<Self, Error> {
        let estimates = Estimates::new(graph, processors, false)?;
        if let Some(task) = graph.tasks().iter().position(|task| !task.has_time()) {
            let remedy = "a scenario needs the true times; to simulate a run without estimates, leave them out of the job's graph";
            let error = InputError::new("its time", "missing", remedy);
            return Err(error.about(estimates.flat.describe(task)).into());
        }
        Ok(Self { estimates, troubles: Troubles::default(), id: Arc::default() })
    }

    /// Multiplies each task's time by a factor of its own, which is the same on every processor. The factors are
    /// log-normal with a median of 1, and `sigma` is the standard deviation of their logarithm: 0.3 is about ±30%.
    ///
    /// # Errors
    /// If `sigma` is not from 0 to 5.
    pub fn with_noise(self, sigma: f64, seed: u64) -> Result<Self, Error> {
        let noise = scatter("noise", sigma, seed)?;
        Ok(self.changed(|troubles| troubles.noise = noise))
    }

    /// Draws such a factor for each type of task and for each kind of processor. A scheduler can learn these factors.
    /// Tasks without a type are grouped by their depth in the graph.
    ///
    /// # Errors
    /// If `sigma` is not from 0 to 5.
    pub fn with_bias(self, sigma: f64, seed: u64) -> Result<Self, Error> {
        let bias = scatter("bias", sigma, seed)?;
        Ok(self.changed(|troubles| troubles.bias = bias))
    }

    /// From `time` on, the processor needs `factor` times as long as at the start, and nobody is told. A later slowdown
    /// with a factor of 1 lets it recover.
    ///
    /// # Errors
    /// If there is no such processor, `time` is negative, or `factor` is not above 0.
    pub fn with_slowdown(self, processor: usize, time: f64, factor: f64) -> Result<Self, Error> {
        let time = self.valid_moment(processor, time)?;
        let factor = guard::positive("factor", factor, "number")?;
        Ok(self.changed(|Troubles { slowdowns, .. }| {
            let index = slowdowns.partition_point(|slowdown| slowdown.1 <= time);
            slowdowns.insert(index, (processor, time, factor));
        }))
    }

    /// At `time` the processor is reported lost. With the last processor of a node go the node's files.
    ///
    /// # Errors
    /// If there is no such processor, it is lost already, or `time` is negative.
    pub fn with_loss(self, processor: usize, time: f64) -> Result<Self, Error> {
        let time = self.valid_moment(processor, time)?;
        if self.troubles.losses.iter().any(|loss| loss.0 == processor) {
            return Err(InputError::new("processor", processor, "it has a loss already").into());
        }
        Ok(self.changed(|Troubles { losses, .. }| {
            losses.insert(losses.partition_point(|loss| loss.1 <= time), (processor, time));
        }))
    }

    /// The same troubles for another graph or other processors.
    ///
    /// # Errors
    /// As [`new`](Self::new), or if a processor that slows down or is lost is missing.
    pub fn for_graph(&self, graph: &TaskGraph, processors: &[Processor]) -> Result<Self, Error> {
        let Troubles { slowdowns, losses, .. } = &self.troubles;
        let scenario = Self { troubles: self.troubles.clone(), ..Self::new(graph, processors)? };
        for (processor, time) in
            slowdowns.iter().map(|&(processor, time, _)| (processor, time)).chain(losses.clone())
        {
            scenario.valid_moment(processor, time)?;
        }
        Ok(scenario)
    }

    /// The graph, whose times are the estimates.
    pub fn graph(&self) -> &TaskGraph {
        &self.estimates.graph
    }

    /// The processors.
    pub fn processors(&self) -> &[Processor] {
        &self.estimates.processors
    }

    /// The job of this graph and these processors, [with repeats](Job::with_repeats).
    pub fn job(&self) -> Job {
        Job::new(self.graph(), self.processors()).with_repeats()
    }

    /// Simulates a job. Its graph may have other estimates than the scenario's, or none, and other speeds of links.
    ///
    /// # Errors
    /// [`Error::Input`] if the job has other tasks, files, processors or nodes, or runs a task where it cannot run.
    /// Otherwise as [`Coordinator::next_action`].
    pub fn run(&self, job: Job) -> Result<Report, Error> {
        let is_whole_run = job.resumed.is_none();
        let coordinator = Coordinator::new(job)?;
        if !have_same_shape(coordinator.state().flat(), &self.estimates.flat) {
            let remedy =
                "give it the scenario's tasks, files, processors and nodes, without shared storage";
            return Err(InputError::new("job", "that of another graph", remedy).into());
        }
        let mut report = simulate(coordinator, &self.estimates, &self.troubles)?;
        report.scenario_id = is_whole_run.then(|| self.id.clone());
        Ok(report)
    }

    /// Simulates a [fixed](Fixed) mapping.
    ///
    /// # Errors
    /// As [`run`](Self::run).
    pub fn follow(&self, mapping: &Mapping) -> Result<Report, Error> {
        self.run(self.job().with_policy(Fixed::new(mapping)))
    }

    /// A makespan that no scheduler beats, even one that knows the true times. It ignores transfers and losses.
    pub fn floor(&self) -> f64 {
        TrueTimes::new(&self.estimates, &self.troubles).floor()
    }

    /// Whether the report is that of a whole run of this scenario, or of a clone of it. It is public only for the lab.
    #[doc(hidden)]
    pub fn has_made(&self, report: &Report) -> bool {
        report.scenario_id.as_ref().is_some_and(|id| Arc::ptr_eq(id, &self.id))
    }

    /// The calls that add this scenario's troubles, as Rust code. It is public only for the lab.
    #[doc(hidden)]
    pub fn troubles_as_rust(&self) -> String {
        let Troubles { noise, bias, slowdowns, losses } = &self.troubles;
        let scatters = [("noise", noise), ("bias", bias)].into_iter();
        (scatters.filter(|(_, scatter)| scatter.sigma > 0.0))
            .map(|(name, Scatter { sigma, seed })| format!(".with_{name}({sigma:?}, {seed})?"))
            .chain(slowdowns.iter().map(|slowdown| format!(".with_slowdown{slowdown:?}?")))
            .chain(losses.iter().map(|loss| format!(".with_loss{loss:?}?")))
            .collect()
    }

    fn changed(mut self, change: impl FnOnce(&mut Troubles)) -> Self {
        change(&mut self.troubles);
        Self { id: Arc::default(), ..self }
    }

    fn valid_moment(&self, processor: usize, time: f64) -> Result<f64, InputError> {
        guard::count("processor", processor, 0..=self.processors().len() - 1)?;
        guard::non_negative("time", time, "time")
    }
}

impl PartialEq for Scenario {
    fn eq(&self, other: &Self) -> bool {
        (self.graph(), self.processors(), &self.troubles)
            == (other.graph(), other.processors(), &other.troubles)
    }
}

impl Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Troubles { noise, bias, slowdowns, losses } = &self.troubles;
        write!(
            f,
            "{} tasks on {} processors",
            self.graph().tasks().len(),
            self.processors().len()
        )?;
        let amounts = [
            ("noise", noise.sigma),
            ("bias", bias.sigma),
            ("slowdowns", slowdowns.len() as f64),
            ("losses", losses.len() as f64),
        ];
        let mut present = amounts.into_iter().filter(|&(_, amount)| amount > 0.0);
        present.try_for_each(|(name, amount)| write!(f, ", {name} {}", Figure(amount)))
    }
}

fn scatter(field: &str, sigma: f64, seed: u64) -> Result<Scatter, InputError> {
    if (0.0..=LARGEST_SIGMA).contains(&sigma) {
        return Ok(Scatter { sigma, seed });
    }
    let remedy =
        format!("give a standard deviation from 0 to {LARGEST_SIGMA}, such as 0.3 for about 30%");
    Err(guard::refuse(field, sigma, remedy))
}

fn have_same_shape(a: &Flat, b: &Flat) -> bool {
    (a.tasks(), a.files(), a.processors()) == (b.tasks(), b.files(), b.processors())
        && (0..a.files())
            .all(|file| (a.writer(file), a.readers(file)) == (b.writer(file), b.readers(file)))
        && (0..a.processors()).all(|processor| a.node_of(processor) == b.node_of(processor))
}
