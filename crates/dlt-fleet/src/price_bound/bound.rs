//! The bounds that a set of prices proves.

use std::ops::Range;

use loadplan_core::solver::Meter;

use super::best_choice::{Choice, Demand, STEPS_PER_SPLIT};
use super::prices::Prices;
use crate::Chunk;
use crate::model::Problem;
use crate::tolerance::NEGLIGIBLE_SHARE;

/// The ceiling is raised by this share, which is far more than the sums of prices lose to rounding.
const SAFETY_MARGIN: f64 = 1e-7;

/// The workers' gains together may be overstated by this share of the load.
const GAIN_TOLERANCE: f64 = 5e-4;

/// A horizon is a floor on the time only if its ceiling is below the load, so the search aims this share lower.
const SECANT_AIM: f64 = 3e-4;

/// `least_time` stops once a secant step would raise the floor by less than this share.
const LEAST_SECANT_GAIN: f64 = 2e-4;

/// The load and horizon that prices are tuned for, with the best plan so far.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub problem: &'a Problem<'a>,
    pub horizon: f64,
    pub load: f64,
    pub plan: &'a [Chunk],
    /// The plan's cost (above 0) when bounding the cost, and `None` when bounding the time or the load.
    pub cost: Option<f64>,
}

impl Target<'_> {
    /// By how much one worker's gain may be overstated.
    pub fn tolerance(&self) -> f64 {
        GAIN_TOLERANCE * self.load / self.plan.len().max(1) as f64
    }
}

/// A worker's average choice at the tuned prices.
pub(crate) struct Suggestion {
    pub worker: usize,
    /// The share of the averaged tuning passes in which the worker took any load.
    pub frequency: f64,
    pub arrival: f64,
    pub departure: f64,
}

pub(crate) struct PriceBound {
    /// The edges of the cells of time, from 0 to the horizon.
    pub edges: Vec<f64>,
    /// The price of time in each cell.
    pub values: Vec<f64>,
    /// How much load a unit of cost is worth, or 0 if cost plays no part.
    pub load_per_cost: f64,
    pub suggestions: Vec<Suggestion>,
}

impl PriceBound {
    /// A floor on the makespan: the latest horizon found by which the ceiling is below the load. It lies between
    /// the floor and the makespan that are `known`.
    pub fn least_time(&self, target: &Target, known: Range<f64>, meter: &mut Meter) -> Option<f64> {
        let mut last = (target.horizon, self.most_load(target, meter)?);
        // The secant method, where `last` is (horizon, ceiling). The first slope takes the two to be proportional.
        let mut slope = last.1 / last.0;
        let mut floor =
            if last.1 < target.load && last.0 < known.end { last.0 } else { known.start };
        for _ in 0..6 {
            let horizon = last.0 - (last.1 - target.load * (1.0 - SECANT_AIM)) / slope;
            if !(horizon > floor * (1.0 + LEAST_SECANT_GAIN) && horizon < known.end) {
                break;
            }
            let Some(most) = self.most_load(&Target { horizon, ..*target }, meter) else { break };
            floor = if most < target.load { horizon } else { floor };
            (slope, last) = ((last.1 - most) / (last.0 - horizon), (horizon, most));
        }
        Some(floor)
    }

    /// A floor on the cost. With bills charged, `most_load` is a ceiling on any plan's load − `load_per_cost` × cost.
    pub fn least_cost(&self, target: &Target, meter: &mut Meter) -> Option<f64> {
        Some((target.load - self.most_load(target, meter)?) / self.load_per_cost)
    }

    /// The ceiling on the load, with the cells stretched to the target's horizon. `None` if the meter is cut short.
    pub fn most_load(&self, target: &Target, meter: &mut Meter) -> Option<f64> {
        let (problem, cells) = (target.problem, self.values.len());
        let stretch = target.horizon / self.edges[cells];
        let mut edges: Vec<_> = self.edges.iter().map(|edge| edge * stretch).collect();
        edges[cells] = target.horizon;
        let prices = Prices::new(edges, self.values.clone());
        let usable = problem.usable_by(target.horizon * (1.0 + NEGLIGIBLE_SHARE));
        let most_splits = (400_000 / usable.len().max(1)).clamp(200, 5_000);
        let mut total = prices.total();
        for equal in usable.chunk_by(|&a, &b| problem.nodes[a] == problem.nodes[b]) {
            let (demand, mut splits) =
                (Demand::new(problem, equal[0], self.load_per_cost), most_splits);
            let (_, gain) =
                demand.best(&prices, Choice::default(), target.tolerance(), &mut splits);
            total += equal.len() as f64 * gain;
            if !meter.spend(STEPS_PER_SPLIT * (1 + most_splits - splits)) && meter.is_cut_short() {
                return None;
            }
        }
        Some(total * (1.0 + SAFETY_MARGIN))
    }

    /// Sorts entries by their workers' suggested arrivals. Workers who seldom took any load go last.
    pub fn sort_by_arrival<T>(
        &self,
        entries: &mut [T],
        workers: usize,
        worker_of: impl Fn(&T) -> usize,
    ) {
        let mut arrivals = vec![f64::INFINITY; workers];
        for suggestion in self.suggestions.iter().filter(|suggestion| suggestion.frequency > 0.3) {
            arrivals[suggestion.worker] = suggestion.arrival;
        }
        entries.sort_by(|a, b| arrivals[worker_of(a)].total_cmp(&arrivals[worker_of(b)]));
    }
}
