//! Replays spells against the rules. It shares only the data types with the planners.

mod clocks;
mod violation;

use std::collections::BTreeMap;

use loadplan_core::RELATIVE_TOLERANCE;
use loadplan_core::solver::guard;
pub use violation::Violation;

use crate::{Energy, Error, Mapping, OperatingPoint, Processor, Schedule, Spell, Task, TaskGraph};

/// Replays a [`Plan`](crate::Plan) or a [`Schedule`], and adds up its energy until `deadline`.
///
/// Unless its processor forbids it, a task may change frequency any number of times, but it keeps its processor from its
/// first spell to its last. A processor may start at any frequency, and sleeps through every gap where that is cheaper.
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
                    let hertz = full_speed(&graph.tasks()[task], hosts[&task]);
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
        let point = match operating_point(spell, graph, processors) {
            Ok(point) => point,
            Err(cause) => {
                violations.push(Violation::Malformed { spell, cause });
                continue;
            }
        };
        let Spell { task, processor, start, seconds, .. } = spell;
        let run =
            runs[task].get_or_insert(Run { processor, start, end: start, cycles: 0.0, doubt: 0.0 });
        run.doubt += tolerance * full_speed(&graph.tasks()[task], &processors[processor]);
        if run.processor != processor {
            violations.push(Violation::Moved { task, first: run.processor, second: processor });
        }
        (run.start, run.end) = (run.start.min(start), run.end.max(start + seconds));
        if let Some((point, speed)) = point {
            run.cycles += seconds * speed;
            energy.busy += seconds * point.watts;
            working[processor].push(spell.at_hertz(point.hertz));
        }
    }
    check_order(graph, &mut runs, slack, &mut violations);
    check_tasks(graph, processors, &runs, deadline + slack, &mut violations);
    for (processor, spells) in processors.iter().zip(&mut working) {
        spells.sort_by(|a, b| a.start.total_cmp(&b.start).then(a.seconds.total_cmp(&b.seconds)));
        clocks::check_switches(spells, processor, slack, &mut violations);
        energy.idle += waiting_joules(processor, spells, deadline);
    }
    clocks::check_domains(processors, &working, slack, &mut violations);
    energy.platform =
        graph.platform_watts() * schedule.spells().iter().map(Spell::end).fold(0.0, f64::max);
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

/// `spells` are by start. Each gap is spent in the cheapest way.
fn waiting_joules(processor: &Processor, spells: &[Spell], deadline: f64) -> f64 {
    let idle_watts = processor.idle_watts();
    if processor.sleep_states().is_empty() {
        return idle_watts * (deadline - spells.iter().map(Spell::seconds).sum::<f64>()).max(0.0);
    }
    let (mut joules, mut free_since) = (0.0, 0.0);
    for next in spells.iter().map(Some).chain([None]) {
        let gap = (next.map_or(deadline, Spell::start) - free_since).max(0.0);
        let mut least = idle_watts * gap;
        for state in processor.sleep_states() {
            let waking = next.map_or(0.0, |_| state.wake_seconds());
            if waking <= gap {
                least = least.min(
                    state.entry_joules() + state.watts() * (gap - waking) + idle_watts * waking,
                );
            }
        }
        joules += least;
        free_since = next.map_or(deadline, Spell::end);
    }
    joules
}

/// The task's cycles that are done in a second at full speed.
fn full_speed(task: &Task, processor: &Processor) -> f64 {
    match task.profile() {
        Some(profile) => task.cycles() / profile.quickest().1,
        None => processor.fastest().hertz * processor.work_per_cycle(),
    }
}

/// With the task's cycles that are done in a second there. `None` for an empty spell. The error is what is wrong with it.
fn operating_point(
    spell: Spell,
    graph: &TaskGraph,
    processors: &[Processor],
) -> Result<Option<(OperatingPoint, f64)>, &'static str> {
    let processor =
        processors.get(spell.processor).ok_or("names a processor that does not exist")?;
    let task = graph.tasks().get(spell.task).ok_or("names a task that does not exist")?;
    if !(spell.start >= 0.0 && spell.seconds >= 0.0 && spell.end().is_finite()) {
        return Err("needs a finite start and length of 0 or more");
    }
    if spell.seconds == 0.0 {
        return Ok(None);
    }
    if let Some(profile) = task.profile() {
        let hertz = if spell.hertz == 0.0 { profile.quickest().0 } else { spell.hertz };
        let (hertz, seconds, joules) = nearest(profile.options(), hertz, |option| option.0)
            .ok_or("has a frequency that its task's profile lacks")?;
        return Ok(Some((
            OperatingPoint { hertz, watts: joules / seconds },
            task.cycles() / seconds,
        )));
    }
    let highest = processor.fastest().hertz;
    let point = nearest(
        processor.points(),
        if spell.hertz == 0.0 { highest } else { spell.hertz },
        OperatingPoint::hertz,
    )
    .ok_or("has a frequency that its processor lacks")?;
    let cycle_seconds = (1.0 - task.fixed_share()) / point.hertz + task.fixed_share() / highest;
    Ok(Some((point, processor.work_per_cycle() / cycle_seconds)))
}

/// The item whose frequency is `hertz`, but for rounding.
fn nearest<T: Copy>(items: &[T], hertz: f64, hertz_of: impl Fn(&T) -> f64) -> Option<T> {
    let distance = |item: &&T| (hertz / hertz_of(item) - 1.0).abs();
    let near = items.iter().filter(|item| distance(item) <= RELATIVE_TOLERANCE);
    near.min_by(|a, b| distance(a).total_cmp(&distance(b))).copied()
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
            own.map(|(_, seconds)| seconds * full_speed(work, &processors[processor]))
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

fn is_before(time: f64, other: f64) -> bool {
    time < other * (1.0 - RELATIVE_TOLERANCE)
}
