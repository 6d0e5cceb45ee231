//! Times unbroken transfers whose order is given: each starts once its sender, its receiver and a
//! channel are free.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use itertools::Itertools;
use ordered_float::OrderedFloat;

use super::Shuffle;
use crate::Transfer;

/// When each receiver and each channel is next free.
struct FreeTimes {
    /// Empty for a storage that takes many writers.
    receivers: Vec<f64>,
    channels: BinaryHeap<Reverse<OrderedFloat<f64>>>,
}

impl FreeTimes {
    fn new(shuffle: &Shuffle) -> Self {
        Self {
            receivers: vec![0.0; shuffle.receivers.len()],
            channels: vec![Reverse(OrderedFloat(0.0)); shuffle.channels].into(),
        }
    }

    /// Books the next transfer, moves `sender_free` to its end, and returns its start.
    fn book(&mut self, sender_free: &mut f64, receiver: usize, duration: f64) -> f64 {
        let (receiver, channel) = (self.receivers.get_mut(receiver), self.channels.peek_mut());
        let start = sender_free
            .max(receiver.as_deref().map_or(0.0, |free| *free))
            .max(channel.as_deref().map_or(0.0, |free| *free.0));
        *sender_free = start + duration;
        receiver.into_iter().for_each(|free| *free = *sender_free);
        channel.into_iter().for_each(|mut free| *free.0 = *sender_free);
        start
    }
}

/// When the transfers of `planned` would end in the same order, with the loads of `changed`. Every
/// sender of `changed` must have a load in `planned`.
pub(crate) fn end(planned: &Shuffle, changed: &Shuffle) -> f64 {
    let planned_outputs: HashMap<_, _> =
        planned.senders.iter().map(|sender| (sender.index, sender.output)).collect();
    // By sender: when it is free, and the factor on its transfers.
    let mut senders: HashMap<_, _> = (changed.senders.iter())
        .map(|sender| {
            (sender.index, (sender.ready, sender.output / planned_outputs[&sender.index]))
        })
        .collect();
    let mut free = FreeTimes::new(planned);
    for transfer in planned.transfers(0.0) {
        if let Some((sender_free, factor)) = senders.get_mut(&transfer.sender) {
            let duration = *factor * transfer.bytes * planned.transfer_rate;
            free.book(sender_free, transfer.receiver, duration);
        }
    }
    senders.values().map(|sender| sender.0).fold(0.0, f64::max)
}

/// One transfer for each pair, not sorted by start. Each transfer takes the next sender and the next receiver, both in
/// a cycle. Whenever the pairs would begin to repeat, one receiver is skipped.
///
/// Neighbours in this order share no machine. So n equal transfers that are ready together take
/// ⌈n / channels⌉ steps, which is the least possible.
pub(crate) fn rotation(shuffle: &Shuffle) -> impl Iterator<Item = Transfer> {
    let senders = shuffle.senders.iter().filter(|sender| sender.output > 0.0);
    let senders = senders.sorted_by(|a, b| a.ready.total_cmp(&b.ready)).collect_vec();
    let receivers = shuffle.receivers_by_share();
    let mut senders_free = senders.iter().map(|sender| sender.ready).collect_vec();
    let (mut free, mut turn, mut skipped) = (FreeTimes::new(shuffle), 0, 0);
    let pairs = senders.len() * receivers.len();
    (0..senders.len()).cycle().take(pairs).map(move |rank| {
        let (receiver, share) = receivers[(turn + skipped) % receivers.len()];
        turn = (turn + 1) % receivers.len();
        skipped += usize::from(turn == 0 && rank + 1 == senders.len());
        let transfer = shuffle.transfer(senders[rank], receiver, share, 0.0);
        let duration = transfer.bytes * shuffle.transfer_rate;
        transfer.starting_at(free.book(&mut senders_free[rank], receiver, duration))
    })
}
