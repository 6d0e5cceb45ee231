//! A ceiling on the load by a time, from a price on the source's time at each moment.
//!
//! At any prices, no plan does more than the price of all the time plus each worker's best gain on
//! its own. Subgradient steps raise the price where the workers want more than the source has, and
//! lower it elsewhere. Their average choices also suggest an order for a plan. See `docs/methods.md`.

mod prices;
mod response;

use loadplan_core::solver::Meter;
use ordered_float::OrderedFloat;
use prices::Prices;
use response::{Choice, Demand};

use crate::Source;
use crate::model::Problem;
use crate::search::{Goal, Search};

/// Each step of tuning asks about this many workers, who stand for the rest.
const MOST_SAMPLED: usize = 400;

const EVEN_CELLS: usize = 24;
const EVENT_CELLS: usize = 64;

/// In finding one worker's choice while tuning. With far fewer, the prices miss its best.
const MOST_SPLITS: usize = 200;
const STEPS_PER_SPLIT: usize = 90;

/// The share by which a price moves at first if twice the source is wanted. It falls 150-fold.
const FIRST_STRIDE: f64 = 0.1;
const MOMENTUM: f64 = 0.8;

/// A cell that is a hair cheaper than the rest draws everybody, which must not send its price far up.
const MOST_EXCESS: f64 = 8.0;

/// Workers of whom one, in turn, stands for all at each step.
struct Bidder {
    workers: Vec<usize>,
    choice: Choice,
    /// Over the later steps: how often it was used, and the sums of its load, arrival and departure.
    uses: f64,
    sums: [f64; 3],
}

/// A worker's average choice at the tuned prices.
pub(crate) struct Suggestion {
    pub worker: usize,
    /// The share of the steps in which it took any load.
    pub frequency: f64,
    pub arrival: f64,
    pub departure: f64,
}

pub(crate) struct PriceBound {
    edges: Vec<f64>,
    values: Vec<f64>,
    pub suggestions: Vec<Suggestion>,
}

impl PriceBound {
    /// Tunes prices for the search's horizon with about `work` steps. `None` if it is cut short.
    pub fn tune(search: &mut Search, work: u64) -> Option<Self> {
        let (horizon, load) = (search.horizon(), search.load());
        let (edges, mut bidders) = (grid(search), sample(search));
        let cells = edges.len() - 1;
        let steps =
            (work as usize / (50 * STEPS_PER_SPLIT * bidders.len().max(1))).clamp(150, 1_500);
        let tolerance = 0.005 * load / search.best.plan().len().max(1) as f64;
        let mut values = vec![load / horizon; cells];
        let (mut mean_values, mut excesses) = (vec![0.0; cells], vec![0.0; cells]);
        let (mut stride, averaged) = (FIRST_STRIDE, steps / 3);
        for step in 0..steps {
            let is_averaged = step >= steps - averaged;
            let prices = Prices::new(edges.clone(), values);
            let (mut usage, mut splits_used) = (vec![0.0; cells], 0);
            for bidder in &mut bidders {
                let demand =
                    Demand::new(search.problem, bidder.workers[step % bidder.workers.len()]);
                let mut splits = MOST_SPLITS;
                bidder.choice = demand.best(&prices, bidder.choice, tolerance, &mut splits).0;
                splits_used += 2 + MOST_SPLITS - splits;
                if bidder.choice.load > 0.0 {
                    demand.add_usage(
                        &prices,
                        bidder.choice,
                        bidder.workers.len() as f64,
                        &mut usage,
                    );
                    if is_averaged {
                        bidder.record(&demand);
                    }
                }
            }
            if !search.meter.spend(STEPS_PER_SPLIT * splits_used + cells * cells / 2)
                && search.meter.is_cut_short()
            {
                return None;
            }
            values = prices.values;
            for cell in 0..cells {
                let excess = (usage[cell] / (edges[cell + 1] - edges[cell]) - 1.0).min(MOST_EXCESS);
                excesses[cell] = MOMENTUM * excesses[cell] + (1.0 - MOMENTUM) * excess;
                let change = stride * excesses[cell];
                values[cell] *= if change > 0.0 { 1.0 + change } else { 1.0 / (1.0 - change) };
                values[cell] = values[cell].max(1e-5 * load / horizon);
                mean_values[cell] += if is_averaged { values[cell] / averaged as f64 } else { 0.0 };
            }
            stride *= 1.0 - 5.0 / steps as f64;
        }
        let suggest = |bidder: &Bidder| Suggestion {
            worker: bidder.workers[0],
            frequency: bidder.uses / averaged as f64,
            arrival: bidder.sums[1] / bidder.sums[0],
            departure: bidder.sums[2] / bidder.sums[0],
        };
        let suggestions = bidders
            .iter()
            .filter(|bidder| bidder.sums[0] > 0.0 && bidder.workers.len() == 1)
            .map(suggest)
            .collect();
        Some(Self { edges, values: mean_values, suggestions })
    }

    /// Proves what these prices show. For the least time, that is the latest horizon found by which
    /// the ceiling is below the load.
    pub fn prove(&self, search: &mut Search) {
        let (problem, load) = (search.problem, search.load());
        let tolerance = 5e-4 * load / search.best.plan().len().max(1) as f64;
        let ceiling = |time: f64, meter: &mut Meter| self.ceiling(problem, time, tolerance, meter);
        let horizon = search.horizon();
        let Some(at_horizon) = ceiling(horizon, &mut search.meter) else { return };
        if let Goal::MostLoadBy(_) = search.goal {
            return search.prove(at_horizon);
        }
        // Secants, from the guess that the load is in proportion to the time.
        let (mut known, mut slope) = ((horizon, at_horizon), at_horizon / horizon);
        for _ in 0..6 {
            let time = known.0 - (known.1 - load * (1.0 - 3e-4)) / slope;
            if !(time > search.best.bound() * (1.0 + 2e-4) && time < horizon) {
                return;
            }
            let Some(most) = ceiling(time, &mut search.meter) else { return };
            if most < load {
                search.prove(time);
            }
            (slope, known) = ((known.1 - most) / (known.0 - time), (time, most));
        }
    }

    /// With the prices stretched to `horizon`.
    fn ceiling(
        &self,
        problem: &Problem,
        horizon: f64,
        tolerance: f64,
        meter: &mut Meter,
    ) -> Option<f64> {
        let stretch = horizon / self.edges[self.values.len()];
        let mut edges: Vec<_> = self.edges.iter().map(|edge| edge * stretch).collect();
        edges[self.values.len()] = horizon;
        let prices = Prices::new(edges, self.values.clone());
        let usable = problem.usable_by(horizon);
        let most_splits = (400_000 / usable.len().max(1)).clamp(MOST_SPLITS, 5_000);
        let (mut total, mut last) = (prices.total(), None);
        for worker in usable {
            let node = problem.nodes[worker];
            let mut splits = most_splits;
            let gain = match last {
                Some((equal, gain)) if equal == node => gain,
                _ => {
                    Demand::new(problem, worker)
                        .best(&prices, Choice::default(), tolerance, &mut splits)
                        .1
                }
            };
            (total, last) = (total + gain, Some((node, gain)));
            if !meter.spend(STEPS_PER_SPLIT * (1 + most_splits - splits)) && meter.is_cut_short() {
                return None;
            }
        }
        // Far above the rounding of the sums of prices.
        Some(total * (1.0 + 1e-7))
    }
}

impl Bidder {
    fn record(&mut self, demand: &Demand) {
        let Choice { load, arrival, .. } = self.choice;
        let parts = [load, load * arrival, load * demand.departure(self.choice)];
        self.sums.iter_mut().zip(parts).for_each(|(sum, part)| *sum += part);
        self.uses += 1.0;
    }
}

/// Even cells, and finer ones where the best plan has its events.
fn grid(search: &Search) -> Vec<f64> {
    let (problem, horizon) = (search.problem, search.horizon());
    let mut events: Vec<f64> = (search.best.plan().iter())
        .flat_map(|chunk| [chunk.arrival(), chunk.first_result(), chunk.first_data()])
        .filter(|&time| time < horizon)
        .collect();
    events.sort_by(f64::total_cmp);
    let mut openings: Vec<f64> = problem
        .nodes
        .iter()
        .map(|node| match problem.source {
            Source::OneAtATime => node.available,
            _ => node.first_data(),
        })
        .collect();
    openings.sort_by(f64::total_cmp);
    let mut edges: Vec<f64> =
        (0..EVEN_CELLS).map(|cell| horizon * cell as f64 / EVEN_CELLS as f64).collect();
    edges.extend(events.iter().step_by(events.len().div_ceil(EVENT_CELLS).max(1)));
    edges.extend(
        (0..20).filter_map(|power| openings.get((1 << power) - 1)).filter(|&&time| time < horizon),
    );
    edges.sort_by(f64::total_cmp);
    edges.dedup_by(|next, kept| *next - *kept < 1e-4 * horizon);
    edges.retain(|&edge| edge < horizon * (1.0 - 1e-4));
    edges.push(horizon);
    edges
}

/// A bidder for each worker that could be used. Of many, those with small loads and slow links share one.
fn sample(search: &Search) -> Vec<Bidder> {
    let problem = search.problem;
    let mut loads = vec![0.0; problem.nodes.len()];
    search.best.plan().iter().for_each(|chunk| loads[chunk.worker] = chunk.load);
    let mut usable = problem.usable_by(search.horizon());
    let time_per_load = |worker: usize| {
        let node = &problem.nodes[worker];
        let startup = if problem.source == Source::OneAtATime { node.startup } else { 0.0 };
        node.transfer + 4.0 * startup / problem.lines[worker].load_by(search.horizon())
    };
    usable.sort_by_cached_key(|&worker| [-loads[worker], time_per_load(worker)].map(OrderedFloat));
    let bidder = |workers: &[usize]| Bidder {
        workers: workers.to_vec(),
        choice: Choice::default(),
        uses: 0.0,
        sums: [0.0; 3],
    };
    let (first, rest) = usable.split_at(usable.len().min(MOST_SAMPLED / 2));
    first
        .chunks(1)
        .chain(rest.chunks(rest.len().div_ceil(MOST_SAMPLED / 2).max(1)))
        .map(bidder)
        .collect()
}
