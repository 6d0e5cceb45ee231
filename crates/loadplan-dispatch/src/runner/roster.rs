//! A runner's workers, which outlast its runs and may come and go during one.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use loadplan_core::InputError;

use super::board::Board;
use super::outcome::lock;
use crate::experience::Experience;

/// The workers by their numbers, which are never used again.
#[derive(Clone)]
pub(super) struct Roster<W>(Arc<Mutex<Members<W>>>);

struct Members<W> {
    by_number: BTreeMap<usize, (W, Experience)>,
    next_number: usize,
    /// Counts additions and removals, so that a run sees at a glance that there were none.
    changes: u64,
    /// Each of the user's handles holds a clone.
    token: Arc<()>,
}

/// The user's access to a roster.
#[derive(Clone)]
pub(super) struct Handle<W> {
    roster: Roster<W>,
    _token: Arc<()>,
}

impl<W: Clone> Roster<W> {
    pub fn new(workers: impl Iterator<Item = W>) -> Self {
        let by_number =
            BTreeMap::from_iter(workers.map(|work| (work, Experience::default())).enumerate());
        let next_number = by_number.len();
        let members = Members { by_number, next_number, changes: 0, token: Arc::default() };
        Self(Arc::new(Mutex::new(members)))
    }

    pub fn len(&self) -> usize {
        lock(&self.0).by_number.len()
    }

    pub fn handle(&self) -> Handle<W> {
        Handle { roster: self.clone(), _token: lock(&self.0).token.clone() }
    }

    /// The workers of a run that starts now.
    pub fn lineup(&self) -> Lineup<W> {
        let numbers = lock(&self.0).by_number.keys().copied().collect();
        Lineup { roster: self.clone(), numbers, present: Vec::new(), changes_seen: None }
    }
}

impl<W> Handle<W> {
    pub fn add(&self, work: W) -> usize {
        let members = &mut *lock(&self.roster.0);
        let number = members.next_number;
        members.by_number.insert(number, (work, Experience::default()));
        members.next_number += 1;
        members.changes += 1;
        number
    }

    pub fn remove(&self, worker: usize) -> Result<(), InputError> {
        let mut members = lock(&self.roster.0);
        members.changes += 1;
        let removed = members.by_number.remove(&worker);
        // Dropping a closure runs the user's code, which must not happen under the lock.
        drop(members);
        let remedy = "there is no such worker, or it has been removed already";
        removed.map(drop).ok_or_else(|| InputError::new("worker", worker, remedy))
    }
}

/// The workers of one run, by the dispatcher's indices.
pub(super) struct Lineup<W> {
    roster: Roster<W>,
    /// Each worker's number in the roster; they rise.
    pub numbers: Vec<usize>,
    /// Each worker's closure, until it is removed. The first update fills it.
    pub present: Vec<Option<W>>,
    changes_seen: Option<u64>,
}

impl<W: Clone> Lineup<W> {
    /// Tells the board who has come and gone, and what is known of each. Returns whether anything has changed.
    pub fn update<I: Clone, T>(&mut self, board: &mut Board<I, T>) -> bool {
        let members = lock(&self.roster.0);
        board.may_get_workers = Arc::strong_count(&members.token) > 1;
        if self.changes_seen.replace(members.changes) == Some(members.changes) {
            return false;
        }
        let first_new = self.numbers.last().map_or(0, |last| last + 1);
        for (&number, _) in members.by_number.range(first_new..) {
            match board.join() {
                Ok(_) => self.numbers.push(number),
                Err(error) => board.end(Err(error)),
            }
        }
        for (index, number) in self.numbers.iter().enumerate() {
            let member = members.by_number.get(number);
            let is_new = index == self.present.len();
            if is_new {
                self.present.push(member.map(|(work, _)| work.clone()));
            }
            match member {
                Some((_, experience)) if is_new => _ = board.dispatcher.recall(index, experience),
                None if self.present[index].take().is_some() || is_new => board.lose(index),
                _ => {}
            }
        }
        true
    }

    /// Keeps what the run has learned for the next one.
    pub fn remember<I, T>(&self, board: &Board<I, T>) {
        let mut members = lock(&self.roster.0);
        for (index, number) in self.numbers.iter().enumerate() {
            if let Some((_, kept)) = members.by_number.get_mut(number)
                && let Ok(experience) = board.dispatcher.experience(index)
            {
                *kept = experience;
            }
        }
    }
}
