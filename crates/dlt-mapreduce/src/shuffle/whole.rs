//! A shuffle with one unbroken transfer for each pair.
//!
//! It is an open shop with release times and a limit on channels. Two rules are tried. The greedy
//! rule leaves no channel idle while a free sender owes a free receiver, and serves the machines with
//! the most left to do first. Where transfers are about equally long, it can strand the last few
//! pairs, and a fixed rotation ends sooner.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use loadplan_core::solver::Meter;
use ordered_float::OrderedFloat;

use super::{Shuffle, in_order};
use crate::Transfer;

/// The steps for one pair.
pub(crate) const PAIR_STEPS: usize = 120;

/// The candidates that are compared for a partner.
const MOST_COMPARED: usize = 16;

const SENDERS: usize = 0;
const RECEIVERS: usize = 1;

/// The time that a machine has left, and its place on its side.
type Urgency = (OrderedFloat<f64>, Reverse<usize>);

/// The senders or the receivers, from the largest down.
struct Side {
    left: Vec<f64>,
    /// For each, a bit for every machine of the other side with which it still has a transfer.
    partners: Vec<Vec<u64>>,
    partner_counts: Vec<usize>,
    /// Those that are free and not done, by urgency and as bits.
    free: BTreeSet<Urgency>,
    free_bits: Vec<u64>,
    /// Those of them that have not looked for a partner in vain.
    looking: BTreeSet<Urgency>,
}

impl Side {
    fn new(left: Vec<f64>, partners: usize) -> Self {
        let count = left.len();
        Self {
            left,
            partners: vec![vec![u64::MAX; partners.div_ceil(64)]; count],
            partner_counts: vec![partners; count],
            free: BTreeSet::new(),
            free_bits: vec![0; count.div_ceil(64)],
            looking: BTreeSet::new(),
        }
    }

    fn urgency(&self, place: usize) -> Urgency {
        (OrderedFloat(self.left[place]), Reverse(place))
    }

    fn release(&mut self, place: usize) {
        if self.partner_counts[place] > 0 {
            self.free.insert(self.urgency(place));
            self.looking.insert(self.urgency(place));
            self.free_bits[place / 64] |= 1 << (place % 64);
        }
    }

    fn occupy(&mut self, place: usize, partner: usize, time: f64) {
        self.free.remove(&self.urgency(place));
        self.looking.remove(&self.urgency(place));
        self.free_bits[place / 64] &= !(1 << (place % 64));
        self.partners[place][partner / 64] &= !(1 << (partner % 64));
        self.partner_counts[place] -= 1;
        self.left[place] -= time;
    }

    /// The most urgent free one among `wanted` or, if none of the first few is wanted, among the largest.
    fn best_of(&self, wanted: &[u64]) -> Option<usize> {
        let mut urgent = self.free.iter().rev().take(MOST_COMPARED).map(|urgency| urgency.1.0);
        urgent.find(|place| wanted[place / 64] >> (place % 64) & 1 == 1).or_else(|| {
            let words =
                wanted.iter().zip(&self.free_bits).map(|(wanted, free)| wanted & free).enumerate();
            let places = words.filter(|word| word.1 != 0).flat_map(|(word, bits)| {
                std::iter::successors(Some(bits), |bits| {
                    Some(bits & (bits - 1)).filter(|&rest| rest != 0)
                })
                .map(move |bits| 64 * word + bits.trailing_zeros() as usize)
            });
            places.take(MOST_COMPARED).max_by_key(|&place| self.urgency(place))
        })
    }
}

/// The next (sender, receiver) to start.
fn next_pair(sides: &mut [Side; 2]) -> Option<(usize, usize)> {
    loop {
        let side = usize::from(sides[RECEIVERS].looking.last() > sides[SENDERS].looking.last());
        let (own, other) = (&sides[side], &sides[1 - side]);
        let place = own.looking.last()?.1.0;
        let Some(partner) = other.best_of(&own.partners[place]) else {
            sides[side].looking.pop_last();
            continue;
        };
        // A more urgent one may have been waiting for just this partner.
        let rival = own
            .best_of(&other.partners[partner])
            .filter(|&rival| own.urgency(rival) > own.urgency(place));
        let place = rival.unwrap_or(place);
        return Some(if side == SENDERS { (place, partner) } else { (partner, place) });
    }
}

/// The transfers by start, from the rule that ends sooner. If the meter cuts the greedy rule short,
/// they are those of the rotation, which takes a fraction of the time.
pub(crate) fn transfers(shuffle: &Shuffle, meter: &mut Meter) -> Vec<Transfer> {
    let end = |transfer: Transfer| transfer.start + transfer.bytes * shuffle.transfer_rate;
    let beats_rotation = |greedy: &Vec<Transfer>| {
        let greedy_end = greedy.iter().copied().map(end).fold(0.0, f64::max);
        in_order::rotation(shuffle).any(|transfer| end(transfer) >= greedy_end)
    };
    greedy(shuffle, meter).filter(beats_rotation).unwrap_or_else(|| {
        let mut transfers = Vec::with_capacity(shuffle.senders.len() * shuffle.receivers.len());
        transfers.extend(in_order::rotation(shuffle));
        transfers.sort_unstable_by(|a, b| a.start.total_cmp(&b.start));
        transfers
    })
}

/// The transfers by start, unless the meter is cut short.
fn greedy(shuffle: &Shuffle, meter: &mut Meter) -> Option<Vec<Transfer>> {
    let (is_storage, receivers) = (shuffle.receivers.is_empty(), shuffle.receivers_by_share());
    let mut senders = Vec::from_iter(shuffle.senders.iter().filter(|sender| sender.output > 0.0));
    senders.sort_by(|a, b| b.output.total_cmp(&a.output));
    let sending =
        Vec::from_iter(senders.iter().map(|sender| sender.output * shuffle.transfer_rate));
    let work: f64 = sending.iter().sum();
    let receiving = receivers.iter().map(|receiver| receiver.1 * work).collect();
    let mut sides = [Side::new(sending, receivers.len()), Side::new(receiving, senders.len())];
    (0..receivers.len()).for_each(|receiver| sides[RECEIVERS].release(receiver));

    // When a sender becomes free, and the receiver of the transfer that ends then.
    let ready = senders
        .iter()
        .enumerate()
        .map(|(place, sender)| Reverse((OrderedFloat(sender.ready), place, None)));
    let mut events = BinaryHeap::from_iter(ready);
    let (mut transfers, mut free_channels) =
        (Vec::with_capacity(senders.len() * receivers.len()), shuffle.channels);
    while let Some(Reverse((OrderedFloat(now), sender, receiver))) = events.pop() {
        sides[SENDERS].release(sender);
        if let Some(receiver) = receiver {
            sides[RECEIVERS].release(receiver);
            free_channels += 1;
        }
        // Ends that are equal in theory are seen together.
        if events.peek().is_some_and(|next| *next.0.0 <= now * (1.0 + 1e-14)) {
            continue;
        }
        while free_channels > 0
            && let Some((sender, receiver)) = next_pair(&mut sides)
        {
            let transfer = shuffle.transfer(
                senders[sender],
                receivers[receiver].0,
                receivers[receiver].1,
                now,
            );
            let time = transfer.bytes * shuffle.transfer_rate;
            sides[SENDERS].occupy(sender, receiver, time);
            sides[RECEIVERS].occupy(receiver, sender, time);
            if is_storage {
                sides[RECEIVERS].release(receiver);
            }
            free_channels -= 1;
            events.push(Reverse((OrderedFloat(now + time), sender, Some(receiver))));
            transfers.push(transfer);
            if !meter.spend(PAIR_STEPS) && meter.is_cut_short() {
                return None;
            }
        }
    }
    Some(transfers)
}
