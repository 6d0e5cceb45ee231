use crate::Split;

/// One stretch of sending from a machine to one of the next layer.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
#[must_use]
pub struct Transfer {
    pub(crate) layer: usize,
    pub(crate) sender: usize,
    pub(crate) receiver: usize,
    pub(crate) start: f64,
    pub(crate) bytes: f64,
}

impl Transfer {
    /// `bytes` from `sender` to `receiver`. It leaves the mappers at time 0 unless set otherwise.
    pub fn new((sender, receiver): (usize, usize), bytes: f64) -> Self {
        Self { layer: 0, sender, receiver, start: 0.0, bytes }
    }

    /// Sets the layer of the sender.
    pub fn from_layer(self, layer: usize) -> Self {
        Self { layer, ..self }
    }

    /// Sets the start, counted from the start of the job.
    pub fn starting_at(self, start: f64) -> Self {
        Self { start, ..self }
    }

    /// The layer of the sender: 0 for a mapper.
    pub fn layer(&self) -> usize {
        self.layer
    }

    /// The sender's index in its layer.
    pub fn sender(&self) -> usize {
        self.sender
    }

    /// The receiver's index in the next layer, or 0 for the storage of results.
    pub fn receiver(&self) -> usize {
        self.receiver
    }

    /// When it starts. It lasts its bytes times the network's transfer rate.
    pub fn start(&self) -> f64 {
        self.start
    }

    /// How much it carries.
    pub fn bytes(&self) -> f64 {
        self.bytes
    }
}

/// A split and its transfers, written by anyone and not yet checked.
#[derive(Clone, Debug, PartialEq)]
pub struct Schedule {
    split: Split,
    transfers: Vec<Transfer>,
}

impl Schedule {
    /// Takes the transfers in any order.
    pub fn new(split: Split, transfers: impl IntoIterator<Item = Transfer>) -> Self {
        let mut transfers: Vec<_> = transfers.into_iter().collect();
        transfers.sort_by(|a, b| a.layer.cmp(&b.layer).then(a.start.total_cmp(&b.start)));
        Self { split, transfers }
    }

    /// Who gets how much.
    pub fn split(&self) -> &Split {
        &self.split
    }

    /// The transfers, by layer and then by start.
    pub fn transfers(&self) -> &[Transfer] {
        &self.transfers
    }
}
