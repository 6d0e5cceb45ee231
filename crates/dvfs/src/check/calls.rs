use loadplan_core::solver::guard;

use super::order::{check_turns, runs_of};
use super::replay::replay;
use crate::graph::instance::Instance;
use crate::{Energy, Error, Mapping, Processor, Schedule, Spell, TaskGraph, Violation};

/// Replays a [`Plan`](crate::Plan) or a [`Schedule`], and adds up its energy until `deadline`.
///
/// Unless its processor forbids it, a task may change frequency any number of times, but it keeps its processor from its
/// first spell to its last. A processor may start at any frequency, and sleeps through every gap where that is cheaper.
///
/// # Errors
/// [`Error::InvalidSchedule`] with the violations. [`Error::Input`] for a bad deadline, processors that do not fit
/// the graph, or a task whose power is not known.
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
    check_within(graph, processors, deadline, schedule, 0.0)
}

/// Replays a schedule that has no deadline, and returns when its last task ends. `tolerance` is as for
/// [`check_within`].
///
/// On shared links it works out each transfer's arrival from the starts of all of them. A transfer may be listed with a
/// later end than that, but not with an earlier one.
///
/// # Errors
/// As [`check()`], but no power need be known.
///
/// # Example
/// ```
/// # use dvfs::*;
/// let graph = TaskGraph::new([1.0, 1.0].map(Task::of_seconds), [Edge::new(0, 1)])?;
/// let cpu = [Processor::of_speed(3.0)?];
/// let rounded = Schedule::new([0, 1].map(|task| Spell::of_task(task).starting_at(task as f64 * 0.333).lasting(0.333)));
/// assert_eq!(check_makespan(&graph, &cpu, &rounded, 0.001)?, 0.666);
/// assert!(check_makespan(&graph, &cpu, &rounded, 0.0).is_err());
/// # Ok::<(), Error>(())
/// ```
pub fn check_makespan(
    graph: &TaskGraph,
    processors: &[Processor],
    schedule: impl AsRef<Schedule>,
    tolerance: f64,
) -> Result<f64, Error> {
    let spells = schedule.as_ref().spells();
    Instance::new(graph, processors)?;
    replay(graph, processors, None, schedule.as_ref(), tolerance)?;
    Ok(spells.iter().map(Spell::end).fold(0.0, f64::max))
}

/// As [`check()`], for a schedule that was rounded or measured: each start and each length may be off by
/// `tolerance` seconds.
///
/// # Errors
/// As [`check()`], or if the tolerance is negative or not finite.
pub fn check_within(
    graph: &TaskGraph,
    processors: &[Processor],
    deadline: f64,
    schedule: impl AsRef<Schedule>,
    tolerance: f64,
) -> Result<Energy, Error> {
    let (deadline, spells) =
        (guard::non_negative("deadline", deadline, "time")?, schedule.as_ref().spells());
    let instance = Instance::new(graph, processors)?;
    let exists =
        |spell: &&Spell| spell.task < graph.tasks().len() && spell.processor < processors.len();
    spells
        .iter()
        .filter(exists)
        .try_for_each(|spell| instance.require_power(spell.task, spell.processor))?;
    replay(graph, processors, Some(deadline), schedule.as_ref(), tolerance)
}

/// As [`check()`], and each task must keep its processor and its turn there. The bound of
/// [`min_energy`](crate::min_energy) holds only for such schedules.
///
/// # Errors
/// As [`check()`]. A schedule that passes those checks is then compared with the mapping.
pub fn check_mapping(
    mapping: &Mapping,
    deadline: f64,
    schedule: impl AsRef<Schedule>,
) -> Result<Energy, Error> {
    let energy = check(mapping.graph(), mapping.processors(), deadline, &schedule)?;
    let runs = runs_of(mapping.assignment().len(), schedule.as_ref().spells(), &mut Vec::new());
    let is_remapped =
        |&task: &usize| runs[task].is_some_and(|run| run.processor != mapping.assignment()[task]);
    let mut violations = Vec::from_iter(
        (0..runs.len()).filter(is_remapped).map(|task| Violation::Remapped { task }),
    );
    mapping.orders().iter().for_each(|order| check_turns(order, &runs, &mut violations));
    if violations.is_empty() { Ok(energy) } else { Err(Error::InvalidSchedule(violations)) }
}
