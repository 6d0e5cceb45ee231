//! A layer's transfers, held in a few numbers per machine and worked out on demand.

pub(crate) mod busy;
mod description;
pub(crate) mod in_order;
pub(crate) mod lanes;
pub(crate) mod matching;
mod pipelined;
mod range_max;
pub(crate) mod slotted;
pub(crate) mod whole;

use crate::Transfer;
use crate::model::largest;
use crate::stage::{Machines, Stage};
pub(crate) use description::{Pattern, Sender, Shuffle};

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
