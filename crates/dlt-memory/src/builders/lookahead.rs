//! Chooses the next receiver, allowing for the workers that are about to run out of work.
//!
//! Much load is lost if a fast worker runs out of work while the sender is busy with another worker's message. So a
//! worker whose message would end before that moment may go first, or the sender may wait.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ordered_float::OrderedFloat;

/// Each choice compares at most this many of the best-ranked workers.
const MOST_COMPARED: usize = 32;
/// Each choice counts the delay to at most this many *endangered* workers, who will soon run out of work.
const MOST_ENDANGERED: usize = 8;

/// A worker that is passed over is expected to wait for this many messages.
const EXPECTED_WAIT: f64 = 6.0;

/// The cost of sending one worker its usual chunk. Values are in load, at the bound's prices.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub sending: f64,
    /// What a unit of the worker's time is worth.
    pub price: f64,
    /// By how much the price of the message's sending time exceeds its load.
    pub loss: f64,
}

pub(super) struct Lookahead {
    /// `candidates` and `times` are indexed by rank.
    candidates: Vec<Candidate>,
    sender_price: f64,
    /// [`EXPECTED_WAIT`] as a time.
    expected_wait: f64,
    /// The longest sending time of any worker that has a price. A worker that has no room within this time from now is
    /// not compared yet.
    horizon: f64,
    /// When each worker has room, and when its message must start so that it does not run out of
    /// work.
    times: Vec<(f64, f64)>,
    distant: BinaryHeap<Reverse<(OrderedFloat<f64>, usize)>>,
    /// The workers that have room within the horizon, from the worst rank to the best. All others
    /// are in `distant`.
    near: Vec<Reverse<usize>>,
    endangered: Vec<usize>,
}

impl Lookahead {
    /// The steps for one choice.
    pub const STEPS: usize = 60;

    pub fn new(candidates: Vec<Candidate>, sender_price: f64) -> Self {
        let priced = candidates.iter().filter(|candidate| candidate.price > 0.0);
        let useful = || priced.clone().map(|candidate| candidate.sending);
        Self {
            sender_price,
            expected_wait: EXPECTED_WAIT * useful().sum::<f64>() / useful().count().max(1) as f64,
            horizon: useful().fold(0.0, f64::max),
            times: vec![(0.0, 0.0); candidates.len()],
            distant: BinaryHeap::new(),
            near: (0..candidates.len()).rev().map(Reverse).collect(),
            endangered: Vec::new(),
            candidates,
        }
    }

    pub fn put(&mut self, rank: usize, room_at: f64, done_at: f64) {
        self.times[rank] = (room_at, room_at.max(done_at - self.candidates[rank].sending));
        self.distant.push(Reverse((OrderedFloat(room_at), rank)));
    }

    pub fn take(&mut self, now: f64) -> Option<usize> {
        while let Some(&Reverse((OrderedFloat(room_at), rank))) = self.distant.peek()
            && (room_at <= now + self.horizon || self.near.is_empty())
        {
            self.distant.pop();
            let position = self.near.partition_point(|&other| other < Reverse(rank));
            self.near.insert(position, Reverse(rank));
        }
        let compared = || self.near.iter().map(|rank| rank.0).enumerate().rev().take(MOST_COMPARED);
        // A worker's urgency is its price over its sending time. This is the highest among the overdue workers.
        let mut best_urgency = 0.0_f64;
        self.endangered.clear();
        for (_, rank) in compared() {
            let candidate = &self.candidates[rank];
            if self.times[rank].1 <= now {
                best_urgency = best_urgency.max(candidate.price / candidate.sending);
            } else if self.endangered.len() < MOST_ENDANGERED {
                self.endangered.push(rank);
            }
        }
        // The cost of serving `rank` next: the message's own loss, plus the delay to the sender and the overdue
        // workers, less the wait that this worker is spared, plus the idling of endangered workers.
        let cost = |rank: usize| {
            let (Candidate { sending, price, loss }, (room_at, due_at)) =
                (self.candidates[rank], self.times[rank]);
            let (wait, end) = ((room_at - now).max(0.0), room_at.max(now) + sending);
            let stalled = |&other: &usize| {
                let idle = (end - self.times[other].1).max(0.0);
                if other == rank { 0.0 } else { self.candidates[other].price * idle }
            };
            // The saving grows while the worker waits. Otherwise a worker whose message fits no gap would never be
            // served.
            let avoided_wait = (self.expected_wait + now - due_at).max(0.0);
            let saved = if room_at > now { 0.0 } else { price * avoided_wait };
            let delay = self.sender_price * wait + best_urgency * self.expected_wait * (end - now);
            loss + delay - saved + self.endangered.iter().map(stalled).sum::<f64>()
        };
        let costs =
            compared().map(|(position, rank)| (OrderedFloat(cost(rank)), Reverse(position)));
        let (_, Reverse(position)) = costs.min()?;
        Some(self.near.remove(position).0)
    }
}
