//! A graph's edges as the solvers walk them: topological orders, and the cycle that prevents one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ordered_float::OrderedFloat;

use super::packed_lists::PackedLists;

/// An edge as one of its ends sees it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Link {
    /// The task at the other end.
    pub task: u32,
    pub edge: u32,
    /// The delay if the two tasks are on different processors. It includes the time for the data, unless links differ
    /// by pair.
    pub delay: f64,
}

pub(crate) struct Adjacency {
    tasks: usize,
    pub parents: PackedLists<Link>,
    pub children: PackedLists<u32>,
}

impl Adjacency {
    /// `edges` are (parent, child, delay).
    pub fn new(
        tasks: usize,
        edges: impl DoubleEndedIterator<Item = (usize, usize, f64)> + ExactSizeIterator + Clone,
    ) -> Self {
        let parents = edges.clone().enumerate().map(|(edge, (parent, child, delay))| {
            (child, Link { task: parent as u32, edge: edge as u32, delay })
        });
        let children = edges.map(|(parent, child, _)| (parent, child as u32));
        Self {
            tasks,
            parents: PackedLists::new(tasks, parents),
            children: PackedLists::new(tasks, children),
        }
    }

    /// A topological order that always takes the ready task with the least key, and of equals the lowest index. The
    /// error holds the tasks of a cycle.
    pub fn order_by_least_key(&self, key: impl Fn(usize) -> f64) -> Result<Vec<usize>, Vec<usize>> {
        let mut entries: Vec<_> =
            (0..self.tasks).map(|task| (OrderedFloat(key(task)), task)).collect();
        let entry = |task: usize| entries[task];
        let is_after_parents =
            |task| self.parents_of(task).all(|parent| entry(parent) < entry(task));
        // Most keys rise along every edge, and then a sort gives the same order sooner.
        if (0..entries.len()).all(is_after_parents) {
            entries.sort_unstable();
            return Ok(entries.into_iter().map(|(_, task)| task).collect());
        }
        let mut waits = self.parent_counts();
        let mut ready: BinaryHeap<_> =
            (0..waits.len()).filter(|&task| waits[task] == 0).map(entry).map(Reverse).collect();
        let mut order = Vec::with_capacity(waits.len());
        while let Some(Reverse((_, task))) = ready.pop() {
            order.push(task);
            for &child in self.children.of(task) {
                waits[child as usize] -= 1;
                if waits[child as usize] == 0 {
                    ready.push(Reverse(entry(child as usize)));
                }
            }
        }
        if order.len() == waits.len() { Ok(order) } else { Err(self.find_cycle(&waits, &[])) }
    }

    /// Every task after its parents, and after the task `previous[task]`, if there is one. The error holds the tasks of
    /// a cycle.
    pub fn order_with_predecessors(
        &self,
        previous: &[Option<u32>],
    ) -> Result<Vec<usize>, Vec<usize>> {
        let (mut waits, mut next) = (self.parent_counts(), vec![None; previous.len()]);
        for (task, before) in previous.iter().enumerate() {
            if let &Some(before) = before {
                next[before as usize] = Some(task as u32);
                waits[task] += 1;
            }
        }
        let mut order = Vec::with_capacity(waits.len());
        order.extend((0..waits.len()).filter(|&task| waits[task] == 0));
        let mut done = 0;
        while let Some(&task) = order.get(done) {
            for &after in self.children.of(task).iter().chain(&next[task]) {
                waits[after as usize] -= 1;
                if waits[after as usize] == 0 {
                    order.push(after as usize);
                }
            }
            done += 1;
        }
        if done == waits.len() { Ok(order) } else { Err(self.find_cycle(&waits, previous)) }
    }

    fn parents_of(&self, task: usize) -> impl Iterator<Item = usize> + '_ {
        self.parents.of(task).iter().map(|link| link.task as usize)
    }

    fn parent_counts(&self) -> Vec<u32> {
        (0..self.tasks).map(|task| self.parents.of(task).len() as u32).collect()
    }

    /// Every task that could not be ordered waits for another such task, so following those waits must end in a cycle.
    fn find_cycle(&self, waits: &[u32], previous: &[Option<u32>]) -> Vec<usize> {
        let (mut path, mut positions) = (Vec::new(), vec![None; waits.len()]);
        let mut next = waits.iter().position(|&count| count > 0);
        while let Some(task) = next {
            if let Some(first) = positions[task].replace(path.len()) {
                path.drain(..first);
                break;
            }
            path.push(task);
            let turn = previous.get(task).copied().flatten().map(|before| before as usize);
            next = self.parents_of(task).chain(turn).find(|&before| waits[before] > 0);
        }
        path.reverse();
        let lowest = (0..path.len()).min_by_key(|&position| path[position]).unwrap_or(0);
        path.rotate_left(lowest);
        path
    }
}
