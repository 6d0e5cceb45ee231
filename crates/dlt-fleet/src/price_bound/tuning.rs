//! Finds good prices by subgradient steps. A price rises where the workers want more of the source than
//! there is, and falls elsewhere. The prices move several times in each pass over the workers, or else equal
//! workers would all crowd into the same cheapest moment.

use loadplan_core::solver::Meter;
use ordered_float::OrderedFloat;

use super::best_choice::{Choice, Demand, STEPS_PER_SPLIT};
use super::bound::{PriceBound, Suggestion, Target};
use super::prices::Prices;
use crate::Source;

/// A large fleet is cut into about this many groups, and each pass asks one worker of each.
const MOST_GROUPS: usize = 400;
const UPDATES_PER_PASS: usize = 10;

/// The horizon is cut into this many equal cells, and again at up to this many of the plan's events.
const EVEN_CELLS: usize = 24;
const EVENT_CELLS: usize = 64;

/// The least width of a cell, as a share of the horizon.
const NARROWEST_CELL: f64 = 1e-4;

/// The least price, as a share of the mean price. Prices change by factors, so a tiny price would never recover.
const LOWEST_PRICE: f64 = 1e-5;

/// The most boxes that are split to find one worker's choice. With far fewer, its best choice is missed.
const MOST_SPLITS: usize = 200;

/// The share by which a price rises in the first pass if the workers want twice what the source has. By
/// the last pass, the stride is 150 times smaller.
const FIRST_STRIDE: f64 = 0.15;

/// Demand counts as at most this many times the source. A cell that is only just the cheapest draws every
/// worker, and that must not send its price far up.
const MOST_DEMAND: f64 = 6.0;

/// Similar workers. Each pass finds the best choice of one member, in rotation, and counts that choice for all.
#[derive(Default)]
struct Group {
    workers: Vec<usize>,
    choice: Choice,
    /// In how many of the averaged passes the group took any load.
    uses: f64,
    /// Over those passes, the sums of the load, of load times arrival, and of load times departure.
    sums: [f64; 3],
}

/// Tunes prices with about `work` steps, and returns their mean over the last third of the passes.
/// `None` if the meter is cut short.
pub(crate) fn tune(target: &Target, work: u64, meter: &mut Meter) -> Option<PriceBound> {
    let (edges, mut groups) = (grid(target), groups(target));
    let (cells, updates) = (edges.len() - 1, UPDATES_PER_PASS.min(groups.len()).max(1));
    let passes =
        (work as usize / (50 * STEPS_PER_SPLIT * (groups.len() + updates))).clamp(150, 1_500);
    let averaged = passes / 3;
    let mean_price = target.load / target.horizon;
    let mut prices = Prices::new(edges.clone(), vec![mean_price; cells]);
    let mut load_per_cost = target.cost.map_or(0.0, |cost| 0.5 * target.load / cost);
    let mut mean =
        PriceBound { edges, values: vec![0.0; cells], load_per_cost: 0.0, suggestions: Vec::new() };
    let mut stride = FIRST_STRIDE;
    for (pass, update) in
        (0..passes).flat_map(|pass| (0..updates).map(move |update| (pass, update)))
    {
        let is_averaged = pass >= passes - averaged;
        let (mut usage, mut load, mut steps) = (vec![0.0; cells], 0.0, cells * cells / 2);
        for group in groups.iter_mut().skip(update).step_by(updates) {
            let (count, mut splits) = (group.workers.len(), MOST_SPLITS);
            let demand = Demand::new(target.problem, group.workers[pass % count], load_per_cost);
            group.choice =
                demand.best(&prices, group.choice, 10.0 * target.tolerance(), &mut splits).0;
            steps += STEPS_PER_SPLIT * (2 + MOST_SPLITS - splits);
            if group.choice.load > 0.0 {
                demand.add_usage(&prices, group.choice, count as f64, &mut usage);
                load += count as f64 * group.choice.load;
                if is_averaged {
                    group.add_to_sums(&demand);
                }
            }
        }
        if !meter.spend(steps) && meter.is_cut_short() {
            return None;
        }
        // An update asks only 1 / `updates` of the groups, so a price is steady if their demand is that share of
        // supply.
        let moved = |price: f64, demand: f64| {
            let change = stride * (demand.min(MOST_DEMAND) - 1.0 / updates as f64);
            if change > 0.0 { price * (1.0 + change) } else { price / (1.0 - change) }
        };
        let repriced = |cell: usize| {
            let width = mean.edges[cell + 1] - mean.edges[cell];
            moved(prices.values[cell], usage[cell] / width).max(LOWEST_PRICE * mean_price)
        };
        prices = Prices::new(mean.edges.clone(), (0..cells).map(repriced).collect());
        load_per_cost = moved(load_per_cost, load / target.load);
        if is_averaged {
            let weight = 1.0 / (averaged * updates) as f64;
            for (mean, price) in mean.values.iter_mut().zip(&prices.values) {
                *mean += weight * price;
            }
            mean.load_per_cost += weight * load_per_cost;
        }
        stride *= 1.0 - 5.0 / (passes * updates) as f64;
    }
    let suggest = |group: &Group| Suggestion {
        worker: group.workers[0],
        frequency: group.uses / averaged as f64,
        arrival: group.sums[1] / group.sums[0],
        departure: group.sums[2] / group.sums[0],
    };
    let single = groups.iter().filter(|group| group.sums[0] > 0.0 && group.workers.len() == 1);
    Some(PriceBound { suggestions: single.map(suggest).collect(), ..mean })
}

impl Group {
    fn add_to_sums(&mut self, demand: &Demand) {
        let Choice { load, arrival, .. } = self.choice;
        let parts = [load, load * arrival, load * demand.departure(self.choice)];
        self.sums.iter_mut().zip(parts).for_each(|(sum, part)| *sum += part);
        self.uses += 1.0;
    }
}

/// The edges of the cells: evenly spaced ones, the plan's events, and when the first workers can receive.
fn grid(&Target { problem, horizon, plan, .. }: &Target) -> Vec<f64> {
    let events =
        plan.iter().flat_map(|chunk| [chunk.first_data(), chunk.arrival(), chunk.first_result()]);
    let mut events: Vec<f64> = events.filter(|&time| time < horizon).collect();
    let opening = |worker| Demand::new(problem, worker, 0.0).opens;
    let mut openings: Vec<f64> = (0..problem.nodes.len()).map(opening).collect();
    [&mut events, &mut openings].into_iter().for_each(|times| times.sort_by(f64::total_cmp));

    let mut edges: Vec<f64> =
        (0..EVEN_CELLS).map(|cell| horizon * cell as f64 / EVEN_CELLS as f64).collect();
    edges.extend(events.iter().step_by(events.len().div_ceil(EVENT_CELLS).max(1)));
    // Add the 1st, 2nd, 4th, 8th and so on of the times at which workers can first use the source.
    edges.extend((0..20).filter_map(|power| openings.get((1 << power) - 1)));
    edges.retain(|&edge| edge < horizon * (1.0 - NARROWEST_CELL));
    edges.sort_by(f64::total_cmp);
    edges.dedup_by(|next, kept| *next - *kept < NARROWEST_CELL * horizon);
    edges.push(horizon);
    edges
}

/// Groups the usable workers. Those with the largest loads or the fastest links get a group each.
fn groups(&Target { problem, horizon, plan, .. }: &Target) -> Vec<Group> {
    let mut loads = vec![0.0; problem.nodes.len()];
    plan.iter().for_each(|chunk| loads[chunk.worker] = chunk.load);
    let time_per_load = |worker: usize| {
        let node = &problem.nodes[worker];
        let startup = if problem.source == Source::OneAtATime { node.startup } else { 0.0 };
        node.transfer + 4.0 * startup / problem.lines[worker].load_by(horizon)
    };
    let mut usable = problem.usable_by(horizon);
    usable.sort_by_cached_key(|&worker| [-loads[worker], time_per_load(worker)].map(OrderedFloat));
    let (first, rest) = usable.split_at(usable.len().min(MOST_GROUPS / 2));
    let groups = first.chunks(1).chain(rest.chunks(rest.len().div_ceil(MOST_GROUPS / 2).max(1)));
    groups.map(|workers| Group { workers: workers.to_vec(), ..Group::default() }).collect()
}
