//! Seeded programs whose optimum is known by construction.

use loadplan_lp::{Engine, Program};
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus as Rng;
use std::cmp::Ordering::{self, Equal, Greater, Less};

pub const ENGINES: [Engine; 4] =
    [Engine::Automatic, Engine::Minilp, Engine::Microlp, Engine::Clarabel];
const INFINITY: f64 = f64::INFINITY;

/// A program that minimizes. Its numbers are small and whole, so sums of them are exact.
#[derive(Default)]
pub struct Dense {
    pub costs: Vec<f64>,
    pub bounds: Vec<(f64, f64)>,
    pub rows: Vec<(Vec<f64>, Ordering, f64)>,
}

pub fn whole(rng: &mut Rng, least: i32, most: i32) -> f64 {
    f64::from(rng.random_range(least..=most))
}

pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}

pub fn sparse_row(rng: &mut Rng, width: usize) -> Vec<f64> {
    let density = (4.0 / width as f64).min(0.7);
    (0..width).map(|_| if rng.random_bool(density) { whole(rng, -9, 9) } else { 0.0 }).collect()
}

/// Picks a point and prices, then the rows, bounds and costs that make them optimal.
pub fn with_known_optimum(rng: &mut Rng) -> (Dense, f64) {
    let most = if rng.random_bool(0.1) { 100 } else { 10 };
    let width = rng.random_range(1..=most);
    let point: Vec<_> = (0..width).map(|_| whole(rng, -3, 6)).collect();
    let mut dense = Dense::default();
    for &value in &point {
        let (cost, bounds) = match rng.random_range(0..5) {
            0 => (0.0, (-INFINITY, INFINITY)),
            1 => (whole(rng, 0, 3), (value, INFINITY)),
            2 => (whole(rng, -3, 0), (-INFINITY, value)),
            3 => (whole(rng, 0, 3), (value, value + whole(rng, 0, 3))),
            _ => (0.0, (value - 2.0, value + 3.0)),
        };
        dense.costs.push(cost);
        dense.bounds.push(bounds);
    }
    for _ in 0..rng.random_range(0..=most) {
        let row = sparse_row(rng, width);
        let (relation, slack, price) = match rng.random_range(0..5) {
            0 => (Equal, 0.0, whole(rng, -3, 3)),
            1 => (Less, 0.0, whole(rng, -3, 0)),
            2 => (Greater, 0.0, whole(rng, 0, 3)),
            3 => (Less, whole(rng, 1, 9), 0.0),
            _ => (Greater, whole(rng, -9, -1), 0.0),
        };
        dense.costs.iter_mut().zip(&row).for_each(|(cost, entry)| *cost += price * entry);
        let limit = dot(&row, &point) + slack;
        dense.rows.push((row, relation, limit));
    }
    let optimum = dot(&dense.costs, &point);
    (dense, optimum)
}

impl Dense {
    /// What errors in the objective are relative to. No value of a planted optimum is above 6.
    pub fn size(&self) -> f64 {
        self.costs.iter().map(|cost| 6.0 * cost.abs()).sum()
    }

    /// The same program with every row and variable in a random unit, up to about 10^±`digits`.
    /// The change is exact: rounding could turn a degenerate program into another.
    pub fn in_units(&self, rng: &mut Rng, digits: i32) -> Program {
        let bits = digits * 10 / 3;
        let unit = |rng: &mut Rng| 2_f64.powi(rng.random_range(-bits..=bits));
        let mut program = Program::minimize();
        let variables: Vec<_> = (self.costs.iter().zip(&self.bounds))
            .map(|(cost, (lower, upper))| {
                let unit = unit(rng);
                (program.variable(cost * unit, lower / unit..=upper / unit), unit)
            })
            .collect();
        for (row, relation, limit) in &self.rows {
            let factor = unit(rng) * whole(rng, 1, 9);
            let terms = variables.iter().zip(row).map(|(&(x, unit), a)| (x, a * unit * factor));
            match relation {
                Less => program.at_most(terms, limit * factor),
                Equal => program.equal(terms, limit * factor),
                Greater => program.at_least(terms, limit * factor),
            }
        }
        program
    }
}
