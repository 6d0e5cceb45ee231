//! A floor for short jobs on many workers, where getting everybody started matters.
//!
//! The sender's time gets a price that falls during the run. A worker's *gain* is its load, less the price of the
//! sender's time that its messages take. Messages never overlap, so together they pay at most the price of the whole
//! run. That price, plus the most that each worker could gain alone, is therefore a ceiling on the load that any
//! schedule does in the run. If the ceiling is below the job's load, the run is too short.
//!
//! Each gain is also charged for the [`stalls`] that the worker's messages cause.
//!
//! The ceiling holds for any falling prices. Subgradient steps tune them to make it low.

mod curve;
mod lattice;

use self::curve::{PIECES, PriceCurve};
use self::lattice::Lattice;
use crate::search::Search;
use crate::stalls::{self, Terms};

/// The prices have nearly settled after this many passes.
const MOST_PASSES: usize = 40;

/// The work decides into how many cells the run is cut, within these limits.
const FEWEST_CELLS: f64 = 12.0;
const MOST_CELLS: f64 = 256.0;

/// The first step size of the tuning, and the number of passes after which the step size has halved.
const FIRST_STEP: f64 = 1.0;
const PASSES_TO_HALVE: f64 = 20.0;

/// The share of a step that is repeated in the next pass. It smooths the jumps in the workers' choices.
const MOMENTUM: f64 = 0.7;

/// If the ceiling is 10% below the load, the next run is longer by about this share of 10%. A full step would
/// overshoot, since the ceiling grows faster than the run.
const DAMPING: f64 = 0.8;

/// Each pass aims this share below the floor that it expects, since a run that is slightly too long proves nothing.
const UNDERSHOOT: f64 = 3e-4;

/// Stalls have one price for the whole run, which is set by the sender's price after this share of the run. A later
/// moment would give stalls a higher price. Early in the run, when messages cost most, a worker would then gain more by
/// idling than by working.
const STALLS_PRICED_AT: f64 = 1.0 / 16.0;

/// Covers the rounding in the sum of all gains.
const SAFETY_MARGIN: f64 = 1e-8;

/// Tunes the prices with up to `work` steps, and gives the search each floor that they prove.
pub(crate) fn prove(search: &mut Search, work: u64) {
    let (nodes, load) = (search.job.finite_nodes(), search.job.load);
    let until = search.meter.spent().saturating_add(work);
    // A worker's pass takes at most about the square of the number of cells.
    let cells =
        (work as f64 / (MOST_PASSES * nodes.len()) as f64).sqrt().clamp(FEWEST_CELLS, MOST_CELLS);
    let mut end = search.bound();
    // The first prices fall by equal amounts, from the mean load per unit of time to 0.
    let mut falls = [load / end / PIECES as f64; PIECES];
    let mut directions = [0.0; PIECES];
    let mut terms = vec![Terms::default(); nodes.len()];
    for pass in 0..MOST_PASSES {
        let curve = PriceCurve::new(&falls, end);
        let (mut ceiling, mut demand) = (curve.price_of_run(), curve.no_demand());
        stalls::update(&mut terms, &nodes, curve.price_at(STALLS_PRICED_AT * end));
        for (node, &terms) in nodes.iter().zip(&terms) {
            // A worker is idle until its first start-up is over, which is where its lattice begins.
            ceiling += terms.idle_price * node.startup.min(end);
            if node.startup >= end {
                continue;
            }
            let lattice = Lattice::new(node, terms, &curve, cells);
            if !search.meter.spend(lattice.steps()) || search.meter.spent() > until {
                return;
            }
            ceiling += lattice.most_gain(&mut demand);
        }
        if ceiling * (1.0 + SAFETY_MARGIN) < load {
            search.prove(end);
        }

        // A larger fall raises the price of all earlier time. So a fall grows if the workers ask for more of that time
        // than the sender has, and shrinks otherwise.
        let step = FIRST_STEP / (1.0 + pass as f64 / PASSES_TO_HALVE);
        for (piece, share) in demand.shares_so_far().enumerate() {
            directions[piece] = MOMENTUM * directions[piece] + (share - 1.0).clamp(-1.0, 1.0);
            falls[piece] *= (step * directions[piece]).exp();
        }
        let expected = end * (1.0 + DAMPING * (load / ceiling - 1.0));
        end = (expected.min(search.makespan()) * (1.0 - UNDERSHOOT)).max(search.bound());
    }
}

#[cfg(test)]
mod tests {
    use dlt_star::generate::UniformWorkers;
    use loadplan_core::solver::Meter;

    use super::*;
    use crate::model::Job;
    use crate::{Budget, MAX_MESSAGES, Worker, bound, exact_min_makespan, generate};

    #[test]
    fn the_floor_is_near_the_plans_of_the_exact_search_and_never_above() {
        let mut shares = Vec::new();
        for seed in 0..24 {
            let scale = [0.003, 0.03, 0.3][seed as usize % 3];
            let machines =
                UniformWorkers::slow_links().with_max_startup(scale).with_max_transfer_rate(scale);
            let workers = generate::uniform_workers(&machines, 1.0, 3, seed).unwrap();
            let load = 0.7 * workers.iter().filter_map(Worker::memory).sum::<f64>();
            let budget = Budget::default().with_work_limit(3_000_000);
            let best = exact_min_makespan(&workers, load, 7, &budget).unwrap().plan().makespan();

            // This search has no plan, so nothing holds its floor down.
            let job = Job::new(&workers, load).unwrap();
            let meter = Meter::limited_to(u64::MAX);
            let mut search = Search::new(&job, meter, MAX_MESSAGES, 0.5 * bound::quick(&job));
            prove(&mut search, 1_000_000);
            stalls::prove(&mut search);
            assert!(search.bound() <= best, "seed {seed}: {} is above {best}", search.bound());
            shares.push(search.bound() / best);
        }
        assert!(shares.iter().sum::<f64>() > 0.85 * shares.len() as f64, "{shares:?}");
    }
}
