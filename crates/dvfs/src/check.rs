//! Replays spells against the rules. It shares only the data types with the planners.

use std::collections::BTreeMap;

use loadplan_core::RELATIVE_TOLERANCE;
use loadplan_core::solver::{Figure, guard};

use crate::model::valid_processors;
use crate::{Energy, Error, Mapping, OperatingPoint, Processor, Schedule, Spell, TaskGraph};

/// One way in which a schedule breaks the rules.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain each field")]
pub enum Violation {
    /// A spell names something that does not exist, or has an unusable number.
    #[error("{spell:?} {cause}")]
    #[non_exhaustive]
    Malformed { spell: Spell, cause: &'static str },
    /// A task has no spell. One of 0 cycles needs an empty one, which says where and when it is.
    #[error("task {task} never runs")]
    #[non_exhaustive]
    Missing { task: usize },
    /// A task runs on two processors.
    #[error("task {task} runs on processors {first} and {second}")]
    #[non_exhaustive]
    Moved { task: usize, first: usize, second: usize },
    /// A task gets too few cycles, or too many.
    #[error("task {task} runs {:.10} cycles, but needs {:.10}", Figure(*done), Figure(*needed))]
    #[non_exhaustive]
    WrongCycles { task: usize, done: f64, needed: f64 },
    /// A task starts before its parent's result is there.
    #[error(
        "task {task} starts at {:.10}, but waits for task {parent} until {:.10}",
        Figure(*time), Figure(*ready)
    )]
    #[non_exhaustive]
    TooEarly { task: usize, parent: usize, time: f64, ready: f64 },
    /// A processor starts something while a task is still under way on it.
    #[error("processor {processor} starts task {task} at {:.10}, during task {other}", Figure(*time))]
    #[non_exhaustive]
    Overlap { processor: usize, task: usize, other: usize, time: f64 },
    /// A processor changes frequency without the pause that it needs.
    #[error("processor {processor} has no time to switch before task {task} at {:.10}", Figure(*time))]
    #[non_exhaustive]
    NoTimeToSwitch { processor: usize, task: usize, time: f64 },
    /// A task ends after the deadline.
    #[error("task {task} ends at {:.10}, after the deadline of {:.10}", Figure(*end), Figure(*deadline))]
    #[non_exhaustive]
    Late { task: usize, end: f64, deadline: f64 },
    /// A task has left its mapping's processor. Only [`check_mapping`] reports it.
    #[error("task {task} is not on the processor that the mapping gives it")]
    #[non_exhaustive]
    Remapped { task: usize },
    /// Two tasks have changed their mapping's order. Only [`check_mapping`] reports it.
    #[error("task {task} runs before task {other}, against the mapping")]
    #[non_exhaustive]
    OutOfTurn { task: usize, other: usize },
}

/// Replays a [`Plan`](crate::Plan) or a [`Schedule`], and adds up its energy until `deadline`.
///
/// A task may change frequency any number of times, but keeps its processor from its first spell
/// to its last. A processor may start at any frequency.
///
/// # Errors
/// [`Error::InvalidSchedule`] with the violations. [`Error::Input`] for a bad deadline or no
/// processors.
///
/// # Complexity
/// It sorts the spells, and is otherwise linear.
///
/// # Example
/// ```
/// # use dvfs::*;
/// let cpu = [Processor::from_hertz_and_watts([(2.0, 10.0)])?.with_idle_watts(3.0)?];
/// let graph = TaskGraph::new([Task::new(4.0)], [])?;
/// let schedule = Schedule::new([Spell::of_task(0).lasting(2.0).at_hertz(2.0)]);
/// assert_eq!(check(&graph, &cpu, 5.0, &schedule)?.joules(), 2.0 * 10.0 + 3.0 * 3.0);
/// # Ok::<(), Error>(())
/// ```
pub fn check(
    graph: &TaskGraph,
    processors: &[Processor],
    deadline: f64,
    schedule: impl AsRef<Schedule>,
) -> Result<Energy, Error> {
    valid_processors(processors)?;
    let deadline = guard::non_negative("deadline", deadline, "time")?;
    let (mut violations, mut energy) = (Vec::new(), Energy::default());
    let mut runs: Vec<Option<Run>> = vec![None; graph.tasks().len()];
    let mut working = vec![Vec::new(); processors.len()];
    for &spell in schedule.as_ref().spells() {
        let point = match operating_point(spell, runs.len(), processors) {
            Ok(point) => point,
            Err(cause) => {
                violations.push(Violation::Malformed { spell, cause });
                continue;
            }
        };
        let Spell { task, processor, start, seconds, .. } = spell;
        let run = runs[task].get_or_insert(Run { processor, start, end: start, cycles: 0.0 });
        if run.processor != processor {
            violations.push(Violation::Moved { task, first: run.processor, second: processor });
        }
        (run.start, run.end) = (run.start.min(start), run.end.max(start + seconds));
        if let Some(point) = point {
            run.cycles += seconds * point.hertz;
            energy.busy += seconds * point.watts;
            working[processor].push(spell.at_hertz(point.hertz));
        }
    }
    check_order(graph, &mut runs, &mut violations);
    check_tasks(graph, &runs, deadline, &mut violations);
    for (processor, spells) in processors.iter().zip(&mut working) {
        check_switches(spells, processor.switch_seconds(), &mut violations);
        let busy: f64 = spells.iter().map(Spell::seconds).sum();
        energy.idle += processor.idle_watts() * (deadline - busy).max(0.0);
    }
    if violations.is_empty() { Ok(energy) } else { Err(Error::InvalidSchedule(violations)) }
}

/// As [`check()`], and each task must keep its processor and its turn there. The bound of
/// [`min_energy`](crate::min_energy) holds only for such schedules.
///
/// # Errors
/// As [`check()`]. A schedule that passes that is then compared with the mapping.
pub fn check_mapping(
    mapping: &Mapping,
    deadline: f64,
    schedule: impl AsRef<Schedule>,
) -> Result<Energy, Error> {
    let energy = check(mapping.graph(), mapping.processors(), deadline, &schedule)?;
    let not_yet_seen = Run { processor: 0, start: f64::INFINITY, end: 0.0, cycles: 0.0 };
    let mut runs = vec![not_yet_seen; mapping.assignment().len()];
    for spell in schedule.as_ref().spells() {
        let run = &mut runs[spell.task];
        run.processor = spell.processor;
        (run.start, run.end) = (run.start.min(spell.start), run.end.max(spell.end()));
    }
    let remapped = (0..runs.len())
        .filter(|&task| runs[task].processor != mapping.assignment()[task])
        .map(|task| Violation::Remapped { task });
    let out_of_turn = (mapping.orders().iter().flat_map(|order| order.windows(2)))
        .filter(|pair| is_before(runs[pair[1]].start, runs[pair[0]].end))
        .map(|pair| Violation::OutOfTurn { task: pair[1], other: pair[0] });
    let violations: Vec<_> = remapped.chain(out_of_turn).collect();
    if violations.is_empty() { Ok(energy) } else { Err(Error::InvalidSchedule(violations)) }
}

#[derive(Clone, Copy)]
struct Run {
    processor: usize,
    start: f64,
    end: f64,
    cycles: f64,
}

/// `None` for an empty spell. The error is what is wrong with it.
fn operating_point(
    spell: Spell,
    tasks: usize,
    processors: &[Processor],
) -> Result<Option<OperatingPoint>, &'static str> {
    let processor =
        processors.get(spell.processor).ok_or("names a processor that does not exist")?;
    if spell.task >= tasks {
        return Err("names a task that does not exist");
    }
    if !(spell.start >= 0.0 && spell.seconds >= 0.0 && spell.end().is_finite()) {
        return Err("needs a finite start and length of 0 or more");
    }
    if spell.seconds == 0.0 {
        return Ok(None);
    }
    let distance = |point: &&OperatingPoint| (spell.hertz / point.hertz - 1.0).abs();
    let near = processor.points().iter().filter(|point| distance(point) <= RELATIVE_TOLERANCE);
    let nearest = near.min_by(|a, b| distance(a).total_cmp(&distance(b)));
    nearest.map(|&point| Some(point)).ok_or("has a frequency that its processor lacks")
}

fn check_tasks(
    graph: &TaskGraph,
    runs: &[Option<Run>],
    deadline: f64,
    violations: &mut Vec<Violation>,
) {
    for (task, (run, needed)) in runs.iter().zip(graph.tasks()).enumerate() {
        let (Some(Run { end, cycles: done, .. }), needed) = (*run, needed.cycles()) else {
            violations.push(Violation::Missing { task });
            continue;
        };
        if (done - needed).abs() > RELATIVE_TOLERANCE * needed {
            violations.push(Violation::WrongCycles { task, done, needed });
        }
        if is_before(deadline, end) {
            violations.push(Violation::Late { task, end, deadline });
        }
    }
}

/// A task that starts a rounding error too soon is taken to end that much later, so that such
/// errors cannot add up along a path.
fn check_order(graph: &TaskGraph, runs: &mut [Option<Run>], violations: &mut Vec<Violation>) {
    let present = |&task: &usize| Some((task, runs[task]?));
    let mut turns: Vec<_> = graph.topological_order().iter().filter_map(present).collect();
    // Unlike the starts, the middles put an empty task before a long one that starts with it.
    let middle = |run: &Run| run.start + (run.end - run.start) / 2.0;
    turns.sort_by(|(_, a), (_, b)| middle(a).total_cmp(&middle(b)));
    let mut latest = BTreeMap::new();
    for (task, run) in turns {
        let Run { processor, start: time, .. } = run;
        let mut true_start = time;
        for edge in graph.edges_into(task) {
            let (parent, Some(first)) = (edge.parent(), runs[edge.parent()]) else { continue };
            let is_remote = first.processor != processor;
            match first.end + if is_remote { graph.delay_seconds(&edge) } else { 0.0 } {
                ready if is_before(time, ready) => {
                    violations.push(Violation::TooEarly { task, parent, time, ready });
                }
                ready => true_start = true_start.max(ready),
            }
        }
        if let Some(other) = latest.insert(processor, task)
            && let Some(first) = runs[other]
        {
            match (is_before(time, first.end), first.start <= time) {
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
        runs[task] = Some(Run { end: run.end + (true_start - time), ..run });
    }
}

fn check_switches(spells: &mut [Spell], pause: f64, violations: &mut Vec<Violation>) {
    spells.sort_by(|a, b| a.start.total_cmp(&b.start).then(a.seconds.total_cmp(&b.seconds)));
    let mut slip = 0.0;
    for pair in spells.windows(2) {
        let (first, Spell { task, processor, start: time, hertz, .. }) = (pair[0], pair[1]);
        let end = first.end() + std::mem::take(&mut slip);
        let ready = end + if first.hertz == hertz { 0.0 } else { pause };
        if is_before(time, first.end()) {
            let self_overlap = Violation::Overlap { processor, task, other: task, time };
            violations.extend((first.task == task).then_some(self_overlap));
        } else if !is_before(time, ready) {
            slip = (ready - time).max(0.0);
        } else if pause > 0.0 {
            violations.push(Violation::NoTimeToSwitch { processor, task, time });
        }
    }
}

fn is_before(time: f64, other: f64) -> bool {
    time < other * (1.0 - RELATIVE_TOLERANCE)
}
