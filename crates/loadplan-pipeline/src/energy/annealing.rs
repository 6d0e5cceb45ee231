//! Anneals the order and the times of the passes together, for their energy.
//!
//! The deadline is replaced by a penalty. Every path through the step pays `smoothing · exp((length − allowance) / smoothing)`
//! joules. A second of a pass therefore has the price `exp((path − allowance) / smoothing)`, where `path` is the smooth maximum of
//! the paths through that pass. Each sweep moves every pass towards the time that is best at its price. Between sweeps, the
//! allowance is steered so that the step ends at the deadline. Swaps are judged as they are for the makespan.

use itertools::Itertools;
use loadplan_core::solver::Meter;
use rand::rngs::Xoshiro256PlusPlus;

use super::problem::Problem;
use super::table::Slope;
use crate::time::sequence::Sequence;
use crate::time::sweeps::{Objective, Sweeper, larger, sweep_count};
use crate::tuning::{self, Heat};

const SWEEP_EFFORT_PER_PASS: usize = 16;

/// The smooth maximum is read from a table. Its last entry is for two lengths that are this many times the smoothing apart.
const TABLE_REACH: usize = 16;
const ENTRIES_PER_SMOOTHING: usize = 16;
const ENTRIES: usize = TABLE_REACH * ENTRIES_PER_SMOOTHING;

/// An order, and the time of each pass.
pub(super) struct TimedSequence {
    pub sequence: Sequence,
    /// By pass.
    pub seconds: Vec<f64>,
}

struct Penalty<'a> {
    /// By operation.
    slopes: Vec<&'a [Slope]>,
    smoothing: f64,
    entries_per_second: f64,
    allowance: f64,
    /// By the distance between two lengths: what their smooth maximum adds to the larger, over the smoothing.
    additions: [f64; ENTRIES + 2],
}

impl<'a> Penalty<'a> {
    fn new(problem: Problem<'a>) -> Self {
        let operations = 0..problem.operations.all.len();
        let slopes = operations.map(|operation| &problem.table(operation).slopes[..]).collect();
        let addition = |entry| (-(entry as f64) / ENTRIES_PER_SMOOTHING as f64).exp().ln_1p();
        let additions = std::array::from_fn(addition);
        Self { slopes, smoothing: 0.0, entries_per_second: 0.0, allowance: 0.0, additions }
    }

    fn set_smoothing(&mut self, seconds: f64) {
        self.smoothing = seconds;
        self.entries_per_second = ENTRIES_PER_SMOOTHING as f64 / seconds;
    }
}

impl Objective for Penalty<'_> {
    /// The logarithm of the sum of exponentials.
    #[inline]
    fn smooth_max(&self, a: f64, b: f64) -> f64 {
        let distance = -larger(-(a - b).abs() * self.entries_per_second, -(ENTRIES as f64));
        let entry = distance as u32;
        let [near, far] = [entry, entry + 1].map(|entry| self.additions[entry as usize]);
        larger(a, b) + self.smoothing * (near + (far - near) * (distance - f64::from(entry)))
    }

    #[inline]
    fn retime(&self, operation: usize, seconds: f64, around: impl FnOnce() -> f64) -> f64 {
        let slopes = self.slopes[operation];
        let Some(last) = slopes.last() else { return seconds };
        let spare = self.allowance - around();
        // At this time, a further second costs as much penalty as it saves energy on the slope.
        let balance = |slope: &Slope| spare + self.smoothing * slope.log_price;
        let slope = slopes.get(slopes.partition_point(|slope| balance(slope) > slope.slowest));
        let best = slope.map_or(last.slowest, |slope| larger(slope.quickest, balance(slope)));
        seconds + tuning::RETIMING_GAIN * (best - seconds)
    }
}

/// Anneals `start` for about `effort`. The result may end after the deadline. `None` if no pass has a choice of times, or the meter
/// stops first.
pub(super) fn anneal(
    problem: Problem<'_>,
    TimedSequence { sequence, seconds }: &TimedSequence,
    heat: Heat,
    effort: u64,
    random: &mut Xoshiro256PlusPlus,
    meter: &mut Meter,
) -> Option<TimedSequence> {
    let sweep_effort = SWEEP_EFFORT_PER_PASS * sequence.len();
    let sweeps = sweep_count(effort, sweep_effort, meter)?;
    let mean_seconds = seconds.iter().sum::<f64>() / seconds.len() as f64;
    let mut penalty = Penalty::new(problem);
    let log_prices = penalty.slopes.iter().copied().flatten().map(|slope| slope.log_price);
    let (lowest, highest) = log_prices.minmax().into_option()?;
    let first_smoothing = heat.smoothing * mean_seconds;
    penalty.set_smoothing(first_smoothing);
    let mut sweeper = Sweeper::new(problem.operations, sequence, seconds, &penalty);
    penalty.allowance = sweeper.smooth_makespan() - first_smoothing * highest;
    for sweep in 0..sweeps {
        meter.afford(sweep_effort).then_some(())?;
        let progress = sweep as f64 / sweeps as f64;
        let temperature = heat.temperature * mean_seconds * (1.0 - progress);
        penalty.set_smoothing(first_smoothing * tuning::LAST_SMOOTHING.powf(progress));
        sweeper.sweep(&penalty, temperature, random);

        let target = problem.deadline + tuning::LATENESS_PER_TEMPERATURE * temperature;
        let lateness = sweeper.makespan() - target;
        let steered = penalty.allowance - tuning::ALLOWANCE_GAIN * lateness;
        // Beyond these prices every pass is at its quickest or at its cheapest, so steering further would only delay the way back.
        let [least, most] = [highest + TABLE_REACH as f64, lowest - 1.0]
            .map(|log_price| sweeper.smooth_makespan() - penalty.smoothing * log_price);
        penalty.allowance = steered.max(least).min(most);
    }
    Some(TimedSequence { sequence: sweeper.sequence(), seconds: sweeper.seconds() })
}
