//! Replays spells against the rules. It shares only the data types with the planners.

mod violation;

use std::collections::BTreeMap;

use loadplan_core::RELATIVE_TOLERANCE;
use loadplan_core::solver::guard;
pub use violation::Violation;

use crate::{Energy, Error, Mapping, OperatingPoint, Processor, Schedule, Spell, TaskGraph};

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
    check_within(graph, processors, deadline, schedule, 0.0)
}

/// Replays a schedule that has no deadline, and returns when its last task ends. `tolerance` is as for
/// [`check_within`].
///
/// # Errors
/// As [`check()`].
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
    match replay(graph, processors, f64::MAX, schedule.as_ref(), tolerance) {
        Ok(_) => Ok(spells.iter().map(Spell::end).fold(0.0, f64::max)),
        Err(Error::InvalidSchedule(violations)) => {
            let hosts = BTreeMap::from_iter(
                spells
                    .iter()
                    .filter_map(|spell| Some((spell.task, processors.get(spell.processor)?))),
            );
            let in_seconds = |violation| match violation {
                Violation::WrongCycles { task, done, needed } => {
                    let hertz = hosts[&task].fastest().hertz;
                    Violation::WrongSeconds { task, seconds: done / hertz, needed: needed / hertz }
                }
                other => other,
            };
            Err(Error::InvalidSchedule(violations.into_iter().map(in_seconds).collect()))
        }
        Err(other) => Err(other),
    }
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
    replay(
        graph,
        processors,
        guard::non_negative("deadline", deadline, "time")?,
        schedule.as_ref(),
        tolerance,
    )
}

fn replay(
    graph: &TaskGraph,
    processors: &[Processor],
    deadline: f64,
    schedule: &Schedule,
    tolerance: f64,
) -> Result<Energy, Error> {
    graph.accepts(processors)?;
    // An end is compared with a start, which takes three numbers.
    let slack = 3.0 * guard::non_negative("tolerance", tolerance, "time")?;
    let (mut violations, mut energy) = (Vec::new(), Energy::default());
    let mut runs: Vec<Option<Run>> = vec![None; graph.tasks().len()];
    let mut working = vec![Vec::new(); processors.len()];
    for &spell in schedule.spells() {
        let point = match operating_point(spell, runs.len(), processors) {
            Ok(point) => point,
            Err(cause) => {
                violations.push(Violation::Malformed { spell, cause });
                continue;
            }
        };
        let Spell { task, processor, start, seconds, .. } = spell;
        let run =
            runs[task].get_or_insert(Run { processor, start, end: start, cycles: 0.0, doubt: 0.0 });
        run.doubt += tolerance * processors[processor].fastest().hertz;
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
    check_order(graph, &mut runs, slack, &mut violations);
    check_tasks(graph, processors, &runs, deadline + slack, &mut violations);
    for (processor, spells) in processors.iter().zip(&mut working) {
        check_switches(spells, processor.switch_seconds(), slack, &mut violations);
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
    let not_yet_seen =
        Run { processor: 0, start: f64::INFINITY, end: 0.0, cycles: 0.0, doubt: 0.0 };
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
    /// By how many cycles the tolerance lets it be off.
    doubt: f64,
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
    if spell.hertz == 0.0 {
        return Ok(Some(processor.fastest()));
    }
    let distance = |point: &&OperatingPoint| (spell.hertz / point.hertz - 1.0).abs();
    let near = processor.points().iter().filter(|point| distance(point) <= RELATIVE_TOLERANCE);
    let nearest = near.min_by(|a, b| distance(a).total_cmp(&distance(b)));
    nearest.map(|&point| Some(point)).ok_or("has a frequency that its processor lacks")
}

fn check_tasks(
    graph: &TaskGraph,
    processors: &[Processor],
    runs: &[Option<Run>],
    deadline: f64,
    violations: &mut Vec<Violation>,
) {
    let kinds =
        Vec::from_iter(processors.iter().map(|processor| processor.name().map(str::to_lowercase)));
    for (task, (run, work)) in runs.iter().zip(graph.tasks()).enumerate() {
        let Some(Run { processor, end, cycles: done, doubt, .. }) = *run else {
            violations.push(Violation::Missing { task });
            continue;
        };
        let needed = work.seconds_by_kind().map_or(Some(work.cycles()), |times| {
            let own = times.iter().find(|(kind, _)| Some(kind.to_lowercase()) == kinds[processor]);
            own.map(|(_, seconds)| seconds * processors[processor].fastest().hertz)
        });
        match needed {
            None => violations.push(Violation::Barred { task, processor }),
            Some(needed) if (done - needed).abs() > RELATIVE_TOLERANCE * needed + 2.0 * doubt => {
                violations.push(Violation::WrongCycles { task, done, needed });
            }
            Some(_) => {}
        }
        if is_before(deadline, end) {
            violations.push(Violation::Late { task, end, deadline });
        }
    }
}

/// A task that starts a rounding error too soon is taken to end that much later, so that such
/// errors cannot add up along a path.
fn check_order(
    graph: &TaskGraph,
    runs: &mut [Option<Run>],
    slack: f64,
    violations: &mut Vec<Violation>,
) {
    let present = |&task: &usize| Some((task, runs[task]?));
    let mut turns: Vec<_> = graph.topological_order().iter().filter_map(present).collect();
    // Unlike the starts, the middles put an empty task before a long one that starts with it.
    let middle = |run: &Run| run.start + (run.end - run.start) / 2.0;
    turns.sort_by(|(_, a), (_, b)| middle(a).total_cmp(&middle(b)));
    let mut latest = BTreeMap::new();
    for (task, run) in turns {
        let Run { processor, start: time, .. } = run;
        let (excused, mut true_start) = (time + slack, time + slack);
        for edge in graph.edges_into(task) {
            let (parent, Some(first)) = (edge.parent(), runs[edge.parent()]) else { continue };
            let on_link = graph
                .links()
                .map_or(0.0, |speeds| edge.bytes() / speeds[first.processor][processor]);
            let is_remote = first.processor != processor;
            match first.end + if is_remote { graph.delay_seconds(&edge) + on_link } else { 0.0 } {
                ready if is_before(excused, ready) => {
                    violations.push(Violation::TooEarly { task, parent, time, ready });
                }
                ready => true_start = true_start.max(ready),
            }
        }
        if let Some(other) = latest.insert(processor, task)
            && let Some(first) = runs[other]
        {
            match (is_before(excused, first.end), first.start <= time) {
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
        runs[task] = Some(Run { end: run.end + (true_start - excused), ..run });
    }
}

fn check_switches(spells: &mut [Spell], pause: f64, slack: f64, violations: &mut Vec<Violation>) {
    spells.sort_by(|a, b| a.start.total_cmp(&b.start).then(a.seconds.total_cmp(&b.seconds)));
    let mut slip = 0.0;
    for pair in spells.windows(2) {
        let (first, Spell { task, processor, start: time, hertz, .. }) = (pair[0], pair[1]);
        let end = first.end() + std::mem::take(&mut slip);
        let ready = end + if first.hertz == hertz { 0.0 } else { pause };
        if is_before(time + slack, first.end()) {
            let self_overlap = Violation::Overlap { processor, task, other: task, time };
            violations.extend((first.task == task).then_some(self_overlap));
        } else if !is_before(time + slack, ready) {
            slip = (ready - time - slack).max(0.0);
        } else if pause > 0.0 {
            violations.push(Violation::NoTimeToSwitch { processor, task, time });
        }
    }
}

fn is_before(time: f64, other: f64) -> bool {
    time < other * (1.0 - RELATIVE_TOLERANCE)
}
