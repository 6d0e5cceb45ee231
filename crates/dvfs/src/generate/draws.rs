//! Random numbers that are the same on every platform and in every release. They use only the generator's raw output
//! and exact arithmetic, since a library's distributions and `powf` may change.

use std::collections::HashSet;

use itertools::Itertools;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

pub(super) struct Draws(Xoshiro256PlusPlus);

impl Draws {
    /// Independent streams, so that turning one knob changes only the draws that the knob is about.
    pub fn streams<const N: usize>(seed: u64) -> [Self; N] {
        let mut seeds = Xoshiro256PlusPlus::seed_from_u64(seed);
        std::array::from_fn(|_| Self(Xoshiro256PlusPlus::seed_from_u64(seeds.random())))
    }

    pub fn below(&mut self, count: u64) -> u64 {
        self.0.random::<u64>() % count
    }

    /// Uniform above 0 and up to 1.
    pub fn fraction(&mut self) -> f64 {
        const STEPS: u64 = 1 << 53;
        (self.below(STEPS) + 1) as f64 / STEPS as f64
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last as u64 + 1) as usize);
        }
    }

    /// `count` different numbers below `limit`, in rising order, by Floyd's method.
    pub fn distinct(&mut self, count: u64, limit: u64) -> Vec<u64> {
        let mut chosen = HashSet::with_capacity(count as usize);
        for highest in limit - count..limit {
            if !chosen.insert(self.below(highest + 1)) {
                chosen.insert(highest);
            }
        }
        chosen.into_iter().sorted_unstable().collect()
    }

    /// `count` numbers in random order. One is 1, one is `ratio`, and the others are uniform between the two.
    pub fn spread(&mut self, count: usize, ratio: f64) -> Vec<f64> {
        let between = std::iter::repeat_with(|| 1.0 + (ratio - 1.0) * self.fraction());
        let mut numbers = [1.0, ratio].into_iter().chain(between).take(count).collect_vec();
        self.shuffle(&mut numbers);
        numbers
    }
}
