//! The tasks that are ready: not placed, but with all their parents placed.

use std::collections::BTreeSet;

use crate::TaskGraph;

#[derive(Clone)]
pub(super) struct Frontier {
    /// By task.
    unplaced_parents: Vec<u32>,
    pub ready: BTreeSet<usize>,
}

impl Frontier {
    /// The frontier once the tasks of `placed` are placed, in that order.
    pub fn new(graph: &TaskGraph, placed: &[usize]) -> Self {
        let tasks = 0..graph.tasks().len();
        let mut frontier = Self {
            unplaced_parents: tasks.clone().map(|task| graph.parents(task).len() as u32).collect(),
            ready: tasks.filter(|&task| graph.parents(task).is_empty()).collect(),
        };
        placed.iter().for_each(|&task| frontier.place(graph, task));
        frontier
    }

    pub fn place(&mut self, graph: &TaskGraph, task: usize) {
        self.ready.remove(&task);
        for child in graph.adjacency.children.of(task).iter().map(|&child| child as usize) {
            self.unplaced_parents[child] -= 1;
            if self.unplaced_parents[child] == 0 {
                self.ready.insert(child);
            }
        }
    }
}
