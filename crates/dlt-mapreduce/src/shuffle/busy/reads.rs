//! Busy times, slice by slice, for a shuffle in which every receiver reads every sender once, both in a fixed order.

use std::ops::Range;

use super::slices::{Role, report_within};
use crate::model::running_sums;
use crate::shuffle::Shuffle;

/// `start(sender's rank, receiver)` is when that read begins. It must never fall as either argument grows.
pub(super) fn gather(
    shuffle: &Shuffle,
    start: impl Fn(usize, usize) -> f64,
    slices: usize,
    report: &mut impl FnMut(Role, Range<f64>),
) {
    let lengths: Vec<f64> = shuffle.tasks().map(|(_, length)| length).collect();
    let (all_lengths, all_shares) = (Weights::new(&lengths), Weights::new(&shuffle.receivers));
    for (rank, sender) in shuffle.senders.iter().enumerate() {
        let start = |receiver| start(rank, receiver);
        all_shares.gather(Role::Sender(sender.index), lengths[rank], start, slices, report);
    }
    for (receiver, &share) in shuffle.receivers.iter().enumerate() {
        let start = |rank| start(rank, receiver);
        all_lengths.gather(Role::Receiver(receiver), share, start, slices, report);
    }
}

/// The senders' sending times, or the receivers' shares. A read lasts its sender's weight times its receiver's.
struct Weights<'a> {
    each: &'a [f64],
    /// The running sums of the weights, from 0 to their total.
    before: Vec<f64>,
    /// 0, 1, 2 and so on, since a binary search needs a slice.
    indices: Vec<usize>,
}

impl<'a> Weights<'a> {
    fn new(each: &'a [f64]) -> Self {
        let before = running_sums(each.iter().copied());
        Self { each, before, indices: (0..each.len()).collect() }
    }

    /// Reports one machine's reads, joining those that lie within a slice.
    fn gather(
        &self,
        role: Role,
        weight: f64,
        start: impl Fn(usize) -> f64,
        slices: usize,
        report: &mut impl FnMut(Role, Range<f64>),
    ) {
        let end = |read: usize| start(read) + weight * self.each[read];
        let longest = (end(self.each.len() - 1) - start(0)) / slices as f64;
        let mut first = 0;
        while first < self.each.len() {
            let from = start(first);
            let joined = self.indices[first..].partition_point(|&read| end(read) - from <= longest);
            let past = first + joined.max(1);
            let busy = weight * (self.before[past] - self.before[first]);
            report_within(role, busy, from..end(past - 1), report);
            first = past;
        }
    }
}
