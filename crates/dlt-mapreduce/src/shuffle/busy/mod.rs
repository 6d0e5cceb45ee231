//! When each machine sends and receives, found without going through a great many transfers.

mod reads;

use std::ops::Range;

use super::{Pattern, Shuffle, lanes, pipelined, slotted};

/// A machine's part in a shuffle, with its index in its layer.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    Sender(usize),
    Receiver(usize),
}

/// How much of a shuffle is worth telling apart.
#[derive(Clone, Copy)]
pub(crate) struct Detail {
    /// Up to about this many transfers are reported one by one.
    pub transfers: usize,
    /// Of more, a machine's busy time is gathered over about this many slices of the shuffle.
    pub slices: usize,
}

impl Shuffle {
    /// How many machines can need a stretch in every slice.
    pub fn sliced_machines(&self) -> usize {
        match self.pattern {
            Pattern::Free => self.receivers.len(),
            Pattern::Pipelined | Pattern::Slotted => self.senders.len() + self.receivers.len(),
            Pattern::Listed(_) => 0,
        }
    }

    /// Reports when each machine is busy, for a layer that starts at `offset`. One machine's times
    /// come in order, and add up to those of its transfers at any detail.
    pub fn busy_times(
        &self,
        offset: f64,
        detail: Detail,
        mut report: impl FnMut(Role, Range<f64>),
    ) {
        if self.is_silent() {
            return;
        }
        let pairs = self.senders.len().saturating_mul(self.receivers.len());
        let mut shifted = |role, time: Range<f64>| {
            report(role, offset + time.start..offset + time.end.min(self.duration));
        };
        match self.pattern {
            Pattern::Free => {
                let traffic = lanes::Traffic::new(self);
                if traffic.most_transfers() > detail.transfers {
                    return traffic.gather(detail.slices, &mut shifted);
                }
            }
            Pattern::Pipelined if pairs > detail.transfers => {
                return reads::gather(self, pipelined::starts(self), detail.slices, &mut shifted);
            }
            Pattern::Slotted if pairs > detail.transfers => {
                return reads::gather(self, slotted::starts(self), detail.slices, &mut shifted);
            }
            Pattern::Pipelined | Pattern::Slotted | Pattern::Listed(_) => {}
        }
        for transfer in self.transfers(offset) {
            let time = transfer.start..transfer.start + transfer.bytes * self.transfer_rate;
            report(Role::Sender(transfer.sender), time.clone());
            report(Role::Receiver(transfer.receiver), time);
        }
    }
}

/// Reports `busy` time somewhere within `slice`, as one stretch that may wrap round its end.
///
/// Neighbouring machines start far apart, so that any few of them fill the slice evenly.
fn place(role: Role, busy: f64, slice: Range<f64>, report: &mut impl FnMut(Role, Range<f64>)) {
    const GOLDEN_SECTION: f64 = 0.618_033_988_749_895;
    let (Role::Sender(index) | Role::Receiver(index)) = role;
    let length = slice.end - slice.start;
    if busy >= length {
        return report(role, slice);
    }
    let start = slice.start + (index as f64 * GOLDEN_SECTION).fract() * length;
    let wrapped = busy - (slice.end - start);
    if wrapped > 0.0 {
        report(role, slice.start..slice.start + wrapped);
        report(role, start..slice.end);
    } else if busy > 0.0 {
        report(role, start..start + busy);
    }
}

/// Spreads `busy` time evenly over `time`, in slices no longer than `longest`.
pub(super) fn spread(
    role: Role,
    busy: f64,
    time: Range<f64>,
    longest: f64,
    report: &mut impl FnMut(Role, Range<f64>),
) {
    let slices = ((time.end - time.start) / longest).ceil().max(1.0);
    let edge = |slice: usize| lanes::between([time.start, time.end], slice as f64 / slices);
    for slice in 0..slices as usize {
        place(role, busy / slices, edge(slice)..edge(slice + 1), report);
    }
}

#[cfg(test)]
mod tests;
