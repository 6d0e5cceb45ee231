//! Where every record is, whoever sizes the chunks.
//!
//! A record is done, or waits to be sent, or is in at least one *live* chunk, which is one that
//! overlaps nothing done. Only a live chunk's result is kept, and then the chunks that overlap it
//! cease to be live. So the kept results cover each record exactly once.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

/// Ranges that are apart; neighbours are joined.
#[derive(Default)]
pub(crate) struct RangeSet {
    ends: BTreeMap<u64, u64>,
    pub count: u64,
}

impl RangeSet {
    /// The range must not overlap any.
    pub fn insert(&mut self, Range { mut start, mut end }: Range<u64>) {
        self.count += end - start;
        if let Some((&earlier, _)) =
            self.ends.range(..start).next_back().filter(|(_, until)| **until == start)
        {
            start = earlier;
        }
        end = self.ends.remove(&end).unwrap_or(end);
        if start < end {
            self.ends.insert(start, end);
        }
    }

    /// The range must lie within one.
    fn remove(&mut self, range: &Range<u64>) {
        let Some(Range { start, end }) = self.around(range.start) else { return };
        self.count -= range.end - range.start;
        self.ends.remove(&start);
        self.ends.extend(
            [(start, range.start), (range.end, end)].into_iter().filter(|(start, end)| start < end),
        );
    }

    pub fn around(&self, record: u64) -> Option<Range<u64>> {
        let (&start, &end) = self.ends.range(..=record).next_back()?;
        (record < end).then_some(start..end)
    }

    pub fn iter(&self) -> impl Iterator<Item = Range<u64>> + '_ {
        self.ends.iter().map(|(&start, &end)| start..end)
    }

    /// The parts of `range` that are in the set.
    pub fn within(&self, range: &Range<u64>) -> Vec<Range<u64>> {
        let from = self.around(range.start).map_or(range.start, |around| around.start);
        self.ends
            .range(from..range.end)
            .map(|(&start, &end)| start.max(range.start)..end.min(range.end))
            .collect()
    }
}

/// A chunk that is under way.
pub(crate) struct Flight {
    pub worker: usize,
    pub range: Range<u64>,
    /// When it left the sender.
    pub sent_at: f64,
    /// How long it lay at its worker, if the caller has said.
    pub waited: Option<f64>,
    pub is_live: bool,
    /// Whether its records are on offer to other workers too.
    pub is_repeated: bool,
    /// Whether it was sent to find out what the records there cost.
    pub is_sample: bool,
    /// The workers on which its records have failed.
    pub failed_on: Vec<usize>,
    /// The first of the chunks that may overlap it.
    family: u64,
}

/// Records that wait to be sent again.
pub(crate) struct Resend {
    pub range: Range<u64>,
    pub failed_on: Vec<usize>,
    /// The live chunk that also has them, if they are a repeat.
    pub original: Option<u64>,
}

/// Where a chunk's records come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Unsent,
    /// The start of this entry of `resends`.
    Resend(usize),
}

#[derive(Default)]
pub(crate) struct Ledger {
    pub unsent: RangeSet,
    pub resends: Vec<Resend>,
    pub done: RangeSet,
    pub flights: HashMap<u64, Flight>,
    /// The chunks under way, for each family that has had a repeat.
    families: HashMap<u64, Vec<u64>>,
    pub next_id: u64,
}

impl Ledger {
    pub fn new(records: u64, done: &[Range<u64>]) -> Self {
        let mut ledger = Self::default();
        done.iter().for_each(|range| ledger.done.insert(range.clone()));
        without(0..records, done.to_vec())
            .into_iter()
            .for_each(|range| ledger.unsent.insert(range));
        ledger
    }

    pub fn has_waiting(&self) -> bool {
        self.unsent.count > 0 || !self.resends.is_empty()
    }

    /// Returns the new chunk's id.
    pub fn send(
        &mut self,
        worker: usize,
        range: Range<u64>,
        origin: Origin,
        sent_at: f64,
        is_sample: bool,
    ) -> u64 {
        let id = self.next_id;
        self.next_id += 1;
        let (mut family, mut failed_on) = (id, Vec::new());
        match origin {
            Origin::Unsent => self.unsent.remove(&range),
            Origin::Resend(place) => {
                let resend = &mut self.resends[place];
                (resend.range.start, failed_on) = (range.end, resend.failed_on.clone());
                if let Some(original) = resend.original {
                    family = self.flights[&original].family;
                    self.families.entry(family).or_insert_with(|| vec![original]).push(id);
                }
                if resend.range.is_empty() {
                    self.resends.swap_remove(place);
                }
            }
        }
        let flight = Flight {
            worker,
            range,
            sent_at,
            waited: None,
            is_live: true,
            is_repeated: false,
            is_sample,
            failed_on,
            family,
        };
        self.flights.insert(id, flight);
        id
    }

    /// Offers a live chunk's records to the other workers.
    pub fn repeat(&mut self, id: u64) {
        if let Some(flight) =
            self.flights.get_mut(&id).filter(|flight| flight.is_live && !flight.is_repeated)
        {
            flight.is_repeated = true;
            self.resends.push(Resend {
                range: flight.range.clone(),
                failed_on: flight.failed_on.clone(),
                original: Some(id),
            });
        }
    }

    /// Takes a chunk's result, which is to be kept if the chunk is still live.
    pub fn finish(&mut self, id: u64) -> Option<Flight> {
        let (flight, overlapping) = self.land(id)?;
        if flight.is_live {
            self.done.insert(flight.range.clone());
            for other in overlapping {
                self.withdraw_repeat(other);
                let Some(other) = self.flights.get_mut(&other) else { continue };
                other.is_live = false;
                let (range, family) = (other.range.clone(), other.family);
                self.uncovered(range, family)
                    .into_iter()
                    .for_each(|range| self.unsent.insert(range));
            }
        }
        Some(flight)
    }

    /// Gives up a chunk, whose records then wait again unless another live chunk has them.
    pub fn abandon(&mut self, id: u64, has_failed: bool) -> Option<Flight> {
        let (mut flight, overlapping) = self.land(id)?;
        if !flight.is_live {
            return Some(flight);
        }
        flight.failed_on.extend(has_failed.then_some(flight.worker));
        // Those that were counted on to be repeated here may be repeated anew.
        for other in overlapping {
            self.withdraw_repeat(other);
            if let Some(other) = self
                .flights
                .get_mut(&other)
                .filter(|other| other.failed_on.len() < flight.failed_on.len())
            {
                other.failed_on.clone_from(&flight.failed_on);
            }
        }
        for range in self.uncovered(flight.range.clone(), flight.family) {
            if flight.failed_on.is_empty() {
                self.unsent.insert(range);
            } else {
                self.resends.push(Resend {
                    range,
                    failed_on: flight.failed_on.clone(),
                    original: None,
                });
            }
        }
        Some(flight)
    }

    /// Removes a chunk, and names the live ones that overlap it.
    fn land(&mut self, id: u64) -> Option<(Flight, Vec<u64>)> {
        self.withdraw_repeat(id);
        let flight = self.flights.remove(&id)?;
        let Some(members) = self.families.get_mut(&flight.family) else {
            return Some((flight, Vec::new()));
        };
        members.retain(|&member| member != id);
        let overlaps = |other: &Flight| {
            other.is_live
                && other.range.start < flight.range.end
                && flight.range.start < other.range.end
        };
        let overlapping =
            members.iter().copied().filter(|member| overlaps(&self.flights[member])).collect();
        if members.is_empty() {
            self.families.remove(&flight.family);
        }
        Some((flight, overlapping))
    }

    fn withdraw_repeat(&mut self, id: u64) {
        if self.flights.get_mut(&id).is_some_and(|flight| std::mem::take(&mut flight.is_repeated)) {
            self.resends.retain(|resend| resend.original != Some(id));
        }
    }

    /// The parts of a range that are not done, and in no live chunk of its family.
    fn uncovered(&self, range: Range<u64>, family: u64) -> Vec<Range<u64>> {
        let members =
            self.families.get(&family).into_iter().flatten().map(|member| &self.flights[member]);
        let mut covered = self.done.within(&range);
        covered.extend(members.filter(|member| member.is_live).map(|member| member.range.clone()));
        without(range, covered)
    }
}

fn without(range: Range<u64>, mut covered: Vec<Range<u64>>) -> Vec<Range<u64>> {
    covered.sort_by_key(|part| part.start);
    let (mut rest, mut next) = (Vec::new(), range.start);
    for part in covered.into_iter().chain(std::iter::once(range.end..range.end)) {
        rest.extend(Some(next..part.start.min(range.end)).filter(|gap| !gap.is_empty()));
        next = next.max(part.end);
    }
    rest
}
