//! A ceiling on the load by a time, from a price on the source's time at each moment.
//!
//! At any prices, no plan does more than the price of all the time plus each worker's best gain on
//! its own. If each also pays for its bill in load, what that ceiling lacks of the job is a floor on
//! the cost. The workers' average choices suggest an order for a plan. See `docs/methods.md`.

mod prices;
mod response;
mod tuning;

use loadplan_core::solver::Meter;
use prices::Prices;
use response::{Choice, Demand, STEPS_PER_SPLIT};
pub(crate) use tuning::tune;

use crate::Chunk;
use crate::model::Problem;

/// What prices are wanted for, with the best plan so far.
#[derive(Clone, Copy)]
pub(crate) struct Market<'a> {
    pub problem: &'a Problem<'a>,
    pub horizon: f64,
    pub load: f64,
    pub plan: &'a [Chunk],
    /// That of the plan, if the cost is to be bounded. It is above 0.
    pub cost: Option<f64>,
}

impl Market<'_> {
    /// By how much one worker's gain may be overstated.
    fn tolerance(&self) -> f64 {
        5e-4 * self.load / self.plan.len().max(1) as f64
    }
}

/// A worker's average choice at the tuned prices.
pub(crate) struct Suggestion {
    pub worker: usize,
    /// The share of the passes in which it took any load.
    pub frequency: f64,
    pub arrival: f64,
    pub departure: f64,
}

pub(crate) struct PriceBound {
    edges: Vec<f64>,
    values: Vec<f64>,
    load_per_cost: f64,
    pub suggestions: Vec<Suggestion>,
}

impl PriceBound {
    /// The latest time found, after `known`, by which the ceiling is below the load.
    pub fn least_time(&self, market: &Market, known: f64, meter: &mut Meter) -> Option<f64> {
        let mut last = (market.horizon, self.most_load(market, meter)?);
        // Secants, from the guess that the load is in proportion to the time.
        let (mut slope, mut floor) = (last.1 / last.0, known);
        for _ in 0..6 {
            let horizon = last.0 - (last.1 - market.load * (1.0 - 3e-4)) / slope;
            if !(horizon > floor * (1.0 + 2e-4) && horizon < market.horizon) {
                break;
            }
            let Some(most) = self.most_load(&Market { horizon, ..*market }, meter) else { break };
            floor = if most < market.load { horizon } else { floor };
            (slope, last) = ((last.1 - most) / (last.0 - horizon), (horizon, most));
        }
        Some(floor)
    }

    pub fn least_cost(&self, market: &Market, meter: &mut Meter) -> Option<f64> {
        Some((market.load - self.most_load(market, meter)?) / self.load_per_cost)
    }

    /// The ceiling, with the prices stretched to the market's horizon. `None` if the meter is cut short.
    pub fn most_load(&self, market: &Market, meter: &mut Meter) -> Option<f64> {
        let (problem, cells) = (market.problem, self.values.len());
        let stretch = market.horizon / self.edges[cells];
        let mut edges: Vec<_> = self.edges.iter().map(|edge| edge * stretch).collect();
        edges[cells] = market.horizon;
        let prices = Prices::new(edges, self.values.clone());
        let usable = problem.usable_by(market.horizon * (1.0 + 1e-12));
        let most_splits = (400_000 / usable.len().max(1)).clamp(200, 5_000);
        let mut total = prices.total();
        for equal in usable.chunk_by(|&a, &b| problem.nodes[a] == problem.nodes[b]) {
            let (demand, mut splits) =
                (Demand::new(problem, equal[0], self.load_per_cost), most_splits);
            let (_, gain) =
                demand.best(&prices, Choice::default(), market.tolerance(), &mut splits);
            total += equal.len() as f64 * gain;
            if !meter.spend(STEPS_PER_SPLIT * (1 + most_splits - splits)) && meter.is_cut_short() {
                return None;
            }
        }
        // Far above the rounding of the sums of prices.
        Some(total * (1.0 + 1e-7))
    }

    /// The workers by their suggested arrival, and then those that are seldom used.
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
