//! Subgradient steps: a price rises where the workers want more than the source has, and falls
//! elsewhere. The workers answer in batches, each at the prices that the one before has left, so that
//! equal ones do not all crowd into the same cheapest moment.

use loadplan_core::solver::Meter;
use ordered_float::OrderedFloat;

use super::prices::Prices;
use super::response::{Choice, Demand, STEPS_PER_SPLIT};
use super::{Market, PriceBound, Suggestion};
use crate::Source;

/// Each pass asks about this many workers, who stand for the rest.
const MOST_BIDDERS: usize = 400;
const BATCHES: usize = 10;

const EVEN_CELLS: usize = 24;
const EVENT_CELLS: usize = 64;

/// In finding one worker's choice. With far fewer, the prices miss its best.
const MOST_SPLITS: usize = 200;

/// The share by which a price moves in the first pass, if twice the source is wanted. It falls 150-fold.
const FIRST_STRIDE: f64 = 0.15;

/// A cell that is a hair cheaper than the rest draws everybody, which must not send its price far up.
const MOST_DEMAND: f64 = 6.0;

/// Workers of whom one, in turn, stands for all in each pass.
#[derive(Default)]
struct Bidder {
    workers: Vec<usize>,
    choice: Choice,
    /// Over the last passes: how often it was used, and the sums of its load, and of that times its
    /// arrival and its departure.
    uses: f64,
    sums: [f64; 3],
}

/// Tunes prices with about `work` steps. `None` if the meter is cut short.
pub(crate) fn tune(market: &Market, work: u64, meter: &mut Meter) -> Option<PriceBound> {
    let (edges, mut bidders) = (grid(market), bidders(market));
    let (cells, batches) = (edges.len() - 1, BATCHES.min(bidders.len()).max(1));
    let passes =
        (work as usize / (50 * STEPS_PER_SPLIT * (bidders.len() + batches))).clamp(150, 1_500);
    let averaged = passes / 3;
    let mean_price = market.load / market.horizon;
    let mut prices = Prices::new(edges.clone(), vec![mean_price; cells]);
    let mut load_per_cost = market.cost.map_or(0.0, |cost| 0.5 * market.load / cost);
    let mut mean =
        PriceBound { edges, values: vec![0.0; cells], load_per_cost: 0.0, suggestions: Vec::new() };
    let mut stride = FIRST_STRIDE;
    for (pass, batch) in (0..passes).flat_map(|pass| (0..batches).map(move |batch| (pass, batch))) {
        let is_averaged = pass >= passes - averaged;
        let (mut usage, mut load, mut steps) = (vec![0.0; cells], 0.0, cells * cells / 2);
        for bidder in bidders.iter_mut().skip(batch).step_by(batches) {
            let (count, mut splits) = (bidder.workers.len(), MOST_SPLITS);
            let demand = Demand::new(market.problem, bidder.workers[pass % count], load_per_cost);
            bidder.choice =
                demand.best(&prices, bidder.choice, 10.0 * market.tolerance(), &mut splits).0;
            steps += STEPS_PER_SPLIT * (2 + MOST_SPLITS - splits);
            if bidder.choice.load > 0.0 {
                demand.add_usage(&prices, bidder.choice, count as f64, &mut usage);
                load += count as f64 * bidder.choice.load;
                bidder.record(&demand, is_averaged);
            }
        }
        if !meter.spend(steps) && meter.is_cut_short() {
            return None;
        }
        let moved = |price: f64, demand: f64| {
            let change = stride * (demand.min(MOST_DEMAND) - 1.0 / batches as f64);
            if change > 0.0 { price * (1.0 + change) } else { price / (1.0 - change) }
        };
        let repriced = |cell: usize| {
            let width = mean.edges[cell + 1] - mean.edges[cell];
            moved(prices.values[cell], usage[cell] / width).max(1e-5 * mean_price)
        };
        prices = Prices::new(mean.edges.clone(), (0..cells).map(repriced).collect());
        load_per_cost = moved(load_per_cost, load / market.load);
        if is_averaged {
            let weight = 1.0 / (averaged * batches) as f64;
            mean.values
                .iter_mut()
                .zip(&prices.values)
                .for_each(|(mean, price)| *mean += weight * price);
            mean.load_per_cost += weight * load_per_cost;
        }
        stride *= 1.0 - 5.0 / (passes * batches) as f64;
    }
    let suggest = |bidder: &Bidder| Suggestion {
        worker: bidder.workers[0],
        frequency: bidder.uses / averaged as f64,
        arrival: bidder.sums[1] / bidder.sums[0],
        departure: bidder.sums[2] / bidder.sums[0],
    };
    let single = bidders.iter().filter(|bidder| bidder.sums[0] > 0.0 && bidder.workers.len() == 1);
    Some(PriceBound { suggestions: single.map(suggest).collect(), ..mean })
}

impl Bidder {
    fn record(&mut self, demand: &Demand, is_averaged: bool) {
        if is_averaged {
            let Choice { load, arrival, .. } = self.choice;
            let parts = [load, load * arrival, load * demand.departure(self.choice)];
            self.sums.iter_mut().zip(parts).for_each(|(sum, part)| *sum += part);
            self.uses += 1.0;
        }
    }
}

/// Even cells, and finer ones where the plan has its events and where the first workers open.
fn grid(&Market { problem, horizon, plan, .. }: &Market) -> Vec<f64> {
    let events =
        plan.iter().flat_map(|chunk| [chunk.first_data(), chunk.arrival(), chunk.first_result()]);
    let mut events: Vec<f64> = events.filter(|&time| time < horizon).collect();
    let opening = |worker| Demand::new(problem, worker, 0.0).opens;
    let mut openings: Vec<f64> = (0..problem.nodes.len()).map(opening).collect();
    [&mut events, &mut openings].into_iter().for_each(|times| times.sort_by(f64::total_cmp));

    let mut edges: Vec<f64> =
        (0..EVEN_CELLS).map(|cell| horizon * cell as f64 / EVEN_CELLS as f64).collect();
    edges.extend(events.iter().step_by(events.len().div_ceil(EVENT_CELLS).max(1)));
    edges.extend((0..20).filter_map(|power| openings.get((1 << power) - 1)));
    edges.retain(|&edge| edge < horizon * (1.0 - 1e-4));
    edges.sort_by(f64::total_cmp);
    edges.dedup_by(|next, kept| *next - *kept < 1e-4 * horizon);
    edges.push(horizon);
    edges
}

/// One for each worker that could be used. Of many, those with small loads and slow links share one.
fn bidders(&Market { problem, horizon, plan, .. }: &Market) -> Vec<Bidder> {
    let mut loads = vec![0.0; problem.nodes.len()];
    plan.iter().for_each(|chunk| loads[chunk.worker] = chunk.load);
    let time_per_load = |worker: usize| {
        let node = &problem.nodes[worker];
        let startup = if problem.source == Source::OneAtATime { node.startup } else { 0.0 };
        node.transfer + 4.0 * startup / problem.lines[worker].load_by(horizon)
    };
    let mut usable = problem.usable_by(horizon);
    usable.sort_by_cached_key(|&worker| [-loads[worker], time_per_load(worker)].map(OrderedFloat));
    let (first, rest) = usable.split_at(usable.len().min(MOST_BIDDERS / 2));
    let groups = first.chunks(1).chain(rest.chunks(rest.len().div_ceil(MOST_BIDDERS / 2).max(1)));
    groups.map(|workers| Bidder { workers: workers.to_vec(), ..Bidder::default() }).collect()
}
