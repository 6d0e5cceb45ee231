//! A floor on the makespan from the load, by Lagrangian relaxation.
//!
//! A task's *head* is the least time before its start, and its *tail* the least time after its end. Take the tasks that
//! have a head of at least a and a tail of at least b on some group of hosts. With a makespan of T, those that run on
//! the group must fit into a *window* of T − a − b on each of its hosts. Give each such window a price per second.
//! Every task pays at least what its cheapest group would charge, and all payments together are at most the price of
//! all windows. Solving that for T gives a floor at any prices. Good prices come from raising those of the windows that
//! are overfull.

use itertools::Itertools;
use loadplan_core::solver::Meter;

use crate::graph::limits::ROUNDING;

/// A window's price stops falling once it is below this share of all prices, so that it can soon rise again.
const NEGLIGIBLE_PRICE: f64 = 1e-7;

/// A task's share on a group is dropped once it is below this, since tiny floats are slow to multiply.
const NEGLIGIBLE_SHARE: f64 = 1e-4;

/// One task on one group. Its time is infinite where it cannot run.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    pub seconds: f64,
    pub head: f64,
    pub tail: f64,
}

#[derive(Clone, Copy)]
struct Window {
    price: f64,
    /// The window's least head plus its least tail: a + b in the description above.
    margins: f64,
    /// The share by which the price changes next, with the sign of its last change.
    stride: f64,
}

pub(super) struct Load {
    /// By group: its number of hosts.
    counts: Vec<f64>,
    /// Each group has a window for each of this many heads, combined with each of this many tails.
    levels: usize,
    windows: Vec<Window>,
    /// By task and then by group: (the task's seconds, the index of the narrowest window that holds the task).
    demands: Vec<(f64, usize)>,
    /// By window: `charges` sums the prices of the window and of all that contain it, which is what a task there pays
    /// per second. `loads` sums the seconds of the tasks in the window.
    charges: Vec<f64>,
    loads: Vec<f64>,
}

impl Load {
    /// `demands` are by task and then by group. Only a floor above `known` is of interest, so windows whose
    /// margins are above that get no price.
    pub fn new(counts: Vec<f64>, demands: &[Demand], known: f64) -> Self {
        let groups = counts.len();
        let levels = (demands.len() / groups).isqrt().clamp(3, 12) + 2;
        let mut windows = Vec::with_capacity(groups * levels * levels);
        let mut task_windows = vec![(f64::INFINITY, 0); demands.len()];
        for group in 0..groups {
            let on_group = demands.iter().enumerate().skip(group).step_by(groups);
            let runnable = on_group.filter(|(_, demand)| demand.seconds.is_finite());
            let heads = thresholds(runnable.clone().map(|(_, demand)| demand.head), levels);
            let tails = thresholds(runnable.clone().map(|(_, demand)| demand.tail), levels);
            let level =
                |thresholds: &[f64], margin| thresholds.partition_point(|&low| low <= margin) - 1;
            let (mut count, mut seconds) = (0.0, 0.0);
            for (index, demand) in runnable {
                let window = level(&heads, demand.head) * levels + level(&tails, demand.tail);
                task_windows[index] = (demand.seconds, windows.len() + window);
                (count, seconds) = (count + 1.0, seconds + demand.seconds);
            }
            // Prices start in proportion to the group's speed, and mostly on its widest window.
            let speed = if seconds > 0.0 { count / seconds } else { 0.0 };
            for (index, (head, tail)) in heads.iter().cartesian_product(&tails).enumerate() {
                let price = if index == 0 { speed } else { speed / (4 * levels * levels) as f64 };
                windows.push(match head + tail <= known {
                    true => Window { price, margins: head + tail, stride: 0.5 },
                    false => Window { price: 0.0, margins: 0.0, stride: 0.0 },
                });
            }
        }
        Self {
            counts,
            levels,
            charges: vec![0.0; windows.len()],
            loads: vec![0.0; windows.len()],
            windows,
            demands: task_windows,
        }
    }

    /// The best floor of up to 80 passes. Given a finite `target`, it stops once the floor is above that, or is still so
    /// far below it that more passes are unlikely to get there.
    pub fn best_floor(&mut self, target: f64, meter: &mut Meter) -> f64 {
        let steps_per_pass = 20 + self.demands.len() + 2 * self.windows.len();
        let mut floor = 0.0_f64;
        meter.spend(10 * steps_per_pass);
        for pass in 0..80 {
            let hopeless_below = target * (1.0 - 1.5 / f64::from(pass * pass / 16 + 1));
            let is_hopeless = target.is_finite() && floor < hopeless_below;
            if floor > target || is_hopeless || !meter.afford(2 * steps_per_pass) {
                break;
            }
            floor = floor.max(self.pass(3 + pass / 12));
        }
        floor
    }

    /// Returns the floor at the present prices, and then improves the prices.
    ///
    /// To judge which windows are overfull, each task is shared among the groups. Each host of a group weighs (the
    /// task's least cost / its cost there) to the power 2^`sharpness`. So in later passes nearly all of the task goes
    /// to its cheapest group.
    fn pass(&mut self, sharpness: u32) -> f64 {
        let (levels, square) = (self.levels, self.levels * self.levels);
        self.charges.clear();
        self.charges.extend(self.windows.iter().map(|window| window.price));
        self.charges.chunks_mut(square).for_each(|charges| accumulate(charges, levels));
        self.loads.fill(0.0);
        let (mut paid, mut shares) = (0.0, vec![0.0; self.counts.len()]);
        for demands in self.demands.chunks(self.counts.len()) {
            let cost = |&(seconds, window): &(f64, usize)| {
                if seconds.is_finite() { seconds * self.charges[window] } else { seconds }
            };
            let least = demands.iter().map(cost).fold(f64::INFINITY, f64::min);
            paid += least;
            for ((share, demand), count) in shares.iter_mut().zip(demands).zip(&self.counts) {
                let cheapness = if cost(demand) <= least { 1.0 } else { least / cost(demand) };
                *share = count
                    * (0..sharpness).fold(cheapness, |power, _| {
                        if power > NEGLIGIBLE_SHARE { power * power } else { 0.0 }
                    });
            }
            let total: f64 = shares.iter().sum();
            for (share, &(seconds, window)) in
                shares.iter().zip(demands).filter(|(share, _)| **share > 0.0)
            {
                self.loads[window] += seconds * share / total;
            }
        }
        for loads in self.loads.chunks_mut(square) {
            loads.reverse();
            accumulate(loads, levels);
            loads.reverse();
        }
        let count = |index: usize| self.counts[index / square];
        let (mut capacity, mut idle, mut used) = (0.0, 0.0, 0.0);
        for (index, (window, load)) in self.windows.iter().zip(&self.loads).enumerate() {
            let price = window.price * count(index);
            (capacity, idle, used) =
                (capacity + price, idle + price * window.margins, used + window.price * load);
        }
        // A window needs a makespan of its load per host plus its margins. This is the mean of those, weighted by
        // price.
        let mean_end = (used + idle) / capacity;
        for (index, (window, load)) in self.windows.iter_mut().zip(&self.loads).enumerate() {
            let is_overfull = load / count(index) + window.margins > mean_end;
            let stride = if is_overfull == (window.stride > 0.0) {
                (1.3 * window.stride.abs()).min(1.0)
            } else {
                0.5 * window.stride.abs()
            };
            (window.price, window.stride) = match is_overfull {
                true => (window.price * (1.0 + stride), stride),
                false if window.price * count(index) < NEGLIGIBLE_PRICE * capacity => {
                    (window.price, -stride)
                }
                false => (window.price / (1.0 + stride), -stride),
            };
        }
        // If all prices are 0 this is NaN, which `max` turns into 0.
        ((paid + idle) / capacity * (1.0 - ROUNDING)).max(0.0)
    }

    /// By group, the price of a second in the middle of the run.
    pub fn prices(&self) -> Vec<f64> {
        self.windows
            .chunks(self.levels * self.levels)
            .map(|windows| windows.iter().map(|window| window.price).sum())
            .collect()
    }
}

/// Picks `levels` of the distinct margins: closely spaced among the smallest, and ever more widely among the larger. If
/// there are too few, the rest are infinite.
fn thresholds(margins: impl Iterator<Item = f64>, levels: usize) -> Vec<f64> {
    let distinct = margins.sorted_unstable_by(f64::total_cmp).dedup().collect_vec();
    let spare = distinct.len().saturating_sub(levels);
    let index = |level: usize| level + spare * level.pow(3) / levels.pow(3);
    (0..levels).map(|level| distinct.get(index(level)).copied().unwrap_or(f64::INFINITY)).collect()
}

/// Turns a square, stored by rows, into its two-dimensional prefix sums.
fn accumulate(cells: &mut [f64], side: usize) {
    for row in cells.chunks_mut(side) {
        (1..side).for_each(|column| row[column] += row[column - 1]);
    }
    (side..cells.len()).for_each(|cell| cells[cell] += cells[cell - side]);
}
