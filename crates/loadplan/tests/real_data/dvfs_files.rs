use std::path::{Path, PathBuf};

use loadplan::dvfs::{OperatingPoint, Task, TaskGraph};
use loadplan::io::{read_processor, read_stg, read_workflow};

use crate::{Expected, data_folder, files_in};

/// How many tasks have no parent, and how many have no child.
fn entries_and_exits(graph: &TaskGraph) -> [f64; 2] {
    let tasks = || 0..graph.tasks().len();
    let entries = tasks().filter(|&task| graph.edges_into(task).next().is_none());
    let exits = tasks().filter(|&task| graph.edges().all(|edge| edge.parent() != task));
    [entries.count() as f64, exits.count() as f64]
}

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn workflows_are_read() {
    let folder = data_folder().join("workflows");
    for file in files_in(&folder, &["json"]) {
        let (graph, expected) = (read_workflow(&file).unwrap(), Expected::of(&folder, &file));
        let [entries, exits] = entries_and_exits(&graph);
        let mut levels = vec![0; graph.tasks().len()];
        for &task in graph.topological_order() {
            let above = graph.edges_into(task).map(|edge| levels[edge.parent()]).max();
            levels[task] = above.unwrap_or(0) + 1;
        }
        let seconds = graph.tasks().iter().map(|task| Task::new(task.seconds().unwrap()));
        let in_seconds = graph.with_tasks(seconds).unwrap();
        let instant = graph.tasks().iter().filter(|task| task.cycles() == 0.0);
        for (column, found) in [
            ("tasks", graph.tasks().len() as f64),
            ("edges", graph.edges().len() as f64),
            ("entry_tasks", entries),
            ("exit_tasks", exits),
            ("levels", levels.into_iter().fold(0, u32::max).into()),
            ("zero_runtime_tasks", instant.count() as f64),
            ("total_runtime_seconds", in_seconds.total_cycles()),
            ("critical_path_seconds", in_seconds.critical_path_cycles()),
        ] {
            expected.assert_close(column, found);
        }
        let bytes: f64 = graph.edges().map(|edge| edge.bytes()).sum();
        assert_eq!(Ok(bytes), expected.0["edge_bytes"].parse(), "{file:?}");
    }
}

/// Those of the folder `stg`, and of the folders in it.
pub(crate) fn stg_files() -> Vec<PathBuf> {
    let top = data_folder().join("stg");
    let entries =
        |folder: &Path| folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
    let below = entries(&top).flat_map(|folder| entries(&folder));
    let mut files = Vec::from_iter(
        entries(&top).chain(below).filter(|file| file.extension().is_some_and(|end| end == "stg")),
    );
    assert!(!files.is_empty(), "{top:?} has no graphs");
    files.sort();
    files
}

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn standard_task_graphs_are_read() {
    let folder = data_folder().join("stg");
    for file in stg_files() {
        let (graph, expected) = (read_stg(&file).unwrap(), Expected::of(&folder, &file));
        let ([entries, exits], edges) = (entries_and_exits(&graph), graph.edges().len() as f64);
        expected.assert_close("tasks", graph.tasks().len() as f64);
        expected.assert_close("edges", edges);
        expected.assert_close("edges_with_dummies", edges + entries + exits);
        expected.assert_close("total_time", graph.total_cycles());
        expected.assert_close("critical_path", graph.critical_path_cycles());
    }
}

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn power_tables_are_read() {
    let folder = data_folder().join("power");
    for file in files_in(&folder.join("cores"), &["csv"]) {
        let (processor, expected) = (read_processor(&file), Expected::of(&folder, &file));
        if expected.0["max_power"].parse() == Ok(0.0) {
            assert!(processor.unwrap_err().to_string().contains("is 0 at every frequency"));
            continue;
        }
        let processor = processor.unwrap();
        let points = processor.points();
        let milliwatts = || points.iter().map(|point| point.watts() * 1e3);
        let per_cycle = |point: &OperatingPoint| point.watts() / point.hertz();
        let thriftiest = points.iter().min_by(|a, b| per_cycle(a).total_cmp(&per_cycle(b)));
        let on_hull = (0..points.len()).filter(|&i| is_on_lower_hull(points, i)).count();
        for (column, found) in [
            ("levels", points.len() as f64),
            ("min_megahertz", points[0].hertz() / 1e6),
            ("max_megahertz", processor.fastest().hertz() / 1e6),
            ("min_power", milliwatts().fold(f64::INFINITY, f64::min)),
            ("max_power", milliwatts().fold(0.0, f64::max)),
            ("levels_on_lower_hull", on_hull as f64),
            ("megahertz_of_least_energy_per_cycle", thriftiest.unwrap().hertz() / 1e6),
        ] {
            expected.assert_close(column, found);
        }
        let rises = milliwatts().is_sorted_by(|a, b| a < b);
        assert_eq!(expected.0["strictly_increasing"].parse(), Ok(rises), "{file:?}");
        assert_eq!(expected.0["convex"].parse(), Ok(on_hull == points.len()), "{file:?}");
    }
}

/// Whether no chord between a slower and a faster point passes below point `i`.
fn is_on_lower_hull(points: &[OperatingPoint], i: usize) -> bool {
    let slope = |a: usize, b: usize| {
        (points[b].watts() - points[a].watts()) / (points[b].hertz() - points[a].hertz())
    };
    (0..i).all(|slower| (i + 1..points.len()).all(|faster| slope(slower, i) <= slope(i, faster)))
}
