//! A price on the source's time, constant within each cell of a grid, and the cheapest time in a window.

use crate::tolerance::NEGLIGIBLE_SHARE;

pub(super) struct Prices {
    /// The edges of the cells, from 0 to the horizon.
    pub edges: Vec<f64>,
    /// The price in each cell.
    pub values: Vec<f64>,
    /// The prices in rising order. An index into them is a *level*.
    levels: Vec<f64>,
    /// The level of each cell.
    ranks: Vec<usize>,
    /// A row for each edge and a column for each level: how much time before that edge has a price up to
    /// that level, and what that time costs.
    sums: Vec<(f64, f64)>,
}

/// A time, as the cell that holds it and the offset from that cell's start.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    cell: usize,
    offset: f64,
}

impl Prices {
    pub fn new(edges: Vec<f64>, values: Vec<f64>) -> Self {
        let cells = values.len();
        let mut by_price: Vec<usize> = (0..cells).collect();
        by_price.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        let mut ranks = vec![0; cells];
        by_price.iter().enumerate().for_each(|(rank, &cell)| ranks[cell] = rank);
        let mut sums = vec![(0.0, 0.0); cells];
        for cell in 0..cells {
            let width = edges[cell + 1] - edges[cell];
            sums.extend_from_within(cell * cells..);
            for sum in &mut sums[(cell + 1) * cells + ranks[cell]..] {
                *sum = (sum.0 + width, sum.1 + width * values[cell]);
            }
        }
        let levels = by_price.iter().map(|&cell| values[cell]).collect();
        Self { edges, values, levels, ranks, sums }
    }

    pub fn horizon(&self) -> f64 {
        self.edges[self.values.len()]
    }

    /// The price of all the time.
    pub fn total(&self) -> f64 {
        self.sums[self.sums.len() - 1].1
    }

    pub fn moment(&self, time: f64) -> Moment {
        let cell = self.edges[1..self.values.len()].partition_point(|&edge| edge <= time);
        Moment { cell, offset: time - self.edges[cell] }
    }

    /// The least cost of `time` units of time between `from` and `until`, and a floor on the price of any further time.
    pub fn cheapest(&self, from: Moment, until: Moment, time: f64) -> (f64, f64) {
        let level = self.marginal_level(from, until, time);
        let ((early, early_cost), (late, late_cost)) =
            (self.before(from, level), self.before(until, level));
        let price = self.levels[level];
        (late_cost - early_cost + price * (time - (late - early)), price)
    }

    /// Adds to each cell's `usage` the time that `cheapest` takes from the cell, multiplied by `weight`.
    pub fn add_usage(
        &self,
        from: Moment,
        until: Moment,
        time: f64,
        weight: f64,
        usage: &mut [f64],
    ) {
        let level = self.marginal_level(from, until, time);
        let (mut left, mut marginal) = (time, from.cell);
        for (cell, usage) in usage.iter_mut().enumerate().take(until.cell + 1).skip(from.cell) {
            let start = if cell == from.cell { from.offset } else { 0.0 };
            let width = self.edges[cell + 1] - self.edges[cell];
            let end = if cell == until.cell { until.offset } else { width };
            if self.ranks[cell] < level {
                *usage += weight * (end - start);
                left -= end - start;
            } else if self.ranks[cell] == level {
                marginal = cell;
            }
        }
        usage[marginal] += weight * left.max(0.0);
    }

    /// The lowest level at which the cells up to it hold more than `time` of the window. If the whole window
    /// is too short, it is the level of the window's dearest cell.
    fn marginal_level(&self, from: Moment, until: Moment, time: f64) -> usize {
        let (mut low, mut high) = (0, self.levels.len() - 1);
        let within = |level: usize| self.before(until, level).0 - self.before(from, level).0;
        let wanted = time.min(within(high) * (1.0 - NEGLIGIBLE_SHARE));
        while low < high {
            let middle = (low + high) / 2;
            if within(middle) > wanted { high = middle } else { low = middle + 1 }
        }
        low
    }

    /// How much time before `moment` has a price up to `level`, and what that time costs.
    fn before(&self, moment: Moment, level: usize) -> (f64, f64) {
        let (time, cost) = self.sums[moment.cell * self.levels.len() + level];
        let part = if self.ranks[moment.cell] <= level { moment.offset } else { 0.0 };
        (time + part, cost + part * self.values[moment.cell])
    }
}
