//! What a run knows before it starts: a time for every task, and which tasks and processors are alike.

use std::collections::HashMap;
use std::hash::Hash;

use dvfs::flat::Flat;
use dvfs::{Network, Node, Processor, Task, TaskGraph};
use loadplan_core::solver::guard;

use crate::error::Error;

/// The most processors of a run.
pub const MAX_PROCESSORS: usize = 2_000;

#[derive(Clone, Debug)]
pub(crate) struct Estimates {
    /// The graph and the processors as the caller gave them.
    pub graph: TaskGraph,
    pub processors: Vec<Processor>,
    /// The graph as it is run, in which every task has a time.
    pub flat: Flat,
    /// The number of each task's type, and of each processor's kind. Both count from 0 without gaps.
    pub types: Vec<usize>,
    pub kinds: Vec<usize>,
}

impl Estimates {
    pub fn new(
        graph: &TaskGraph,
        processors: &[Processor],
        has_shared_storage: bool,
    ) -> Result<Self, Error> {
        guard::count("processors.len()", processors.len(), 1..=MAX_PROCESSORS)?;
        let mut timed = with_guessed_times(graph)?;
        if has_shared_storage {
            let node = Node::of_processors(0..processors.len()).with_name("");
            timed = timed.with_network(Network::of_speed([node], f64::INFINITY)?);
        }
        // Processors of one speed are alike, unless the tasks' times may depend on their kinds.
        let kinds_matter =
            graph.tasks().iter().any(|task| task.seconds_by_kind().is_some() || !task.has_time());
        let kinds = processors.iter().map(|processor| {
            let speed = processor.speed().unwrap_or(processor.fastest().hertz());
            (
                (speed * processor.work_per_cycle()).to_bits(),
                processor.kind().filter(|_| kinds_matter),
            )
        });
        Ok(Self {
            flat: Flat::new(&timed, processors)?,
            types: type_numbers(graph),
            kinds: numbered(kinds),
            graph: graph.clone(),
            processors: processors.to_vec(),
        })
    }
}

/// A task without a time gets the mean time of its type. If there is none, it gets that of all tasks, or else one second.
fn with_guessed_times(graph: &TaskGraph) -> Result<TaskGraph, Error> {
    if graph.tasks().iter().all(Task::has_time) {
        return Ok(graph.clone());
    }
    // By type, and under `None` for all tasks: the sum of the times and their number.
    let mut sums = HashMap::<Option<&str>, (f64, f64)>::new();
    for task in graph.tasks().iter().filter(|task| task.has_time()) {
        for key in task.task_type().map(Some).into_iter().chain([None]) {
            let (sum, count) = sums.entry(key).or_default();
            (*sum, *count) = (*sum + task.seconds().unwrap_or(task.cycles() / 1e9), *count + 1.0);
        }
    }
    let mean = |key| sums.get(&key).map(|(sum, count)| sum / count).filter(|&mean| mean > 0.0);
    let timed = |task: &'_ Task, mean: Option<f64>| match task.has_time() {
        true => task.clone(),
        false => task.clone().with_seconds(mean.unwrap_or(1.0)),
    };
    let tasks = graph.tasks().iter().map(|task| timed(task, mean(task.task_type()).or(mean(None))));
    Ok(graph.with_tasks(tasks)?)
}

/// Tasks without a type are grouped by their depth in the graph, since one stage of a workflow tends to run one program.
/// A guessed time errs in another way than an estimate does, so tasks without a time are kept apart.
fn type_numbers(graph: &TaskGraph) -> Vec<usize> {
    let mut depths = vec![0; graph.tasks().len()];
    for &task in graph.topological_order() {
        depths[task] =
            graph.edges_into(task).map(|edge| depths[edge.parent()] + 1).max().unwrap_or(0);
    }
    let keys = graph.tasks().iter().zip(depths);
    numbered(keys.map(|(task, depth)| (task.task_type().ok_or(depth), task.has_time())))
}

/// Numbers the keys in the order in which they first appear.
fn numbered<Key: Hash + Eq>(keys: impl Iterator<Item = Key>) -> Vec<usize> {
    let mut numbers = HashMap::new();
    let number_of = |key| {
        let next = numbers.len();
        *numbers.entry(key).or_insert(next)
    };
    keys.map(number_of).collect()
}
