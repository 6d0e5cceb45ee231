use std::fmt::{self, Display};

use dvfs::TaskGraph;
use loadplan_core::InputError;
use xxhash_rust::xxh64::xxh64;

/// The tasks that a run has done, and what they took. With the feature `serde` it can be stored.
///
/// It fits every graph with the same tasks and edges, whatever their times.
#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    pub(crate) tasks: usize,
    pub(crate) graph_hash: u32,
    /// By rising task.
    pub(crate) done: Vec<DoneTask>,
    /// The node of each processor of the run. It is empty if the checkpoint was not made by a run.
    pub(crate) nodes: Vec<usize>,
    pub(crate) lost_nodes: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct DoneTask {
    pub task: usize,
    /// The processor that ran the task and the seconds that it took, if they are known.
    pub measured: Option<(usize, f64)>,
}

impl Checkpoint {
    /// For a graph of which you have the results of the tasks `done`, in any order, as after a crash. It does not say
    /// where their files are, so it resumes only on threads or with [shared storage](crate::Job::with_shared_storage).
    ///
    /// # Errors
    /// If the graph has no such task.
    pub fn new(
        graph: &TaskGraph,
        done: impl IntoIterator<Item = usize>,
    ) -> Result<Self, InputError> {
        let tasks = graph.tasks().len();
        let mut is_done = vec![false; tasks];
        for task in done {
            *is_done.get_mut(task).ok_or_else(|| {
                let remedy = format!("there are {tasks} tasks, which count from 0");
                InputError::new("done", format_args!("a list with {task}"), remedy)
            })? = true;
        }
        let done = (0..tasks).filter(|&task| is_done[task]);
        Ok(Self {
            tasks,
            graph_hash: graph_hash(graph),
            done: done.map(|task| DoneTask { task, measured: None }).collect(),
            nodes: Vec::new(),
            lost_nodes: Vec::new(),
        })
    }

    /// The tasks that are done, by rising index.
    pub fn done(&self) -> Vec<usize> {
        self.done.iter().map(|done| done.task).collect()
    }
}

impl Display for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} tasks done", self.done.len(), self.tasks)
    }
}

/// A hash of the tasks' names and of the edges, in whatever order the edges are listed. It has 32 bits, so that every
/// JSON library reads it exactly.
pub(crate) fn graph_hash(graph: &TaskGraph) -> u32 {
    let names = (graph.tasks().iter().zip(0..))
        .map(|(task, index)| xxh64(task.name().unwrap_or_default().as_bytes(), index));
    let edges = (graph.edges())
        .map(|edge| xxh64(&(edge.parent() as u64).to_le_bytes(), edge.child() as u64));
    names.chain(edges).fold(0, u64::wrapping_add) as u32
}
