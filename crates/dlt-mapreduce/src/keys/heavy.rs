//! Assigns the heavy keys, which a partitioner lists by name. The hashed keys can fill whatever room is left.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use loadplan_core::RELATIVE_TOLERANCE;
use loadplan_core::solver::Meter;
use ordered_float::OrderedFloat;

pub(super) struct Placement<'a> {
    /// From the heaviest down.
    weights: &'a [f64],
    speeds: &'a [f64],
    /// The time at which all reducers would end together, leaving aside any that a single key keeps busy for longer.
    level: f64,
    /// Each reducer's keys, and their total weight.
    pub keys: Vec<Vec<usize>>,
    pub held: Vec<f64>,
}

impl<'a> Placement<'a> {
    /// Gives each key in turn to the reducer with the most room. A key that would end there after `level` goes to the
    /// fastest reducer instead, if it ends sooner on that reducer.
    pub fn new(weights: &'a [f64], total: f64, speeds: &'a [f64]) -> Self {
        let mut fastest = Vec::from_iter(0..speeds.len());
        fastest.sort_by(|&a, &b| speeds[b].total_cmp(&speeds[a]));
        let (mut rest, mut speed) = (total, speeds.iter().sum::<f64>());
        for (&weight, &reducer) in weights.iter().zip(&fastest[..speeds.len() - 1]) {
            if weight / speeds[reducer] <= rest / speed
                || speed - speeds[reducer] <= RELATIVE_TOLERANCE * speed
            {
                break;
            }
            (rest, speed) = ((rest - weight).max(0.0), speed - speeds[reducer]);
        }
        let (keys, held) = (vec![Vec::new(); speeds.len()], vec![0.0; speeds.len()]);
        let mut placement = Self { weights, speeds, level: rest / speed, keys, held };
        let room = |placement: &Self, reducer: usize| {
            let room = placement.level * speeds[reducer] - placement.held[reducer];
            (OrderedFloat(room), OrderedFloat(speeds[reducer]), Reverse(reducer))
        };
        let mut rooms =
            BinaryHeap::from_iter((0..speeds.len()).map(|reducer| room(&placement, reducer)));
        let mut key = 0;
        while key < weights.len()
            && let Some(entry @ (.., Reverse(roomiest))) = rooms.pop()
        {
            // Skip a stale entry, whose reducer has taken another key since the entry was pushed.
            if entry != room(&placement, roomiest) {
                continue;
            }
            let end_on =
                |reducer: usize| (placement.held[reducer] + weights[key]) / speeds[reducer];
            let reducer = if end_on(roomiest) > placement.level.max(end_on(fastest[0])) {
                fastest[0]
            } else {
                roomiest
            };
            placement.keys[reducer].push(key);
            placement.held[reducer] += weights[key];
            rooms.push(room(&placement, reducer));
            rooms.extend((reducer != roomiest).then_some(entry));
            key += 1;
        }
        placement
    }

    /// Moves or swaps keys of the reducer that ends last, until nothing helps or that reducer ends by `floor`.
    pub fn improve(&mut self, floor: f64, meter: &mut Meter) {
        let reducers = 0..self.speeds.len();
        while let Some(last) =
            reducers.clone().max_by(|&a, &b| self.end(a, 0.0).total_cmp(&self.end(b, 0.0)))
            && self.end(last, 0.0) > floor
        {
            let mut best = (self.end(last, 0.0) * (1.0 - RELATIVE_TOLERANCE), None);
            for (given, &key) in self.keys[last].iter().enumerate() {
                if !meter.spend(self.weights.len() + 2 * reducers.len()) {
                    return;
                }
                for other in reducers.clone().filter(|&other| other != last) {
                    let swaps = self.keys[other]
                        .iter()
                        .enumerate()
                        .map(|(taken, &key)| (Some(taken), self.weights[key]));
                    for (taken, weight) in swaps.chain([(None, 0.0)]) {
                        let moved = self.weights[key] - weight;
                        let end = self.end(last, -moved).max(self.end(other, moved));
                        best = if end < best.0 { (end, Some((given, other, taken))) } else { best };
                    }
                }
            }
            let Some((given, other, taken)) = best.1 else { return };
            self.shift(last, given, other);
            taken.into_iter().for_each(|taken| self.shift(other, taken, last));
        }
    }

    fn end(&self, reducer: usize, more: f64) -> f64 {
        (self.held[reducer] + more) / self.speeds[reducer]
    }

    fn shift(&mut self, from: usize, index: usize, to: usize) {
        let key = self.keys[from].remove(index);
        self.keys[to].push(key);
        for reducer in [from, to] {
            self.held[reducer] = self.keys[reducer].iter().map(|&key| self.weights[key]).sum();
        }
    }
}
