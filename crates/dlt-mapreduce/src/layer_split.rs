use std::fmt::{self, Display};

use loadplan_core::solver::Figure;

use crate::Transfer;
use crate::limits::ROUNDING;
use crate::shuffle::{Pattern, Shuffle};
use crate::stage::Stage;

/// One layer's shares, and the shuffle out of it. Times count from the start of the layer.
#[derive(Clone, Debug, PartialEq)]
pub struct LayerSplit {
    shares: Vec<f64>,
    end: f64,
    pub(crate) shuffle: Shuffle,
}

impl LayerSplit {
    pub(crate) fn new(stage: &Stage, by_rank: &[f64], receivers: &[f64], pattern: Pattern) -> Self {
        let mut shares = vec![0.0; stage.count];
        for (rank, &share) in by_rank.iter().enumerate() {
            shares[stage.index(rank)] = share;
        }
        let shuffle = Shuffle::new(stage, &shares, receivers, pattern);
        Self { shares, end: shuffle.duration, shuffle }
    }

    pub(crate) fn free(stage: &Stage, by_rank: &[f64], receivers: &[f64]) -> Self {
        Self::new(stage, by_rank, receivers, Pattern::Free)
    }

    pub(crate) fn ending(self, end: f64) -> Self {
        Self { end, ..self }
    }

    /// The split that ends sooner. A tie keeps `self`.
    pub(crate) fn or_sooner(self, other: Self) -> Self {
        if other.duration() < self.duration() * (1.0 - ROUNDING) { other } else { self }
    }

    /// Each machine's share of the layer's input.
    pub fn shares(&self) -> &[f64] {
        &self.shares
    }

    /// The end according to the linear program, which overestimates sorting and starts unused mappers too.
    pub fn end(&self) -> f64 {
        self.end
    }

    /// When the transfers of these shares really end.
    pub fn duration(&self) -> f64 {
        self.shuffle.duration
    }

    /// The transfers, by start.
    pub fn transfers(&self) -> impl Iterator<Item = Transfer> + Send + '_ {
        self.shuffle.transfers(0.0)
    }
}

impl Display for LayerSplit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (layer, machines) = (self.shuffle.layer, self.shares.len());
        write!(f, "layer {layer} ends after {} on {machines} machines", Figure(self.end))
    }
}

/// Splits the last layer first, so that each call of `split` knows its receivers' shares. A layer
/// whose shares are fixed gets a free shuffle.
pub(crate) fn backwards<E>(
    stages: &[Stage],
    mut split: impl FnMut(&Stage, &[f64]) -> Result<LayerSplit, E>,
) -> Result<Vec<LayerSplit>, E> {
    let mut layers: Vec<LayerSplit> = Vec::new();
    for stage in stages.iter().rev() {
        let receivers = stage.receivers(layers.last().map(LayerSplit::shares));
        layers.push(match stage.fixed_shares() {
            Some(shares) => LayerSplit::free(stage, shares, receivers),
            None => split(stage, receivers)?,
        });
    }
    layers.reverse();
    Ok(layers)
}
