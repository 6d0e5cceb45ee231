//! Smaller, changed and printed forms of a mapped graph.

use std::ops::Range;

use dvfs::{Edge, Mapping, Processor, Task, TaskGraph};
use itertools::Itertools;
use loadplan_core::InputError;

use super::{cuts, list};

/// The graph's edges, with the time for their bytes turned into delay, so that each edge has one number to change. With
/// links by pair that time is not fixed, so the bytes stay.
fn plain_edges(graph: &TaskGraph) -> Vec<Edge> {
    let plain = |edge: Edge| {
        edge.with_delay_seconds(graph.delay_seconds(&edge))
            .with_bytes(graph.links().map_or(0.0, |_| edge.bytes()))
    };
    graph.edges().map(plain).collect()
}

/// Other tasks and edges on the network of `graph`, once the processors in `cut` are gone.
fn rebuilt(
    graph: &TaskGraph,
    tasks: Vec<Task>,
    edges: impl IntoIterator<Item = Edge>,
    cut: &Range<usize>,
) -> Option<TaskGraph> {
    let renumbered = |task: Task| {
        let Some(pins) = task.pins().map(Vec::from) else { return task };
        task.pinned_to(pins.into_iter().filter_map(|pin| renumber(pin, cut)))
    };
    let rest = TaskGraph::new(tasks.into_iter().map(renumbered), edges).ok()?;
    let rest = rest.with_platform_watts(graph.platform_watts()).ok()?;
    match (graph.links(), graph.bytes_per_second()) {
        (Some(links), _) => {
            rest.with_links(without(links, cut).iter().map(|row| without(row, cut))).ok()
        }
        (_, Some(speed)) => rest.with_bytes_per_second(speed).ok(),
        _ => Some(rest),
    }
}

/// An index once those in `cut` are gone, unless it is one of them.
fn renumber(index: usize, cut: &Range<usize>) -> Option<usize> {
    (!cut.contains(&index)).then(|| if index < cut.start { index } else { index - cut.len() })
}

fn without<T: Clone>(items: &[T], cut: &Range<usize>) -> Vec<T> {
    [&items[..cut.start], &items[cut.end..]].concat()
}

/// The graph on fewer and fewer of the mapping's processors, used or not.
pub(super) fn on_fewer_processors(
    mapping: &Mapping,
) -> impl Iterator<Item = (TaskGraph, Vec<Processor>, Range<usize>)> {
    let graph = mapping.graph();
    cuts(mapping.processors().len()).filter_map(move |cut| {
        let rest = rebuilt(graph, graph.tasks().to_vec(), graph.edges(), &cut)?;
        Some((rest, without(mapping.processors(), &cut), cut))
    })
}

/// The mapping without some of its tasks, its unused processors or its edges.
pub(super) fn smaller(mapping: &Mapping) -> impl Iterator<Item = Mapping> {
    let (graph, processors, orders) = (mapping.graph(), mapping.processors(), mapping.orders());
    let fewer_tasks = cuts(graph.tasks().len()).filter_map(move |cut| {
        let renamed = |task: usize| renumber(task, &cut);
        let edges = plain_edges(graph).into_iter().filter_map(|edge| {
            let moved = Edge::new(renamed(edge.parent())?, renamed(edge.child())?);
            Some(moved.with_delay_seconds(edge.delay_seconds()).with_bytes(edge.bytes()))
        });
        let rest = rebuilt(graph, without(graph.tasks(), &cut), edges, &(0..0))?;
        let order = |order: &Vec<usize>| order.iter().copied().filter_map(renamed).collect_vec();
        Mapping::new(&rest, processors, orders.iter().map(order)).ok()
    });
    let fewer_processors = on_fewer_processors(mapping).filter_map(move |(graph, rest, cut)| {
        Mapping::new(&graph, &rest, without(orders, &cut)).ok()
    });
    let edges = plain_edges(graph);
    let fewer_edges = cuts(edges.len()).filter_map(move |cut| {
        let rest = rebuilt(graph, graph.tasks().to_vec(), without(&edges, &cut), &(0..0))?;
        Mapping::new(&rest, processors, orders.to_vec()).ok()
    });
    fewer_tasks.chain(fewer_processors).chain(fewer_edges)
}

/// Only the tasks' times and the edges' numbers change. Profiles stay as they are.
pub(super) fn with_numbers(
    mapping: &Mapping,
    change: &mut dyn FnMut(f64) -> f64,
) -> Option<Mapping> {
    let graph = mapping.graph();
    let tasks = graph.tasks().iter().map(|task| with_changed_time(task, change)).collect_vec();
    let edges = plain_edges(graph).into_iter().map(|edge| match edge.bytes() {
        0.0 => edge.with_delay_seconds(change(edge.delay_seconds())),
        bytes => edge.with_bytes(change(bytes)),
    });
    let graph = rebuilt(graph, tasks, edges, &(0..0))?;
    Mapping::new(&graph, mapping.processors(), mapping.orders().to_vec()).ok()
}

fn with_changed_time(task: &Task, change: &mut dyn FnMut(f64) -> f64) -> Task {
    if let Some(times) = task.seconds_by_kind() {
        let times = times.iter().map(|(kind, seconds)| (kind.clone(), change(*seconds)));
        let timed = task.clone().with_seconds_on(times);
        return if task.has_times_as_measured() { timed.with_times_as_measured() } else { timed };
    }
    match (task.seconds(), task.recorded_hertz()) {
        (None, _) => task.clone(),
        (Some(seconds), Some(hertz)) => {
            task.clone().with_seconds(change(seconds)).with_recorded_hertz(hertz)
        }
        (Some(_), None) => {
            let timed = Task::new(change(task.cycles())).with_fixed_share(task.fixed_share());
            task.pins().map(Vec::from).into_iter().fold(timed, Task::pinned_to)
        }
    }
}

/// The arguments `&graph, &processors`.
pub(super) fn in_rust(mapping: &Mapping) -> String {
    let graph = mapping.graph();
    let tasks = list(graph.tasks().iter().map(task_in_rust));
    let edges = list(graph.edges().map(|edge| {
        let (parent, child, delay) = (edge.parent(), edge.child(), edge.delay_seconds());
        let bytes = call_unless(edge.bytes(), 0.0, "with_bytes", "");
        format!("dvfs::Edge::new({parent}, {child}).with_delay_seconds({delay:?}){bytes}")
    }));
    let speed = graph.bytes_per_second().map_or(String::new(), |speed| {
        format!(".with_bytes_per_second({speed:?})?").replace("inf", "f64::INFINITY")
    });
    let links = graph.links().map_or(String::new(), |links| {
        format!(".with_links({links:?})?").replace("inf", "f64::INFINITY")
    });
    let platform = call_unless(graph.platform_watts(), 0.0, "with_platform_watts", "?");
    let processors = list(mapping.processors().iter().map(processor_in_rust));
    format!("&dvfs::TaskGraph::new({tasks}, {edges})?{speed}{links}{platform}, &{processors}")
}

fn call_with_text(method: &str, text: Option<&str>) -> String {
    text.map_or(String::new(), |text| format!(".{method}({text:?})"))
}

/// The text of a call that sets `value`, or nothing if that is the default.
fn call_unless(value: f64, default: f64, method: &str, ending: &str) -> String {
    if value == default { String::new() } else { format!(".{method}({value:?}){ending}") }
}

fn task_in_rust(task: &Task) -> String {
    let work = match (task.seconds_by_kind(), task.profile()) {
        (Some(times), _) => format!("of_seconds_on({times:?})"),
        (_, Some(profile)) => format!(
            "of_profile(&dvfs::Profile::from_hertz_seconds_and_joules({:?})?)",
            profile.options()
        ),
        _ => match task.seconds().zip(task.recorded_hertz()) {
            Some((seconds, hertz)) => {
                format!("of_seconds({seconds:?}).with_recorded_hertz({hertz:?})")
            }
            None => format!("new({:?})", task.cycles()),
        },
    };
    let mut text = format!("dvfs::Task::{work}");
    text.extend(task.has_times_as_measured().then_some(".with_times_as_measured()"));
    text += &call_unless(task.fixed_share(), 0.0, "with_fixed_share", "");
    text.extend(task.pins().map(|pins| format!(".pinned_to({pins:?})")));
    text + &call_with_text("with_name", task.name()) + &call_with_text("with_label", task.label())
}

fn processor_in_rust(processor: &Processor) -> String {
    // A name and a kind each stand in for the other, so one was given only if giving it again changes nothing.
    let name = processor.name().filter(|&name| processor.clone().with_name(name) == *processor);
    let kind = processor.kind().filter(|&kind| processor.clone().with_kind(kind) == *processor);
    let mut text = match (processor.speed(), kind) {
        _ if *processor == Processor::xscale() => return "dvfs::Processor::xscale()".into(),
        _ if *processor == Processor::crusoe() => return "dvfs::Processor::crusoe()".into(),
        (Some(1.0), Some(kind)) => format!("dvfs::Processor::of_kind({kind:?})"),
        (Some(speed), _) => {
            format!("dvfs::Processor::of_speed({speed:?})?{}", call_with_text("with_kind", kind))
        }
        (None, _) => format!(
            "dvfs::Processor::from_hertz_and_watts({:?})?{}",
            processor.points().iter().map(|point| (point.hertz(), point.watts())).collect_vec(),
            call_with_text("with_kind", kind)
        ),
    };
    text += &call_with_text("with_name", name);
    text += &call_unless(processor.idle_watts(), 0.0, "with_idle_watts", "?");
    text += &call_unless(processor.switch_seconds(), 0.0, "with_switch_seconds", "?");
    text += &call_unless(processor.work_per_cycle(), 1.0, "with_work_per_cycle", "?");
    text.extend(processor.clock_domain().map(|domain| format!(".with_clock_domain({domain:?})?")));
    text.extend(processor.sleep_states().iter().map(|state| {
        let (watts, wake, entry) = (state.watts(), state.wake_seconds(), state.entry_joules());
        format!(".with_sleep_state(dvfs::SleepState::of_watts({watts:?}).with_wake_seconds({wake:?}).with_entry_joules({entry:?}))?")
    }));
    text.extend(processor.has_one_frequency_per_task().then_some(".with_one_frequency_per_task()"));
    text
}

/// Checks that a graph and its processors fit. HEFT's mapping is a convenient value that holds both.
pub(super) fn by_heft(graph: &TaskGraph, processors: &[Processor]) -> Result<Mapping, InputError> {
    dvfs::Scheduler::Heft.map(graph, processors).map_err(input_error)
}

pub(super) fn input_error(error: dvfs::Error) -> InputError {
    match error {
        dvfs::Error::Input(error) => error,
        other => InputError::new("graph", "unusable", other.to_string()),
    }
}
