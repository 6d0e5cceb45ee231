//! Floors on the energy.
//!
//! A plan may be late by a rounding error. Where a hair of time is worth much energy, a floor must
//! grant that too, or such a plan would pass it.

use itertools::Itertools;
use loadplan_core::RELATIVE_TOLERANCE;
use loadplan_core::solver::Meter;

use super::trade_off::{PricedDurations, TradeOff};
use crate::model::Hull;
use crate::model::Wait;
use crate::{Mapping, OperatingPoint, Processor, TaskGraph};

/// The share of the deadline by which a plan of ours can be late.
const PLANNED_LATENESS: f64 = 2e-11;

/// What the checker's tolerances on the deadline and on the cycles come to.
const ACCEPTED_LATENESS: f64 = 2.0 * RELATIVE_TOLERANCE;

/// The checker's tolerances are granted where they are worth more than this share of the energy.
/// Granting them everywhere would leave every plan a hair from optimal.
const WORTH_GRANTING: f64 = 1e-7;

/// Adds idling to a floor above it, which `if_later_by` gives for any further seconds of time.
fn granting_rounding(
    processors: &[Processor],
    deadline: f64,
    if_later_by: impl Fn(f64) -> f64,
) -> f64 {
    // Where a task draws less than idling, the energy is a small difference of large terms.
    let idle = idle_watts(processors) * deadline * (1.0 - PLANNED_LATENESS);
    let [planned, accepted] =
        [PLANNED_LATENESS, ACCEPTED_LATENESS].map(|share| idle + if_later_by(share * deadline));
    if planned - accepted > WORTH_GRANTING * planned { accepted } else { planned }
}

/// For one mapping, as if no task had to wait for another processor.
pub(super) fn by_processor(mapping: &Mapping, deadline: f64) -> f64 {
    let cycles = |order: &Vec<usize>| order.iter().map(|&task| mapping.graph().cycles(task)).sum();
    let loads: Vec<f64> = mapping.orders().iter().map(cycles).collect();
    granting_rounding(mapping.processors(), deadline, |seconds| {
        let hosts = mapping.processors().iter().zip(&loads);
        hosts
            .map(|(host, &cycles)| {
                fill_cheapest_first(cycles, host.hull.pieces(), deadline + seconds)
            })
            .sum()
    })
}

/// For the tasks and hulls that `durations` was found for.
pub(super) fn by_prices(
    durations: &PricedDurations,
    processors: &[Processor],
    deadline: f64,
) -> f64 {
    granting_rounding(processors, deadline, |seconds| durations.floor_if_later_by(seconds))
}

/// For every mapping, as if the cycles spread freely over the processors.
pub(super) fn pooled(graph: &TaskGraph, processors: &[Processor], deadline: f64) -> f64 {
    let kinds = processors.iter().dedup_with_count();
    let pieces = kinds.flat_map(|(count, processor)| {
        processor.hull.pieces().map(move |(joules, hertz)| (joules, count as f64 * hertz))
    });
    let pieces = pieces.sorted_by(|a, b| a.0.total_cmp(&b.0));
    let cycles = graph.total_cycles();
    granting_rounding(processors, deadline, |seconds| {
        fill_cheapest_first(cycles, pieces.clone(), deadline + seconds)
    })
}

/// For every mapping, as if each task had a processor to itself that offers every point of the
/// cluster. `None` if the meter stops first.
pub(super) fn by_paths(
    graph: &TaskGraph,
    processors: &[Processor],
    deadline: f64,
    meter: &mut Meter,
) -> Option<f64> {
    meter.has_time_for(10 * (graph.tasks().len() + graph.edges().len())).then_some(())?;
    let above_idle = |processor: &Processor| {
        let points = processor.hull.points().iter();
        points
            .map(|p| OperatingPoint { watts: p.watts - processor.idle_watts(), ..*p })
            .collect_vec()
    };
    let points = (processors.iter().dedup().flat_map(above_idle))
        .sorted_by(|a, b| a.hertz.total_cmp(&b.hertz).then(a.watts.total_cmp(&b.watts)))
        .dedup_by(|a, b| a.hertz == b.hertz);
    let hull = Hull::new(&points.collect_vec(), 0.0);
    let edges = graph.sequence.iter().flat_map(|&task| graph.edges_into(task));
    let waits =
        edges.map(|e| Wait { before: e.parent(), after: e.child(), delay: 0.0 }).collect_vec();
    let tasks = graph.tasks().iter().map(|task| (0, task.cycles())).collect();
    let unlimited = TradeOff { hulls: vec![&hull], tasks, sequence: &graph.sequence, waits };
    let durations = unlimited.solve(deadline.max(least_makespan(graph, processors)), meter)?;
    Some(by_prices(&durations, processors, deadline))
}

pub(super) fn idle_watts(processors: &[Processor]) -> f64 {
    processors.iter().map(Processor::idle_watts).sum()
}

/// No mapping ends sooner.
pub(super) fn least_makespan(graph: &TaskGraph, processors: &[Processor]) -> f64 {
    let speeds = || processors.iter().map(|processor| processor.fastest().hertz);
    let by_path = graph.critical_path_cycles() / speeds().fold(0.0, f64::max);
    by_path.max(graph.total_cycles() / speeds().sum::<f64>())
}

/// Fills pieces of hulls, the cheapest first, for the whole time until the deadline.
fn fill_cheapest_first(
    mut cycles: f64,
    pieces: impl Iterator<Item = (f64, f64)>,
    deadline: f64,
) -> f64 {
    let mut joules = 0.0;
    for (joules_per_cycle, hertz) in pieces {
        let taken = cycles.min(hertz * deadline);
        (joules, cycles) = (joules + taken * joules_per_cycle, cycles - taken);
    }
    joules
}
