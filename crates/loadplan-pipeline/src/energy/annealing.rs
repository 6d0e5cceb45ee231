//! Anneals the order and the times of the passes together, for their energy.
//!
//! The deadline is replaced by a penalty. Every path through the step pays `smoothing · exp((length − allowance) / smoothing)`
//! joules, so a second of a pass has the price `exp((path − allowance) / smoothing)`, where `path` is the smooth maximum of the
//! paths through that pass. Each sweep moves every pass towards the time that is best at its price. Between sweeps, the allowance
//! is steered so that the step ends at the deadline. Swaps are judged as they are for the makespan.

use itertools::Itertools;
use loadplan_core::solver::Meter;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

use super::tables::{Table, Tables};
use crate::time::operations::{Operations, Sequence};
use crate::time::sweeps::{MOST_SWEEPS, Objective, Sweeper, larger};
use crate::tuning::{self, Heat};

/// About the steps that a sweep takes for each pass.
const STEPS_PER_PASS: usize = 16;

/// The smooth maximum is read from a table, whose last entry is for lengths that are this many smoothings apart.
const TABLE_REACH: usize = 16;
const ENTRIES_PER_SMOOTHING: usize = 16;
const ENTRIES: usize = TABLE_REACH * ENTRIES_PER_SMOOTHING;

/// One stretch of an operation's convex curve of energy against time.
struct Slope {
    quickest: f64,
    slowest: f64,
    /// The logarithm of the joules that each second saves.
    log_price: f64,
}

struct Penalty<'a> {
    /// By operation, from the quickest times on.
    slopes: Vec<Vec<Slope>>,
    smoothing: f64,
    entries_per_second: f64,
    allowance: f64,
    highest_threshold: f64,
    /// By the distance of two lengths: what their smooth maximum adds to the larger, in smoothings.
    additions: [f64; ENTRIES + 2],
    random: &'a mut Xoshiro256PlusPlus,
}

impl<'a> Penalty<'a> {
    fn new(slopes: Vec<Vec<Slope>>, smoothing: f64, random: &'a mut Xoshiro256PlusPlus) -> Self {
        let additions = std::array::from_fn(|entry| {
            (-(entry as f64) / ENTRIES_PER_SMOOTHING as f64).exp().ln_1p()
        });
        let mut penalty = Self {
            slopes,
            smoothing: 0.0,
            entries_per_second: 0.0,
            allowance: 0.0,
            highest_threshold: 0.0,
            additions,
            random,
        };
        penalty.set_smoothing(smoothing);
        penalty
    }

    fn set_smoothing(&mut self, seconds: f64) {
        (self.smoothing, self.entries_per_second) =
            (seconds, ENTRIES_PER_SMOOTHING as f64 / seconds);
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
    fn accepts(&mut self, before: f64, after: f64) -> bool {
        after - before <= self.highest_threshold * self.random.random::<f64>()
    }

    #[inline]
    fn retime(&self, operation: usize, seconds: f64, around: impl FnOnce() -> f64) -> Option<f64> {
        let slopes = &self.slopes[operation];
        let (last, spare) = (slopes.last()?, self.allowance - around());
        let best_on = |slope: &Slope| spare + self.smoothing * slope.log_price;
        let slope = slopes.get(slopes.partition_point(|slope| best_on(slope) > slope.slowest));
        let best = slope.map_or(last.slowest, |slope| larger(slope.quickest, best_on(slope)));
        Some(seconds + tuning::RETIMING_GAIN * (best - seconds))
    }
}

/// Anneals a sequence whose passes take these `seconds`, for about `steps`. Returns the sequence and times at the end, which may be
/// late. `None` if no pass has a choice, or the meter stops first.
pub(super) fn anneal(
    (tables, operations): (&Tables<'_>, &Operations),
    (start, seconds): (&[u32], &[f64]),
    deadline: f64,
    (heat, steps): (Heat, u64),
    random: &mut Xoshiro256PlusPlus,
    meter: &mut Meter,
) -> Option<(Sequence, Vec<f64>)> {
    let steps_per_sweep = STEPS_PER_PASS * start.len();
    let sweeps = (steps / steps_per_sweep as u64).min(MOST_SWEEPS);
    (sweeps > 0 && meter.has_time_for(4 * steps_per_sweep)).then_some(())?;
    let mean_seconds = seconds.iter().sum::<f64>() / seconds.len() as f64;
    let slopes = operations
        .all
        .iter()
        .map(|operation| slopes(tables.of(operation.stage, operation.kind)))
        .collect_vec();
    let (lowest, highest) =
        slopes.iter().flatten().map(|slope| slope.log_price).minmax().into_option()?;
    let mut penalty = Penalty::new(slopes, heat.smoothing * mean_seconds, random);
    let mut sweeper = Sweeper::new(operations, start, seconds, &penalty);
    penalty.allowance = sweeper.smooth_makespan() - penalty.smoothing * highest;
    for sweep in 0..sweeps {
        meter.afford(steps_per_sweep).then_some(())?;
        let progress = sweep as f64 / sweeps as f64;
        penalty
            .set_smoothing(heat.smoothing * mean_seconds * tuning::LAST_SMOOTHING.powf(progress));
        penalty.highest_threshold = heat.temperature * mean_seconds * (1.0 - progress);
        sweeper.sweep(&mut penalty);

        let lateness = sweeper.makespan()
            - deadline
            - tuning::LATENESS_PER_TEMPERATURE * penalty.highest_threshold;
        // Beyond these prices every pass is at its quickest or at its cheapest, so steering further would only delay the way back.
        let allowance_at =
            |log_price: f64| sweeper.smooth_makespan() - penalty.smoothing * log_price;
        let (least, most) =
            (allowance_at(highest + TABLE_REACH as f64), allowance_at(lowest - 1.0));
        penalty.allowance =
            (penalty.allowance - tuning::ALLOWANCE_GAIN * lateness).max(least).min(most);
    }
    Some((sweeper.sequence(), sweeper.seconds()))
}

fn slopes(table: &Table) -> Vec<Slope> {
    let corners = table.convex_choices().into_iter().tuple_windows();
    corners
        .map(|(quicker, slower)| Slope {
            quickest: quicker.seconds,
            slowest: slower.seconds,
            log_price: quicker.price_of_slowing_to(slower).ln(),
        })
        .collect()
}
