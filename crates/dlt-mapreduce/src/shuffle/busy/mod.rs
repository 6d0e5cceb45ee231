//! When each machine sends and receives, found without going through a great many transfers.

mod reads;
pub(super) mod slices;

use std::ops::Range;

use super::{Pattern, Shuffle, lanes, pipelined, slotted};
pub(crate) use slices::Role;

/// How finely the busy times of a shuffle are reported.
#[derive(Clone, Copy)]
pub(crate) struct Detail {
    /// Up to about this many transfers are reported one by one.
    pub transfers: usize,
    /// With more transfers, a machine's busy time is gathered over about this many slices of the shuffle.
    pub slices: usize,
}

impl Shuffle {
    /// How many machines may need a span of their own in every slice of time.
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

#[cfg(test)]
mod tests;
