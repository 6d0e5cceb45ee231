//! A layer's transfers, held in a few numbers per machine and worked out on demand.

pub(crate) mod busy;
pub(crate) mod in_order;
pub(crate) mod lanes;
pub(crate) mod matching;
mod pipelined;
pub(crate) mod range_max;
pub(crate) mod slotted;
pub(crate) mod whole;

use crate::Transfer;
use crate::model::largest;
use crate::stage::{Machines, Stage};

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
    /// By start, counted from the start of the layer.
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
    /// By rank.
    pub senders: Vec<Sender>,
    pub transfer_rate: f64,
    pub pattern: Pattern,
    /// From the start of the layer to the end of its computing and sending.
    pub duration: f64,
    computed_at: f64,
    /// Empty for a storage that takes many writers.
    receivers: Vec<f64>,
    channels: usize,
    lanes: f64,
}

type Transfers<'a> = Box<dyn Iterator<Item = Transfer> + Send + 'a>;

impl Shuffle {
    pub fn new(stage: &Stage, shares: &[f64], receivers: &[f64], pattern: Pattern) -> Self {
        let senders = senders(stage, shares);
        let mut shuffle = Self {
            layer: stage.layer,
            transfer_rate: stage.transfer_rate,
            pattern: Pattern::Free,
            duration: 0.0,
            computed_at: senders.iter().map(|sender| sender.ready).fold(stage.startup, f64::max),
            receivers: receivers.to_vec(),
            channels: stage.channels,
            lanes: stage.lanes(largest(receivers)).min(senders.len() as f64),
            senders,
        };
        shuffle.follow(pattern);
        shuffle
    }

    pub fn follow(&mut self, pattern: Pattern) {
        self.pattern = pattern;
        self.duration = self.computed_at.max(match &self.pattern {
            Pattern::Listed(transfers) => {
                let ends = transfers.iter().map(|t| t.start + t.bytes * self.transfer_rate);
                ends.fold(0.0, f64::max)
            }
            _ if self.is_silent() => 0.0,
            Pattern::Free => lanes::end(self.tasks(), self.lanes),
            Pattern::Pipelined => pipelined::end(self),
            Pattern::Slotted => slotted::end(self),
        });
    }

    /// The transfers by start, for a layer that starts at `offset`.
    pub fn transfers(&self, offset: f64) -> impl Iterator<Item = Transfer> + Send + '_ {
        let transfers: Transfers = match &self.pattern {
            Pattern::Listed(transfers) => Box::new(transfers.iter().copied()),
            _ if self.is_silent() => Box::new(std::iter::empty()),
            Pattern::Free => Box::new(lanes::transfers(self)),
            Pattern::Pipelined => Box::new(pipelined::transfers(self)),
            Pattern::Slotted => Box::new(slotted::transfers(self)),
        };
        // Rounding can swap two starts that are equal in theory.
        let mut latest = 0.0_f64;
        transfers.filter(|transfer| transfer.bytes > 0.0).map(move |transfer| {
            latest = latest.max(offset + transfer.start);
            transfer.starting_at(latest)
        })
    }

    /// When each sender is ready, and for how long it sends.
    pub fn tasks(&self) -> impl Iterator<Item = (f64, f64)> + '_ {
        self.senders.iter().map(|sender| (sender.ready, sender.output * self.transfer_rate))
    }

    pub fn is_silent(&self) -> bool {
        self.senders.iter().all(|sender| sender.output == 0.0)
    }

    /// The receivers that get anything, as (index, share), from the largest share down. A storage
    /// counts as one receiver.
    fn receivers_by_share(&self) -> Vec<(usize, f64)> {
        let shares = if self.receivers.is_empty() { &[1.0][..] } else { &self.receivers };
        let mut receivers = Vec::from_iter(shares.iter().copied().enumerate());
        receivers.retain(|receiver| receiver.1 > 0.0);
        receivers.sort_by(|a, b| b.1.total_cmp(&a.1));
        receivers
    }

    /// `share` of a sender's output.
    fn transfer(&self, sender: &Sender, receiver: usize, share: f64, start: f64) -> Transfer {
        Transfer {
            layer: self.layer,
            sender: sender.index,
            receiver,
            start,
            bytes: sender.output * share,
        }
    }

    /// How long a sender needs for each of equal receivers.
    fn read_time(&self, sender: &Sender) -> f64 {
        sender.output * self.transfer_rate / self.receivers.len() as f64
    }
}

fn senders(stage: &Stage, shares: &[f64]) -> Vec<Sender> {
    let ranks = (0..stage.count).filter(|&rank| shares[stage.index(rank)] > 0.0);
    let sender = |(started, rank): (usize, usize)| {
        let (index, share) = (stage.index(rank), shares[stage.index(rank)]);
        let ready = match &stage.machines {
            Machines::Mappers(ranked) => {
                stage.common_startup
                    + (started + 1) as f64 * stage.startup_in_turn
                    + ranked[rank].1 * share
            }
            Machines::Reducers { .. } => stage.startup + stage.ready(rank, share),
        };
        Sender { index, input: share * stage.input, output: share * stage.output, ready }
    };
    ranks.enumerate().map(sender).collect()
}
