//! Which nodes have each file, which wait for it, and what is under way.

use std::collections::{BTreeMap, BTreeSet};

use dvfs::flat::{Flat, Links};

use crate::tuning::EARLY_ARRIVAL_SHARE;

/// A file on its way to a node.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Transit {
    /// The node that sends it.
    pub from: usize,
    /// When it was sent.
    pub start: f64,
}

/// A transfer to start or to drop, as (file, source, target).
pub(crate) enum Change {
    Send(usize, usize, usize),
    Drop(usize, usize, usize),
}

#[derive(Debug)]
pub(super) struct Copies {
    flat: Flat,
    /// By file: the node from which it is fetched, and all nodes that have it, sorted.
    sources: Vec<Option<u32>>,
    holders: Vec<Vec<u32>>,
    /// By task: how many of its inputs exist on no node.
    missing_inputs: Vec<usize>,
    /// (file, node, task) for each queued task that lacks an input.
    wanted: BTreeSet<[u32; 3]>,
    /// By (file, node).
    pub under_way: BTreeMap<(usize, usize), Transit>,
    /// Each (file, node) whose transfer may have to start or end.
    changed: BTreeSet<(usize, usize)>,
    /// Nobody reports the progress of a transfer, so shared links are simulated alongside the run. `modelled` has the
    /// transfers that the simulation still carries.
    model: Links,
    modelled: BTreeSet<usize>,
    /// Each transfer that has arrived, as (file, node, start, end).
    pub log: Vec<(usize, usize, f64, f64)>,
}

impl Copies {
    pub fn new(flat: &Flat) -> Self {
        Self {
            flat: flat.clone(),
            sources: vec![None; flat.files()],
            holders: vec![Vec::new(); flat.files()],
            missing_inputs: (0..flat.tasks()).map(|task| flat.inputs(task).len()).collect(),
            wanted: BTreeSet::new(),
            under_way: BTreeMap::new(),
            changed: BTreeSet::new(),
            model: flat.links(),
            modelled: BTreeSet::new(),
            log: Vec::new(),
        }
    }

    pub fn source(&self, file: usize) -> Option<usize> {
        self.sources[file].map(|node| node as usize)
    }

    pub fn holds(&self, file: usize, node: usize) -> bool {
        self.holders[file].binary_search(&(node as u32)).is_ok()
    }

    pub fn inputs_exist(&self, task: usize) -> bool {
        self.missing_inputs[task] == 0
    }

    /// Notes that the task waits on the node, and returns how many of its inputs are not there.
    pub fn want_inputs(&mut self, task: usize, node: usize) -> usize {
        let before = self.wanted.len();
        for input in self.flat.inputs(task) {
            if !self.holds(input.file as usize, node) {
                self.wanted.insert([input.file, node as u32, task as u32]);
                if self.sources[input.file as usize].is_some() {
                    self.changed.insert((input.file as usize, node));
                }
            }
        }
        self.wanted.len() - before
    }

    pub fn forget_wants(&mut self, task: usize, node: usize) {
        for input in self.flat.inputs(task) {
            let copy = (input.file as usize, node);
            if self.wanted.remove(&[input.file, node as u32, task as u32])
                && self.under_way.contains_key(&copy)
            {
                self.changed.insert(copy);
            }
        }
    }

    /// Notes that the node has the file, and returns the tasks that waited for it there.
    pub fn store(&mut self, file: usize, node: usize) -> Vec<usize> {
        if let Err(index) = self.holders[file].binary_search(&(node as u32)) {
            self.holders[file].insert(index, node as u32);
        }
        let tasks = Vec::from_iter(self.waiting_tasks(file, node));
        for &task in &tasks {
            self.wanted.remove(&[file, node, task].map(|index| index as u32));
        }
        if self.under_way.contains_key(&(file, node)) {
            self.changed.insert((file, node));
        }
        if self.sources[file].is_none() {
            self.sources[file] = Some(node as u32);
            for &reader in self.flat.readers(file) {
                self.missing_inputs[reader as usize] -= 1;
            }
            let wants = self.wanted.range([file as u32, 0, 0]..[file as u32 + 1, 0, 0]);
            self.changed.extend(wants.map(|&[_, node, _]| (file, node as usize)));
        }
        tasks
    }

    /// Ends the transfer of a file that has arrived. Returns whether shared links have been far quicker than stated.
    pub fn end_transfer(&mut self, now: f64, file: usize, node: usize) -> bool {
        let Some(transit) = self.under_way.remove(&(file, node)) else { return false };
        self.log.push((file, node, transit.start, now));
        let lone_seconds = self.flat.lone_seconds(file, transit.from, node);
        self.drop_from_model(now, file, node)
            && now - transit.start < EARLY_ARRIVAL_SHARE * lone_seconds
    }

    pub fn lose_node(&mut self, node: usize) {
        for (file, (holders, source)) in self.holders.iter_mut().zip(&mut self.sources).enumerate()
        {
            holders.retain(|&holder| holder as usize != node);
            if *source == Some(node as u32) {
                *source = holders.first().copied();
                for &reader in self.flat.readers(file) {
                    self.missing_inputs[reader as usize] += usize::from(holders.is_empty());
                }
            }
        }
        let from_there = self.under_way.iter().filter(|(_, transit)| transit.from == node);
        self.changed.extend(from_there.map(|(&copy, _)| copy));
    }

    /// The next transfer to start or to drop, so that exactly the wanted files that exist are under way.
    pub fn next_change(&mut self, now: f64) -> Option<Change> {
        while let Some((file, node)) = self.changed.pop_first() {
            let is_wanted = self.waiting_tasks(file, node).next().is_some();
            match (self.under_way.get(&(file, node)), self.source(file)) {
                (Some(&Transit { from, .. }), _) if !is_wanted || !self.holds(file, from) => {
                    self.under_way.remove(&(file, node));
                    self.drop_from_model(now, file, node);
                    // Another node may be able to send the file.
                    self.changed.insert((file, node));
                    return Some(Change::Drop(file, from, node));
                }
                (None, Some(from)) if is_wanted => {
                    self.under_way.insert((file, node), Transit { from, start: now });
                    if self.flat.is_shared() {
                        self.advance_model(now);
                        let id = transfer_id(&self.flat, file, node);
                        self.model.send(now, id, from, node, self.flat.bytes(file));
                        self.modelled.insert(id);
                    }
                    return Some(Change::Send(file, from, node));
                }
                _ => {}
            }
        }
        None
    }

    /// By (file, node): the bytes that each transfer on shared links should still have to move.
    pub fn bytes_left(&mut self, now: f64) -> BTreeMap<(usize, usize), f64> {
        self.advance_model(now);
        let mut left = BTreeMap::from_iter(self.under_way.keys().map(|&copy| (copy, 0.0)));
        for (id, bytes) in self.model.under_way(now) {
            left.insert((id / self.flat.nodes(), id % self.flat.nodes()), bytes);
        }
        left
    }

    fn waiting_tasks(&self, file: usize, node: usize) -> impl Iterator<Item = usize> + '_ {
        let (file, node) = (file as u32, node as u32);
        self.wanted.range([file, node, 0]..[file, node + 1, 0]).map(|&[.., task]| task as usize)
    }

    fn advance_model(&mut self, now: f64) {
        while let Some((_, id)) = self.model.arrival_by(now) {
            self.modelled.remove(&id);
        }
    }

    /// Returns whether the model still had the transfer.
    fn drop_from_model(&mut self, now: f64, file: usize, node: usize) -> bool {
        self.advance_model(now);
        let id = transfer_id(&self.flat, file, node);
        let was_modelled = self.modelled.remove(&id);
        if was_modelled {
            self.model.cancel(now, id);
        }
        was_modelled
    }
}

/// One number for a file and the node that it goes to.
pub(crate) fn transfer_id(flat: &Flat, file: usize, node: usize) -> usize {
    file * flat.nodes() + node
}
