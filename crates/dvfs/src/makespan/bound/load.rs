//! A floor from the load, with a price on each group of processors.
//!
//! The tasks that have at least a before them and b after them must fit into T − a − b on the processors that
//! they use. Put a price on each such window. Every task pays at least what its cheapest group asks, and all
//! payments are at most the price of all windows. That holds at any prices; good ones come from raising those of
//! the overfull windows.

use itertools::Itertools;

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
    /// a + b.
    margins: f64,
    /// The share by which the price changes next, with the sign of its last change.
    stride: f64,
}

pub(super) struct Load {
    /// The processors of each group.
    counts: Vec<f64>,
    /// The thresholds on either side. Each group has a square of windows.
    levels: usize,
    windows: Vec<Window>,
    /// By task and then by group: its time, and the narrowest window that holds it.
    demands: Vec<(f64, usize)>,
    /// By window: what a second costs a task in it, and the seconds of the tasks in it.
    charges: Vec<f64>,
    loads: Vec<f64>,
}

impl Load {
    /// `demands` are by task and then by group. A floor counts only if it is above `horizon`.
    pub fn new(counts: Vec<f64>, demands: &[Demand], horizon: f64) -> Self {
        let groups = counts.len();
        let levels = (demands.len() / groups).isqrt().clamp(3, 12) + 2;
        let mut windows = Vec::with_capacity(groups * levels * levels);
        let mut placed = vec![(f64::INFINITY, 0); demands.len()];
        for group in 0..groups {
            let own = || {
                demands
                    .iter()
                    .enumerate()
                    .skip(group)
                    .step_by(groups)
                    .filter(|(_, demand)| demand.seconds.is_finite())
            };
            let heads = thresholds(own().map(|(_, demand)| demand.head), levels);
            let tails = thresholds(own().map(|(_, demand)| demand.tail), levels);
            let level = |thresholds: &[f64], margin: f64| {
                thresholds.partition_point(|&threshold| threshold <= margin) - 1
            };
            for (place, demand) in own() {
                placed[place] = (
                    demand.seconds,
                    windows.len()
                        + level(&heads, demand.head) * levels
                        + level(&tails, demand.tail),
                );
            }
            let (count, seconds) =
                own().fold((0.0, 0.0), |sums, (_, demand)| (sums.0 + 1.0, sums.1 + demand.seconds));
            let speed = if seconds > 0.0 { count / seconds } else { 0.0 };
            windows.extend(heads.iter().cartesian_product(&tails).enumerate().map(
                |(place, (head, tail))| {
                    let price =
                        if place == 0 { speed } else { speed / (4 * levels * levels) as f64 };
                    match head + tail <= horizon {
                        true => Window { price, margins: head + tail, stride: 0.5 },
                        false => Window { price: 0.0, margins: 0.0, stride: 0.0 },
                    }
                },
            ));
        }
        Self {
            counts,
            levels,
            charges: vec![0.0; windows.len()],
            loads: vec![0.0; windows.len()],
            windows,
            demands: placed,
        }
    }

    /// The steps of one pass.
    pub fn steps(&self) -> usize {
        20 + self.demands.len() + 2 * self.windows.len()
    }

    /// The floor at the present prices, which it then improves. `sharpness` grows from 2 to about 8 over the
    /// passes: a task counts on each group by its cheapness to the power of 2 to that power.
    pub fn pass(&mut self, sharpness: u32) -> f64 {
        let (levels, square) = (self.levels, self.levels * self.levels);
        self.charges
            .iter_mut()
            .zip(&self.windows)
            .for_each(|(charge, window)| *charge = window.price);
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
                    * (0..sharpness)
                        .fold(cheapness, |power, _| if power > 1e-4 { power * power } else { 0.0 });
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
        let count = |place: usize| self.counts[place / square];
        let (mut capacity, mut idle, mut used) = (0.0, 0.0, 0.0);
        for (place, (window, load)) in self.windows.iter().zip(&self.loads).enumerate() {
            let price = window.price * count(place);
            (capacity, idle, used) =
                (capacity + price, idle + price * window.margins, used + window.price * load);
        }
        let mean_end = (used + idle) / capacity;
        for (place, (window, load)) in self.windows.iter_mut().zip(&self.loads).enumerate() {
            let is_overfull = load / count(place) + window.margins > mean_end;
            let stride = if is_overfull == (window.stride > 0.0) {
                (1.3 * window.stride.abs()).min(1.0)
            } else {
                0.5 * window.stride.abs()
            };
            (window.price, window.stride) = match is_overfull {
                true => (window.price * (1.0 + stride), stride),
                // One that has no say must be able to come back.
                false if window.price * count(place) < 1e-7 * capacity => (window.price, -stride),
                false => (window.price / (1.0 + stride), -stride),
            };
        }
        // Without any price there is no floor.
        ((paid + idle) / capacity * (1.0 - 1e-12)).max(0.0)
    }

    /// By group, the price of a second in the middle of the run.
    pub fn prices(&self) -> Vec<f64> {
        self.windows
            .chunks(self.levels * self.levels)
            .map(|windows| windows.iter().map(|window| window.price).sum())
            .collect()
    }
}

/// The least margins, and then ever fewer of the larger ones. Infinity fills up the list.
fn thresholds(margins: impl Iterator<Item = f64>, levels: usize) -> Vec<f64> {
    let distinct = margins.sorted_unstable_by(f64::total_cmp).dedup().collect_vec();
    let spare = distinct.len().saturating_sub(levels);
    let place = |level: usize| level + spare * level.pow(3) / levels.pow(3);
    (0..levels).map(|level| distinct.get(place(level)).copied().unwrap_or(f64::INFINITY)).collect()
}

/// Adds to each cell of a square all that are above it or to its left.
fn accumulate(cells: &mut [f64], side: usize) {
    for row in cells.chunks_mut(side) {
        (1..side).for_each(|column| row[column] += row[column - 1]);
    }
    (side..cells.len()).for_each(|cell| cells[cell] += cells[cell - side]);
}
