use std::fmt::{self, Display};
use std::sync::Arc;

use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};
use petgraph::Direction::Incoming;
use petgraph::graph::{DiGraph, NodeIndex};

use super::adjacency::Adjacency;
use crate::Error;

/// The most tasks in a graph.
pub const MAX_TASKS: usize = 1_000_000;

/// The most edges in a graph.
pub const MAX_EDGES: usize = 10_000_000;

/// Work that runs on one processor. [`TaskGraph::new`] checks its number.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
#[must_use]
pub struct Task {
    cycles: f64,
    name: Option<String>,
}

impl Task {
    /// A task of this many clock cycles, which may be 0.
    pub fn new(cycles: f64) -> Self {
        Self { cycles, name: None }
    }

    /// Sets the name that messages show.
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// The clock cycles that it needs.
    pub fn cycles(&self) -> f64 {
        self.cycles
    }

    /// The name, if it has one.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }
}

/// One task must end before another starts. [`TaskGraph::new`] checks its numbers.
///
/// Its delay and its data count only if the two run on different processors.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
#[must_use]
pub struct Edge {
    parent: usize,
    child: usize,
    delay_seconds: f64,
    bytes: f64,
}

impl Edge {
    /// `child` waits for `parent`. Both are places in the list of tasks.
    pub fn new(parent: usize, child: usize) -> Self {
        Self { parent, child, delay_seconds: 0.0, bytes: 0.0 }
    }

    /// Sets a fixed delay. The default is 0.
    pub fn with_delay_seconds(self, delay_seconds: f64) -> Self {
        Self { delay_seconds, ..self }
    }

    /// Sets the data to move, which [`TaskGraph::with_bytes_per_second`] turns into more delay.
    pub fn with_bytes(self, bytes: f64) -> Self {
        Self { bytes, ..self }
    }

    /// The task that comes first.
    pub fn parent(&self) -> usize {
        self.parent
    }

    /// The task that waits.
    pub fn child(&self) -> usize {
        self.child
    }

    /// The fixed delay.
    pub fn delay_seconds(&self) -> f64 {
        self.delay_seconds
    }

    /// The data to move.
    pub fn bytes(&self) -> f64 {
        self.bytes
    }

    fn whole_delay(&self, bytes_per_second: Option<f64>) -> f64 {
        self.delay_seconds + bytes_per_second.map_or(0.0, |speed| self.bytes / speed)
    }

    fn validate(&self, tasks: usize) -> Result<(), InputError> {
        for (field, task) in [("parent", self.parent), ("child", self.child)] {
            if task >= tasks {
                let remedy = format!("there are {tasks} tasks, which count from 0");
                return Err(InputError::new(field, task, remedy));
            }
        }
        guard::non_negative("delay_seconds", self.delay_seconds, "time")?;
        guard::non_negative("bytes", self.bytes, "size").map(drop)
    }
}

/// Tasks and the edges between them, without a cycle. Clones share their data.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(into = "crate::stored::StoredGraph"))]
#[cfg_attr(feature = "serde", serde(try_from = "crate::stored::StoredGraph"))]
pub struct TaskGraph {
    tasks: Arc<[Task]>,
    edges: Arc<DiGraph<(), Edge>>,
    pub(crate) adjacency: Arc<Adjacency>,
    /// Parents first, and otherwise by index.
    pub(crate) sequence: Arc<[usize]>,
    bytes_per_second: Option<f64>,
}

impl TaskGraph {
    /// A graph of these tasks, in any order and in any number of parts.
    ///
    /// # Errors
    /// [`Error::Cycle`] with the tasks on it. [`Error::Input`] for an edge to a task that does not
    /// exist, a number that is negative or not finite, or a size above the limits.
    ///
    /// # Example
    /// ```
    /// # use dvfs::{Edge, Task, TaskGraph};
    /// let graph = TaskGraph::new([4e9, 9e9, 8e9].map(Task::new), [Edge::new(0, 1), Edge::new(0, 2)])?;
    /// assert_eq!(graph.critical_path_cycles(), 13e9);
    /// # Ok::<(), dvfs::Error>(())
    /// ```
    pub fn new(
        tasks: impl IntoIterator<Item = Task>,
        edges: impl IntoIterator<Item = Edge>,
    ) -> Result<Self, Error> {
        let too_many = |field, most| {
            InputError::new(field, format!("a list of more than {most}"), "give fewer").into()
        };
        let mut tasks: Vec<_> = tasks.into_iter().take(MAX_TASKS + 1).collect();
        if tasks.len() > MAX_TASKS {
            return Err(too_many("tasks", MAX_TASKS));
        }
        let mut graph = DiGraph::with_capacity(tasks.len(), 0);
        for (index, task) in tasks.iter_mut().enumerate() {
            task.cycles = guard::non_negative("cycles", task.cycles, "number")
                .map_err(|error| error.about(label(index, task)))?;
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
        let sequence = adjacency
            .order_by_least_key(|_| 0.0)
            .map_err(|cycle| cycle_error(&tasks, cycle))?
            .into();
        Ok(Self {
            tasks: tasks.into(),
            edges: graph.into(),
            adjacency,
            sequence,
            bytes_per_second: None,
        })
    }

    /// Converts a directed graph of petgraph 0.8. It needs the feature `petgraph`.
    ///
    /// Task i is the graph's i-th node. `edge` gets the bare [`Edge`], to add a delay or data to.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    ///
    /// # Example
    /// ```
    /// # use dvfs::{Task, TaskGraph};
    /// let mut own = petgraph::graph::DiGraph::new();
    /// let (load, train) = (own.add_node(2e9), own.add_node(7e9));
    /// own.add_edge(load, train, 5e6);
    /// let graph =
    ///     TaskGraph::from_petgraph(&own, |&cycles| Task::new(cycles), |edge, &b| edge.with_bytes(b))?;
    /// assert_eq!(graph.critical_path_cycles(), 9e9);
    /// # Ok::<(), dvfs::Error>(())
    /// ```
    #[cfg(feature = "petgraph")]
    pub fn from_petgraph<G>(
        graph: G,
        mut task: impl FnMut(&G::NodeWeight) -> Task,
        mut edge: impl FnMut(Edge, &G::EdgeWeight) -> Edge,
    ) -> Result<Self, Error>
    where
        G: petgraph::visit::IntoNodeReferences
            + petgraph::visit::IntoEdgeReferences
            + petgraph::visit::NodeIndexable
            + petgraph::visit::GraphProp<EdgeType = petgraph::Directed>,
    {
        use petgraph::visit::{EdgeRef, NodeRef};
        // A stable graph's indices can have holes.
        let mut places = vec![0; graph.node_bound()];
        for (place, node) in graph.node_references().enumerate() {
            places[graph.to_index(node.id())] = place;
        }
        let place = |node| places[graph.to_index(node)];
        let edges = (graph.edge_references())
            .map(|arc| edge(Edge::new(place(arc.source()), place(arc.target())), arc.weight()));
        Self::new(graph.node_references().map(|node| task(node.weight())), edges)
    }

    /// Sets the speed at which data moves between processors. Until then it moves in no time.
    ///
    /// # Errors
    /// If it is not finite and above 0.
    pub fn with_bytes_per_second(self, speed: f64) -> Result<Self, Error> {
        let speed = guard::positive("bytes_per_second", speed, "speed")?;
        let adjacency = adjacency(&self.tasks, &self.edges, Some(speed));
        Ok(Self { adjacency, bytes_per_second: Some(speed), ..self })
    }

    /// Multiplies every task's cycles, as for a run that was recorded at another clock speed.
    ///
    /// # Errors
    /// If `factor` or a product is not a usable number.
    pub fn with_cycles_times(self, factor: f64) -> Result<Self, Error> {
        let factor = guard::positive("factor", factor, "number")?;
        let scaled = |task: &Task| Task { cycles: task.cycles * factor, ..task.clone() };
        let graph = Self::new(self.tasks.iter().map(scaled), self.edges())?;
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
        &self.sequence
    }

    /// The speed at which data moves, if it is set.
    pub fn bytes_per_second(&self) -> Option<f64> {
        self.bytes_per_second
    }

    /// An edge's whole delay between two processors: the fixed one, and the time for its data.
    pub fn delay_seconds(&self, edge: &Edge) -> f64 {
        edge.whole_delay(self.bytes_per_second)
    }

    /// The cycles of all tasks.
    pub fn total_cycles(&self) -> f64 {
        self.tasks.iter().fold(0.0, |sum, task| sum + task.cycles)
    }

    /// The most cycles on one path.
    pub fn critical_path_cycles(&self) -> f64 {
        let mut done = vec![0.0; self.tasks.len()];
        for &task in self.sequence.iter() {
            let before = self.edges_into(task).map(|edge| done[edge.parent]).fold(0.0, f64::max);
            done[task] = before + self.tasks[task].cycles;
        }
        done.into_iter().fold(0.0, f64::max)
    }

    pub(crate) fn cycles(&self, task: usize) -> f64 {
        self.adjacency.cycles[task]
    }
}

impl PartialEq for TaskGraph {
    fn eq(&self, other: &Self) -> bool {
        (&self.tasks, self.bytes_per_second) == (&other.tasks, other.bytes_per_second)
            && self.edges().eq(other.edges())
    }
}

impl Display for TaskGraph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (tasks, edges) = (self.tasks.len(), self.edges.edge_count());
        write!(f, "{tasks} tasks with {edges} edges and {} cycles", Figure(self.total_cycles()))
    }
}

fn adjacency(
    tasks: &[Task],
    graph: &DiGraph<(), Edge>,
    bytes_per_second: Option<f64>,
) -> Arc<Adjacency> {
    let edges = graph.raw_edges().iter().map(|edge| edge.weight);
    let delays = edges.map(|edge| (edge.parent, edge.child, edge.whole_delay(bytes_per_second)));
    Adjacency::new(tasks.iter().map(Task::cycles).collect(), delays).into()
}

fn label(index: usize, task: &Task) -> String {
    match task.name() {
        Some(name) => format!("task {:?}", name.chars().take(80).collect::<String>()),
        None => format!("task {index}"),
    }
}

pub(super) fn cycle_error(tasks: &[Task], cycle: Vec<usize>) -> Error {
    let names = cycle.iter().map(|&task| label(task, &tasks[task])).collect();
    Error::Cycle { tasks: cycle, names }
}
