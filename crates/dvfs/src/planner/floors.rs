//! Floors on the energy above idling.

use itertools::Itertools;
use loadplan_core::solver::Meter;

use super::trade_off::TradeOff;
use crate::hull::Hull;
use crate::model::Wait;
use crate::{Mapping, OperatingPoint, Processor, TaskGraph};

/// For one mapping, as if no task had to wait for another processor.
pub(super) fn by_processor(mapping: &Mapping, deadline: f64) -> f64 {
    let own = |(processor, order): (&Processor, &Vec<usize>)| {
        let cycles = order.iter().map(|&task| mapping.graph().cycles(task)).sum();
        spread(cycles, processor.hull.pieces(), deadline)
    };
    mapping.processors().iter().zip(mapping.orders()).map(own).sum()
}

/// For every mapping. Either the cycles spread freely over the processors, or each task has a
/// processor to itself that offers every point of the cluster.
pub(super) fn for_any_mapping(
    graph: &TaskGraph,
    processors: &[Processor],
    deadline: f64,
    meter: &mut Meter,
) -> f64 {
    let pieces = processors.iter().flat_map(|processor| processor.hull.pieces());
    let pooled =
        spread(graph.total_cycles(), pieces.sorted_by(|a, b| a.0.total_cmp(&b.0)), deadline);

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
    pooled.max(unlimited.solve(deadline.max(least_makespan(graph, processors)), meter).floor)
}

/// No mapping ends sooner.
pub(super) fn least_makespan(graph: &TaskGraph, processors: &[Processor]) -> f64 {
    let speeds = || processors.iter().map(|processor| processor.fastest().hertz);
    let by_path = graph.critical_path_cycles() / speeds().fold(0.0, f64::max);
    by_path.max(graph.total_cycles() / speeds().sum::<f64>())
}

/// Fills pieces of hulls, the cheapest first, for the whole time until the deadline.
fn spread(mut cycles: f64, pieces: impl Iterator<Item = (f64, f64)>, deadline: f64) -> f64 {
    let mut joules = 0.0;
    for (joules_per_cycle, hertz) in pieces {
        let taken = cycles.min(hertz * deadline);
        (joules, cycles) = (joules + taken * joules_per_cycle, cycles - taken);
    }
    joules
}
