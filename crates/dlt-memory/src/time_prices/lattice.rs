//! A ceiling on what one worker can gain at falling prices, by dynamic programming over evenly spaced moments.
//!
//! # Why it is a ceiling
//!
//! Take any schedule of the worker. No step below lowers its gain, and the result is among the schedules that
//! [`Lattice::most_gain`] compares.
//!
//! 1. **Prices.** A message lasts at least a start-up, and is over when its chunk's computing starts. Prices fall, so
//!    let the whole message pay the mean price of the one start-up time before that moment.
//! 2. **Series.** If a message starts before the previous chunk is done, the two chunks fit in memory together. Call a
//!    longest row of such chunks a *series*. Delay the computing within each series until it has no gaps, which only
//!    lowers prices. Any two neighbours in a series are now computed within the time that a full memory lasts.
//! 3. **Idling.** Between two series the worker is idle, both during its stalls and during the first message of the
//!    next series. Pay the worker a *wage* for all its idle time, and take the wage back for those first messages. If
//!    the wage is at least the price of a stall, what is left covers the stalls. The wage never falls, so we may take
//!    back the wage of an earlier moment.
//! 4. **Rounding.** The *points* of the lattice lie one *cell* apart, and a full memory lasts a whole number of cells.
//!    Add one random share of a cell to all times of computing and to the end of the run, and round them down to
//!    points. The rules of step 2 still hold, though a chunk may become empty. On average, each chunk and each idle
//!    time covers as much of each cell as before, so loads, fees and wages keep their means. A start-up pays no more on
//!    average, since the line between the prices of two points is below the price of step 1.
//! 5. **Transfers.** A chunk covers a later cell more often when its start is rounded up, to the lower price. So the
//!    load of those cells pays no more on average either. The load of a chunk's first cell could pay more, and is
//!    therefore charged the price at the end of that cell.
//!
//! On average the rounded schedule thus gains at least as much as the real one, and so does the best on the lattice.

use super::curve::{Demand, PriceCurve, Quote};
use crate::model::Node;
use crate::stalls::Terms;

/// A memory that lasts less than this share of the run is enlarged, which limits the cells and can only raise the gain.
const SHORTEST_MEMORY: f64 = 1.0 / 4_096.0;

/// One worker's lattice. Its first point is the worker's start-up time, before which no computing can start.
pub(super) struct Lattice<'a> {
    node: Node,
    terms: Terms,
    curve: &'a PriceCurve,
    /// The length of a cell.
    spacing: f64,
    /// The load that the worker computes in one cell. Chunks are measured in cells too.
    cell_load: f64,
    memory_cells: usize,
    /// The end of the run, in cells from the first point.
    end: f64,
    /// The first point after the end of the run.
    last_point: usize,
    /// A message starts at most this many cells before the point to which the start of its computing is rounded.
    message_cells: usize,
}

/// The best schedule in some set, known by its gain and its last chunk.
#[derive(Clone, Copy)]
struct Best {
    gain: f64,
    /// The size of the last chunk.
    cells: usize,
    starts_series: bool,
}

/// The results of the dynamic programme.
struct Table {
    /// For each point, the most gain by then, and whether a chunk of that schedule ends at the point.
    by_point: Vec<(f64, bool)>,
    /// For each point and size, the best schedule whose last chunk ends at that point and is at most that size.
    by_last_chunk: Vec<Best>,
    largest_chunk: usize,
}

impl Table {
    fn ending_at(&self, point: usize, most_cells: usize) -> Best {
        self.by_last_chunk[point * (self.largest_chunk + 1) + most_cells.min(self.largest_chunk)]
    }
}

/// The wage for a unit of idle time in one cell. Any wage that never falls and covers the price of a stall gives a
/// valid ceiling (step 3). The worker's gain in its best steady state gives a tight one.
#[derive(Clone, Copy, Default)]
struct Wage {
    gain: f64,
    /// The share of the sender's time that the steady state takes, and the moment whose price it pays.
    sending: f64,
    priced_at: f64,
}

impl<'a> Lattice<'a> {
    /// A lattice with at least `cells` cells in the run. The worker's start-up must be shorter than the run.
    pub fn new(node: &Node, terms: Terms, curve: &'a PriceCurve, cells: f64) -> Self {
        // A memory that lasts twice the run is never full, so a larger one changes nothing.
        let run_load = curve.end() / node.compute;
        let memory = node.memory.max(SHORTEST_MEMORY * run_load).min(2.0 * run_load);
        // The number is even, so that half a memory is among the sizes.
        let memory_cells = 2 * (0.5 * cells * memory / run_load).ceil().max(1.0) as usize;
        let cell_load = memory / memory_cells as f64;
        let spacing = cell_load * node.compute;
        let end = (curve.end() - node.startup) / spacing;
        Self {
            node: Node { memory, ..*node },
            terms,
            curve,
            spacing,
            cell_load,
            memory_cells,
            end,
            last_point: end as usize + 1,
            message_cells: (node.sending(memory) / spacing + 1.0).ceil() as usize,
        }
    }

    /// The work of [`most_gain`](Self::most_gain).
    pub fn steps(&self) -> usize {
        self.last_point * (self.memory_cells.min(self.last_point) + 16) + 200
    }

    /// A ceiling on the worker's gain during the run. Adds the messages of the best schedule to `demand`.
    pub fn most_gain(&self, demand: &mut Demand) -> f64 {
        let wages = self.wages();
        let quotes =
            self.curve.mean_prices_below(self.node.startup, self.spacing, self.last_point + 1);
        let table = self.fill_table(&quotes, &wages);
        self.add_demand(&table, &quotes, &wages, demand);
        let gain = |point: usize| table.by_point[point].0;
        let share = self.end.fract();
        gain(self.last_point - 1) * (1.0 - share) + gain(self.last_point) * share
    }

    fn time(&self, point: usize) -> f64 {
        self.node.startup + point as f64 * self.spacing
    }

    fn sending(&self, cells: usize) -> f64 {
        self.node.sending(cells as f64 * self.cell_load)
    }

    /// The wage of each cell.
    fn wages(&self) -> Vec<Wage> {
        let [full, halves] = self.terms.steady_states(&self.node);
        // The load of a full chunk is computed this long after its message, on average.
        let delay = 0.5 * self.node.compute * self.node.memory;
        let wage = |cell: usize| {
            let priced_at = self.time(cell) - delay;
            let price = self.curve.price_at(priced_at);
            let best = if full.profit(price) >= halves.profit(price) { full } else { halves };
            let (gain, sending) = (best.profit(price), best.sending / best.worker_time);
            if priced_at >= 0.0 && gain > self.terms.idle_price {
                Wage { gain, sending, priced_at }
            } else {
                Wage { gain: self.terms.idle_price, ..Wage::default() }
            }
        };
        (0..self.last_point).map(wage).collect()
    }

    /// The wage that is taken back for the first message of a series that starts at `point`.
    fn wage_before(&self, point: usize, wages: &[Wage]) -> Wage {
        point.checked_sub(self.message_cells).map_or(Wage::default(), |cell| wages[cell])
    }

    fn fill_table(&self, quotes: &[Quote], wages: &[Wage]) -> Table {
        let points = self.last_point + 1;
        let price = |point: usize| quotes[point].price;
        let largest_chunk = self.memory_cells.min(self.last_point);
        let Terms { fee_per_message, fee_per_load, .. } = self.terms;
        let cell_gain = self.cell_load * (1.0 - fee_per_load);
        let mut table = Table {
            by_point: Vec::with_capacity(points),
            by_last_chunk: Vec::with_capacity(points * (largest_chunk + 1)),
            largest_chunk,
        };
        for point in 0..points {
            let row = table.by_last_chunk.len();
            let mut best = Best { gain: f64::NEG_INFINITY, cells: 0, starts_series: true };
            table.by_last_chunk.push(best);
            for cells in 1..=largest_chunk {
                if let Some(start) = point.checked_sub(cells) {
                    let sending = self.sending(cells);
                    let first_cell_refund =
                        (price(start) - price(start + 1)) * self.node.transfer * self.cell_load;
                    let in_new_series =
                        table.by_point[start].0 - self.wage_before(start, wages).gain * sending;
                    let in_same_series = table.ending_at(start, self.memory_cells - cells).gain;
                    let gain = in_new_series.max(in_same_series) + cells as f64 * cell_gain
                        - fee_per_message
                        - price(start) * sending
                        + first_cell_refund;
                    if gain > best.gain {
                        best = Best { gain, cells, starts_series: in_new_series >= in_same_series };
                    }
                }
                table.by_last_chunk.push(best);
            }
            let after_idling = point
                .checked_sub(1)
                .map_or(0.0, |cell| table.by_point[cell].0 + wages[cell].gain * self.spacing);
            let gain = after_idling.max(best.gain);
            table.by_point.push((gain, best.gain > after_idling));

            // An empty chunk may follow any schedule. It costs a start-up, and leaves all memory to the next chunk.
            let gain = gain - fee_per_message - price(point) * self.node.startup;
            for best in table.by_last_chunk[row..].iter_mut().take_while(|best| best.gain < gain) {
                *best = Best { gain, cells: 0, starts_series: true };
            }
        }
        table
    }

    /// Follows the best schedule backwards. The demand only steers the prices, so no proof depends on it.
    fn add_demand(&self, table: &Table, quotes: &[Quote], wages: &[Wage], demand: &mut Demand) {
        let mut point = self.end.round() as usize;
        while point > 0 {
            let (_, ends_chunk) = table.by_point[point];
            if !ends_chunk {
                point -= 1;
                demand.add(wages[point].priced_at, wages[point].sending * self.spacing);
                continue;
            }
            let mut room = self.memory_cells;
            loop {
                let Best { cells, starts_series, .. } = table.ending_at(point, room);
                (point, room) = (point - cells, self.memory_cells - cells);
                demand.add(quotes[point].time, self.sending(cells));
                if starts_series {
                    let wage = self.wage_before(point, wages);
                    demand.add(wage.priced_at, -wage.sending * self.sending(cells));
                    break;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::model::Timer;

    /// The gain of chunks that are given as (wait before the message, load). Each is cut to end within the run, which
    /// lasts 1.
    fn real_gain(node: Node, curve: &PriceCurve, chunks: &[(f64, f64)]) -> f64 {
        let nodes = [node];
        let (mut timer, mut gain) = (Timer::new(&nodes), 0.0);
        for &(wait, load) in chunks {
            timer.wait_until(timer.clock() + wait);
            let sent = timer.clock().max(timer.room_at(0, load));
            let load = load
                .min((1.0 - sent - node.startup) / (node.transfer + node.compute))
                .min((1.0 - timer.done_at(0)) / node.compute);
            if load > 0.0 {
                let times = timer.send(0, load);
                let part = (times.arrived - times.sent) / 4.0;
                let price = |index: f64| curve.price_at(times.sent + index * part);
                gain += load - part * [0.5, 1.5, 2.5, 3.5].map(price).iter().sum::<f64>();
            }
        }
        gain
    }

    #[test]
    fn a_search_over_real_schedules_comes_near_the_ceiling_and_never_passes_it() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        let (mut all_gains, mut all_ceilings) = (0.0, 0.0);
        for _ in 0..150 {
            let mut around = |middle: f64| middle * 10_f64.powf(rng.random_range(-1.0..1.0));
            let (startup, transfer, memory) = (around(0.005), around(0.03), around(0.7));
            let node = Node { startup, transfer, compute: 1.0, memory };
            let level = around(0.2);
            let curve = PriceCurve::new(&std::array::from_fn(|_| around(level)), 1.0);
            let cells = [12.0, 40.0, 96.0][rng.random_range(0..3)];
            let ceiling = Lattice::new(&node, Terms::default(), &curve, cells)
                .most_gain(&mut curve.no_demand());

            let mut best_gain = 0.0_f64;
            for parts in [1.0, 2.0] {
                let mut chunks = vec![(0.0, memory / parts); (parts / memory) as usize + 3];
                let mut gain = real_gain(node, &curve, &chunks);
                for _ in 0..1_000 {
                    let mut changed = chunks.clone();
                    let (wait, load) = &mut changed[rng.random_range(0..chunks.len())];
                    let change = rng.random_range(-1.0..1.0_f64).powi(3);
                    if rng.random_bool(0.3) {
                        *wait = (*wait + change).max(0.0);
                    } else {
                        *load = (*load + change * memory).clamp(0.0, memory);
                    }
                    let changed_gain = real_gain(node, &curve, &changed);
                    if changed_gain >= gain {
                        (chunks, gain) = (changed, changed_gain);
                    }
                }
                best_gain = best_gain.max(gain);
            }
            assert!(best_gain <= ceiling + 1e-9, "{node:?} gains {best_gain}, above {ceiling}");
            (all_gains, all_ceilings) = (all_gains + best_gain, all_ceilings + ceiling);
        }
        assert!(all_gains > 0.9 * all_ceilings, "{all_gains} is far below {all_ceilings}");
    }
}
