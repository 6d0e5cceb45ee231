use std::fmt::{self, Display};
use std::sync::Arc;

use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};

use super::graph::cycle_error;
use super::valid_processors;
use crate::{Error, Processor, TaskGraph};

/// A graph on its processors: which tasks each one runs, and in what order. Clones share their data.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(into = "crate::stored::StoredMapping"))]
#[cfg_attr(feature = "serde", serde(try_from = "crate::stored::StoredMapping"))]
pub struct Mapping {
    graph: TaskGraph,
    processors: Arc<[Processor]>,
    orders: Arc<[Vec<usize>]>,
    hosts: Arc<[usize]>,
    /// Every task after all that it waits for.
    pub(crate) sequence: Arc<[usize]>,
    /// Grouped by the task that waits, as in `sequence`.
    pub(crate) waits: Arc<Vec<Wait>>,
    starts: Arc<[f64]>,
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
    /// [`Error::Input`] unless there is one list for each processor, and each task is listed once.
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
        valid_processors(processors)?;
        let orders = orders.into_iter().take(processors.len() + 1).map(Into::into);
        let orders: Arc<[Vec<usize>]> = orders.collect();
        if orders.len() != processors.len() {
            let value = if orders.len() < processors.len() { "too short" } else { "too long" };
            let remedy = format!("give one list for each of the {} processors", processors.len());
            return Err(InputError::new("orders", value, remedy).into());
        }
        let hosts = hosts(&orders, graph.tasks().len())?;
        let (sequence, waits) = sequence_and_waits(graph, &orders, &hosts)?;
        let mut mapping = Self {
            graph: graph.clone(),
            processors: processors.into(),
            orders,
            hosts: hosts.into(),
            sequence: sequence.into(),
            waits: waits.into(),
            starts: Arc::default(),
        };
        mapping.starts = mapping.earliest_starts(|task| mapping.least_seconds(task)).into();
        Ok(mapping)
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
        let ends = (0..self.starts.len()).map(|task| self.starts[task] + self.least_seconds(task));
        ends.fold(0.0, f64::max)
    }

    pub(crate) fn host(&self, task: usize) -> &Processor {
        &self.processors[self.hosts[task]]
    }

    pub(crate) fn least_seconds(&self, task: usize) -> f64 {
        self.graph.cycles(task) / self.host(task).fastest().hertz
    }

    pub(crate) fn earliest_starts(&self, seconds: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut starts = vec![0.0_f64; self.hosts.len()];
        for &Wait { before, after, delay } in self.waits.iter() {
            starts[after] = starts[after].max(starts[before] + seconds(before) + delay);
        }
        starts
    }

    pub(crate) fn latest_ends(&self, deadline: f64, seconds: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut ends = vec![deadline; self.hosts.len()];
        for &Wait { before, after, delay } in self.waits.iter().rev() {
            ends[before] = ends[before].min(ends[after] - seconds(after) - delay);
        }
        ends
    }

    /// For each task, when it must end so that no other has to move from `starts`.
    pub(crate) fn window_ends(&self, starts: &[f64], deadline: f64) -> Vec<f64> {
        let mut ends = vec![deadline; starts.len()];
        for wait in self.waits.iter() {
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
    let mut hosts = vec![None; tasks];
    for (processor, order) in orders.iter().enumerate() {
        for (place, &task) in order.iter().enumerate() {
            let remedy = match hosts.get_mut(task).map(|host| host.replace(processor)) {
                Some(None) => continue,
                Some(Some(first)) => format!("that task is already listed for processor {first}"),
                None => format!("there are {tasks} tasks, which count from 0"),
            };
            return Err(InputError::new(format!("orders[{processor}][{place}]"), task, remedy));
        }
    }
    let missing =
        |task| InputError::new("orders", format!("without task {task}"), "list every task");
    hosts.into_iter().enumerate().map(|(task, host)| host.ok_or_else(|| missing(task))).collect()
}

fn sequence_and_waits(
    graph: &TaskGraph,
    orders: &[Vec<usize>],
    hosts: &[usize],
) -> Result<(Vec<usize>, Vec<Wait>), Error> {
    let mut previous = vec![None; hosts.len()];
    for pair in orders.iter().flat_map(|order| order.windows(2)) {
        previous[pair[1]] = Some(pair[0] as u32);
    }
    let sequence =
        graph.links.with_turns(&previous).map_err(|cycle| cycle_error(graph.tasks(), cycle))?;
    let mut waits = Vec::with_capacity(graph.edges().len() + hosts.len());
    for &after in &sequence {
        // On one processor the order already keeps an edge.
        let parents = graph.links.parents.of(after).iter().copied();
        let remote = parents.filter(|&(before, _)| hosts[before as usize] != hosts[after]);
        let all = remote.chain(previous[after].map(|before| (before, 0.0)));
        waits.extend(all.map(|(before, delay)| Wait { before: before as usize, after, delay }));
    }
    Ok((sequence, waits))
}

/// Accepts a deadline that work of `makespan` seconds meets, give or take rounding.
pub(crate) fn valid_deadline(field: &str, deadline: f64, makespan: f64) -> Result<f64, Error> {
    let deadline = guard::non_negative(field, deadline, "time")?;
    match makespan <= deadline * (1.0 + 1e-11) {
        true => Ok(deadline),
        false => Err(Error::Infeasible { deadline, makespan, bound: makespan }),
    }
}
