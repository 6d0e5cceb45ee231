//! The tasks that wait for each processor.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use ordered_float::OrderedFloat;

/// The priority, a ticket that keeps equal priorities in their order of arrival, and the task.
type Key = (Reverse<OrderedFloat<f64>>, u64, usize);

#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub processor: usize,
    key: Key,
    /// What the task still waits for: inputs that are not on the node, and perhaps its earliest start.
    pub obstacles: usize,
}

impl Place {
    pub fn priority(&self) -> f64 {
        self.key.0.0.0
    }
}

#[derive(Debug)]
pub(super) struct Queues {
    /// By task.
    places: Vec<Option<Place>>,
    /// By processor: all its tasks, and the tasks without obstacles.
    queued: Vec<BTreeSet<Key>>,
    startable: Vec<BTreeSet<Key>>,
    tickets: u64,
    allows_overtaking: bool,
    /// The processors that may be able to start a task since they were last looked at.
    pub changed: BTreeSet<usize>,
}

impl Queues {
    pub fn new(tasks: usize, processors: usize) -> Self {
        Self {
            places: vec![None; tasks],
            queued: vec![BTreeSet::new(); processors],
            startable: vec![BTreeSet::new(); processors],
            tickets: 0,
            allows_overtaking: false,
            changed: BTreeSet::new(),
        }
    }

    pub fn place(&self, task: usize) -> Option<Place> {
        self.places[task]
    }

    pub fn of(&self, processor: usize) -> impl Iterator<Item = usize> + '_ {
        self.queued[processor].iter().map(|&(.., task)| task)
    }

    pub fn allows_overtaking(&self) -> bool {
        self.allows_overtaking
    }

    pub fn allow_overtaking(&mut self, is_allowed: bool) {
        if is_allowed && !self.allows_overtaking {
            self.changed.extend(0..self.queued.len());
        }
        self.allows_overtaking = is_allowed;
    }

    /// The task must not be in a queue.
    pub fn insert(&mut self, task: usize, processor: usize, priority: f64, obstacles: usize) {
        self.tickets += 1;
        let key = (Reverse(OrderedFloat(priority)), self.tickets, task);
        self.places[task] = Some(Place { processor, key, obstacles });
        self.queued[processor].insert(key);
        if obstacles == 0 {
            self.startable[processor].insert(key);
            self.changed.insert(processor);
        }
    }

    pub fn remove(&mut self, task: usize) -> Option<Place> {
        let place = self.places[task].take()?;
        self.queued[place.processor].remove(&place.key);
        self.startable[place.processor].remove(&place.key);
        self.changed.insert(place.processor);
        Some(place)
    }

    /// Does nothing if the task is not in a queue.
    pub fn remove_obstacle(&mut self, task: usize) {
        let Some(place) = &mut self.places[task] else { return };
        place.obstacles -= 1;
        if place.obstacles == 0 {
            self.startable[place.processor].insert(place.key);
            self.changed.insert(place.processor);
        }
    }

    /// The task that the processor would start now, if it were free.
    pub fn next(&self, processor: usize) -> Option<usize> {
        let key = self.startable[processor].first()?;
        (self.allows_overtaking || self.queued[processor].first() == Some(key)).then_some(key.2)
    }
}
