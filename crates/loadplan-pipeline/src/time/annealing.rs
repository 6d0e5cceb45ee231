//! Anneals an order for its makespan. A swap is made unless it lengthens the path through its passes by more than a random
//! threshold, which falls to 0.

use loadplan_core::solver::Meter;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

use super::operations::{Operations, Sequence};
use super::sweeps::{MOST_SWEEPS, Objective, Sweeper, larger};
use crate::tuning::Heat;

/// About the steps that a sweep takes for each pass.
const STEPS_PER_PASS: usize = 9;

struct ShortPaths<'a> {
    highest_threshold: f64,
    /// Two paths both count if their lengths differ by less than this.
    smoothing: f64,
    curvature: f64,
    random: &'a mut Xoshiro256PlusPlus,
}

impl ShortPaths<'_> {
    fn set_heat(&mut self, heat: Heat, seconds: f64) {
        (self.highest_threshold, self.smoothing) =
            (heat.temperature * seconds, heat.smoothing * seconds);
        self.curvature = 0.25 / (self.smoothing + f64::MIN_POSITIVE);
    }
}

impl Objective for ShortPaths<'_> {
    /// Rounds the corner of the maximum by a parabola.
    #[inline]
    fn smooth_max(&self, a: f64, b: f64) -> f64 {
        let closeness = larger(self.smoothing - (a - b).abs(), 0.0);
        larger(a, b) + closeness * closeness * self.curvature
    }

    #[inline]
    fn accepts(&mut self, before: f64, after: f64) -> bool {
        after - before <= self.highest_threshold * self.random.random::<f64>()
    }
}

/// Anneals `start` for about `steps`, or until the makespan is at most `enough`. Returns the shortest sequence met after the
/// start, with its makespan. `None` if there was no sweep.
pub(super) fn anneal(
    operations: &Operations,
    start: &[u32],
    (heat, steps): (Heat, u64),
    enough: f64,
    random: &mut Xoshiro256PlusPlus,
    meter: &mut Meter,
) -> Option<(Sequence, f64)> {
    let steps_per_sweep = STEPS_PER_PASS * start.len();
    let sweeps = (steps / steps_per_sweep as u64).min(MOST_SWEEPS);
    (sweeps > 0 && meter.has_time_for(4 * steps_per_sweep)).then_some(())?;
    let seconds = operations.seconds_by_pass();
    let mean_seconds = seconds.iter().sum::<f64>() / seconds.len() as f64;
    let mut objective =
        ShortPaths { highest_threshold: 0.0, smoothing: 0.0, curvature: 0.0, random };
    objective.set_heat(heat, mean_seconds);
    let mut sweeper = Sweeper::new(operations, start, &seconds, &objective);
    let (mut best, mut shortest) = (None, f64::INFINITY);
    for left in (1..=sweeps).rev() {
        if shortest <= enough || !meter.afford(steps_per_sweep) {
            break;
        }
        objective.set_heat(heat, mean_seconds * left as f64 / sweeps as f64);
        sweeper.sweep(&mut objective);
        if sweeper.makespan() < shortest {
            (best, shortest) = (Some(sweeper.sequence()), sweeper.makespan());
        }
    }
    best.zip(Some(shortest))
}
