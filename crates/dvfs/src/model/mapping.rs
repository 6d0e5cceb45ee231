use std::fmt::{self, Display};
use std::sync::{Arc, OnceLock};

use loadplan_core::solver::{Figure, guard};
use loadplan_core::{InputError, Row, Span, Timeline};

use super::graph::cycle_error;
use super::pace::{Paces, watts_of_cores};
use super::{Kind, at_fixed_points, valid_processors};
use crate::{Error, OperatingPoint, Processor, Schedule, TaskGraph};

/// A graph on its processors: which tasks each one runs, and in what order. Clones share their data.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(into = "crate::stored::StoredMapping"))]
#[cfg_attr(feature = "serde", serde(try_from = "crate::stored::StoredMapping"))]
pub struct Mapping {
    graph: TaskGraph,
    processors: Arc<[Processor]>,
    kinds: Arc<[Kind]>,
    orders: Arc<[Vec<usize>]>,
    hosts: Arc<Vec<usize>>,
    /// Every task after all that it waits for.
    pub(crate) sequence: Arc<Vec<usize>>,
    /// By task: the one before it on its processor.
    previous: Arc<Vec<Option<u32>>>,
    starts: Arc<Vec<f64>>,
    makespan: f64,
    /// By task, where each stands for several cores that run together on one clock.
    cores: Option<Arc<[u32]>>,
    /// Made on first use, since only energy needs them.
    paces: Arc<OnceLock<Paces>>,
}

impl PartialEq for Mapping {
    fn eq(&self, other: &Self) -> bool {
        (&self.graph, &self.processors, &self.orders)
            == (&other.graph, &other.processors, &other.orders)
    }
}

/// `after` starts at least `delay` after `before` has ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Wait {
    pub before: usize,
    pub after: usize,
    pub delay: f64,
}

impl Mapping {
    /// A mapping of your own: for each processor, its tasks in the order in which they run.
    ///
    /// # Errors
    /// [`Error::Input`] unless there is one list for each processor, and each task is listed once,
    /// for a processor that it can run on.
    /// [`Error::Cycle`] if the orders contradict the edges.
    ///
    /// # Example
    /// ```
    /// # use dvfs::{Edge, Mapping, Processor, Task, TaskGraph};
    /// let graph = TaskGraph::new([1e9, 2e9].map(Task::new), [Edge::new(0, 1).with_delay_seconds(0.5)])?;
    /// let processors = vec![Processor::xscale(); 2];
    /// assert_eq!(Mapping::new(&graph, &processors, [[0], [1]])?.makespan(), 3.5);
    /// assert_eq!(Mapping::new(&graph, &processors, [vec![0, 1], vec![]])?.makespan(), 3.0);
    /// # Ok::<(), dvfs::Error>(())
    /// ```
    pub fn new(
        graph: &TaskGraph,
        processors: &[Processor],
        orders: impl IntoIterator<Item = impl Into<Vec<usize>>>,
    ) -> Result<Self, Error> {
        Ok(Self::untimed(graph, processors, orders)?.with_times())
    }

    /// Each processor is a clock, and each task a stretch in which `cores` run on it. Every edge keeps its delay.
    pub(crate) fn of_stretches(
        graph: &TaskGraph,
        clocks: &[Processor],
        orders: Vec<Vec<usize>>,
        cores: Vec<u32>,
    ) -> Result<Self, Error> {
        Ok(Self { cores: Some(cores.into()), ..Self::untimed(graph, clocks, orders)? }.with_times())
    }

    fn with_times(self) -> Self {
        let starts = self.earliest_starts(|task| self.least_seconds(task));
        let ends = starts.iter().enumerate().map(|(task, start)| start + self.least_seconds(task));
        Self { makespan: ends.fold(0.0, f64::max), starts: starts.into(), ..self }
    }

    /// The same times at other powers. The graph's tasks and edges, and the processors' speeds, must be as they were.
    pub(crate) fn with_powers(&self, graph: TaskGraph, processors: Vec<Processor>) -> Self {
        Self { graph, processors: processors.into(), paces: Arc::default(), ..self.clone() }
    }

    /// For a scheduler, which has worked out the times at full speed already.
    pub(crate) fn timed(
        graph: &TaskGraph,
        processors: &[Processor],
        orders: impl IntoIterator<Item = Vec<usize>>,
        starts: Vec<f64>,
        makespan: f64,
    ) -> Result<Self, Error> {
        Ok(Self { starts: starts.into(), makespan, ..Self::untimed(graph, processors, orders)? })
    }

    fn untimed(
        graph: &TaskGraph,
        processors: &[Processor],
        orders: impl IntoIterator<Item = impl Into<Vec<usize>>>,
    ) -> Result<Self, Error> {
        graph.accepts(processors)?;
        let orders = orders.into_iter().take(processors.len() + 1).map(Into::into);
        let orders: Arc<[Vec<usize>]> = orders.collect();
        if orders.len() != processors.len() {
            let value = if orders.len() < processors.len() { "too short" } else { "too long" };
            let remedy = format!("give one list for each of the {} processors", processors.len());
            return Err(InputError::new("orders", value, remedy).into());
        }
        let hosts = hosts(&orders, graph.tasks().len())?;
        let kinds: Arc<[Kind]> =
            processors.iter().map(|processor| graph.times.kind_of(processor)).collect();
        if let Some(task) = (0..hosts.len())
            .find(|&task| graph.times.seconds(task, kinds[hosts[task]]) == Some(f64::INFINITY))
        {
            let error = InputError::new(
                "its processor",
                hosts[task],
                "it has no time for that kind, so give it another",
            );
            return Err(error.about(graph.tasks()[task].label(task)).into());
        }
        let mut previous = vec![None; hosts.len()];
        for pair in orders.iter().flat_map(|order| order.windows(2)) {
            previous[pair[1]] = Some(pair[0] as u32);
        }
        let sequence = graph
            .adjacency
            .order_with_predecessors(&previous)
            .map_err(|cycle| cycle_error(graph.tasks(), cycle))?;
        Ok(Self {
            graph: graph.clone(),
            processors: processors.into(),
            kinds,
            orders,
            hosts: hosts.into(),
            sequence: sequence.into(),
            previous: previous.into(),
            starts: Arc::default(),
            makespan: 0.0,
            cores: None,
            paces: Arc::default(),
        })
    }

    /// A mapping from each task's processor. A processor runs its tasks by index, parents first.
    ///
    /// # Errors
    /// Unless there is one existing processor for each task.
    pub fn from_assignment(
        graph: &TaskGraph,
        processors: &[Processor],
        assignment: &[usize],
    ) -> Result<Self, Error> {
        valid_processors(processors)?;
        let tasks = graph.tasks().len();
        guard::count("assignment.len()", assignment.len(), tasks..=tasks)?;
        if let Some(task) = assignment.iter().position(|&host| host >= processors.len()) {
            let field = format!("assignment[{task}]");
            guard::count(&field, assignment[task], 0..=processors.len() - 1)?;
        }
        Self::in_sequence(graph, processors, assignment, &graph.sequence)
    }

    pub(crate) fn in_sequence(
        graph: &TaskGraph,
        processors: &[Processor],
        hosts: &[usize],
        sequence: &[usize],
    ) -> Result<Self, Error> {
        let mut orders = vec![Vec::new(); processors.len()];
        sequence.iter().for_each(|&task| orders[hosts[task]].push(task));
        Self::new(graph, processors, orders)
    }

    /// The graph.
    pub fn graph(&self) -> &TaskGraph {
        &self.graph
    }

    /// The processors, unused ones too.
    pub fn processors(&self) -> &[Processor] {
        &self.processors
    }

    /// For each processor, its tasks in the order in which they run.
    pub fn orders(&self) -> &[Vec<usize>] {
        &self.orders
    }

    /// For each task, its processor.
    pub fn assignment(&self) -> &[usize] {
        &self.hosts
    }

    /// The number of processors that have a task.
    pub fn processors_used(&self) -> usize {
        self.orders.iter().filter(|order| !order.is_empty()).count()
    }

    /// For each task, when it starts if all run at full speed and as early as they can.
    pub fn full_speed_starts(&self) -> &[f64] {
        &self.starts
    }

    /// The seconds that the graph takes at full speed: the shortest deadline that it can meet.
    pub fn makespan(&self) -> f64 {
        self.makespan
    }

    /// One spell for each task, in the tasks' order, at full speed and as early as it can run.
    pub fn schedule(&self) -> Schedule {
        Schedule::new(at_fixed_points(
            self,
            &Vec::from_iter(self.processors.iter().map(Processor::fastest)),
        ))
    }

    /// A row for each processor at full speed, with a span of the kind "compute" for each task.
    pub fn timeline(&self) -> Timeline {
        let span = |&task: &usize| {
            Span::new("compute", self.starts[task]..self.starts[task] + self.least_seconds(task))
                .map(|span| span.with_name(self.span_name(task)))
        };
        let row = |(index, order): (usize, &Vec<usize>)| {
            Row::new(self.row_label(index)).with_spans(order.iter().flat_map(span))
        };
        Timeline::new(self.orders.iter().enumerate().map(row))
    }

    pub(super) fn span_name(&self, task: usize) -> String {
        self.graph.tasks()[task].name().map_or_else(|| task.to_string(), Into::into)
    }

    pub(super) fn row_label(&self, processor: usize) -> String {
        format!("{} {processor}", self.processors[processor].name().unwrap_or("processor"))
    }

    pub(crate) fn host(&self, task: usize) -> &Processor {
        &self.processors[self.hosts[task]]
    }

    /// `None` if every task runs by its processor's table.
    pub(super) fn paces(&self) -> Option<&Paces> {
        (self.graph.has_own_paces() || self.cores.is_some())
            .then(|| self.paces.get_or_init(|| Paces::new(self)))
    }

    pub(super) fn cores(&self, task: usize) -> u32 {
        self.cores.as_ref().map_or(1, |cores| cores[task])
    }

    /// The ticks of its processor's clock, at the highest frequency.
    pub(crate) fn cycles(&self, task: usize) -> f64 {
        let host = self.host(task);
        self.listed_seconds(task)
            .map_or(self.graph.cycles(task) / host.work_per_cycle(), |seconds| {
                seconds * host.fastest().hertz
            })
    }

    /// For a task without a profile.
    pub(crate) fn seconds_at(&self, task: usize, hertz: f64) -> f64 {
        if self.graph.has_own_paces() {
            return self.least_seconds(task)
                * self.graph.tasks()[task].stretch(self.host(task), hertz);
        }
        self.proportional_seconds(task, hertz)
    }

    pub(crate) fn least_seconds(&self, task: usize) -> f64 {
        self.proportional_seconds(task, self.host(task).fastest().hertz)
    }

    fn proportional_seconds(&self, task: usize, hertz: f64) -> f64 {
        let host = self.host(task);
        self.listed_seconds(task)
            .map_or(self.graph.cycles(task) / (hertz * host.work_per_cycle()), |seconds| {
                seconds * (host.fastest().hertz / hertz)
            })
    }

    /// The task's point nearest to `hertz`, which may have been rounded; at 0, that of full speed.
    pub(crate) fn point_near(&self, task: usize, hertz: f64) -> OperatingPoint {
        let (host, profile) = (
            self.host(task),
            self.graph.first_profiled.and_then(|_| self.graph.tasks()[task].profile()),
        );
        let wanted = if hertz == 0.0 {
            profile.map_or(host.fastest().hertz, |own| own.quickest().0)
        } else {
            hertz
        };
        let nearer = |a: &OperatingPoint, b: &OperatingPoint| {
            (a.hertz - wanted).abs().total_cmp(&(b.hertz - wanted).abs())
        };
        let nearest = match profile {
            Some(profile) => profile.points().min_by(nearer),
            None => {
                let above = host.points().partition_point(|point| point.hertz < wanted);
                host.points()[above.saturating_sub(1)..].iter().copied().take(2).min_by(nearer)
            }
        };
        let point = nearest.unwrap_or(host.fastest());
        OperatingPoint { watts: watts_of_cores(host, point.watts, self.cores(task)), ..point }
    }

    fn listed_seconds(&self, task: usize) -> Option<f64> {
        if self.graph.times.is_empty() {
            None
        } else {
            self.graph.times.seconds(task, self.kinds[self.hosts[task]])
        }
    }

    /// What `after` waits for. On one processor the order already keeps an edge.
    pub(crate) fn waits_of(&self, after: usize) -> impl Iterator<Item = Wait> + '_ {
        let remote = self.graph.adjacency.parents.of(after).iter().filter_map(move |link| {
            let (from, to) = (self.hosts[link.task as usize], self.hosts[after]);
            (from != to || self.cores.is_some())
                .then(|| (link.task, self.graph.delay(link, from, to)))
        });
        let all = remote.chain(self.previous[after].map(|before| (before, 0.0)));
        all.map(move |(before, delay)| Wait { before: before as usize, after, delay })
    }

    pub(crate) fn earliest_starts(&self, seconds: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut starts = vec![0.0; self.hosts.len()];
        // A task's length, until its turn comes.
        let mut ends: Vec<_> = (0..starts.len()).map(seconds).collect();
        for &task in self.sequence.iter() {
            starts[task] =
                self.waits_of(task).map(|wait| ends[wait.before] + wait.delay).fold(0.0, f64::max);
            ends[task] += starts[task];
        }
        starts
    }

    /// When the last task ends, if all start as early as they can.
    pub(crate) fn end_with(&self, seconds: &[f64]) -> f64 {
        let starts = self.earliest_starts(|task| seconds[task]);
        starts.iter().zip(seconds).map(|(start, seconds)| start + seconds).fold(0.0, f64::max)
    }

    pub(crate) fn latest_ends(&self, deadline: f64, seconds: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut ends = vec![deadline; self.hosts.len()];
        for &task in self.sequence.iter().rev() {
            let start = ends[task] - seconds(task);
            self.waits_of(task)
                .for_each(|wait| ends[wait.before] = ends[wait.before].min(start - wait.delay));
        }
        ends
    }

    /// For each task, when it must end so that no other has to move from `starts`.
    pub(crate) fn window_ends(&self, starts: &[f64], deadline: f64) -> Vec<f64> {
        let mut ends = vec![deadline; starts.len()];
        for wait in (0..starts.len()).flat_map(|task| self.waits_of(task)) {
            ends[wait.before] = ends[wait.before].min(starts[wait.after] - wait.delay);
        }
        ends
    }
}

impl Display for Mapping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (tasks, used, all) = (self.hosts.len(), self.processors_used(), self.processors.len());
        let makespan = Figure(self.makespan());
        write!(f, "{tasks} tasks on {used} of {all} processors take {makespan} s at full speed")
    }
}

fn hosts(orders: &[Vec<usize>], tasks: usize) -> Result<Vec<usize>, InputError> {
    const UNLISTED: usize = usize::MAX;
    let mut hosts = vec![UNLISTED; tasks];
    for (processor, order) in orders.iter().enumerate() {
        for (place, &task) in order.iter().enumerate() {
            let remedy = match hosts.get_mut(task).map(|host| std::mem::replace(host, processor)) {
                Some(UNLISTED) => continue,
                Some(first) => format!("that task is already listed for processor {first}"),
                None => format!("there are {tasks} tasks, which count from 0"),
            };
            return Err(InputError::new(format!("orders[{processor}][{place}]"), task, remedy));
        }
    }
    match hosts.iter().position(|&host| host == UNLISTED) {
        Some(task) => {
            Err(InputError::new("orders", format!("without task {task}"), "list every task"))
        }
        None => Ok(hosts),
    }
}

/// Accepts a deadline that work of `makespan` seconds meets, give or take rounding.
pub(crate) fn valid_deadline(field: &str, deadline: f64, makespan: f64) -> Result<f64, Error> {
    let deadline = guard::non_negative(field, deadline, "time")?;
    match makespan <= deadline * (1.0 + 1e-11) {
        true => Ok(deadline),
        false => Err(Error::Infeasible { deadline, makespan, bound: makespan }),
    }
}
