use std::collections::HashMap;
use std::fmt::{self, Display};
use std::sync::Arc;

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};
use petgraph::Direction::Incoming;
use petgraph::graph::{DiGraph, NodeIndex};

use super::adjacency::{Adjacency, Link};
use super::file::Files;
use super::limits::{MAX_EDGES, MAX_TASKS};
use super::route::{speed_table, validate_speed};
use super::task::Work;
use super::task_index::TaskIndex;
use crate::{Edge, Error, File, Network, Task};

/// Tasks and the edges between them, without a cycle. Clones share their data.
#[derive(Clone)]
pub struct TaskGraph {
    tasks: Arc<[Task]>,
    edges: Arc<DiGraph<(), Edge>>,
    bytes_per_second: Option<f64>,
    links: Option<Arc<[Vec<f64>]>>,
    network: Option<Network>,
    pub(super) files: Arc<Files>,
    platform_watts: f64,
    pub(crate) adjacency: Arc<Adjacency>,
    pub(crate) index: Arc<TaskIndex>,
    topological_order: Arc<[usize]>,
}

impl TaskGraph {
    /// A graph of these tasks, in any order and in any number of parts.
    ///
    /// # Errors
    /// [`Error::Cycle`] with the tasks on it. [`Error::Input`] for an edge to a task that does not
    /// exist, a number that is negative or not finite, or a size above the limits.
    pub fn new(
        tasks: impl IntoIterator<Item = Task>,
        edges: impl IntoIterator<Item = Edge>,
    ) -> Result<Self, Error> {
        let too_many = |field, most| {
            InputError::new(field, format!("a list of more than {most}"), "give fewer").into()
        };
        let tasks: Vec<_> = tasks.into_iter().take(MAX_TASKS + 1).collect();
        if tasks.len() > MAX_TASKS {
            return Err(too_many("tasks", MAX_TASKS));
        }
        let mut graph = DiGraph::with_capacity(tasks.len(), 0);
        for (index, task) in tasks.iter().enumerate() {
            task.validate().map_err(|error| error.about(task.describe(index)))?;
            graph.add_node(());
        }
        for (index, edge) in edges.into_iter().enumerate() {
            if index == MAX_EDGES {
                return Err(too_many("edges", MAX_EDGES));
            }
            edge.validate(tasks.len()).map_err(|e| e.about(format_args!("edge {index}")))?;
            graph.add_edge(NodeIndex::new(edge.parent), NodeIndex::new(edge.child), edge);
        }
        let adjacency = adjacency(&tasks, &graph, None);
        let order = adjacency.order_by_least_key(|_| 0.0);
        Ok(Self {
            topological_order: order.map_err(|cycle| cycle_error(&tasks, cycle))?.into(),
            index: TaskIndex::new(&tasks)?.into(),
            platform_watts: 0.0,
            links: None,
            network: None,
            files: Arc::default(),
            tasks: tasks.into(),
            edges: graph.into(),
            adjacency,
            bytes_per_second: None,
        })
    }

    /// Sets the speed at which data moves between processors. A graph whose edges carry bytes cannot be planned without
    /// one. With `f64::INFINITY`, data moves in no time.
    ///
    /// # Errors
    /// If it is not above 0.
    pub fn with_bytes_per_second(self, speed: f64) -> Result<Self, Error> {
        validate_speed(|| "bytes_per_second".into(), speed)?;
        let adjacency = adjacency(&self.tasks, &self.edges, Some(speed));
        Ok(Self { adjacency, bytes_per_second: Some(speed), links: None, network: None, ..self })
    }

    /// Sets a speed for each pair of processors instead, as `bytes_per_second[from][to]`. An infinite one moves
    /// data in no time, and the diagonal is not looked at. The graph then runs only on that many processors.
    ///
    /// # Errors
    /// If the table is not square, has over 2,000 rows, or has a speed that is not above 0.
    ///
    /// # Example
    /// ```
    /// # use dvfs::*;
    /// let graph = TaskGraph::new([1.0, 1.0].map(Task::of_seconds), [Edge::new(0, 1).with_bytes(6.0)])?;
    /// let graph = graph.with_links([[0.0, 3.0], [1.0, 0.0]])?;
    /// let processors = vec![Processor::of_speed(1.0)?; 2];
    /// assert_eq!(Mapping::from_assignment(&graph, &processors, &[0, 1])?.makespan(), 4.0);
    /// assert_eq!(Mapping::from_assignment(&graph, &processors, &[1, 0])?.makespan(), 8.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn with_links(
        self,
        bytes_per_second: impl IntoIterator<Item = impl Into<Vec<f64>>>,
    ) -> Result<Self, Error> {
        let links = Some(speed_table(bytes_per_second)?);
        let adjacency = adjacency(&self.tasks, &self.edges, None);
        Ok(Self { adjacency, bytes_per_second: None, links, network: None, ..self })
    }

    /// Puts the processors into the nodes of a network, in place of a speed or links between processors. The graph then
    /// runs only on as many processors as the nodes hold.
    #[must_use]
    pub fn with_network(self, network: Network) -> Self {
        let adjacency = adjacency(&self.tasks, &self.edges, None);
        Self { adjacency, bytes_per_second: None, links: None, network: Some(network), ..self }
    }

    /// Sets the files that the tasks pass on, in place of any earlier ones.
    ///
    /// The first edge from a file's writer to a reader carries it, and is added if there is none. The bytes of an edge
    /// that carries files are the sum of theirs.
    ///
    /// # Errors
    /// As [`new`](Self::new), or if an edge that carries files has other bytes than their sum.
    ///
    /// # Example
    /// ```
    /// # use dvfs::*;
    /// let graph = TaskGraph::new([1.0; 3].map(Task::of_seconds), [])?.with_files([File::new(0, [1, 2]).with_bytes(10.0)])?;
    /// let graph = graph.with_network(Network::of_speed([Node::of_processors([0]), Node::of_processors([1, 2])], 5.0)?);
    /// let mapping = Mapping::new(&graph, &vec![Processor::of_speed(1.0)?; 3], [[0], [1], [2]])?;
    /// assert_eq!((mapping.transfers().len(), mapping.makespan()), (1, 1.0 + 2.0 + 1.0));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn with_files(self, files: impl IntoIterator<Item = File>) -> Result<Self, Error> {
        let without_files = |(index, edge): (usize, Edge)| match self.files.largest_on(index) {
            Some(_) => edge.with_bytes(0.0),
            None => edge,
        };
        let mut edges = self.edges().enumerate().map(without_files).collect();
        let files = Files::laid_onto(&mut edges, self.tasks.len(), files)?.into();
        if self.edges().eq(edges.iter().copied()) {
            return Ok(Self { files, ..self });
        }
        Ok(Self { files, ..self.rebuilt(self.tasks.iter().cloned(), edges)? })
    }

    /// Sets the power that the rest of the machine draws until the last task ends. With it, ending early can pay.
    ///
    /// # Errors
    /// If it is negative or not finite.
    pub fn with_platform_watts(self, watts: f64) -> Result<Self, Error> {
        Ok(Self { platform_watts: guard::non_negative("platform_watts", watts, "power")?, ..self })
    }

    /// Multiplies every task's cycles or times. A task of seconds gets the cycles of a run at `factor` GHz, which takes
    /// the place of any [clock that was recorded](Task::with_recorded_hertz) for it.
    ///
    /// # Errors
    /// If `factor` or a product is not a usable number.
    pub fn with_cycles_times(self, factor: f64) -> Result<Self, Error> {
        let factor = guard::positive("factor", factor, "number")?;
        let mut profiles = HashMap::new();
        let tasks: Vec<_> =
            self.tasks.iter().map(|task| task.scaled(factor, &mut profiles)).try_collect()?;
        self.with_tasks(tasks)
    }

    /// The same edges, files, network and platform power, between other tasks.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn with_tasks(&self, tasks: impl IntoIterator<Item = Task>) -> Result<Self, Error> {
        let graph = self.rebuilt(tasks, self.edges())?;
        self.files.validate(graph.tasks.len())?;
        Ok(Self { files: self.files.clone(), ..graph })
    }

    /// A graph of other tasks and edges, with the same network and platform power but without files.
    fn rebuilt(
        &self,
        tasks: impl IntoIterator<Item = Task>,
        edges: impl IntoIterator<Item = Edge>,
    ) -> Result<Self, Error> {
        let graph = Self {
            links: self.links.clone(),
            network: self.network.clone(),
            platform_watts: self.platform_watts,
            ..Self::new(tasks, edges)?
        };
        self.bytes_per_second.into_iter().try_fold(graph, Self::with_bytes_per_second)
    }

    /// The tasks, as they were given.
    pub fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    /// The edges, as they were given.
    pub fn edges(&self) -> impl ExactSizeIterator<Item = Edge> + '_ {
        self.edges.raw_edges().iter().map(|edge| edge.weight)
    }

    /// The edges that `task` waits for; none if it does not exist.
    pub fn edges_into(&self, task: usize) -> impl Iterator<Item = Edge> + '_ {
        let node = NodeIndex::new(task.min(self.tasks.len()));
        self.edges.edges_directed(node, Incoming).map(|edge| *edge.weight())
    }

    /// Every task after its parents, and otherwise by index.
    pub fn topological_order(&self) -> &[usize] {
        &self.topological_order
    }

    /// The speed at which data moves, if it is set.
    pub fn bytes_per_second(&self) -> Option<f64> {
        self.bytes_per_second
    }

    /// The speed for each pair of processors, if that is set. The diagonal is infinite.
    pub fn links(&self) -> Option<&[Vec<f64>]> {
        self.links.as_deref()
    }

    /// The network, if one is set.
    pub fn network(&self) -> Option<&Network> {
        self.network.as_ref()
    }

    /// The files, as they were given.
    pub fn files(&self) -> &[File] {
        &self.files.list
    }

    /// The power that is drawn until the last task ends.
    pub fn platform_watts(&self) -> f64 {
        self.platform_watts
    }

    /// An edge's whole delay between two processors: the fixed one, and the time for its data. With
    /// [`links`](Self::links) or a [`network`](Self::network) that time depends on the pair, and is left out.
    pub fn delay_seconds(&self, edge: &Edge) -> f64 {
        edge.whole_delay(self.bytes_per_second)
    }

    /// The cycles of all tasks.
    pub fn total_cycles(&self) -> f64 {
        self.tasks.iter().fold(0.0, |sum, task| sum + task.cycles())
    }

    /// The most cycles on one path.
    pub fn critical_path_cycles(&self) -> f64 {
        let mut done = vec![0.0; self.tasks.len()];
        for &task in self.topological_order() {
            let before = self.edges_into(task).map(|edge| done[edge.parent]).fold(0.0, f64::max);
            done[task] = before + self.tasks[task].cycles();
        }
        done.into_iter().fold(0.0, f64::max)
    }

    /// The tasks by rising `key`, but each after its parents. Ties go to the lowest index.
    pub(crate) fn order_by(&self, key: impl Fn(usize) -> f64) -> Vec<usize> {
        // The only error is a cycle, which `new` has ruled out.
        self.adjacency.order_by_least_key(key).unwrap_or_default()
    }

    /// The edges into `task`, as the solvers walk them.
    #[inline]
    pub(crate) fn parents(&self, task: usize) -> &[Link] {
        self.adjacency.parents.of(task)
    }

    /// How messages name a task.
    pub(crate) fn describe(&self, task: usize) -> String {
        self.tasks[task].describe(task)
    }

    #[inline]
    pub(crate) fn edge(&self, index: usize) -> &Edge {
        &self.edges.raw_edges()[index].weight
    }
}

impl PartialEq for TaskGraph {
    fn eq(&self, other: &Self) -> bool {
        (&self.tasks, self.bytes_per_second, &self.links, self.platform_watts)
            == (&other.tasks, other.bytes_per_second, &other.links, other.platform_watts)
            && (&self.network, self.files()) == (&other.network, other.files())
            && self.edges().eq(other.edges())
    }
}

/// Leaves out what is derived from the tasks and edges.
impl fmt::Debug for TaskGraph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("TaskGraph"))
            .field("tasks", &self.tasks)
            .field("edges", &self.edges().collect_vec())
            .field("bytes_per_second", &self.bytes_per_second)
            .field("links", &self.links)
            .field("network", &self.network)
            .field("files", &self.files())
            .field("platform_watts", &self.platform_watts)
            .finish()
    }
}

impl Display for TaskGraph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (tasks, edges) = (self.tasks.len(), self.edges.edge_count());
        write!(f, "{tasks} tasks with {edges} edges")?;
        let seconds =
            |task: &Task| task.seconds().filter(|_| !matches!(task.work, Work::Cycles(_)));
        if self.tasks.iter().all(|task| matches!(task.work, Work::Cycles(_))) {
            write!(f, " and {} cycles", Figure(self.total_cycles()))
        } else if let Some(total) = self.tasks.iter().map(seconds).sum::<Option<f64>>() {
            write!(f, " and {} s of work", Figure(total))
        } else {
            Ok(())
        }
    }
}

fn adjacency(
    tasks: &[Task],
    graph: &DiGraph<(), Edge>,
    bytes_per_second: Option<f64>,
) -> Arc<Adjacency> {
    let edges = graph.raw_edges().iter().map(|edge| edge.weight);
    let delays = edges.map(|edge| (edge.parent, edge.child, edge.whole_delay(bytes_per_second)));
    Adjacency::new(tasks.len(), delays).into()
}

pub(super) fn cycle_error(tasks: &[Task], cycle: Vec<usize>) -> Error {
    let names = cycle.iter().map(|&task| tasks[task].describe(task)).collect();
    Error::Cycle { tasks: cycle, names }
}
