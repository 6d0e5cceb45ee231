//! The shuffle of the second method, in which every transfer has a fixed slot. The reducers form groups, with one
//! reducer for each channel, and each group reads during a round of one slot per mapper. A reducer runs one slot behind
//! the previous reducer, so a group's last reads spill over into the next round.

use std::ops::Range;

use super::Shuffle;
use super::range_max::RangeMax;
use crate::Transfer;

#[derive(Clone, Copy)]
pub(crate) struct Slots {
    mappers: usize,
    reducers: usize,
    group: usize,
}

impl Slots {
    /// A group is never larger than the number of mappers, or two of its reducers would read one mapper at once.
    pub fn new(mappers: usize, reducers: usize, channels: usize) -> Self {
        Self { mappers, reducers, group: channels.min(reducers).min(mappers) }
    }

    pub fn groups(&self) -> usize {
        self.reducers.div_ceil(self.group)
    }

    /// The kinds of round, as (first round of the kind, number of such rounds): round 0, the middle rounds, the last
    /// group's round, and the round into which the last group spills.
    pub fn kinds_of_round(&self) -> impl Iterator<Item = (usize, usize)> {
        let last = self.groups() - 1;
        let kinds = [(0, 1), (1, last.saturating_sub(1)), (last, last.min(1)), (last + 1, 1)];
        kinds.into_iter().filter(|&(_, repeats)| repeats > 0)
    }

    fn size(&self, group: usize) -> usize {
        self.reducers.saturating_sub(group * self.group).min(self.group)
    }

    /// The groups that read in a slot of a round, and from which mappers.
    fn readers(&self, round: usize, slot: usize) -> [(usize, Range<usize>); 2] {
        let current = (slot + 1).saturating_sub(self.size(round))..slot + 1;
        let spilling = round.checked_sub(1).map_or(0, |group| self.size(group));
        let spilled = (self.mappers + slot + 1 - spilling).min(self.mappers)..self.mappers;
        [(round, current), (round.saturating_sub(1), spilled)]
    }

    /// Prepares to look up the longest of `reads` in each slot.
    pub fn with_reads<T: Copy>(self, reads: &[T], mut join: impl FnMut(T, T) -> T) -> SlotReads<T> {
        let last_size = self.size(self.groups() - 1);
        let full = RangeMax::new(reads, self.group, &mut join);
        let short = (last_size < self.group).then(|| RangeMax::new(reads, last_size, &mut join));
        SlotReads { slots: self, full, short }
    }
}

pub(crate) struct SlotReads<T> {
    slots: Slots,
    full: RangeMax<T>,
    /// The maxima for a last group that does not fill the channels.
    short: Option<RangeMax<T>>,
}

impl<T: Copy> SlotReads<T> {
    /// Up to four maxima over the slot's reads. The largest of them is the slot's length.
    pub fn cover(&self, round: usize, slot: usize) -> impl Iterator<Item = T> {
        let cover = |(group, mappers)| match &self.short {
            Some(short) if self.slots.size(group) < self.slots.group => short.cover(mappers),
            _ => self.full.cover(mappers),
        };
        self.slots.readers(round, slot).into_iter().flat_map(cover).flatten()
    }
}

/// The slots, and the length of each by round and slot.
fn timed_slots(shuffle: &Shuffle) -> (Slots, impl Fn(usize, usize) -> f64 + use<>) {
    let slots = Slots::new(shuffle.senders.len(), shuffle.receivers.len(), shuffle.channels);
    let reads: Vec<f64> = shuffle.senders.iter().map(|sender| shuffle.read_time(sender)).collect();
    let reads = slots.with_reads(&reads, f64::max);
    (slots, move |round, slot| reads.cover(round, slot).fold(0.0, f64::max))
}

pub(super) fn end(shuffle: &Shuffle) -> f64 {
    let (slots, length) = timed_slots(shuffle);
    let senders = shuffle.senders.iter().enumerate();
    let first =
        senders.fold(0.0, |clock, (slot, sender)| sender.ready.max(clock) + length(0, slot));
    let later = slots.kinds_of_round().skip(1).map(|(round, repeats)| {
        repeats as f64 * (0..slots.mappers).map(|slot| length(round, slot)).sum::<f64>()
    });
    first + later.sum::<f64>()
}

/// When a read starts, by the mapper's rank and the reducer.
pub(super) fn starts(shuffle: &Shuffle) -> impl Fn(usize, usize) -> f64 {
    let (slots, length) = timed_slots(shuffle);
    // For each kind of round: its first round, when that begins, and when its slots start after that.
    let mut kinds: Vec<(usize, f64, Vec<f64>)> = Vec::new();
    let mut begin = 0.0;
    for (round, repeats) in slots.kinds_of_round() {
        let (mut starts, mut clock) = (Vec::with_capacity(slots.mappers + 1), 0.0_f64);
        for (slot, sender) in shuffle.senders.iter().enumerate() {
            let start = if round == 0 { clock.max(sender.ready) } else { clock };
            starts.push(start);
            clock = start + length(round, slot);
        }
        starts.push(clock);
        kinds.push((round, begin, starts));
        begin += repeats as f64 * clock;
    }
    move |mapper, reducer| {
        let slot = mapper + reducer % slots.group;
        let round = reducer / slots.group + slot / slots.mappers;
        let (first, begin, starts) = &kinds[kinds.partition_point(|kind| kind.0 <= round) - 1];
        begin + (round - first) as f64 * starts[slots.mappers] + starts[slot % slots.mappers]
    }
}

pub(super) fn transfers(shuffle: &Shuffle) -> impl Iterator<Item = Transfer> {
    let (slots, length) = timed_slots(shuffle);
    let mut clock = 0.0_f64;
    itertools::iproduct!(0..=slots.groups(), 0..slots.mappers).flat_map(move |(round, slot)| {
        let start = if round == 0 { clock.max(shuffle.senders[slot].ready) } else { clock };
        clock = start + length(round, slot);
        slots.readers(round, slot).into_iter().flat_map(move |(group, mappers)| {
            mappers.map(move |mapper| {
                let behind = (round - group) * slots.mappers + slot - mapper;
                let reducer = group * slots.group + behind;
                let (sender, share) = (&shuffle.senders[mapper], shuffle.receivers[reducer]);
                shuffle.transfer(sender, reducer, share, start)
            })
        })
    })
}
