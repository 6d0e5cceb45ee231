//! Sums over neighbouring layers.

use std::iter::Sum;
use std::ops::Add;

use crate::PassKind::{Backward, Forward, InputGradient, WeightGradient};
use crate::Stage;

/// Each GPU gives two floors on the makespan, which differ in the trip that they count on the stages before that GPU.
#[derive(Clone, Copy)]
pub(super) enum Trip {
    /// The first microbatch has to reach the GPU, which then has all its work to do.
    OneWay,
    /// The last microbatch also has to go back. The GPU's weight gradients do not count, since they can run meanwhile.
    ThereAndBack,
}

impl Trip {
    pub const BOTH: [Self; 2] = [Self::OneWay, Self::ThereAndBack];
}

/// What some layers take for one microbatch on one GPU.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    forward_seconds: f64,
    /// The time of all passes that another stage waits for.
    awaited_seconds: f64,
    pub all_seconds: f64,
    fixed_memory: f64,
    memory_after_forward: f64,
}

impl Totals {
    pub fn of_layer(layer: &Stage, slowdown: f64, may_split: bool) -> Self {
        let seconds = |kind| slowdown * layer.seconds(kind);
        let forward_seconds = layer.load_seconds + seconds(Forward);
        let awaited_seconds = forward_seconds + seconds(Backward) + seconds(InputGradient);
        let all_seconds = awaited_seconds + seconds(WeightGradient);
        Self {
            forward_seconds,
            awaited_seconds: if may_split { awaited_seconds } else { all_seconds },
            all_seconds,
            fixed_memory: layer.fixed_memory,
            memory_after_forward: layer.memory_after_forward(),
        }
    }

    /// The time that a microbatch spends on these layers and on the link after them, on its trip to a later GPU.
    pub fn transit_seconds(&self, trip: Trip, link_seconds: f64) -> f64 {
        match trip {
            Trip::OneWay => self.forward_seconds + link_seconds,
            Trip::ThereAndBack => self.awaited_seconds + 2.0 * link_seconds,
        }
    }

    /// The time of one microbatch that counts in the floor of the layers' own GPU.
    pub fn busy_seconds(&self, trip: Trip) -> f64 {
        match trip {
            Trip::OneWay => self.all_seconds,
            Trip::ThereAndBack => self.awaited_seconds,
        }
    }

    pub fn memory(&self, microbatches_held: usize) -> f64 {
        self.fixed_memory + microbatches_held as f64 * self.memory_after_forward
    }
}

impl Add for Totals {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            forward_seconds: self.forward_seconds + other.forward_seconds,
            awaited_seconds: self.awaited_seconds + other.awaited_seconds,
            all_seconds: self.all_seconds + other.all_seconds,
            fixed_memory: self.fixed_memory + other.fixed_memory,
            memory_after_forward: self.memory_after_forward + other.memory_after_forward,
        }
    }
}

impl<'a> Sum<&'a Self> for Totals {
    fn sum<All: Iterator<Item = &'a Self>>(all: All) -> Self {
        all.copied().fold(Self::default(), Add::add)
    }
}
