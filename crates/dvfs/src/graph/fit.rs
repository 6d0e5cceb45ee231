//! Checks that a graph fits a list of processors, as far as that can be told without working out any task's time.

use std::collections::HashMap;

use loadplan_core::InputError;
use loadplan_core::solver::guard;

use super::clock_domains::{self, first_on_shared_clock, refuse_domain};
use super::limits::MAX_PROCESSORS;
use crate::{Processor, TaskGraph};

pub(super) fn validate(graph: &TaskGraph, processors: &[Processor]) -> Result<(), InputError> {
    guard::count("processors.len()", processors.len(), 1..=MAX_PROCESSORS)?;
    clock_domains::validate(processors)?;
    validate_graph(graph, processors.len())?;
    validate_clocks_for_profiles(graph, processors)?;
    validate_kinds(graph, processors)
}

/// Checks that every task has a time, that data to move has a speed, and that any links or nodes match the processors in number.
fn validate_graph(graph: &TaskGraph, processors: usize) -> Result<(), InputError> {
    if let Some(task) = graph.index.first_untimed {
        let remedy =
            "give the graph its times with `read_task_times`, or with `Task::with_seconds`";
        return Err(InputError::new("its time", "missing", remedy).about(graph.describe(task)));
    }
    // On one processor no data moves.
    if processors > 1
        && let Some(edge) = graph.edge_without_speed()
    {
        let remedy = format!(
            "{} sends data to {}, so give the network's speed to `with_bytes_per_second`, or `f64::INFINITY` if data moves in no time",
            graph.describe(edge.parent()),
            graph.describe(edge.child())
        );
        return Err(InputError::new("bytes_per_second", "missing", remedy));
    }
    let linked = graph.links().map_or(processors, <[_]>::len);
    if linked != processors {
        let remedy = format!("the graph has links for {linked}");
        return Err(InputError::new("processors.len()", processors, remedy));
    }
    let in_nodes = graph.network().map_or(processors, |network| network.node_by_processor.len());
    if in_nodes != processors {
        let remedy = format!("the nodes of the graph's network hold {in_nodes}");
        return Err(InputError::new("processors.len()", processors, remedy));
    }
    Ok(())
}

/// Profiles differ in their quickest frequencies, so even full speed needs a free choice of frequency for each task.
fn validate_clocks_for_profiles(
    graph: &TaskGraph,
    processors: &[Processor],
) -> Result<(), InputError> {
    if graph.index.profiles.is_empty() {
        return Ok(());
    }
    let task = graph.tasks().iter().position(|task| task.profile().is_some()).unwrap_or(0);
    let remedy = format!(
        "{} has a profile, which needs processors that have clocks of their own and switch in no time",
        graph.describe(task)
    );
    if let Some(index) = first_on_shared_clock(processors) {
        return Err(refuse_domain(processors, index, &remedy));
    }
    match processors.iter().position(|processor| processor.switch_seconds() > 0.0) {
        Some(index) => {
            Err(guard::refuse("switch_seconds", processors[index].switch_seconds(), remedy)
                .about(format_args!("processor {index}")))
        }
        None => Ok(()),
    }
}

/// On a processor with a table, a time for its kind counts as measured there. So one such time cannot hold on two
/// processors that differ in their work per cycle.
fn validate_kinds(graph: &TaskGraph, processors: &[Processor]) -> Result<(), InputError> {
    let mut first_of_kind = HashMap::new();
    for (index, processor) in processors.iter().enumerate() {
        if graph.index.has_general_kinds
            && processor.has_table()
            && let Some(column) = processor.kind().and_then(|kind| graph.index.kinds.column(kind))
            && let first = *first_of_kind.entry(column).or_insert(index)
            && processor.work_per_cycle() != processors[first].work_per_cycle()
        {
            let remedy = format!(
                "processor {first} has the same kind but not the same work per cycle, so give each its own kind"
            );
            let error = guard::refuse("work_per_cycle", processor.work_per_cycle(), remedy);
            return Err(error.about(format_args!("processor {index}")));
        }
    }
    Ok(())
}
