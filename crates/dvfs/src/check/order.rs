//! The rules on what must end before what starts.

use std::collections::BTreeMap;

use loadplan_core::RELATIVE_TOLERANCE;

use crate::{Edge, Processor, Spell, TaskGraph, Violation};

/// A task from the start of its first spell to the end of its last.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub processor: usize,
    pub start: f64,
    pub end: f64,
}

/// Each task's run, or `None` for a task without a spell. Each spell must name a task that exists.
pub(super) fn runs_of(
    tasks: usize,
    spells: &[Spell],
    violations: &mut Vec<Violation>,
) -> Vec<Option<Run>> {
    let mut runs = vec![None; tasks];
    for &Spell { task, processor, start, seconds, .. } in spells {
        let run = runs[task].get_or_insert(Run { processor, start, end: start });
        if run.processor != processor {
            violations.push(Violation::Moved { task, first: run.processor, second: processor });
        }
        (run.start, run.end) = (run.start.min(start), run.end.max(start + seconds));
    }
    runs
}

/// Checks that the tasks of `order` run one after another.
pub(super) fn check_turns(order: &[usize], runs: &[Option<Run>], violations: &mut Vec<Violation>) {
    for pair in order.windows(2) {
        if let (Some(first), Some(second)) = (runs[pair[0]], runs[pair[1]])
            && is_before(second.start, first.end)
        {
            violations.push(Violation::OutOfTurn { task: pair[1], other: pair[0] });
        }
    }
}

/// Checks that each task starts after its inputs have arrived, and after its processor is free. Each input is taken to have
/// the links to itself.
///
/// A task that starts a rounding error too soon is taken to end that much later, so that such
/// errors cannot add up along a path.
pub(super) fn check_order(
    graph: &TaskGraph,
    processors: &[Processor],
    runs: &mut [Option<Run>],
    slack: f64,
    violations: &mut Vec<Violation>,
) {
    let present = |&task: &usize| Some((task, runs[task]?));
    let mut turns: Vec<_> = graph.topological_order().iter().filter_map(present).collect();
    // Sorting by the middle, not the start, puts an empty task before a long one that starts at the same time.
    let middle = |run: &Run| run.start + (run.end - run.start) / 2.0;
    turns.sort_by(|(_, a), (_, b)| middle(a).total_cmp(&middle(b)));
    let mut last_on_processor = BTreeMap::new();
    for (task, run) in turns {
        let Run { processor, start: time, .. } = run;
        // `latest_meant` is the latest start that the tolerance allows. `true_start` grows from there to when the
        // inputs and the processor are ready.
        let (latest_meant, mut true_start) = (time + slack, time + slack);
        let (earliest, free_from) =
            (graph.tasks()[task].earliest_start(), processors[processor].free_from());
        if is_before(latest_meant, earliest) {
            violations.push(Violation::BeforeEarliestStart { task, time, earliest });
        } else if is_before(latest_meant, free_from) {
            violations.push(Violation::NotFreeYet { task, processor, time, free_from });
        }
        for edge in graph.edges_into(task) {
            let (parent, Some(first)) = (edge.parent(), runs[edge.parent()]) else { continue };
            match first.end + least_delay(graph, &edge, first.processor, processor) {
                ready if is_before(latest_meant, ready) => {
                    violations.push(Violation::TooEarly { task, parent, time, ready });
                }
                ready => true_start = true_start.max(ready),
            }
        }
        if let Some(other) = last_on_processor.insert(processor, task)
            && let Some(first) = runs[other]
        {
            match (is_before(latest_meant, first.end), first.start <= time) {
                (false, _) => true_start = true_start.max(first.end),
                (_, true) => violations.push(Violation::Overlap { processor, task, other, time }),
                _ => violations.push(Violation::Overlap {
                    processor,
                    task: other,
                    other: task,
                    time: first.start,
                }),
            }
        }
        runs[task] = Some(Run { end: run.end + (true_start - latest_meant), ..run });
    }
}

/// The time that must pass between a parent's end on one processor and its child's start on another.
fn least_delay(graph: &TaskGraph, edge: &Edge, parents_processor: usize, processor: usize) -> f64 {
    let (from, to) = (node_of(graph, parents_processor), node_of(graph, processor));
    // Files that do not share a link take less time than their sum. The check of the transfers times each of them.
    let files_move_side_by_side =
        graph.network().is_some_and(|network| !network.is_shared()) && !graph.files().is_empty();
    match from == to {
        true => 0.0,
        false if files_move_side_by_side => edge.delay_seconds(),
        false => edge.delay_seconds() + lone_seconds(graph, edge.bytes(), from, to),
    }
}

/// Without a network, each processor is a node of its own.
pub(super) fn node_of(graph: &TaskGraph, processor: usize) -> usize {
    graph.network().and_then(|network| network.node_of(processor)).unwrap_or(processor)
}

/// The time of a transfer between two different nodes that meets no other.
pub(super) fn lone_seconds(graph: &TaskGraph, bytes: f64, from: usize, to: usize) -> f64 {
    let latency =
        graph.network().filter(|_| bytes > 0.0).map(|network| network.latency_seconds(from, to));
    latency.unwrap_or(0.0) + bytes / lone_speed(graph, from, to)
}

/// The speed of a transfer between two different nodes that meets no other.
pub(super) fn lone_speed(graph: &TaskGraph, from: usize, to: usize) -> f64 {
    let on_network = graph.network().map(|network| network.bytes_per_second(from, to));
    let by_pair = graph.links().map(|speeds| speeds[from][to]);
    on_network.or(by_pair).or(graph.bytes_per_second()).unwrap_or(f64::INFINITY)
}

/// Whether `time` is earlier than `other` by more than rounding.
pub(super) fn is_before(time: f64, other: f64) -> bool {
    time < other * (1.0 - RELATIVE_TOLERANCE)
}
