//! One layer's computing and the shuffle out of it, which is what the solvers work on.
//!
//! The solvers count in shares of the layer's input, list machines by rank (fastest first), and leave out
//! the first start-up, which every plan pays.

use std::f64::consts::LOG2_E;

use crate::{Job, Storage};

/// Newton's method stops after a step below this share of the value, since the result is then exact to the last digit.
const LAST_NEWTON_STEP: f64 = 1e-8;

/// Above this many lanes, their number is rounded down: the fraction adds under 1%, and its transfers take long to find.
const MOST_FRACTIONAL_LANES: f64 = 128.0;

/// How far rounding may leave a number of lanes from a whole one.
pub(crate) const LANE_TOLERANCE: f64 = 3e-11;

pub(crate) struct Stage {
    pub layer: usize,
    pub machines: Machines,
    pub count: usize,
    /// The part of its start-up that all machines pay at once, and the part that they pay in turn.
    pub common_startup: f64,
    pub startup_in_turn: f64,
    /// The sum of both, which is when the first machine has started.
    pub startup: f64,
    pub input: f64,
    /// The bytes that cross the network.
    pub output: f64,
    pub transfer_rate: f64,
    /// The most transfers at once: the least of the network's channels, the senders and the receivers.
    pub channels: usize,
    pub writes_one_file: bool,
}

pub(crate) enum Machines {
    /// By rank: each one's index, and its time for the whole input.
    Mappers(Vec<(usize, f64)>),
    /// By rank: each reducer's index and sorting time, and the shares if the job fixes them.
    Reducers { ranked: Vec<(usize, Sorting)>, fixed: Option<Vec<f64>> },
}

impl Stage {
    pub fn all(job: &Job) -> Vec<Self> {
        let volumes = job.volumes();
        (0..=job.reducers().len()).map(|layer| Self::new(job, layer, &volumes)).collect()
    }

    fn new(job: &Job, layer: usize, volumes: &[f64]) -> Self {
        let input = volumes[layer];
        let (machines, count, common_startup, startup_in_turn) = if layer == 0 {
            let (mappers, mut ranked) = (job.mappers(), job.mappers().rates.ranked());
            ranked.iter_mut().for_each(|mapper| mapper.1 *= input);
            (Machines::Mappers(ranked), mappers.count(), mappers.common_startup, mappers.startup)
        } else {
            let reducers = &job.reducers()[layer - 1];
            let sorting = |(index, rate)| (index, Sorting { rate, input });
            let ranked = Vec::from_iter(reducers.rates.ranked().into_iter().map(sorting));
            let by_rank = |shares: Vec<f64>| ranked.iter().map(|entry| shares[entry.0]).collect();
            let fixed = reducers.shares().map(by_rank);
            (Machines::Reducers { ranked, fixed }, reducers.count(), reducers.startup(), 0.0)
        };
        let (receivers, output) = match (job.reducers().get(layer), job.storage()) {
            (Some(next), _) => (next.count(), volumes[layer + 1]),
            (None, Storage::Local) => (count, 0.0),
            (None, Storage::Parallel) => (count, volumes[layer + 1]),
            (None, Storage::SingleFile) => (1, volumes[layer + 1]),
        };
        Self {
            layer,
            machines,
            count,
            common_startup,
            startup_in_turn,
            startup: common_startup + startup_in_turn,
            input,
            output,
            transfer_rate: job.network().transfer_rate(),
            channels: job.network().channels().unwrap_or(count).min(count).min(receivers),
            writes_one_file: job.storage() == Storage::SingleFile,
        }
    }

    /// The time that one channel needs for the whole output.
    pub fn work(&self) -> f64 {
        self.output * self.transfer_rate
    }

    /// The next layer's shares, or else those of the storage: none if it takes any number of
    /// writers at once.
    pub fn receivers<'a>(&self, next: Option<&'a [f64]>) -> &'a [f64] {
        next.unwrap_or(if self.writes_one_file { &[1.0] } else { &[] })
    }

    /// How many senders can be served at full speed, each feeding all receivers in proportion.
    pub fn lanes(&self, largest_receiver: f64) -> f64 {
        let lanes = (1.0 / largest_receiver).clamp(1.0, self.channels as f64);
        if (lanes.round() - lanes).abs() <= LANE_TOLERANCE * lanes {
            lanes.round()
        } else if lanes > MOST_FRACTIONAL_LANES {
            lanes.floor()
        } else {
            lanes
        }
    }

    pub fn fixed_shares(&self) -> Option<&[f64]> {
        match &self.machines {
            Machines::Mappers(_) => None,
            Machines::Reducers { fixed, .. } => fixed.as_deref(),
        }
    }

    /// Shares by rank as (when ready, time to send), if sending everything takes `work`.
    pub fn tasks(&self, shares: &[f64], work: f64) -> impl Iterator<Item = (f64, f64)> {
        shares.iter().enumerate().map(move |(rank, &share)| (self.ready(rank, share), work * share))
    }

    /// The mappers by rank, if their speeds differ.
    pub fn unequal_mappers(&self) -> Option<&[(usize, f64)]> {
        match &self.machines {
            Machines::Mappers(ranked) if ranked[0].1 != ranked[self.count - 1].1 => Some(ranked),
            _ => None,
        }
    }

    pub fn has_unequal_reducers(&self) -> bool {
        matches!(&self.machines, Machines::Reducers { ranked, .. } if ranked[0].1.rate != ranked[self.count - 1].1.rate)
    }

    /// When the machine of this rank has computed `share`, if all before it are started.
    pub fn ready(&self, rank: usize, share: f64) -> f64 {
        match &self.machines {
            Machines::Mappers(ranked) => {
                rank as f64 * self.startup_in_turn + ranked[rank].1 * share
            }
            Machines::Reducers { ranked, .. } => ranked[rank].1.time(share),
        }
    }

    /// The largest share, up to `most`, that the machine can compute and send within `room`.
    pub fn share_within(&self, rank: usize, room: f64, work: f64, most: f64) -> f64 {
        match &self.machines {
            Machines::Mappers(ranked) => match room - rank as f64 * self.startup_in_turn {
                left if left < 0.0 => 0.0,
                left if (ranked[rank].1 + work) * most <= left => most,
                left => left / (ranked[rank].1 + work),
            },
            Machines::Reducers { ranked, .. } => ranked[rank].1.share_within(room, work, most),
        }
    }

    /// Reorders shares from the caller's order of the machines to fastest first.
    pub fn by_rank(&self, shares: &[f64]) -> Vec<f64> {
        (0..self.count).map(|rank| shares[self.index(rank)]).collect()
    }

    /// The caller's index of the machine of this rank.
    pub fn index(&self, rank: usize) -> usize {
        match &self.machines {
            Machines::Mappers(ranked) => ranked[rank].0,
            Machines::Reducers { ranked, .. } => ranked[rank].0,
        }
    }
}

/// A reducer's time for a share of `input` bytes. It is convex.
#[derive(Clone, Copy)]
pub(crate) struct Sorting {
    pub rate: f64,
    pub input: f64,
}

impl Sorting {
    pub fn time(self, share: f64) -> f64 {
        let bytes = share * self.input;
        if bytes > 1.0 { self.rate * bytes * bytes.log2() } else { 0.0 }
    }

    pub fn slope(self, share: f64) -> f64 {
        let bytes = share * self.input;
        if bytes > 1.0 { self.rate * self.input * (bytes.log2() + LOG2_E) } else { 0.0 }
    }

    /// The share that minimises `time(share) - slope * share`, for a positive slope.
    pub fn share_at_slope(self, slope: f64) -> f64 {
        (slope / (self.rate * self.input) - LOG2_E).exp2().max(1.0) / self.input
    }

    fn share_within(self, room: f64, work: f64, most: f64) -> f64 {
        let mut share = most;
        // From above, Newton's steps on a convex function never overshoot.
        for _ in 0..200 {
            let excess = self.time(share) + work * share - room;
            if excess <= 0.0 {
                break;
            }
            if share * self.input <= 1.0 {
                return room / work;
            }
            let step = excess / (self.slope(share) + work);
            share = (share - step).max(0.0);
            if step <= LAST_NEWTON_STEP * share {
                break;
            }
        }
        share
    }
}

pub(crate) fn has_equal_shares(shares: &[f64]) -> bool {
    crate::model::largest(shares) * shares.len() as f64 <= 1.0 + LANE_TOLERANCE
}
