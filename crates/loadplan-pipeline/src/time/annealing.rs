//! Anneals an order for its makespan. The temperature and the smoothing fall evenly to 0.

use loadplan_core::solver::Meter;
use rand::rngs::Xoshiro256PlusPlus;

use super::operations::Operations;
use super::sequence::Sequence;
use super::sweeps::{Objective, Sweeper, larger, sweep_count};
use crate::tuning::Heat;

const SWEEP_EFFORT_PER_PASS: usize = 9;

struct ShortPaths {
    /// Two paths both count if their lengths differ by less than this.
    smoothing: f64,
    curvature: f64,
}

impl ShortPaths {
    fn new(smoothing: f64) -> Self {
        Self { smoothing, curvature: 0.25 / (smoothing + f64::MIN_POSITIVE) }
    }
}

impl Objective for ShortPaths {
    /// Rounds the corner of the maximum by a parabola.
    #[inline]
    fn smooth_max(&self, a: f64, b: f64) -> f64 {
        let closeness = larger(self.smoothing - (a - b).abs(), 0.0);
        larger(a, b) + closeness * closeness * self.curvature
    }
}

/// Anneals `start` for about `effort`, or until the makespan is at most `good_enough`. Returns the shortest sequence that a sweep
/// made, with its makespan. `None` if there was no sweep.
pub(super) fn anneal(
    operations: &Operations,
    start: &[u32],
    heat: Heat,
    effort: u64,
    good_enough: f64,
    random: &mut Xoshiro256PlusPlus,
    meter: &mut Meter,
) -> Option<(Sequence, f64)> {
    let sweep_effort = SWEEP_EFFORT_PER_PASS * start.len();
    let sweeps = sweep_count(effort, sweep_effort, meter)?;
    let seconds = operations.seconds_by_pass();
    let mean_seconds = seconds.iter().sum::<f64>() / seconds.len() as f64;
    let objective = ShortPaths::new(heat.smoothing * mean_seconds);
    let mut sweeper = Sweeper::new(operations, start, &seconds, &objective);
    let (mut best, mut shortest) = (None, f64::INFINITY);
    for sweeps_left in (1..=sweeps).rev() {
        if shortest <= good_enough || !meter.afford(sweep_effort) {
            break;
        }
        let scale = mean_seconds * sweeps_left as f64 / sweeps as f64;
        sweeper.sweep(&ShortPaths::new(heat.smoothing * scale), heat.temperature * scale, random);
        if sweeper.makespan() < shortest {
            (best, shortest) = (Some(sweeper.sequence()), sweeper.makespan());
        }
    }
    best.zip(Some(shortest))
}
