//! Chooses the next receiver with an eye on those that are about to run dry.
//!
//! A fast worker loses much by waiting for the end of another's message. So among the workers with room, one
//! whose message fits the time until then may go first, or the sender may wait.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ordered_float::OrderedFloat;

/// The workers with room that are compared, and the others that are heeded.
const MOST_COMPARED: usize = 32;
const MOST_HEEDED: usize = 8;

/// For how many messages a worker that is passed over is expected to wait.
const PATIENCE: f64 = 6.0;

/// What it means to send one worker its usual chunk, in load at the bound's prices.
#[derive(Clone, Copy)]
pub(super) struct Stake {
    pub sending: f64,
    /// What a unit of the worker's time is worth.
    pub price: f64,
    /// What the message takes of the sender beyond its load.
    pub regret: f64,
}

pub(super) struct Lookahead {
    /// By rank, as all below.
    stakes: Vec<Stake>,
    sender_price: f64,
    /// That wait, in time.
    patience: f64,
    /// How far ahead a message can reach.
    reach: f64,
    /// When each has room, and when its message must start for it not to run dry.
    times: Vec<(f64, f64)>,
    distant: BinaryHeap<Reverse<(OrderedFloat<f64>, usize)>>,
    /// Those that have room within reach, from the worst rank to the best.
    near: Vec<Reverse<usize>>,
    heeded: Vec<usize>,
}

impl Lookahead {
    /// The steps for one choice.
    pub const STEPS: usize = 60;

    pub fn new(stakes: Vec<Stake>, sender_price: f64) -> Self {
        let paying = || stakes.iter().filter(|stake| stake.price > 0.0).map(|stake| stake.sending);
        Self {
            sender_price,
            patience: PATIENCE * paying().sum::<f64>() / paying().count().max(1) as f64,
            reach: paying().fold(0.0, f64::max),
            times: vec![(0.0, 0.0); stakes.len()],
            distant: BinaryHeap::new(),
            near: (0..stakes.len()).rev().map(Reverse).collect(),
            heeded: Vec::new(),
            stakes,
        }
    }

    pub fn put(&mut self, rank: usize, room_at: f64, done_at: f64) {
        self.times[rank] = (room_at, room_at.max(done_at - self.stakes[rank].sending));
        self.distant.push(Reverse((OrderedFloat(room_at), rank)));
    }

    pub fn take(&mut self, now: f64) -> Option<usize> {
        while let Some(&Reverse((OrderedFloat(room_at), rank))) = self.distant.peek()
            && (room_at <= now + self.reach || self.near.is_empty())
        {
            self.distant.pop();
            let place = self.near.partition_point(|&other| other < Reverse(rank));
            self.near.insert(place, Reverse(rank));
        }
        let compared = || self.near.iter().map(|rank| rank.0).enumerate().rev().take(MOST_COMPARED);
        let mut best_urgency = 0.0_f64;
        self.heeded.clear();
        for (_, rank) in compared() {
            let stake = &self.stakes[rank];
            if self.times[rank].1 <= now {
                best_urgency = best_urgency.max(stake.price / stake.sending);
            } else if self.heeded.len() < MOST_HEEDED {
                self.heeded.push(rank);
            }
        }
        let cost = |rank: usize| {
            let (Stake { sending, price, regret }, (room_at, due_at)) =
                (self.stakes[rank], self.times[rank]);
            let (wait, end) = ((room_at - now).max(0.0), room_at.max(now) + sending);
            let stalled = |&other: &usize| {
                if other == rank {
                    0.0
                } else {
                    self.stakes[other].price * (end - self.times[other].1).max(0.0)
                }
            };
            // It grows while the worker waits, or one whose message fits no gap would starve.
            let relief =
                if room_at > now { 0.0 } else { price * (self.patience + now - due_at).max(0.0) };
            let delay = self.sender_price * wait + best_urgency * self.patience * (end - now);
            regret + delay - relief + self.heeded.iter().map(stalled).sum::<f64>()
        };
        let costs = compared().map(|(place, rank)| (OrderedFloat(cost(rank)), Reverse(place)));
        let (_, Reverse(place)) = costs.min()?;
        Some(self.near.remove(place).0)
    }
}
