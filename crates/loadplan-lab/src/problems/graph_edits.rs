//! Smaller, changed and printed forms of a mapped graph.

use dvfs::{Edge, Mapping, Processor, Task, TaskGraph};
use itertools::Itertools;

use super::{cuts, list};

/// With its delays worked out, so that one number stands for each edge.
fn plain_edges(graph: &TaskGraph) -> Vec<Edge> {
    graph
        .edges()
        .map(|edge| {
            Edge::new(edge.parent(), edge.child()).with_delay_seconds(graph.delay_seconds(&edge))
        })
        .collect()
}

pub(super) fn smaller(mapping: &Mapping) -> impl Iterator<Item = Mapping> {
    let (graph, processors, orders) = (mapping.graph(), mapping.processors(), mapping.orders());
    let fewer_tasks = cuts(graph.tasks().len()).filter_map(move |cut| {
        let renamed = |task: usize| {
            (!cut.contains(&task)).then(|| if task < cut.start { task } else { task - cut.len() })
        };
        let edge = |edge: Edge| {
            Some(
                Edge::new(renamed(edge.parent())?, renamed(edge.child())?)
                    .with_delay_seconds(edge.delay_seconds()),
            )
        };
        let tasks = [&graph.tasks()[..cut.start], &graph.tasks()[cut.end..]].concat();
        let rest = TaskGraph::new(tasks, plain_edges(graph).into_iter().filter_map(edge)).ok()?;
        Mapping::new(
            &rest,
            processors,
            orders.iter().map(|order| order.iter().copied().filter_map(renamed).collect_vec()),
        )
        .ok()
    });
    let fewer_processors = cuts(processors.len()).filter_map(move |cut| {
        let kept = || (0..processors.len()).filter(|place| !cut.contains(place));
        Mapping::new(
            graph,
            &kept().map(|place| processors[place].clone()).collect_vec(),
            kept().map(|place| orders[place].clone()),
        )
        .ok()
    });
    let edges = plain_edges(graph);
    let fewer_edges = cuts(edges.len()).filter_map(move |cut| {
        let rest = TaskGraph::new(
            graph.tasks().to_vec(),
            [&edges[..cut.start], &edges[cut.end..]].concat(),
        )
        .ok()?;
        Mapping::new(&rest, processors, orders.to_vec()).ok()
    });
    fewer_tasks.chain(fewer_processors).chain(fewer_edges)
}

/// The processors stay as they are.
pub(super) fn with_numbers(
    mapping: &Mapping,
    change: &mut dyn FnMut(f64) -> f64,
) -> Option<Mapping> {
    let tasks =
        mapping.graph().tasks().iter().map(|task| Task::new(change(task.cycles()))).collect_vec();
    let edges = plain_edges(mapping.graph())
        .into_iter()
        .map(|edge| edge.with_delay_seconds(change(edge.delay_seconds())));
    Mapping::new(
        &TaskGraph::new(tasks, edges).ok()?,
        mapping.processors(),
        mapping.orders().to_vec(),
    )
    .ok()
}

/// The arguments `&graph, &processors`.
pub(super) fn in_rust(mapping: &Mapping) -> String {
    let (graph, named) = (mapping.graph(), |name: Option<&str>| {
        name.map_or(String::new(), |name| format!(".with_name({name:?})"))
    });
    let tasks = list(
        graph
            .tasks()
            .iter()
            .map(|task| format!("dvfs::Task::new({:?}){}", task.cycles(), named(task.name()))),
    );
    let edges = list(graph.edges().map(|edge| {
        let bytes = if edge.bytes() > 0.0 {
            format!(".with_bytes({:?})", edge.bytes())
        } else {
            String::new()
        };
        format!(
            "dvfs::Edge::new({}, {}).with_delay_seconds({:?}){bytes}",
            edge.parent(),
            edge.child(),
            edge.delay_seconds()
        )
    }));
    let speed = graph
        .bytes_per_second()
        .map_or(String::new(), |speed| format!(".with_bytes_per_second({speed:?})?"));
    let processors = list(mapping.processors().iter().map(|processor| match processor {
        _ if *processor == Processor::xscale() => "dvfs::Processor::xscale()".into(),
        _ if *processor == Processor::crusoe() => "dvfs::Processor::crusoe()".into(),
        _ => format!(
            "dvfs::Processor::from_hertz_and_watts({:?})?{}.with_idle_watts({:?})?.with_switch_seconds({:?})?",
            processor.points().iter().map(|point| (point.hertz(), point.watts())).collect_vec(),
            named(processor.name()), processor.idle_watts(), processor.switch_seconds()
        ),
    }));
    format!("&dvfs::TaskGraph::new({tasks}, {edges})?{speed}, &{processors}")
}
