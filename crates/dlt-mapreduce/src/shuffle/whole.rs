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

/// Ends that differ by this share are equal but for rounding.
const SAME_MOMENT: f64 = 1e-14;

/// The steps of work to schedule the transfer of one pair of sender and receiver.
pub(crate) const PAIR_STEPS: usize = 120;

/// How many free machines are compared when a machine looks for a partner.
const MOST_COMPARED: usize = 16;

const SENDERS: usize = 0;
const RECEIVERS: usize = 1;

/// A machine's remaining time of transfers, and its index on its side. The larger urgency is served first.
type Urgency = (OrderedFloat<f64>, Reverse<usize>);

/// The senders or the receivers, from the largest down.
struct Side {
    left: Vec<f64>,
    /// For each machine, a bit for every machine of the other side with which it still has a transfer.
    partners: Vec<Vec<u64>>,
    partner_counts: Vec<usize>,
    /// The machines that are free and not done, sorted by urgency and as bits.
    free: BTreeSet<Urgency>,
    free_bits: Vec<u64>,
    /// The free machines that have not yet failed to find a free partner.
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

    fn urgency(&self, index: usize) -> Urgency {
        (OrderedFloat(self.left[index]), Reverse(index))
    }

    fn release(&mut self, index: usize) {
        if self.partner_counts[index] > 0 {
            self.free.insert(self.urgency(index));
            self.looking.insert(self.urgency(index));
            self.free_bits[index / 64] |= 1 << (index % 64);
        }
    }

    fn occupy(&mut self, index: usize, partner: usize, time: f64) {
        self.free.remove(&self.urgency(index));
        self.looking.remove(&self.urgency(index));
        self.free_bits[index / 64] &= !(1 << (index % 64));
        self.partners[index][partner / 64] &= !(1 << (partner % 64));
        self.partner_counts[index] -= 1;
        self.left[index] -= time;
    }

    /// An urgent free machine whose bit is set in `wanted`. To save time it looks only at the few most urgent free machines, and
    /// if none of them is wanted, at the few largest that are.
    fn best_of(&self, wanted: &[u64]) -> Option<usize> {
        let mut urgent = self.free.iter().rev().take(MOST_COMPARED).map(|urgency| urgency.1.0);
        urgent.find(|index| wanted[index / 64] >> (index % 64) & 1 == 1).or_else(|| {
            let words =
                wanted.iter().zip(&self.free_bits).map(|(wanted, free)| wanted & free).enumerate();
            let indices = words.filter(|word| word.1 != 0).flat_map(|(word, bits)| {
                std::iter::successors(Some(bits), |bits| {
                    Some(bits & (bits - 1)).filter(|&rest| rest != 0)
                })
                .map(move |bits| 64 * word + bits.trailing_zeros() as usize)
            });
            indices.take(MOST_COMPARED).max_by_key(|&index| self.urgency(index))
        })
    }
}

/// The next (sender, receiver) to start.
fn next_pair(sides: &mut [Side; 2]) -> Option<(usize, usize)> {
    loop {
        let side = usize::from(sides[RECEIVERS].looking.last() > sides[SENDERS].looking.last());
        let (seekers, other) = (&sides[side], &sides[1 - side]);
        let index = seekers.looking.last()?.1.0;
        let Some(partner) = other.best_of(&seekers.partners[index]) else {
            sides[side].looking.pop_last();
            continue;
        };
        // A more urgent machine may have been waiting for just this partner.
        let rival = seekers
            .best_of(&other.partners[partner])
            .filter(|&rival| seekers.urgency(rival) > seekers.urgency(index));
        let index = rival.unwrap_or(index);
        return Some(if side == SENDERS { (index, partner) } else { (partner, index) });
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

    // Each event is (when a sender becomes free, the sender, the receiver of the transfer that ends then, if any).
    let ready = senders
        .iter()
        .enumerate()
        .map(|(index, sender)| Reverse((OrderedFloat(sender.ready), index, None)));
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
        if events.peek().is_some_and(|next| *next.0.0 <= now * (1.0 + SAME_MOMENT)) {
            continue;
        }
        while free_channels > 0
            && let Some((sender, receiver)) = next_pair(&mut sides)
        {
            let (index, share) = receivers[receiver];
            let transfer = shuffle.transfer(senders[sender], index, share, now);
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
