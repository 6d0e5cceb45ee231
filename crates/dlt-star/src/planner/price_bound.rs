//! A bound from letting each worker be used any number of times, at a price per use.
//!
//! Then the best value G(t) with time t left does not depend on who has been used, and G(T) plus
//! the sum of all prices bounds every real plan. Any G will do if each worker is priced at the most
//! that it could gain over G, and subgradient steps on the prices find a good one.

use super::branch_and_bound::{TailBound, WorkerKinds};
use super::potential::Potential;
use super::search::Search;
use crate::sequence::{Node, Profile};

/// The size limit of the table that subgradient steps need.
const MOST_MOVES: usize = 10_000_000;

pub(super) struct PriceBound {
    potential: Potential,
    prices: Vec<f64>,
    total_price: f64,
}

impl PriceBound {
    /// Proves a bound on a grid of this fineness, with at most about half of the remaining work.
    /// Gives `None` if that does not suffice for one pass.
    pub fn prove(search: &mut Search, pool: &WorkerKinds, fineness: f64) -> Option<Self> {
        let potential = Potential::along(&Profile::of(search.best(), search.time()), fineness);
        let points = potential.grid().len();
        if (2 * points * pool.kinds().len()) as u64 > search.meter.remaining() {
            return None;
        }
        let (first, mut contenders) = Self::fitting(potential, search, pool)?;
        // Only the workers that come near to being used need their prices tuned.
        let count = contenders.len().min(2 * search.best().len() + 64);
        if count * points > MOST_MOVES || !search.meter.running() {
            return Some(first);
        }
        contenders.select_nth_unstable_by(count - 1, |a, b| b.appeal.total_cmp(&a.appeal));
        contenders.truncate(count);
        let tuned = Relaxation::new(first.potential.clone(), contenders).tune(search);
        let (second, _) = Self::fitting(tuned, search, pool)?;
        Some(if second.ceiling() < first.ceiling() { second } else { first })
    }

    /// Prices every kind so that `potential` is valid, and proves the resulting bound.
    fn fitting(
        potential: Potential,
        search: &mut Search,
        pool: &WorkerKinds,
    ) -> Option<(Self, Vec<PricedKind>)> {
        let mut contenders = Vec::with_capacity(pool.kinds().len());
        for kind in pool.kinds() {
            // A pass ends even if the round does, since it was budgeted for.
            search.meter.spend(potential.grid().len());
            if search.meter.is_cut_short() {
                return None;
            }
            let node = kind[0];
            let (gain, left) = potential.best_gain(&node);
            let chunk = node.chunk(left);
            let scale = chunk * node.sending(chunk) / left;
            let count = kind.len() as f64;
            contenders.push(PricedKind {
                node,
                count,
                price: gain.max(0.0),
                scale,
                appeal: gain / chunk,
            });
        }
        let prices = contenders.iter().map(|contender| contender.price).collect();
        let bound = Self { potential, prices, total_price: total_price(&contenders) };
        search.prove(bound.potential.time(), bound.ceiling());
        Some((bound, contenders))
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
    /// The size of a sensible change in the price.
    scale: f64,
    /// Its best gain as a share of its chunk.
    appeal: f64,
}

fn total_price(contenders: &[PricedKind]) -> f64 {
    contenders.iter().map(|contender| contender.count * contender.price).sum()
}

/// The problem with unlimited use of the contenders, solved on the grid.
struct Relaxation {
    potential: Potential,
    contenders: Vec<PricedKind>,
    /// For each grid point and contender, the cell in which serving it ends.
    cells: Vec<u16>,
    /// The contender served at each grid point.
    choices: Vec<Option<usize>>,
}

impl Relaxation {
    fn new(potential: Potential, contenders: Vec<PricedKind>) -> Self {
        let (points, count) = (potential.grid().len(), contenders.len());
        let mut cells = vec![0; points * count];
        for (index, contender) in contenders.iter().enumerate() {
            for (point, cell) in potential.moves(&contender.node) {
                cells[point * count + index] = cell as u16;
            }
        }
        Self { potential, contenders, cells, choices: vec![None; points] }
    }

    /// Takes subgradient steps towards the best plan's load, and returns the best G met.
    fn tune(mut self, search: &mut Search) -> Potential {
        const PATIENCE: usize = 8;
        const MOMENTUM: f64 = 0.7;
        let until = search.meter.spent() + search.meter.remaining() / 3;
        let mut best = (f64::INFINITY, self.potential.clone());
        let mut direction = vec![0.0; self.contenders.len()];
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
            for ((contender, uses), push) in
                self.contenders.iter().zip(self.uses()).zip(&mut direction)
            {
                let blended = MOMENTUM * *push + (1.0 - MOMENTUM) * (uses - contender.count);
                *push = if contender.price > 0.0 { blended } else { blended.max(0.0) };
                norm += contender.scale * *push * *push;
            }
            let step = stride * (1.0 - MOMENTUM) * excess / norm;
            if !(step.is_finite() && step > 0.0) {
                break;
            }
            for (contender, push) in self.contenders.iter_mut().zip(&direction) {
                contender.price = (contender.price + step * contender.scale * push).max(0.0);
            }
        }
        best.1
    }

    /// Fills in G for the present prices, and returns the relaxation's value.
    fn solve(&mut self) -> f64 {
        let count = self.contenders.len();
        for point in 1..self.choices.len() {
            let (potential, below) = (&self.potential, point - 1);
            let (left, start) = (potential.grid()[point], potential.grid()[below]);
            let base = potential.value(below);
            let (mut rise, mut choice) = (0.0, None);
            let moves = self.contenders.iter().zip(&self.cells[point * count..]);
            for (index, (PricedKind { node, price, .. }, &cell)) in moves.enumerate() {
                let (chunk, cell) = (node.chunk(left), usize::from(cell));
                if chunk <= *price {
                    continue;
                }
                // A move that ends in its own cell refers to the value being computed; solving
                // for it repeats the move until the cell is crossed.
                let reached = if cell == below {
                    (chunk - price) * (left - start) / node.sending(chunk)
                } else {
                    chunk - price + potential.within(cell, node.leaves(left)) - base
                };
                if reached > rise {
                    (rise, choice) = (reached, Some(index));
                }
            }
            self.potential.set_rise(below, rise);
            self.choices[point] = choice;
        }
        self.potential.at(self.potential.time()) + total_price(&self.contenders)
    }

    /// How often the relaxed optimum uses each contender, in fractions where it is interpolated.
    fn uses(&self) -> Vec<f64> {
        let grid = self.potential.grid();
        let mut uses = vec![0.0; self.contenders.len()];
        let mut flow = vec![0.0; grid.len()];
        flow[grid.len() - 1] = 1.0;
        for point in (1..grid.len()).rev() {
            let (left, arriving) = (grid[point], flow[point]);
            let Some(index) = self.choices[point] else {
                flow[point - 1] += arriving;
                continue;
            };
            let node = &self.contenders[index].node;
            let cell = usize::from(self.cells[point * uses.len() + index]);
            let width = grid[cell + 1] - grid[cell];
            if cell + 1 == point {
                uses[index] += arriving * width / node.sending(node.chunk(left));
                flow[cell] += arriving;
            } else {
                let upper_share = (node.leaves(left) - grid[cell]) / width;
                uses[index] += arriving;
                flow[cell] += arriving * (1.0 - upper_share);
                flow[cell + 1] += arriving * upper_share;
            }
        }
        uses
    }
}
