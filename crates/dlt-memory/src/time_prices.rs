//! A floor for short jobs on many workers, where getting everybody started matters.
//!
//! The run is cut into cells of equal length, and the sender's time gets a price in each, which
//! falls from cell to cell. A chunk is sent before its computing starts, so it pays at least the
//! price of the moment at which its computing starts. A chunk's *gain* is its load, less that price
//! times its sending time. At these prices each worker chooses its chunks alone. The load that can be
//! done by the end is at most the price of all the sender's time, plus each worker's best gain.
//! That gain is bounded by a *time value*: a falling function of time, linear within each cell,
//! such that no chunk gains more than the function falls while the chunk is computed.

use loadplan_core::RELATIVE_TOLERANCE;

use crate::bound::Prices;
use crate::model::Node;
use crate::search::Search;

const CELLS: usize = 40;
const TUNING_PASSES: usize = 60;

/// Covers the rounding in the sum of all cells and workers.
const SAFETY_MARGIN: f64 = 1e-8;

/// The bound is tried for loads up to this many times the memory in use. In longer jobs the start
/// matters less than the overlaps, which this bound ignores.
const MOST_MEMORIES: f64 = 30.0;

/// With fewer workers in use, branching gives a better bound.
const FEWEST_WORKERS: usize = 12;

/// Tunes the prices with up to half of the round's remaining work, and gives the search the floor of each pass.
pub(crate) fn prove(search: &mut Search) {
    let (nodes, load) = (search.job.finite_nodes(), search.job.load);
    let steady = Prices::new(&nodes);
    let in_use = || nodes.iter().zip(&steady.workers).filter(|(_, price)| **price > 0.0);
    if in_use().count() < FEWEST_WORKERS
        || load > MOST_MEMORIES * in_use().map(|(node, _)| node.memory).sum::<f64>()
    {
        return;
    }
    let steps = nodes.len() * CELLS * CELLS;
    let passes = TUNING_PASSES.min((search.meter.remaining() / 2) as usize / steps);
    // The first prices fall in a straight line to 0, and their mean is `level`.
    let level = steady.sender.max(0.1 * steady.throughput);
    let mut prices: [f64; CELLS] =
        std::array::from_fn(|cell| 2.0 * level * (1.0 - (cell as f64 + 0.5) / CELLS as f64));
    let mut time_values = vec![[0.0; CELLS + 1]; nodes.len()];
    for pass in 0..passes {
        if !search.meter.afford(steps) {
            return;
        }
        // The grid reaches only a little past the present bound, since a floor cannot be longer than the grid.
        let end = search.makespan().min(1.04 * search.bound());
        let (grid, mut demands) = (Grid { prices, width: end / CELLS as f64 }, [0.0; CELLS]);
        for (node, time_value) in nodes.iter().zip(&mut time_values) {
            *time_value = grid.time_value(node, &mut demands);
        }
        // Any schedule can be shifted to finish at `end`. It then starts by the latest start, so it is this long.
        search.prove(end - grid.latest_start(&nodes, &time_values, load));

        // A price rises where the workers ask for more of the sender's time than the cell has, and falls elsewhere.
        // The demand is averaged over `radius` cells on each side. Both the step and the radius shrink with the passes.
        let (step_size, radius) = (0.5 / (1.0 + pass as f64 / 4.0), 1 + 8 / (1 + pass / 5));
        for (cell, price) in prices.iter_mut().enumerate() {
            let near = cell.saturating_sub(radius)..(cell + radius + 1).min(CELLS);
            let weight = |other: usize| (radius + 1 - cell.abs_diff(other)) as f64;
            let demand = near.clone().map(|other| weight(other) * demands[other]).sum::<f64>()
                / near.map(weight).sum::<f64>();
            *price *= (step_size * (demand / grid.width - 1.0).min(1.5)).exp();
        }
        // Prices must fall, so take the mean of the falling curves just above and just below them.
        let (mut above, mut below) = (prices, prices);
        (1..CELLS).rev().for_each(|cell| above[cell - 1] = above[cell - 1].max(above[cell]));
        (1..CELLS).for_each(|cell| below[cell] = below[cell].min(below[cell - 1]));
        prices = std::array::from_fn(|cell| 0.5 * (above[cell] + below[cell]));
    }
}

/// What a worker can still gain from each edge to the end of the run. An *edge* is the moment at which a cell starts
/// or ends.
type TimeValue = [f64; CELLS + 1];

struct Grid {
    prices: [f64; CELLS],
    width: f64,
}

/// The chunk that sets a cell's time value. Its `end` is measured in cells.
#[derive(Clone, Copy, Default)]
struct Choice {
    /// How many such chunks would fill the cell: 1 over the share of the cell that the chunk's computing covers. It is
    /// 0 if idling through the cell is as good.
    times: f64,
    sending: f64,
    end: f64,
}

impl Grid {
    /// Works out a worker's time value, from the last cell backwards. Adds the sender's time that
    /// the worker's best chunks take to `demands`.
    ///
    /// A chunk's gain, less the time value that it uses up, changes linearly until its start or its
    /// end meets an edge, or it fills the memory. So only chunks that meet two of those conditions
    /// are compared.
    fn time_value(&self, node: &Node, demands: &mut [f64; CELLS]) -> TimeValue {
        let (mut time_value, mut choices) = ([0.0; CELLS + 1], [Choice::default(); CELLS]);
        // The load that the worker computes in one cell, and the number of cells that a full memory lasts.
        let (per_cell, longest) =
            (self.width / node.compute, node.memory * node.compute / self.width);
        for cell in (0..CELLS).rev() {
            let (from, next) = (cell as f64, time_value[cell + 1]);
            let mut best = (0.0, Choice::default());
            // Tries a chunk whose computing takes `length` cells, covers the share `inside` of this cell, and stops at
            // `end`. Its `surplus` is the gain that the fall of the time value in later cells does not cover. The time
            // value must therefore fall by at least `surplus / inside` across this cell.
            let mut consider = |length: f64, inside: f64, end: f64| {
                let (load, end) = (length * per_cell, end.max(from + 1.0));
                let surplus = load - self.prices[cell] * node.sending(load)
                    + value_at(&time_value, end)
                    - next;
                if surplus > best.0 * inside {
                    best = (
                        surplus / inside,
                        Choice { times: 1.0 / inside, sending: node.sending(load), end },
                    );
                }
            };
            let cells_left = (CELLS - cell) as f64;
            (1..=longest.min(cells_left) as usize)
                .for_each(|length| consider(length as f64, 1.0, from + length as f64));
            if longest < cells_left {
                consider(longest, longest.min(1.0), from + longest);
                // A sliver of the cell would only magnify rounding.
                if longest > 1.0 && longest.fract() > RELATIVE_TOLERANCE {
                    consider(longest, longest.fract(), from + longest.ceil());
                }
            }
            (time_value[cell], choices[cell]) = (next + best.0, best.1);
        }

        // Follow the chosen chunks forwards from the worker's first possible start, to add up their sending times.
        // An edge's weight is how much its time value counts towards the time value at that start.
        let mut weights = [0.0; CELLS + 2];
        let spread = |weights: &mut [f64; CELLS + 2], position: f64, weight: f64| {
            weights[position as usize] += weight * (1.0 - position.fract());
            weights[position as usize + 1] += weight * position.fract();
        };
        spread(&mut weights, (node.startup / self.width).min(CELLS as f64), 1.0);
        for (cell, choice) in choices.iter().enumerate() {
            let weight = weights[cell].clamp(0.0, 1.0);
            demands[cell] += weight * choice.times * choice.sending;
            let times = choice.times.min(1.0);
            weights[cell + 1] += weight * (1.0 - times);
            spread(&mut weights, choice.end, weight * times);
        }
        time_value
    }

    /// No schedule that starts later than this does `load` by the end of the grid.
    fn latest_start(&self, nodes: &[Node], time_values: &[TimeValue], load: f64) -> f64 {
        let ceiling = |start: f64| {
            let cells = self.prices.iter().enumerate();
            let sender: f64 = cells
                .map(|(cell, price)| price * ((cell + 1) as f64 - start).clamp(0.0, 1.0))
                .sum();
            let gains = nodes
                .iter()
                .zip(time_values)
                .map(|(node, time_value)| value_at(time_value, start + node.startup / self.width));
            (sender * self.width + gains.sum::<f64>()) * (1.0 + SAFETY_MARGIN)
        };
        let (mut early, mut late) = (0.0, CELLS as f64);
        for _ in 0..20 {
            let middle = 0.5 * (early + late);
            *(if ceiling(middle) < load { &mut late } else { &mut early }) = middle;
        }
        late * self.width
    }
}

fn value_at(time_value: &TimeValue, position: f64) -> f64 {
    match position as usize {
        CELLS.. => 0.0,
        edge => time_value[edge] + (time_value[edge + 1] - time_value[edge]) * position.fract(),
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn no_chunk_gains_more_than_the_value_of_its_time() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        let mut around = |middle: f64| middle * 30_f64.powf(rng.random_range(-1.0..1.0));
        for _ in 0..300 {
            let node = Node {
                startup: around(0.3),
                transfer: around(0.1),
                compute: 1.0,
                memory: around(3.0),
            };
            let mut prices: [f64; CELLS] = std::array::from_fn(|_| around(0.5));
            prices.sort_by(|a, b| b.total_cmp(a));
            let time_value = Grid { prices, width: 1.0 }.time_value(&node, &mut [0.0; CELLS]);
            for start in (0..400).map(|step| f64::from(step) * 0.0999) {
                let most = node.memory.min(CELLS as f64 - start);
                for load in (1..=16).map(|part| most * f64::from(part) / 16.0) {
                    let gain = load - prices[start as usize] * node.sending(load);
                    assert!(
                        gain <= value_at(&time_value, start) - value_at(&time_value, start + load)
                            + 1e-9,
                        "{node:?} at {start}"
                    );
                }
            }
        }
    }
}
