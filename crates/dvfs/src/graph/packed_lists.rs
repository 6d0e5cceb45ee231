//! A list for each task, all in one array. petgraph's linked lists miss the cache at every step,
//! which on a large graph costs more than the scheduling itself.

pub(crate) struct PackedLists<T> {
    /// Task t has `items[starts[t]..starts[t + 1]]`.
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy + Default> PackedLists<T> {
    /// Each task's items keep their order.
    pub fn new(tasks: usize, pairs: impl DoubleEndedIterator<Item = (usize, T)> + Clone) -> Self {
        let mut starts = vec![0_u32; tasks + 1];
        pairs.clone().for_each(|(task, _)| starts[task] += 1);
        (0..tasks).for_each(|task| starts[task + 1] += starts[task]);
        let mut items = vec![T::default(); starts[tasks] as usize];
        for (task, item) in pairs.rev() {
            starts[task] -= 1;
            items[starts[task] as usize] = item;
        }
        Self { starts, items }
    }

    pub fn of(&self, task: usize) -> &[T] {
        &self.items[self.starts[task] as usize..self.starts[task + 1] as usize]
    }
}
