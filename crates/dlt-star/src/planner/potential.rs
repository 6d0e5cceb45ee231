use crate::sequence::{NEGLIGIBLE_SHARE, Node, Profile};

/// What each amount of time left is worth in load. The worth rises with the time, and is linear between the points of a
/// grid. A *cell* is the interval from one point to the next.
///
/// The value of any sequence, less its workers' prices, is convex in the time left. So if the potential is
/// above that value at the grid's points, it is above it between them too.
#[derive(Clone)]
pub(super) struct Potential {
    /// Amounts of time left, rising from 0.
    pub grid: Vec<f64>,
    pub values: Vec<f64>,
    /// The slope in the cell above each point.
    slopes: Vec<f64>,
}

impl Potential {
    /// The potential whose slope is the price of time along a sequence. Its widest cells are about
    /// 1 / `fineness` of the whole time.
    pub fn along(profile: &Profile, fineness: f64) -> Self {
        let grid = grid_around(profile, fineness);
        let zeros = vec![0.0; grid.len()];
        let mut potential = Self { values: zeros.clone(), slopes: zeros, grid };
        let mut position = profile.left.len() - 1;
        for cell in 0..potential.grid.len() - 1 {
            let width = potential.grid[cell + 1] - potential.grid[cell];
            let middle = potential.grid[cell] + 0.5 * width;
            while position > 0 && profile.left[position] <= middle {
                position -= 1;
            }
            let slope = profile.slope.get(position + 1).map_or(0.0, |&after| {
                let (end, start) = (profile.left[position + 1], profile.left[position]);
                after
                    + (profile.slope[position] - after) * ((middle - end) / (start - end)).min(1.0)
            });
            potential.set_rise(cell, slope.max(0.0) * width);
        }
        potential
    }

    /// The last point of the grid.
    pub fn time(&self) -> f64 {
        self.grid[self.grid.len() - 1]
    }

    pub fn at(&self, left: f64) -> f64 {
        let inner = &self.grid[1..self.grid.len() - 1];
        self.within(inner.partition_point(|&point| point <= left), left)
    }

    #[inline]
    pub fn within(&self, cell: usize, left: f64) -> f64 {
        self.values[cell] + self.slopes[cell] * (left - self.grid[cell])
    }

    /// Sets how much the value rises across `cell`. Call it for the cells from the bottom up.
    pub fn set_rise(&mut self, cell: usize, rise: f64) {
        self.slopes[cell] = rise / (self.grid[cell + 1] - self.grid[cell]);
        self.values[cell + 1] = self.values[cell] + rise;
    }

    /// The pairs (point, cell): each grid point with enough time left to serve `node`, and the cell of the time that is
    /// left afterwards.
    pub fn moves(&self, node: &Node) -> impl Iterator<Item = (usize, usize)> {
        let first = self.grid.partition_point(|&left| left <= node.startup);
        (first..self.grid.len()).scan(0, |cell, point| {
            let next = node.left_after(self.grid[point]);
            while *cell + 1 < point && self.grid[*cell + 1] <= next {
                *cell += 1;
            }
            Some((point, *cell))
        })
    }

    /// Returns (gain, time left): the most by which a chunk of `node` exceeds the worth of its sending time, and the
    /// time left at which that gain is reached.
    pub fn best_gain(&self, node: &Node) -> (f64, f64) {
        let mut best = (f64::NEG_INFINITY, self.time());
        for (point, cell) in self.moves(node) {
            let left = self.grid[point];
            let chunk = node.chunk(left);
            // Within one cell a difference of values would be lost to rounding.
            let cost = if cell + 1 == point {
                self.slopes[cell] * node.sending_time(chunk)
            } else {
                self.values[point] - self.within(cell, node.left_after(left))
            };
            if chunk - cost > best.0 {
                best = (chunk - cost, left);
            }
        }
        best
    }
}

/// The grid includes the times left along the sequence, at which the bound can be exact. It also has points between
/// those times, since a wide cell would credit a worker who takes little time with its best rate for the whole cell.
fn grid_around(profile: &Profile, fineness: f64) -> Vec<f64> {
    let top = profile.left[0];
    let spacing = |left: f64| (top * left).sqrt() / fineness;
    let crowded = profile.left.len() as f64 > 2.0 * fineness;
    let least_width =
        |left| if crowded { 0.5 * spacing(left) } else { 0.0 }.max(NEGLIGIBLE_SHARE * top);
    let times = profile.left.iter().rev().copied().filter(|&left| left > 0.0 && left < top);
    let mut grid = vec![0.0];
    for left in times.chain([top]) {
        let start = grid[grid.len() - 1];
        let width = left - start;
        if width >= least_width(left) || left == top {
            let parts = (width / spacing(left)).ceil();
            grid.extend((1..parts as usize).map(|part| start + width * part as f64 / parts));
            grid.push(left);
        }
    }
    grid
}
