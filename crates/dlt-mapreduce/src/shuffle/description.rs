//! Who sends how much to whom, and from when. The other files turn that into transfers.

use crate::Transfer;

/// The rule that times a shuffle's transfers.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
pub(crate) enum Pattern {
    /// Senders share lanes, and feed all receivers in proportion.
    Free,
    /// The thesis's first method.
    Pipelined,
    /// The thesis's second method.
    Slotted,
    /// Every transfer, sorted by start, counted from the start of the layer.
    Listed(Vec<Transfer>),
}

/// A machine with a share above 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Sender {
    pub index: usize,
    pub input: f64,
    pub output: f64,
    /// Counted from the start of the layer.
    pub ready: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Shuffle {
    pub layer: usize,
    /// Fastest first.
    pub senders: Vec<Sender>,
    pub transfer_rate: f64,
    pub pattern: Pattern,
    /// From the start of the layer to the end of its computing and sending.
    pub duration: f64,
    /// When the last sender has finished computing.
    pub(super) computed_at: f64,
    /// Each receiver's share. Empty for a storage that takes many writers.
    pub(super) receivers: Vec<f64>,
    pub(super) channels: usize,
    pub(super) lanes: f64,
}

impl Shuffle {
    /// When each sender is ready, and for how long it sends.
    pub fn tasks(&self) -> impl Iterator<Item = (f64, f64)> + '_ {
        self.senders.iter().map(|sender| (sender.ready, sender.output * self.transfer_rate))
    }

    /// Whether nothing crosses the network.
    pub fn is_silent(&self) -> bool {
        self.senders.iter().all(|sender| sender.output == 0.0)
    }

    /// The receivers that get anything, as (index, share), from the largest share down. A storage
    /// counts as one receiver.
    pub(super) fn receivers_by_share(&self) -> Vec<(usize, f64)> {
        let shares = if self.receivers.is_empty() { &[1.0][..] } else { &self.receivers };
        let mut receivers = Vec::from_iter(shares.iter().copied().enumerate());
        receivers.retain(|receiver| receiver.1 > 0.0);
        receivers.sort_by(|a, b| b.1.total_cmp(&a.1));
        receivers
    }

    /// The transfer that carries `share` of a sender's output to `receiver`.
    pub(super) fn transfer(
        &self,
        sender: &Sender,
        receiver: usize,
        share: f64,
        start: f64,
    ) -> Transfer {
        let (layer, bytes) = (self.layer, sender.output * share);
        Transfer { layer, sender: sender.index, receiver, start, bytes }
    }

    /// The time of one transfer from `sender`, if all receivers have equal shares.
    pub(super) fn read_time(&self, sender: &Sender) -> f64 {
        sender.output * self.transfer_rate / self.receivers.len() as f64
    }
}
