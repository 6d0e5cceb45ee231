//! Times a shuffle's transfers afresh, in their order, for other loads.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use ordered_float::OrderedFloat;

use super::Shuffle;

/// When the senders of `changed`, who all have a load in `planned`, would be done.
pub(crate) fn end(planned: &Shuffle, changed: &Shuffle) -> f64 {
    let planned_outputs: HashMap<_, _> =
        planned.senders.iter().map(|sender| (sender.index, sender.output)).collect();
    // By sender: when it is free, and the factor on its transfers.
    let mut senders: HashMap<_, _> = (changed.senders.iter())
        .map(|sender| {
            (sender.index, (sender.ready, sender.output / planned_outputs[&sender.index]))
        })
        .collect();
    let mut receivers = vec![0.0_f64; planned.receivers.len()];
    let mut channels = BinaryHeap::from(vec![Reverse(OrderedFloat(0.0)); planned.channels]);
    for transfer in planned.transfers(0.0) {
        if let Some((sender_free, factor)) = senders.get_mut(&transfer.sender)
            && let Some(mut channel) = channels.peek_mut()
        {
            let receiver_free = receivers.get_mut(transfer.receiver);
            let start =
                sender_free.max(*channel.0).max(receiver_free.as_deref().copied().unwrap_or(0.0));
            *sender_free = start + *factor * transfer.bytes * planned.transfer_rate;
            *channel.0 = *sender_free;
            receiver_free.into_iter().for_each(|free| *free = *sender_free);
        }
    }
    senders.values().map(|sender| sender.0).fold(0.0, f64::max)
}
