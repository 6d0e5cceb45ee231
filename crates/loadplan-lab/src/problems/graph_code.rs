//! A graph and its processors as Rust code.

use dvfs::{Edge, File, Processor, Task, TaskGraph};
use itertools::Itertools;

use super::list;

/// The arguments `&graph, &processors`.
pub(super) fn in_rust(graph: &TaskGraph, processors: &[Processor]) -> String {
    let (tasks, edges) =
        (list(graph.tasks().iter().map(task_in_rust)), list(graph.edges().map(edge_in_rust)));
    let mut text = format!("&dvfs::TaskGraph::new({tasks}, {edges})?");
    if !graph.files().is_empty() {
        text += &format!(".with_files({})?", list(graph.files().iter().map(file_in_rust)));
    }
    text.extend(
        graph
            .bytes_per_second()
            .map(|speed| format!(".with_bytes_per_second({})?", speeds_in_rust(speed))),
    );
    text.extend(graph.links().map(|links| format!(".with_links({})?", speeds_in_rust(links))));
    text.extend(graph.network().map(|network| format!(".with_network({})", network.to_rust())));
    text += &call_unless(graph.platform_watts(), 0.0, "with_platform_watts", "?");
    format!("{text}, &{}", list(processors.iter().map(processor_in_rust)))
}

fn speeds_in_rust(speeds: impl std::fmt::Debug) -> String {
    format!("{speeds:?}").replace("inf", "f64::INFINITY")
}

fn edge_in_rust(edge: Edge) -> String {
    format!("dvfs::Edge::new({}, {})", edge.parent(), edge.child())
        + &call_unless(edge.delay_seconds(), 0.0, "with_delay_seconds", "")
        + &call_unless(edge.bytes(), 0.0, "with_bytes", "")
}

fn file_in_rust(file: &File) -> String {
    format!("dvfs::File::new({}, {:?})", file.writer(), file.readers())
        + &call_unless(file.bytes(), 0.0, "with_bytes", "")
        + &call_with_text("with_name", file.name())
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
        _ => match (task.seconds().unwrap_or(0.0), task.recorded_hertz()) {
            (seconds, Some(hertz)) => {
                format!("of_seconds({seconds:?}).with_recorded_hertz({hertz:?})")
            }
            (seconds, None) if is_plainer_in_seconds(seconds, task.cycles()) => {
                format!("of_seconds({seconds:?})")
            }
            _ => format!("new({:?})", task.cycles()),
        },
    };
    let mut text = format!("dvfs::Task::{work}");
    text.extend(task.has_times_as_measured().then_some(".with_times_as_measured()"));
    text += &call_unless(task.fixed_share(), 0.0, "with_fixed_share", "");
    text.extend(task.pins().map(|pins| format!(".pinned_to({pins:?})")));
    text += &call_unless(task.earliest_start(), 0.0, "with_earliest_start", "");
    text += &call_with_text("with_type", task.task_type());
    text + &call_with_text("with_name", task.name()) + &call_with_text("with_label", task.label())
}

/// Whether the seconds give exactly the same task as the cycles, and are shorter to write.
fn is_plainer_in_seconds(seconds: f64, cycles: f64) -> bool {
    Task::of_seconds(seconds).cycles() == cycles
        && format!("{seconds:?}").len() < format!("{cycles:?}").len()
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
    text += &call_unless(processor.free_from(), 0.0, "with_free_from", "?");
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
