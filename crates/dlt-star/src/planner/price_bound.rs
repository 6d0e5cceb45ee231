//! A bound from letting each worker be used any number of times, at a price per use.
//!
//! With that freedom, the best value G(t) for a time t left does not depend on who has been used. G at the deadline,
//! plus the sum of all prices, bounds every real plan. In fact any function, a [`Potential`], can stand for G, if each
//! worker's price is the most by which its chunk can exceed the drop in the potential while the chunk is sent.
//! Subgradient steps on the prices find a potential that gives a low bound.

use super::branch_and_bound::{TailBound, WorkerKinds};
use super::potential::Potential;
use super::search::Search;
use crate::sequence::{Node, Profile};

/// The most entries in the table of grid points and kinds that the subgradient steps need.
const MOST_MOVES: usize = 10_000_000;

pub(super) struct PriceBound {
    potential: Potential,
    prices: Vec<f64>,
    total_price: f64,
}

impl PriceBound {
    /// Proves a bound on a grid of this fineness, with at most about half of the remaining work.
    /// Gives `None` if that does not suffice for one pass.
    pub fn prove(search: &mut Search, workers: &WorkerKinds, fineness: f64) -> Option<Self> {
        let potential = Potential::along(&Profile::of(search.best(), search.time()), fineness);
        let points = potential.grid.len();
        if (2 * points * workers.kinds.len()) as u64 > search.meter.remaining() {
            return None;
        }
        let (first, mut candidates) = Self::fitting(potential, search, workers)?;
        // Only the workers that come near to being used need their prices tuned.
        let count = candidates.len().min(2 * search.best().len() + 64);
        if count * points > MOST_MOVES || !search.meter.running() {
            return Some(first);
        }
        candidates
            .select_nth_unstable_by(count - 1, |a, b| b.gain_per_load.total_cmp(&a.gain_per_load));
        candidates.truncate(count);
        let tuned = Relaxation::new(first.potential.clone(), candidates).tune(search);
        let (second, _) = Self::fitting(tuned, search, workers)?;
        Some(if second.ceiling() < first.ceiling() { second } else { first })
    }

    /// Prices every kind so that `potential` is valid, and proves the resulting bound.
    fn fitting(
        potential: Potential,
        search: &mut Search,
        workers: &WorkerKinds,
    ) -> Option<(Self, Vec<PricedKind>)> {
        let mut candidates = Vec::with_capacity(workers.kinds.len());
        for kind in &workers.kinds {
            // Only a hard limit stops this pass, and not the end of the round: `prove` checked that it about fits.
            search.meter.spend(potential.grid.len());
            if search.meter.is_cut_short() {
                return None;
            }
            let node = kind[0];
            let (gain, left) = potential.best_gain(&node);
            let chunk = node.chunk(left);
            let scale = chunk * node.sending_time(chunk) / left;
            let (count, price, gain_per_load) = (kind.len() as f64, gain.max(0.0), gain / chunk);
            candidates.push(PricedKind { node, count, price, scale, gain_per_load });
        }
        let prices = candidates.iter().map(|candidate| candidate.price).collect();
        let bound = Self { potential, prices, total_price: total_price(&candidates) };
        search.prove(bound.potential.time(), bound.ceiling());
        Some((bound, candidates))
    }

    fn ceiling(&self) -> f64 {
        self.potential.at(self.potential.time()) + self.total_price
    }
}

impl TailBound for PriceBound {
    fn tail(&self, left: f64, _served: usize) -> f64 {
        self.potential.at(left)
    }

    fn price(&self, kind: usize) -> f64 {
        self.prices[kind]
    }

    fn total_price(&self) -> f64 {
        self.total_price
    }
}

/// A kind of worker with its price.
struct PricedKind {
    node: Node,
    count: f64,
    price: f64,
    /// The factor on this price's subgradient steps, which makes them a sensible size.
    scale: f64,
    /// The kind's best gain over the potential, as a share of its chunk. A kind with a higher share is likelier to be
    /// used.
    gain_per_load: f64,
}

fn total_price(candidates: &[PricedKind]) -> f64 {
    candidates.iter().map(|candidate| candidate.count * candidate.price).sum()
}

/// The problem in which each candidate may be used any number of times, solved on the grid.
struct Relaxation {
    potential: Potential,
    candidates: Vec<PricedKind>,
    /// For each grid point and candidate, the cell of the time that is left once the candidate is served.
    cells: Vec<u16>,
    /// The candidate served at each grid point.
    choices: Vec<Option<usize>>,
}

impl Relaxation {
    fn new(potential: Potential, candidates: Vec<PricedKind>) -> Self {
        let (points, count) = (potential.grid.len(), candidates.len());
        let mut cells = vec![0; points * count];
        for (index, candidate) in candidates.iter().enumerate() {
            for (point, cell) in potential.moves(&candidate.node) {
                cells[point * count + index] = cell as u16;
            }
        }
        Self { potential, candidates, cells, choices: vec![None; points] }
    }

    /// Takes subgradient steps on the prices, sized to bring the bound down to the best plan's load. Returns the G that
    /// gave the lowest bound.
    fn tune(mut self, search: &mut Search) -> Potential {
        const PATIENCE: usize = 8;
        const MOMENTUM: f64 = 0.7;
        let until = search.meter.spent() + search.meter.remaining() / 3;
        let mut best = (f64::INFINITY, self.potential.clone());
        let mut direction = vec![0.0; self.candidates.len()];
        let (mut stride, mut stalled) = (1.0, 0);
        while stride > 0.02 && search.meter.spent() < until && search.meter.spend(self.cells.len())
        {
            let excess = self.solve() - search.load();
            stalled = if excess < 0.99 * best.0 { 0 } else { stalled + 1 };
            if excess < best.0 {
                best = (excess, self.potential.clone());
            }
            if stalled > PATIENCE {
                (stride, stalled) = (0.5 * stride, 0);
            }
            let mut norm = 0.0;
            for ((candidate, uses), push) in
                self.candidates.iter().zip(self.uses()).zip(&mut direction)
            {
                let blended = MOMENTUM * *push + (1.0 - MOMENTUM) * (uses - candidate.count);
                *push = if candidate.price > 0.0 { blended } else { blended.max(0.0) };
                norm += candidate.scale * *push * *push;
            }
            let step = stride * (1.0 - MOMENTUM) * excess / norm;
            if !(step.is_finite() && step > 0.0) {
                break;
            }
            for (candidate, push) in self.candidates.iter_mut().zip(&direction) {
                candidate.price = (candidate.price + step * candidate.scale * push).max(0.0);
            }
        }
        best.1
    }

    /// Fills in G for the present prices, and returns the relaxation's value.
    fn solve(&mut self) -> f64 {
        let count = self.candidates.len();
        for point in 1..self.choices.len() {
            let (potential, below) = (&self.potential, point - 1);
            let (left, start) = (potential.grid[point], potential.grid[below]);
            let base = potential.values[below];
            let (mut rise, mut choice) = (0.0, None);
            let moves = self.candidates.iter().zip(&self.cells[point * count..]);
            for (index, (PricedKind { node, price, .. }, &cell)) in moves.enumerate() {
                let (chunk, cell) = (node.chunk(left), usize::from(cell));
                if chunk <= *price {
                    continue;
                }
                // If the time left after this worker is still in the same cell, the value there is the one being
                // computed. Solving for it amounts to repeating the worker until the cell is crossed.
                let reached = if cell == below {
                    (chunk - price) * (left - start) / node.sending_time(chunk)
                } else {
                    chunk - price + potential.within(cell, node.left_after(left)) - base
                };
                if reached > rise {
                    (rise, choice) = (reached, Some(index));
                }
            }
            self.potential.set_rise(below, rise);
            self.choices[point] = choice;
        }
        self.potential.at(self.potential.time()) + total_price(&self.candidates)
    }

    /// How often the relaxed optimum uses each candidate, in fractions where it is interpolated.
    fn uses(&self) -> Vec<f64> {
        let grid = &self.potential.grid;
        let mut uses = vec![0.0; self.candidates.len()];
        // One unit of flow follows the choices down from the top of the grid. Where it lands inside a cell, it is split
        // between the cell's two ends.
        let mut flow = vec![0.0; grid.len()];
        flow[grid.len() - 1] = 1.0;
        for point in (1..grid.len()).rev() {
            let (left, arriving) = (grid[point], flow[point]);
            let Some(index) = self.choices[point] else {
                flow[point - 1] += arriving;
                continue;
            };
            let node = &self.candidates[index].node;
            let cell = usize::from(self.cells[point * uses.len() + index]);
            let width = grid[cell + 1] - grid[cell];
            if cell + 1 == point {
                uses[index] += arriving * width / node.sending_time(node.chunk(left));
                flow[cell] += arriving;
            } else {
                let upper_share = (node.left_after(left) - grid[cell]) / width;
                uses[index] += arriving;
                flow[cell] += arriving * (1.0 - upper_share);
                flow[cell + 1] += arriving * upper_share;
            }
        }
        uses
    }
}
