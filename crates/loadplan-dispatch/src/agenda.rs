use std::collections::BTreeSet;

use ordered_float::OrderedFloat;

/// A time, a rank among equal times, a ticket that keeps equal ranks in order, and the worker.
type Entry = (OrderedFloat<f64>, usize, u64, usize);

/// When each worker is next to be asked whether it should get a chunk.
#[derive(Default)]
pub(crate) struct Agenda {
    queue: BTreeSet<Entry>,
    entries: Vec<Option<Entry>>,
    tickets: u64,
}

impl Agenda {
    /// Replaces the worker's entry. Among equal times, the lowest rank is asked first.
    pub fn set(&mut self, worker: usize, time: f64, rank: usize) {
        self.entries.resize(self.entries.len().max(worker + 1), None);
        self.tickets += 1;
        let entry = (OrderedFloat(time), rank, self.tickets, worker);
        if let Some(old) = self.entries[worker].replace(entry) {
            self.queue.remove(&old);
        }
        self.queue.insert(entry);
    }

    pub fn has(&self, worker: usize) -> bool {
        self.entries.get(worker).is_some_and(Option::is_some)
    }

    pub fn next_time(&self) -> Option<f64> {
        self.queue.first().map(|entry| entry.0.0)
    }

    pub fn pop_due(&mut self, now: f64) -> Option<usize> {
        self.next_time().filter(|&time| time <= now)?;
        let (.., worker) = self.queue.pop_first()?;
        self.entries[worker] = None;
        Some(worker)
    }
}
