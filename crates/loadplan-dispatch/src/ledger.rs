//! Where every record is, whoever sizes the chunks.
//!
//! Records are *admitted* in order: all at once, or as a window moves on. From then on a record is settled,
//! or waits to be sent, or is in at least one *live* chunk: one whose result would be kept. When a result is
//! kept, the chunks that overlap it cease to be live. So the kept results cover each record exactly once.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::ops::Range;

use crate::range_set::{RangeSet, without};

/// How some records have failed so far.
#[derive(Clone, Copy, Default)]
pub(crate) struct History {
    pub failures: usize,
    /// The failures of this block alone in its chunk.
    pub lone_failures: usize,
    /// The lone failures that count against the block, since its worker has succeeded in between.
    pub strikes: usize,
    /// When it first failed alone.
    pub first_lone_failure: Option<f64>,
    /// How many chunks had succeeded in the whole run at the latest failure.
    pub successes_before: u64,
}

impl History {
    /// One failure is usually chance. After two, a bad block is sought among the records.
    pub fn is_suspect(&self) -> bool {
        self.failures >= 2
    }
}

/// A chunk that is under way.
#[derive(Clone)]
pub(crate) struct Flight {
    pub worker: usize,
    pub range: Range<u64>,
    /// When it left the sender.
    pub sent_at: f64,
    /// How long it lay at its worker, if the caller has said.
    pub waited: Option<f64>,
    /// How many chunks its worker had once it was sent.
    pub in_flight: usize,
    pub is_live: bool,
    /// Whether its records have been offered to other workers too.
    pub is_offered: bool,
    /// The earliest time for such an offer.
    pub repeatable_at: f64,
    pub history: History,
    /// The id of the original chunk that it repeats, or its own. Only chunks of one family can overlap.
    family: u64,
}

/// Where a chunk's records were waiting.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Fresh,
    /// At the start of the retry with this index.
    Retry(usize),
    /// At the start of the offered records of the chunk with this id.
    Repeat(u64),
}

#[derive(Default)]
pub(crate) struct Ledger {
    /// The records before this one are admitted.
    pub admitted_until: u64,
    /// How many of the admitted records are not settled.
    pub open: u64,
    /// Waiting records that are not under suspicion.
    pub fresh: RangeSet,
    /// Waiting records that have failed, the oldest failure first, and their number.
    pub retries: VecDeque<(Range<u64>, History)>,
    retry_count: u64,
    /// By the id of a live chunk, its records that are on offer to other workers.
    pub offers: BTreeMap<u64, Range<u64>>,
    /// The records that are done, or have been left out as bad.
    pub settled: RangeSet,
    pub flights: HashMap<u64, Flight>,
    /// The chunks under way, for each family that has had a repeat.
    families: HashMap<u64, Vec<u64>>,
    /// The worker of each chunk that was taken for lost, but may yet be reported.
    pub given_up: HashMap<u64, usize>,
    /// The chunks that are not live or were given up, until they are reported.
    pub unwanted: BTreeSet<u64>,
    pub next_id: u64,
}

impl Ledger {
    pub fn new(done: &[Range<u64>]) -> Self {
        let mut ledger = Self::default();
        done.iter().for_each(|range| ledger.settled.insert(range.clone()));
        ledger
    }

    /// Lets the records before `end` be sent.
    pub fn admit(&mut self, end: u64) {
        for range in self.unadmitted_before(end) {
            self.open += range.end - range.start;
            self.fresh.insert(range);
        }
        self.admitted_until = self.admitted_until.max(end);
    }

    /// The records before `end` that are not yet admitted, and were not done in an earlier run.
    pub fn unadmitted_before(&self, end: u64) -> Vec<Range<u64>> {
        if end <= self.admitted_until {
            return Vec::new();
        }
        let done = self.settled.starting_at(self.admitted_until);
        without(self.admitted_until..end, done.take_while(|part| part.start < end).collect())
    }

    /// The oldest record that is not settled.
    pub fn settled_until(&self) -> u64 {
        self.settled.around(0).map_or(0, |first| first.end)
    }

    /// The number of admitted records that no live chunk holds, and that are not settled.
    pub fn unsent(&self) -> u64 {
        self.fresh.count + self.retry_count
    }

    pub fn has_waiting(&self) -> bool {
        self.unsent() > 0 || !self.offers.is_empty()
    }

    pub fn waiting(&self) -> impl Iterator<Item = Range<u64>> + '_ {
        let retries = self.retries.iter().map(|(range, _)| range);
        self.fresh.starting_at(0).chain(retries.chain(self.offers.values()).cloned())
    }

    /// Returns the new chunk's id.
    pub fn send(
        &mut self,
        worker: usize,
        in_flight: usize,
        range: Range<u64>,
        origin: Origin,
        sent_at: f64,
    ) -> u64 {
        let id = self.next_id;
        self.next_id += 1;
        let (mut family, mut history, mut repeatable_at) = (id, History::default(), sent_at);
        match origin {
            Origin::Fresh => self.fresh.remove(&range),
            Origin::Retry(index) => {
                self.retry_count -= range.end - range.start;
                history = self.retries[index].1;
                self.retries[index].0.start = range.end;
                if self.retries[index].0.is_empty() {
                    self.retries.remove(index);
                }
            }
            Origin::Repeat(original_id) => {
                let original = &self.flights[&original_id];
                (family, history) = (original.family, original.history);
                // The records themselves may be slow, so their copies are made ever more rarely.
                if range == original.range {
                    repeatable_at += sent_at - original.sent_at;
                }
                self.families.entry(family).or_insert_with(|| vec![original_id]).push(id);
                self.offers.remove(&original_id);
                if range.end < original.range.end {
                    self.offers.insert(original_id, range.end..original.range.end);
                }
            }
        }
        let flight = Flight {
            worker,
            range,
            sent_at,
            waited: None,
            in_flight,
            is_live: true,
            is_offered: false,
            repeatable_at,
            history,
            family,
        };
        self.flights.insert(id, flight);
        id
    }

    /// Offers a live chunk's records to the other workers.
    pub fn offer(&mut self, id: u64) {
        if let Some(flight) = self.flights.get_mut(&id) {
            flight.is_offered = true;
            self.offers.insert(id, flight.range.clone());
        }
    }

    /// Removes a chunk that is no longer under way, which is then said to have *landed*. If it was live,
    /// [`settle`](Self::settle) or [`put_back`](Self::put_back) must follow.
    pub fn land(&mut self, id: u64) -> Option<Flight> {
        self.offers.remove(&id);
        let flight = self.flights.remove(&id)?;
        self.unwanted.remove(&id);
        if let Some(members) = self.families.get_mut(&flight.family) {
            members.retain(|&member| member != id);
            if members.is_empty() {
                self.families.remove(&flight.family);
            }
        }
        Some(flight)
    }

    /// Settles `range` of a chunk that has landed. Other chunks that overlap it cease to be live, and what
    /// they and the landed chunk leave uncovered waits again.
    pub fn settle(&mut self, landed: &Flight, range: Range<u64>) {
        self.settled.insert(range.clone());
        self.open -= range.end - range.start;
        let freed = self.retire_over(&range, landed);
        if freed != range {
            self.make_fresh(freed, landed.family);
        }
    }

    /// Lets `range` of a chunk that has landed wait again, as far as no live chunk holds it.
    pub fn put_back(&mut self, landed: &Flight, range: Range<u64>, history: History) {
        // The remaining copies may be offered anew, and inherit the failure.
        for id in self.live_over(&range, landed.family) {
            self.offers.remove(&id);
            if let Some(other) = self.flights.get_mut(&id) {
                other.is_offered = false;
                if other.history.failures < history.failures {
                    // What was learned of one block says less about a longer chunk.
                    let failures = History { failures: history.failures, ..other.history };
                    other.history = if other.range == range { history } else { failures };
                }
            }
        }
        for part in self.uncovered(range, landed.family) {
            self.wait(part, history);
        }
    }

    /// Lets all records of a chunk that has landed wait again, if it was live.
    pub fn put_back_whole(&mut self, landed: &Flight, history: History) {
        if landed.is_live {
            self.put_back(landed, landed.range.clone(), history);
        }
    }

    /// Stops relying on the other chunks that overlap one that has landed. Their results will be discarded,
    /// and their records outside that chunk are fresh again. [`put_back`](Self::put_back) must follow.
    pub fn abandon_copies(&mut self, landed: &Flight) {
        let held = self.retire_over(&landed.range, landed);
        for side in [held.start..landed.range.start, landed.range.end..held.end] {
            self.make_fresh(side, landed.family);
        }
    }

    /// Lets records wait that are nowhere else: as a retry if they have failed.
    pub fn wait(&mut self, range: Range<u64>, history: History) {
        if history.failures == 0 {
            self.fresh.insert(range);
        } else {
            self.retry_count += range.end - range.start;
            self.retries.push_back((range, history));
        }
    }

    /// Lets the retries that have failed at most so often join the fresh records again.
    pub fn forgive(&mut self, most_failures: usize) {
        self.retry_count = 0;
        for (range, history) in std::mem::take(&mut self.retries) {
            self.wait(
                range,
                if history.failures <= most_failures { History::default() } else { history },
            );
        }
    }

    /// Makes the chunks that overlap `range` cease to be live. Returns what they and the landed chunk spanned.
    fn retire_over(&mut self, range: &Range<u64>, landed: &Flight) -> Range<u64> {
        let mut span = landed.range.clone();
        for id in self.live_over(range, landed.family) {
            self.offers.remove(&id);
            if let Some(other) = self.flights.get_mut(&id) {
                other.is_live = false;
                self.unwanted.insert(id);
                span = span.start.min(other.range.start)..span.end.max(other.range.end);
            }
        }
        span
    }

    fn make_fresh(&mut self, range: Range<u64>, family: u64) {
        self.uncovered(range, family).into_iter().for_each(|part| self.fresh.insert(part));
    }

    /// The chunks that overlap `range` and are live.
    fn live_over(&self, range: &Range<u64>, family: u64) -> Vec<u64> {
        let overlaps = |other: &Flight| {
            other.is_live && other.range.start < range.end && range.start < other.range.end
        };
        let members = self.families.get(&family).into_iter().flatten().copied();
        members.filter(|member| overlaps(&self.flights[member])).collect()
    }

    /// The parts of a range that are not settled, and in no live chunk of its family.
    fn uncovered(&self, range: Range<u64>, family: u64) -> Vec<Range<u64>> {
        let settled =
            self.settled.starting_at(range.start).take_while(|part| part.start < range.end);
        let held =
            self.live_over(&range, family).into_iter().map(|id| self.flights[&id].range.clone());
        let covered = settled.chain(held).collect();
        without(range, covered)
    }
}
