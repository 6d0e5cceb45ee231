//! Anneals a few consecutive messages of an order, at a cost per edit that does not depend on the order's length.
//!
//! Every list of receivers here runs backwards, from the latest message to the earliest. The window's *later* messages
//! are settled. Its *earlier* messages count only through the one that each worker gets last, since an edit changes
//! the size of that chunk directly.

use loadplan_core::solver::Meter;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::backward::Ending;
use super::tuning;
use crate::builders::WORTHWHILE_GAIN;
use crate::model::Node;

/// The means of the plan that annealing starts from. They are the units of the numbers in [`tuning`].
#[derive(Clone, Copy)]
pub(super) struct Scale {
    pub time_per_message: f64,
    pub time_per_load: f64,
}

/// A worker's last message before the window.
struct EarlierMessage {
    worker: usize,
    /// From its arrival to the start of the window.
    lead: f64,
    /// The share of its load that is left after paying for the transfer.
    worth: f64,
}

/// How good the window's messages are.
#[derive(Clone, Copy)]
struct Outcome {
    /// The duration, plus a small penalty for each message.
    time: f64,
    /// The load that is missing from the window's target; negative for a surplus.
    shortfall: f64,
}

pub(super) struct Window<'a> {
    later: &'a Ending<'a>,
    receivers: Vec<usize>,
    earlier: Vec<EarlierMessage>,
    workers: usize,
    scale: Scale,
    /// The load that the window should reach, as [`Window::reached`] counts it.
    target: f64,
}

impl<'a> Window<'a> {
    /// If the whole order carries less than `load`, the window's target rises by a part of the difference. That part is
    /// the window's share of the unsettled messages.
    pub fn new(
        nodes: &[Node],
        load: f64,
        scale: Scale,
        later: &'a Ending<'a>,
        receivers: Vec<usize>,
        earlier_receivers: impl ExactSizeIterator<Item = usize>,
    ) -> Self {
        let share = receivers.len() as f64 / (receivers.len() + earlier_receivers.len()) as f64;
        let mut with_window = later.clone();
        with_window.prepend_all(&receivers);
        let sender_price = tuning::SENDER_PRICE / scale.time_per_load;
        let (mut whole, mut is_seen) = (with_window.clone(), vec![false; nodes.len()]);
        let mut earlier = Vec::new();
        for worker in earlier_receivers {
            if !std::mem::replace(&mut is_seen[worker], true) {
                let lead = whole.duration - with_window.duration;
                let worth = (1.0 - sender_price * nodes[worker].transfer).max(0.0);
                earlier.push(EarlierMessage { worker, lead, worth });
            }
            whole.prepend(worker);
        }
        let window = Self { later, receivers, earlier, workers: nodes.len(), scale, target: 0.0 };
        Self { target: window.reached(&with_window) + share * (load - whole.load), ..window }
    }

    /// Anneals for `work` steps. Returns the quickest receivers that reach the target, or the first ones if none do.
    pub fn anneal(mut self, work: u64, meter: &mut Meter) -> Vec<usize> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(meter.spent());
        let (start, first_count) = (meter.spent(), self.receivers.len());
        let Scale { time_per_message, time_per_load } = self.scale;
        let window_load = first_count as f64 * time_per_message / time_per_load;

        let (mut unedited, mut trial) = (self.later.clone(), self.later.clone());
        trial.prepend_all(&self.receivers);
        let mut current = self.outcome(&trial, first_count);
        let mut best_time = if current.shortfall <= 0.0 { current.time } else { f64::INFINITY };
        let (mut best, mut edited) = (self.receivers.clone(), Vec::new());
        // The time that a unit of missing load costs, in units of `time_per_load`. It rises while load is missing and
        // falls during a surplus, so the search keeps crossing the target.
        let mut load_price = 1.0;
        while meter.spent() - start < work {
            let progress = (meter.spent() - start) as f64 / work as f64;
            let temperature = time_per_message * tuning::temperature(progress);
            // A sweep tries one edit at each position. `unedited` holds the messages that the sweep has passed.
            unedited.reset_to(self.later);
            let mut position = 0;
            while position < self.receivers.len() {
                self.edit_at(position, &mut edited, &mut rng);
                trial.reset_to(&unedited);
                trial.prepend_all(&edited);
                let count = position + edited.len();
                let outcome = self.outcome(&trial, count);
                if !meter.spend(2 * edited.len() + self.earlier.len() / 2 + self.workers / 8 + 20) {
                    return best;
                }
                if outcome.shortfall <= 0.0 && outcome.time < best_time {
                    (best_time, best) =
                        (outcome.time, [&self.receivers[..position], &edited].concat());
                }
                let cost = |Outcome { time, shortfall }| {
                    let price = load_price + tuning::STIFFNESS * shortfall / window_load;
                    time + price * shortfall * time_per_load
                };
                let is_accepted =
                    cost(outcome) < cost(current) - temperature * rng.random::<f64>().ln();
                if is_accepted && (1..=2 * tuning::WINDOW).contains(&count) {
                    self.receivers.truncate(position);
                    self.receivers.extend(&edited);
                    current = outcome;
                }
                load_price += tuning::PRICE_STEP * current.shortfall / window_load;
                load_price = load_price.clamp(0.0, tuning::HIGHEST_LOAD_PRICE);
                if let Some(&worker) = self.receivers.get(position) {
                    unedited.prepend(worker);
                }
                position += 1;
            }
        }
        best
    }

    /// Fills `edited` with the receivers from `position` on, after one random edit at that position.
    fn edit_at(&self, position: usize, edited: &mut Vec<usize>, rng: &mut Xoshiro256PlusPlus) {
        edited.clear();
        edited.extend(&self.receivers[position..]);
        // Half of the new messages go to workers in proportion to the messages that they have.
        let worker = match rng.random_bool(0.5) {
            true => self.receivers[rng.random_range(0..self.receivers.len())],
            false => rng.random_range(0..self.workers),
        };
        let reach = 1 << rng.random_range(0..=tuning::LONGEST_MOVE.ilog2());
        let other = rng.random_range(1..=reach).min(edited.len() - 1);
        match rng.random_range(0..10) {
            0 => _ = edited.remove(0),
            1 => edited[0] = worker,
            2..4 => edited.insert(0, worker),
            4..6 => edited.swap(0, other),
            6..8 => edited[..=other].rotate_left(1),
            _ => edited[..=other].rotate_right(1),
        }
    }

    /// The load of an ending that includes the window, plus the worth of each worker's message before it.
    fn reached(&self, ending: &Ending) -> f64 {
        let worth = |message: &EarlierMessage| {
            message.worth * ending.largest_chunk(message.worker, message.lead)
        };
        ending.load + self.earlier.iter().map(worth).sum::<f64>()
    }

    /// The outcome of an ending that includes a window of `count` messages.
    fn outcome(&self, ending: &Ending, count: usize) -> Outcome {
        let penalty = WORTHWHILE_GAIN * self.scale.time_per_message * count as f64;
        Outcome { time: ending.duration + penalty, shortfall: self.target - self.reached(ending) }
    }
}
