//! The graphs and mappings of Rizvandi 2013.

use itertools::Itertools;
use loadplan_core::solver::guard;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::shapes::{self, Pairs};
use crate::{
    Edge, Error, MAX_PROCESSORS, MAX_TASKS, Mapping, Processor, Scheduler, Task, TaskGraph,
};

/// The largest matrix whose graphs stay within [`MAX_TASKS`].
const MOST_COLUMNS: usize = 1_400;

/// A graph in layers of 1 to 2·√`tasks` tasks. Each task has up to three parents: one in the layer
/// before, and the others anywhere earlier.
///
/// # Errors
/// If `tasks` is above [`MAX_TASKS`].
pub fn random_graph(tasks: usize, seed: u64) -> Result<TaskGraph, Error> {
    guard::count("tasks", tasks, 0..=MAX_TASKS)?;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut below = |count: usize| (rng.random::<u64>() % count as u64) as usize;
    let (mut pairs, mut previous) = (Vec::new(), 0..0);
    while previous.end < tasks {
        let layer = previous.end..tasks.min(previous.end + 1 + below(2 * tasks.isqrt()));
        for task in layer.clone().filter(|_| !previous.is_empty()) {
            let mut parents = vec![previous.start + below(previous.len())];
            parents.extend((0..below(3)).map(|_| below(previous.end)));
            pairs.extend(parents.into_iter().sorted().dedup().map(|parent| (parent, task)));
        }
        previous = layer;
    }
    with_drawn_costs(tasks, pairs, rng)
}

/// LU decomposition by columns, with `columns`·(`columns` + 1)/2 tasks. In each step one task
/// prepares the pivot column, and then one updates each column to its right.
///
/// # Errors
/// If `columns` is not from 1 to 1,400.
pub fn lu_graph(columns: usize, seed: u64) -> Result<TaskGraph, Error> {
    triangle(columns, seed, shapes::lu)
}

/// Gauss-Jordan elimination by columns, with `columns`·(`columns` + 1)/2 tasks. Each step updates
/// every later column, from itself and from the first column of the step before.
///
/// # Errors
/// If `columns` is not from 1 to 1,400.
pub fn gauss_jordan_graph(columns: usize, seed: u64) -> Result<TaskGraph, Error> {
    triangle(columns, seed, shapes::gauss_jordan)
}

/// A mapping as in Rizvandi 2013, Table 3-2: 100 to 500 tasks, on Crusoe or XScale processors, by
/// list, LPT or SPT. `graph` takes the tasks and a seed, as [`random_graph`] does.
///
/// # Errors
/// If `processors` is out of range, or `graph` fails.
pub fn thesis_mapping(
    graph: impl FnOnce(usize, u64) -> Result<TaskGraph, Error>,
    processors: usize,
    seed: u64,
) -> Result<Mapping, Error> {
    guard::count("processors", processors, 1..=MAX_PROCESSORS)?;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let [size, kind, rule, seed] = std::array::from_fn(|_| rng.random::<u64>());
    let processor = if kind % 2 == 0 { Processor::crusoe() } else { Processor::xscale() };
    let scheduler = [Scheduler::List, Scheduler::Lpt, Scheduler::Spt][(rule % 3) as usize];
    scheduler.map(&graph(100 * (1 + size % 5) as usize, seed)?, &vec![processor; processors])
}

fn triangle(columns: usize, seed: u64, edges: fn(usize) -> Pairs) -> Result<TaskGraph, Error> {
    guard::count("columns", columns, 1..=MOST_COLUMNS)?;
    let rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    with_drawn_costs(shapes::triangle_tasks(columns), edges(columns), rng)
}

fn with_drawn_costs(
    tasks: usize,
    pairs: Pairs,
    mut rng: Xoshiro256PlusPlus,
) -> Result<TaskGraph, Error> {
    let tasks =
        (0..tasks).map(|_| Task::new((5e6 + 5e6 * rng.random::<f64>()).round())).collect_vec();
    let edge = |(from, to)| Edge::new(from, to).with_delay_seconds(2e-3 * rng.random::<f64>());
    TaskGraph::new(tasks, pairs.into_iter().map(edge))
}
