//! Every reducer reads the mappers in starting order, and follows the reducer before it.

use itertools::Itertools;

use super::Shuffle;
use crate::Transfer;

/// For each mapper, when its first read starts and the time between the starts of its reads.
fn rhythms(shuffle: &Shuffle) -> impl Iterator<Item = (f64, f64)> {
    let (mut free, mut longest) = (0.0_f64, 0.0_f64);
    shuffle.senders.iter().map(move |sender| {
        let (first, read) = (free.max(sender.ready), shuffle.read_time(sender));
        (free, longest) = (first + read, longest.max(read));
        (first, longest)
    })
}

pub(super) fn end(shuffle: &Shuffle) -> f64 {
    let later_reads = (shuffle.receivers.len() - 1) as f64;
    (rhythms(shuffle).zip(&shuffle.senders))
        .map(|((first, period), sender)| first + later_reads * period + shuffle.read_time(sender))
        .fold(0.0, f64::max)
}

/// When a read starts, by the mapper's rank and the reducer.
pub(super) fn starts(shuffle: &Shuffle) -> impl Fn(usize, usize) -> f64 {
    let rhythms = rhythms(shuffle).collect_vec();
    move |mapper, reducer| rhythms[mapper].0 + reducer as f64 * rhythms[mapper].1
}

pub(super) fn transfers(shuffle: &Shuffle) -> impl Iterator<Item = Transfer> {
    (rhythms(shuffle).zip(&shuffle.senders))
        .map(move |((first, period), sender)| {
            (shuffle.receivers.iter().enumerate()).map(move |(k, &share)| {
                shuffle.transfer(sender, k, share, first + k as f64 * period)
            })
        })
        .kmerge_by(|a, b| a.start < b.start)
}
