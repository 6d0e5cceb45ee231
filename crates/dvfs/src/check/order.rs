//! The rules on what must end before what starts.

use std::collections::BTreeMap;

use loadplan_core::RELATIVE_TOLERANCE;

use crate::{Spell, TaskGraph, Violation};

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

/// Checks that each task starts after its inputs have arrived, and after its processor is free.
///
/// A task that starts a rounding error too soon is taken to end that much later, so that such
/// errors cannot add up along a path.
pub(super) fn check_order(
    graph: &TaskGraph,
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
        for edge in graph.edges_into(task) {
            let (parent, Some(first)) = (edge.parent(), runs[edge.parent()]) else { continue };
            let on_link = graph
                .links()
                .map_or(0.0, |speeds| edge.bytes() / speeds[first.processor][processor]);
            let is_remote = first.processor != processor;
            match first.end + if is_remote { graph.delay_seconds(&edge) + on_link } else { 0.0 } {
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

/// Whether `time` is earlier than `other` by more than rounding.
pub(super) fn is_before(time: f64, other: f64) -> bool {
    time < other * (1.0 - RELATIVE_TOLERANCE)
}
